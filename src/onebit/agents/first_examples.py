"""The first taught rows, kept unscaled until their scaling has settled."""

from abc import abstractmethod
from collections.abc import Sequence
from itertools import accumulate, pairwise, repeat
from typing import NamedTuple

import numpy as np

from onebit.agents.learner import Learner
from onebit.engine.arrays import Flags
from onebit.engine.rows import PackedRawRow
from onebit.engine.state import Size, State

MOST_EXAMPLES, MOST_ENTRIES = 2048, 2**20
RELEARN_AT = frozenset(accumulate(repeat(None, 40), lambda count, _: count + 1 + count // 4, initial=2))
"""The counts at which they are learned again. In all, that costs five times learning them once."""
_MOST_SHARE, _MANY_EXAMPLES = 0.95, 300
"""Past this many examples, an action that has none is taken to be rare, and not just left out."""


class Example(NamedTuple):
    row: PackedRawRow
    right: list[int]
    slots: int
    """How many slots the model had then."""


class RelearningLearner(Learner):
    """A learner that goes through its first `teach` calls again, if its policy asks for that."""

    _examples: tuple[Example, ...] = ()
    """They count for as long as they are all that it has learned."""

    @abstractmethod
    def _lesson(self, example: Example, allowed: Flags) -> tuple[Flags, int | Flags]:
        """The actions that an example speaks of, and its answer as the job's `teach` takes it."""

    def _is_outdated(self, example: Example, action: int) -> bool:
        """Whether an example can no longer be learned once this slot has changed hands."""
        return action in example.right

    def teach(self, raw: PackedRawRow, allowed: Flags, answer: int | Flags) -> None:
        examples = self._first_examples()
        is_first = self.policy.relearns_first_examples and len(examples) == self.updates < MOST_EXAMPLES
        if is_first:
            self.policy.weigh_descriptions(self.model, 0.0)
        super().teach(raw, allowed, answer)
        if is_first and (len(examples) + 1) * len(raw[0]) <= MOST_ENTRIES:
            right = np.flatnonzero(answer).tolist() if np.ndim(answer) else [int(answer)]
            self._examples = (*examples, Example((raw[0].copy(), raw[1].copy(), raw[2]), right, self.actions))
            if len(self._examples) in RELEARN_AT:
                self._relearn(allowed)
            self.policy.weigh_descriptions(self.model, self._share_of_descriptions(allowed))

    def reset_actions(self, actions: Sequence[int]) -> None:
        super().reset_actions(actions)
        if any(self._is_outdated(each, action) for each in self._examples for action in actions):
            self._examples = ()

    def saved_state(self) -> State:
        return super().saved_state() | _to_arrays(self._first_examples())

    def restore(self, features: int, saved: State) -> None:
        super().restore(features, saved)
        self._examples = _from_arrays(saved, self.size)

    def _first_examples(self) -> tuple[Example, ...]:
        if len(self._examples) != self.updates:
            self._examples = ()
        return self._examples

    def _share_of_descriptions(self, allowed: Flags) -> float:
        taught = {slot for each in self._examples for slot in each.right}
        coverage = min(len(taught) / np.count_nonzero(allowed), 1.0)
        return min(1.0 - coverage**2, _MOST_SHARE) / (1.0 + (len(self._examples) / _MANY_EXAMPLES) ** 2)

    def _relearn(self, allowed: Flags) -> None:
        """Start again, with all rows on one scale and in an order that means nothing."""
        for name, array in self.layout.items():
            if name.startswith("policy.") and name != "policy.described":
                array.reset(self.state[name])
        if self.takes_descriptions:
            self.describe(())
        for place in np.random.default_rng(self.updates).permutation(len(self._examples)).tolist():
            example = self._examples[place]
            self.make_room()
            row = self.scaled(example.row)
            self._steps.teach(self._model, self._workspace, row, *self._lesson(example, allowed))


def _to_arrays(examples: tuple[Example, ...]) -> State:
    if not examples:
        return {}
    indices, values, absent = zip(*(each.row for each in examples), strict=True)
    return {
        "first_rows.ends": np.cumsum(list(map(len, indices)), dtype=np.int64),
        "first_rows.indices": np.concatenate(indices),
        "first_rows.values": np.concatenate(values),
        "first_rows.absent": np.array(absent),
        "first_rows.answers": np.array([slot for each in examples for slot in each.right], np.int64),
        "first_rows.answer_ends": np.cumsum([len(each.right) for each in examples], dtype=np.int64),
        "first_rows.slots": np.array([each.slots for each in examples], np.int64),
    }


def _from_arrays(arrays: State, size: Size) -> tuple[Example, ...]:
    """Raises ValueError for a row that would take compiled code out of bounds."""
    if "first_rows.ends" not in arrays:
        return ()
    indices, values = (
        arrays["first_rows.indices"].astype(np.int32),
        arrays["first_rows.values"].astype(np.float64),
    )
    answers = arrays["first_rows.answers"].astype(np.int64).tolist()
    examples = tuple(
        Example((indices[start:end], values[start:end], float(absent)), answers[first:last], int(slots))
        for (start, end), absent, (first, last), slots in zip(
            pairwise([0, *arrays["first_rows.ends"].tolist()]),
            arrays["first_rows.absent"].tolist(),
            pairwise([0, *arrays["first_rows.answer_ends"].tolist()]),
            arrays["first_rows.slots"].tolist(),
            strict=True,
        )
    )
    if not all(slot in range(min(each.slots, size.actions)) for each in examples for slot in each.right):
        raise ValueError("an example has an action that the model lacks")
    is_sound = indices.shape == values.shape == (len(indices),) and not np.isinf(values).any()
    if not (is_sound and ((indices >= 0) & (indices < size.features - 1)).all()):
        raise ValueError("an example has a feature that the model lacks")
    if any(len(np.unique(each.row[0])) < len(each.row[0]) for each in examples):
        raise ValueError("an example has a feature twice")
    return examples

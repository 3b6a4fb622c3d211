"""The learner of a tagger."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from onebit.agents.actions import Name
from onebit.agents.choices import ScoredChoice
from onebit.agents.first_examples import Example, RelearningLearner
from onebit.agents.learner import Learner
from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.rows import PackedRawRow, Rows
from onebit.engine.state import ACTIONS, Array, Size
from onebit.tagger import rounds

_OPTIMISM = 0.65
"""Silence fits rare answers as well as wrong tags, and taking it for wrong tags would confirm itself until
none is predicted. This power of the estimates leans the other way."""


@dataclass(slots=True)
class SetChoice(ScoredChoice):
    tags: Indices
    probabilities: Doubles
    estimates: Doubles
    """Each tag's chance of being right. It is empty under a policy that has none."""
    examined: bool = False
    """Whether its silence has been counted."""
    names: tuple[Name, ...] = ()
    """The tags' names, kept by the agent: their slots may change hands before the feedback comes."""

    SCALARS: ClassVar[dict[str, type]] = ScoredChoice.SCALARS | {"examined": np.bool_}
    ARRAYS: ClassVar[dict[str, type]] = ScoredChoice.ARRAYS | {
        "tags": np.int32,
        "probabilities": np.float64,
        "estimates": np.float64,
    }

    @property
    def estimate(self) -> float:
        """What the rates of answering are measured against. It is negative where there are no estimates."""
        return self._chance_of_some() ** _OPTIMISM if len(self.estimates) else -1.0

    @property
    def chance_of_all(self) -> float:
        return math.pow(math.prod(self.estimates.tolist()), _OPTIMISM)

    def _chance_of_some(self) -> float:
        return 1.0 - math.prod((1.0 - self.estimates).tolist(), start=1.0)

    def after_silence(self, support: float) -> Doubles:
        """What silence says of each tag, from 0 for a no to 1 for a yes. 1/2 says nothing.

        `support` is its support for some tag being right. Bayes's rule gives the chances' factor.
        """
        some = self._chance_of_some()
        factor = support / (support * some + (1.0 - support) * (1.0 - some))
        if factor <= 1.0:
            return np.full(len(self.tags), factor / 2.0)
        # One right tag explains it. Were all raised, a wrong one would ride along and never be refuted.
        right, best = np.full(len(self.tags), 0.5), self.estimates.argmax()
        odds = self.estimates[best] / max(1.0 - self.estimates[best], 1e-12)
        right[best] += min((factor - 1.0) * odds, 1.0) / 2.0
        return right

    def after_no_complaint(self, support: float) -> Doubles:
        """The same, where `support` is for all being right. Each tag's chance of being wrong falls alike."""
        every = self.chance_of_all
        factor = (1.0 - support) / (support * every + (1.0 - support) * (1.0 - every))
        return np.full(len(self.tags), 1.0 - min(factor, 1.0) / 2.0)

    def fits(self, size: Size) -> bool:
        tags = self.tags.tolist()
        return (
            ScoredChoice.fits(self, size)
            and len(set(tags)) == len(tags) == len(self.probabilities)
            and all(0 <= tag < len(self.scores) for tag in tags)
            and all(0 < probability <= 1 for probability in self.probabilities.tolist())
            and len(self.estimates) in (0, len(tags))
            and all(0 <= estimate <= 1 for estimate in self.estimates.tolist())
        )


class TaggerLearner(RelearningLearner):
    _Workspace = rounds.TagWorkspace
    workspace_layout: ClassVar[Mapping[str, Array]] = {
        **Learner.workspace_layout,
        "greedy": Array((ACTIONS,), np.int32, scratch=True),
        "played": Array((ACTIONS,), np.int32, scratch=True),
        "played_probabilities": Array((ACTIONS,), np.float64, scratch=True),
        "answer": Array((ACTIONS,), np.bool_, scratch=True),
        "right": Array((ACTIONS,), np.bool_, scratch=True),
    }
    _steps_for = staticmethod(rounds.steps_for)

    def choose(self, raw: PackedRawRow, allowed: Flags) -> SetChoice:
        indices, values, number, scores, count = self._steps.choose(
            self._model, self._scaler, self._workspace, raw, allowed, True
        )
        tags = self.state["workspace.played"][:count].copy()
        return SetChoice(
            indices,
            values,
            number,
            self.updates,
            scores,
            tags,
            self.state["workspace.played_probabilities"][:count].copy(),
            self.estimates_of(tags),
        )

    def estimates_of(self, tags: Indices) -> Doubles:
        """For the row that was last scored."""
        return np.empty(0) if self.estimates is None else self.estimates.take(tags)

    def predict(self, raw: PackedRawRow, allowed: Flags) -> Indices:
        """The greedy set, valid until the next call."""
        count = self._assess_one(raw, allowed)
        return self.state["workspace.greedy"][:count]

    def learn(self, choice: SetChoice, right: Flags | Doubles) -> None:
        """`right` has one flag for each of the choice's tags.

        A policy that has estimates gets them as numbers, and may get what `after_silence` gives.
        """
        right = right if self.estimates is None else right.astype(np.float64)
        scores = choice.scores if len(choice.scores) == self.actions else self._padded(choice.scores)
        proposal = choice.tags, choice.probabilities, scores, choice.updates != self.updates
        self.updates += 1
        self._steps.learn(self._model, self.generator, (choice.indices, choice.values), proposal, right)

    def _lesson(self, example: Example, allowed: Flags) -> tuple[Flags, Flags]:
        """An example says nothing of the tags that came after it."""
        slots = np.arange(self.actions)
        return allowed & (slots < example.slots), np.isin(slots, example.right)

    def _is_outdated(self, example: Example, action: int) -> bool:
        return action < example.slots

    def replay(
        self,
        rows: Rows,
        tag_starts: Longs,
        tag_indices: Indices,
        order: Longs,
        played: rounds.Positions,
        greedy: rounds.Positions,
        top: Indices,
    ) -> None:
        """Play the rows in `order`, each followed by its feedback, and fill in the last three arrays.

        The true sets are in CSR form. `played` and `greedy` are rounds x tags, of any integer type that can
        hold the number of tags. `top` is rounds x 2: the best-scoring tag, and the first played one or -1.
        """
        self._replay(rows, (tag_starts, tag_indices), order, (played, greedy, top))

"""Why each action scores as it does: what its score loses when one part of the context is left out."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from onebit.agents.actions import Actions, Name
from onebit.agents.context_parts import ContextParts, parts_of
from onebit.agents.learner import Learner
from onebit.encoding.contexts import Embedded, Parsed
from onebit.encoding.encoder import Encoder
from onebit.encoding.scaling import ROWS
from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.parts import Parts
from onebit.engine.rows import PackedRawRow, Row

_HANDFUL = 6
"""Up to this many parts, a row is scored again without each. With more, its policy is asked for `pushes`."""
_EMBEDDING = "embedding"


class Reason(NamedTuple):
    field: str | int
    """The field's name, dotted if nested, an array's column, or "embedding" for the text's meaning."""
    word: str | None
    """The word or category. None for a number or the embedding."""
    push: float
    """How much higher the action scores with it than without."""

    def __str__(self) -> str:
        label = " ".join(repr(part) for part in (self.field, self.word) if part not in ("", None))
        return f"{label} {self.push:+.2f}"


@dataclass(frozen=True)
class Explanation:
    """Each action's score, best first, and the parts of the context that moved it most, up or down."""

    scores: dict[Name, float]
    """By action, best first."""
    reasons: Mapping[Name, tuple[Reason, ...]]
    """By action: `(field, word, push)`, where the push is what the score loses without that part."""

    def __str__(self) -> str:
        width = max(len(repr(action)) for action in self.scores)
        return "\n".join(
            f"{action!r:{width}} {score:7.2f}  {', '.join(map(str, self.reasons[action]))}".rstrip()
            for action, score in self.scores.items()
        )


def explain(encoder: Encoder, learner: Learner, context: Parsed, actions: Actions, top: int) -> Explanation:
    row, parts = encoder.row(context), parts_of(encoder, context)
    scorer = _Scorer(learner, row, actions.live)
    numbers, pushes = scorer.pushes(parts)
    if isinstance(context, Embedded) and len(context.vector):
        pushes = np.vstack((pushes, scorer.whole - scorer.without(row[0] < len(context.vector))))
        numbers = np.append(numbers, len(parts.fields))
        parts = parts._replace(fields=[*parts.fields, _EMBEDDING], words=[*parts.words, None])
    # Ties fall as they do in `predict`.
    order = np.argsort(-scorer.whole, kind="stable")[: len(actions.slots)]
    names: list[Any] = list(map(actions.names.__getitem__, order.tolist()))
    scores = dict(zip(names, scorer.whole[order].tolist(), strict=True))
    return Explanation(
        scores, _Reasons(dict(zip(names, order.tolist(), strict=True)), parts, numbers, pushes, top)
    )


def compile_pushes(encoder: Encoder, learner: Learner, live: Flags) -> None:
    """Run what only a context of many parts would, on an empty one."""
    learner.assess(row := encoder.row({}), live)
    scaled = Row(*learner.scaled(row))
    parts = Parts(scaled, np.zeros(len(scaled.indices), np.int32), 1, is_unit=False)
    with np.errstate(invalid="ignore"):  # The row may have no length.
        learner.policy.pushes(learner.model, parts, live)


class _Reasons(Mapping[Name, tuple[Reason, ...]]):
    """An action's are picked when it is looked up, since doing so for all would cost more than the pushes."""

    def __init__(
        self, slots: dict[Name, int], parts: ContextParts, numbers: Longs, pushes: Doubles, top: int
    ) -> None:
        self._slots, self._parts, self._numbers, self._pushes, self._top = slots, parts, numbers, pushes, top

    def __getitem__(self, action: Name) -> tuple[Reason, ...]:
        pushes, (fields, words, _, _) = self._pushes[:, self._slots[action]], self._parts
        strongest = (-np.abs(pushes)).argsort(kind="stable")[: self._top]
        found = zip(self._numbers[strongest].tolist(), pushes[strongest].tolist(), strict=True)
        return tuple(Reason(fields[part], words[part], push) for part, push in found if push)

    def __iter__(self) -> Iterator[Name]:
        return iter(self._slots)

    def __len__(self) -> int:
        return len(self._slots)

    def __repr__(self) -> str:
        return repr(dict(self))


class _Scorer:
    """Scores one row, whole and without parts of it. An action that is gone scores -inf."""

    def __init__(self, learner: Learner, row: PackedRawRow, live: Flags) -> None:
        self._learner, self._row, self._live = learner, row, live
        learner.assess(row, live)
        self.whole: Doubles = learner.scores.astype(np.float64)

    def without(self, dropped: Flags) -> Doubles:
        """With 0 for an action that is gone, since -inf less -inf is no number."""
        indices, values, absent = self._row
        if math.isnan(absent):
            self._learner.assess((indices[~dropped], values[~dropped], absent), self._live)
        else:
            self._learner.assess((indices, np.where(dropped, np.nan, values), absent), self._live)
        return np.where(self._live, self._learner.scores, 0.0)

    def pushes(self, parts: ContextParts) -> tuple[Longs, Doubles]:
        """The parts that the model has columns for, and for each what the scores lose without it."""
        learner, (indices, _, absent) = self._learner, self._row
        scaled = Row(*learner.scaled(self._row))
        owners = _owners(parts, scaled.indices - learner.first_column)
        is_present = np.bincount(owners, minlength=len(parts.fields) + 1)[:-1] > 0
        numbers = np.flatnonzero(is_present)
        # Rows that come weighted, as TF-IDF does, are not scaled. With a part missing they would be.
        is_weighted = absent == 0.0 and learner.scale and not learner.state["scaler.totals"][ROWS]
        if len(numbers) > (0 if is_weighted else _HANDFUL):
            renumbered = np.append(np.cumsum(is_present) - 1, len(numbers)).astype(np.int32)[owners]
            if learner.scale and (width := learner.policy.embedding_width):
                renumbered[(scaled.indices > 0) & (scaled.indices <= width)] = len(numbers) + 1
            cut = Parts(scaled, renumbered, len(numbers), is_unit=learner.scale and learner.policy.unit_rows)
            if (pushes := learner.policy.pushes(learner.model, cut, self._live)) is not None:
                return numbers, pushes
        owners = _owners(parts, indices)
        rescored = [self.whole - self.without(owners == part) for part in numbers.tolist()]
        return numbers, np.reshape(rescored, (len(numbers), len(self.whole)))


def _owners(parts: ContextParts, columns: Indices) -> Indices:
    """The part of each of these columns, or the number after the last."""
    if not len(parts.columns):
        return np.full(len(columns), len(parts.fields), np.int32)
    order = parts.columns.argsort()
    places = order.take(parts.columns[order].searchsorted(columns), mode="clip")
    return np.where(parts.columns[places] == columns, parts.owners[places], len(parts.fields))

"""Why each action scores as it does: what its score loses when one part of the context is left out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onebit.agents.actions import Name
from onebit.encoding.contexts import Numbers
from onebit.encoding.fields import Fields, describe
from onebit.engine.arrays import Scores


class Reason(NamedTuple):
    field: str | int
    """The field's name, dotted if nested, or an array's column. It is "" for a context that is one string."""
    word: str | None
    """The word or category. None for a number."""
    push: float
    """How much higher the action scores with it than without."""

    def __str__(self) -> str:
        label = " ".join(repr(part) for part in (self.field, self.word) if part not in ("", None))
        return f"{label} {self.push:+.2f}"


@dataclass(frozen=True)
class Explanation:
    """Each action's score, best first, and the parts of the context that moved it most, up or down."""

    scores: dict[Name, float]
    reasons: dict[Name, tuple[Reason, ...]]

    def __str__(self) -> str:
        width = max(len(repr(action)) for action in self.scores)
        return "\n".join(
            f"{action!r:{width}} {score:7.2f}  {', '.join(map(str, self.reasons[action]))}".rstrip()
            for action, score in self.scores.items()
        )


def explain(
    context: Fields | Numbers,
    score: Callable[[Fields | Numbers], Scores],
    slots: Mapping[Name, int],
    top: int,
) -> Explanation:
    offered = list(slots.values())
    whole = score(context)[offered]
    parts, pushes = [], []
    for part, rest in _without_each_part(context):
        parts.append(part)
        pushes.append(whole - score(rest)[offered])
    by_action = np.reshape(pushes, (len(parts), len(offered))).T
    names, scores, reasons = list(slots), {}, {}
    for k in np.lexsort((np.array(offered), -whole)):  # Ties fall as they do in `predict`.
        strongest: list[int] = np.argsort(-np.abs(by_action[k]), kind="stable")[:top].tolist()
        scores[names[k]] = float(whole[k])
        reasons[names[k]] = tuple(
            Reason(*parts[i], float(by_action[k, i])) for i in strongest if by_action[k, i]
        )
    return Explanation(scores, reasons)


def _without_each_part(
    context: Fields | Numbers,
) -> Iterator[tuple[tuple[str | int, str | None], Fields | Numbers]]:
    if isinstance(context, Numbers):
        for position, column in enumerate(context.indices.tolist()):
            values = context.values.copy()
            values[position] = np.nan
            yield (column, None), Numbers(context.indices, values, context.width)
        return
    # "Pro" gives both the word "pro" and the string "Pro", which are one reason to a reader.
    groups: dict[tuple[str, str | None], list[str]] = {}
    for name in context:
        field, word = describe(name)
        groups.setdefault((field, word and word.casefold()), []).append(name)
    for names in groups.values():
        rest = context.copy()
        for name in names:
            del rest[name]
        yield describe(names[-1]), rest

"""Why each action scores as it does: what its score loses when one part of the context is left out."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onebit.agents.actions import Name
from onebit.encoding.contexts import Numbers, Parsed
from onebit.encoding.encoder import Encoder
from onebit.encoding.names import dotted, split
from onebit.engine.arrays import Scores
from onebit.engine.rows import PackedRawRow


class Reason(NamedTuple):
    field: str | int
    """The field's name, dotted if nested, or an array's column."""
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
    encoder: Encoder,
    context: Parsed,
    score: Callable[[PackedRawRow], Scores],
    slots: Mapping[Name, int],
    top: int,
) -> Explanation:
    indices, values, absent = row = encoder.row(context)
    offered, positions = list(slots.values()), {column: at for at, column in enumerate(indices.tolist())}
    whole = score(row)[offered]
    parts, pushes = [], []
    for part, columns in _parts(encoder, context):
        if dropped := [positions[column] for column in columns if column in positions]:
            rest = values.copy()
            rest[dropped] = np.nan
            parts.append(part)
            pushes.append(whole - score((indices, rest, absent))[offered])
    by_action = np.reshape(pushes, (len(parts), len(offered))).T
    names, scores, reasons = list(slots), {}, {}
    for k in np.lexsort((np.array(offered), -whole)):  # Ties fall as they do in `predict`.
        strongest: list[int] = np.argsort(-np.abs(by_action[k]), kind="stable")[:top].tolist()
        scores[names[k]] = float(whole[k])
        reasons[names[k]] = tuple(
            Reason(*parts[i], float(by_action[k, i])) for i in strongest if by_action[k, i]
        )
    return Explanation(scores, reasons)


def _parts(encoder: Encoder, context: Parsed) -> Iterator[tuple[tuple[str | int, str | None], list[int]]]:
    """Each reason's field and word, with its columns."""
    if isinstance(context, Numbers):
        yield from (((column, None), [column]) for column in context.indices.tolist())
        return
    reading, vocabulary = encoder.read(context, learn=False), encoder.vocabulary
    # "Pro" gives both the word "pro" and the string "Pro", which are one reason to a reader.
    # So are a number and the category that it names.
    groups: dict[tuple[str, str | None], list[str]] = {}
    for name in reading.named:
        path, word = split(name)
        groups.setdefault((path, None if path in reading.named else word and word.casefold()), []).append(
            name
        )
    for (path, word), names in groups.items():
        is_text = word or (path in encoder.fields and encoder.fields[path].kind == "text")
        columns = [vocabulary.column(name, grow=False) for name in names]
        yield (dotted(path), split(names[-1])[1] if is_text else None), columns
    for path, numbers in reading.vectors.items():
        for place in numbers.indices.tolist():
            yield (f"{dotted(path)}.{place}", None), [vocabulary.item(path, place, grow=False)]

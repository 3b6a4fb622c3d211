"""From several tags a row to one class a row (Tsoumakas, Katakis and Vlahavas 2010)."""

from typing import Any, Literal, get_args

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Longs
from onebit.errors import InputError, quote, suggest

Transformation = Literal["copy", "weighted-copy", "most-frequent", "least-frequent", "random", "ignore"]


def pick(tags: Any, how: Transformation, seed: int) -> tuple[Longs, Indices, Doubles | None]:
    """The new examples: the row that each comes from, its one tag, and their weights."""
    if not isinstance(how, str) or how not in get_args(Transformation):
        raise InputError(f"There is no transformation {quote(how)}. {suggest(how, get_args(Transformation))}")
    sizes = np.diff(tags.indptr)
    rows = np.repeat(np.arange(len(sizes)), sizes)
    if how in ("copy", "weighted-copy"):
        return rows, tags.indices, None if how == "copy" else 1 / sizes[rows]
    if how == "ignore":
        chosen = tags.indptr[:-1][sizes == 1]
    else:
        if how == "random":
            rank = np.random.default_rng(seed).random(len(rows))
        else:
            rank = np.bincount(tags.indices)[tags.indices] * (-1 if how == "most-frequent" else 1)
        chosen = np.lexsort((rank, rows))[tags.indptr[:-1][sizes > 0]]
    return rows[chosen], tags.indices[chosen], None

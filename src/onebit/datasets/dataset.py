"""The one form in which labelled data reaches the rest of onebit."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from onebit.encoding.literals import Spelling
from onebit.engine.arrays import Doubles, Indices, Longs
from onebit.errors import InputError, quote, suggest

if TYPE_CHECKING:
    import polars as pl
    from scipy.sparse import csr_array

# Tsoumakas, Katakis and Vlahavas 2010.
Transformation = Literal["copy", "weighted-copy", "most-frequent", "least-frequent", "random", "ignore"]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows of context, each with its one right action or its right tags. `onebit.read` makes these.

    Attributes:
        contexts: One row an example. A float64 array in which NaN is missing, a sparse `csr_array`, or
            a Polars frame of Float64, Boolean, String, Datetime, List and Struct columns in which null is
            missing.
        labels: For each row, the position of its right action in `actions`. In multilabel data, a
            Boolean `csr_array` of rows by actions.
        actions: The distinct labels, sorted: all integers or all strings.
        name: What reports call the data.
        label: The name of the column that the labels came from, if they came from one.
        weights: How much each row counts, if not all alike. A simulation plays rows in that proportion.
        spellings: How the file wrote the columns that were read as amounts or dates.
        first_index: What a libsvm file called its first feature, 0 or 1.
    """

    contexts: NDArray[np.float64] | csr_array[np.float64] | pl.DataFrame
    labels: NDArray[np.int32] | csr_array[np.bool_]
    actions: tuple[str | int, ...]
    name: str = "data"
    label: str | None = None
    weights: NDArray[np.float64] | None = None
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    first_index: int | None = None

    def __post_init__(self) -> None:
        """Compiled code trusts these, so one that is made by hand must at least hold together."""
        rows, labels, weights = list(getattr(self.contexts, "shape", ())), self.labels, self.weights
        if hasattr(labels, "indptr"):
            sound = labels.shape[1:] == (len(self.actions),)
        else:
            sound = isinstance(labels, np.ndarray) and labels.ndim == 1 and labels.dtype == np.int32
            sound = sound and len(labels) > 0 and 0 <= labels.min() <= labels.max() < len(self.actions)
        if not (
            sound and len(rows) == 2 and rows[0] == len(self) and (weights is None or len(weights) == rows[0])
        ):
            raise InputError(
                "These parts make no Dataset. Use onebit.read, or give a data frame or a pair (X, y)."
            )

    @property
    def multilabel(self) -> bool:
        """Whether a row has any number of right tags, rather than one right action."""
        return self.labels.ndim == 2

    def to_multiclass(self, how: Transformation, *, seed: int = 0) -> Dataset:
        """Multilabel data with one class a row. Rows with no tags, and tags left with no rows, are dropped.

        Args:
            how: "copy" repeats a row for each of its tags, and "weighted-copy" also shares a weight of 1
                among the copies. "most-frequent", "least-frequent" and "random" keep one tag a row; ties
                go to the first in `actions`. "ignore" keeps only the rows that have one tag.
            seed: Fixes the draws of "random".
        """
        from onebit.engine.random import check_seed  # Brings Numba, which reading does without.

        if not self.multilabel:
            raise InputError(f"{self.name} has one class a row already.")
        rows, tags, weights = _pick(self.labels, how, check_seed(seed))
        used, codes = np.unique(tags, return_inverse=True)
        if len(used) < 2:
            raise InputError(
                f"{how!r} leaves {self.name} with fewer than two classes. Use another, such as 'copy'."
            )
        contexts: Any = self.contexts
        actions = tuple(self.actions[tag] for tag in used)
        return replace(
            self, contexts=contexts[rows], labels=codes.astype(np.int32), actions=actions, weights=weights
        )

    def __len__(self) -> int:
        return int(self.labels.shape[0])

    def __repr__(self) -> str:
        actions = f"{len(self.actions)} {'tags' if self.multilabel else 'actions'}"
        return f"<Dataset {self.name!r}: {len(self)} rows, {self.contexts.shape[1]} features, {actions}>"


def _pick(tags: Any, how: Transformation, seed: int) -> tuple[Longs, Indices, Doubles | None]:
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

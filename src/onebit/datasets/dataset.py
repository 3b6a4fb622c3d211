"""The one form in which labelled data reaches the rest of onebit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    import polars as pl
    from scipy.sparse import csr_array


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Rows of context, each with its one right action. `onebit.read` makes these.

    Attributes:
        contexts: One row an example. A float64 array in which NaN is missing, a sparse `csr_array`, or
            a Polars frame of Float64, Boolean, String, List and Struct columns in which null is missing.
        labels: For each row, the position of its right action in `actions`.
        actions: The distinct labels, sorted: all integers or all strings.
        name: What reports call the data.
        label: The name of the column that the labels came from, if they came from one.
    """

    contexts: NDArray[np.float64] | csr_array[np.float64] | pl.DataFrame
    labels: NDArray[np.int32]
    actions: tuple[str | int, ...]
    name: str = "data"
    label: str | None = None

    def __len__(self) -> int:
        return len(self.labels)

    def __repr__(self) -> str:
        sizes = f"{len(self)} rows, {self.contexts.shape[1]} features, {len(self.actions)} actions"
        return f"<Dataset {self.name!r}: {sizes}>"

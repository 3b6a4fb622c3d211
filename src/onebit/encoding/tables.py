"""Many contexts at once, as the rows that an agent would make of them one by one."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from onebit.encoding.fields import Fields, add_field
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Longs
from onebit.engine.rows import Rows
from onebit.errors import InputError

if TYPE_CHECKING:
    import polars as pl
    from scipy.sparse import csr_array


def to_rows(contexts: "NDArray[np.float64] | csr_array[np.float64] | pl.DataFrame") -> Rows:
    """The rows of a `Dataset`'s contexts, which were checked when it was made."""
    if isinstance(contexts, np.ndarray):
        return _dense(contexts)
    if hasattr(contexts, "indptr"):
        return _sparse(contexts, absent=0.0)
    if contexts.width and all(dtype.is_float() for dtype in contexts.dtypes):
        return _dense(contexts.to_numpy(order="c"))
    return _mixed(contexts)


def _dense(matrix: NDArray[np.float64]) -> Rows:
    width = matrix.shape[1]
    return frozen_rows(np.empty(0), np.arange(width), matrix.reshape(-1), 0.0, width)


def _sparse(matrix: Any, absent: float) -> Rows:
    return frozen_rows(matrix.indptr, matrix.indices, matrix.data, absent, matrix.shape[1])


def frozen_rows(
    starts: NDArray[Any], indices: NDArray[Any], values: NDArray[Any], absent: float, width: int
) -> Rows:
    return Rows(
        _frozen(starts, np.int64), _frozen(indices, np.int32), _frozen(values, np.float64), absent, int(width)
    )


def _frozen(array: NDArray[Any], dtype: type) -> NDArray[Any]:
    """Always read-only, since Numba would compile again for the users' arrays that are."""
    view = np.require(array, dtype, ["C", "A"]).view()
    view.flags.writeable = False
    return view


def _mixed(frame: "pl.DataFrame") -> Rows:
    from scipy.sparse import csr_array

    vocabulary = Vocabulary()
    # Numbers first, so that they get columns of their own however many words there are.
    vocabulary.look_up({column.name: 0.0 for column in frame if column.dtype.is_float()}, grow=True)
    parts = [column_entries(column, vocabulary) for column in frame]
    lengths = sum((part[0] for part in parts), np.zeros(frame.height, np.int64))
    starts = np.concatenate(([0], np.cumsum(lengths)))
    indices, values = np.empty(starts[-1], np.int32), np.empty(starts[-1])
    filled = starts[:-1].copy()
    for part_lengths, part_indices, part_values in parts:
        places = joined_ranges(filled, part_lengths)
        indices[places], values[places] = part_indices, part_values
        filled += part_lengths
    matrix = csr_array((values, indices, starts), shape=(frame.height, len(vocabulary)))
    if len(vocabulary) >= vocabulary.limit:  # Names from two columns may share one place.
        matrix.sum_duplicates()
    return _sparse(matrix, absent=math.nan)


def column_entries(column: "pl.Series", vocabulary: Vocabulary) -> tuple[Longs, NDArray[Any], NDArray[Any]]:
    """For one column: how many entries it gives each row, and those entries' indices and values."""
    if column.dtype.is_float():
        present = column.is_not_null().to_numpy()
        (index,), _ = vocabulary.look_up({column.name: 0.0}, grow=True)
        return (
            present.astype(np.int64),
            np.full(present.sum(), index, np.int32),
            column.drop_nulls().to_numpy(),
        )
    cells, codes = _distinct(column)
    lengths, indices, values = [], [], []
    for position, cell in enumerate(cells):
        fields: Fields = {}
        try:
            add_field(fields, column.name, cell, 1)
        except InputError as error:
            raise InputError(f"Row {np.argmax(codes == position) + 1}: {error}") from None
        cell_indices, cell_values = vocabulary.look_up(fields, grow=True)
        lengths.append(len(cell_indices))
        indices += cell_indices
        values += cell_values
    sizes = np.array(lengths, np.int64)
    places = joined_ranges((np.cumsum(sizes) - sizes)[codes], sizes[codes])
    return sizes[codes], np.array(indices, np.int32)[places], np.array(values, np.float64)[places]


def _distinct(column: "pl.Series") -> tuple[list[object], NDArray[Any]]:
    """The distinct cells, so that each is encoded once, and which of them each row holds."""
    if column.dtype.is_nested():
        return column.to_list(), np.arange(len(column))
    cells: list[object] = [None, *column.drop_nulls().unique().sort().to_list()]
    return cells, column.rank("dense").fill_null(0).to_numpy()


def joined_ranges(starts: Longs, lengths: Longs) -> Longs:
    """range(start, start + length) for each pair, end to end."""
    shifts: Longs = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))

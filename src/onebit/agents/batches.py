"""Many contexts, a batch at a time, in the very columns that an agent would give them one by one."""

import math
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from onebit.agents.columns import Columns
from onebit.encoding.contexts import parse
from onebit.encoding.tables import column_entries, joined_ranges
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Doubles, Indices, Longs
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError

_FIRST_ROWS, _MOST_ROWS, _MOST_ENTRIES = 256, 2**16, 2**19


class Batch(NamedTuple):
    """Raw rows in CSR form, each with its own value for an unlisted column."""

    starts: Longs
    indices: Indices
    values: Doubles
    absent: Doubles

    def rows(self) -> Iterator[PackedRawRow]:
        starts = self.starts.tolist()
        for start, end, absent in zip(starts, starts[1:], self.absent.tolist(), strict=False):
            yield self.indices[start:end], self.values[start:end], absent


def batches(
    contexts: Any, count: int, columns: Columns, source: str, *, remember: bool, most: int = _MOST_ROWS
) -> Iterator[tuple[slice, Batch]]:
    """`contexts` is a typed table, a dense or sparse matrix, a list of what `choose` takes, or None.

    With `remember`, `columns` grows as each batch is made. Without, what is new is left out.
    """
    start, size = 0, _FIRST_ROWS
    while start < count:
        rows = slice(start, min(start + min(size, most), count))
        if contexts is None or (isinstance(contexts, pl.DataFrame) and not contexts.width):
            batch = _batch(np.zeros(rows.stop - start), [], [], math.nan)
        else:
            batch = _encode(contexts[rows], columns, remember, source, start)
        yield rows, batch
        fitting = _MOST_ENTRIES * len(batch.absent) // (len(batch.indices) + 1)
        start, size = rows.stop, max(1, min(fitting, _MOST_ROWS))


def _encode(part: Any, columns: Columns, remember: bool, source: str, first: int) -> Batch:
    if isinstance(part, pl.DataFrame) and _stands_for_arrays(part, columns):
        part = part.to_numpy()
    # Whatever the quick ways cannot do goes row by row, which also finds the row to name in a refusal.
    with suppress(InputError):
        quick = _of_table if isinstance(part, pl.DataFrame) else _of_matrix
        if (batch := quick(part, columns, remember)) is not None:
            return batch
    rows: list[PackedRawRow] = []
    try:
        for context in part.iter_rows(named=True) if isinstance(part, pl.DataFrame) else part:
            parsed = parse(context)
            columns.needed(parsed)
            rows.append(columns.row(parsed, remember=remember))
    except InputError as error:
        raise InputError(f"{source}, row {first + len(rows) + 1:,}: {error}") from None
    indices, values, absent = zip(*rows, strict=True)
    return _batch(list(map(len, indices)), np.concatenate(indices), np.concatenate(values), absent)


def _stands_for_arrays(table: pl.DataFrame, columns: Columns) -> bool:
    return table.width == columns.width and all(dtype.is_numeric() for dtype in table.dtypes)


def _of_matrix(matrix: Any, columns: Columns, remember: bool) -> Batch | None:
    if getattr(matrix, "ndim", 1) != 2 or matrix.dtype.kind not in "biuf":
        return None
    count, width = matrix.shape
    if isinstance(matrix, np.ndarray):
        batch = _batch(np.full(count, width), np.tile(np.arange(width, dtype=np.int32), count), matrix, 0.0)
    else:
        matrix.sum_duplicates()
        batch = _batch(np.diff(matrix.indptr), matrix.indices, matrix.data, 0.0)
    if not np.isfinite(batch.values).all():
        return None
    first = parse(matrix[:1])
    columns.needed(first)
    columns.row(first, remember=remember)
    return None if columns.width is None else batch


def _of_table(table: pl.DataFrame, columns: Columns, remember: bool) -> Batch | None:
    if columns.width is not None:
        return None
    own = Vocabulary(limit=sys.maxsize)
    lengths, codes, values, first_seen = _entries(table, own)
    if not np.isfinite(values).all():
        return None
    names, found = list(own.columns), np.full(len(own), -1, np.int32)
    for code in first_seen:
        found[code] = columns.vocabulary._column(names[code], remember)
    if len(np.unique(found[found >= 0])) < np.count_nonzero(found >= 0):  # Names share a column.
        return None
    indices = found[codes]
    if not (known := indices >= 0).all():
        lengths = np.bincount(np.repeat(np.arange(table.height), lengths)[known], minlength=table.height)
        indices, values = indices[known], values[known]
    return _batch(lengths, indices, values, math.nan)


def _entries(table: pl.DataFrame, own: Vocabulary) -> tuple[Longs, Indices, Doubles, list[int]]:
    """The rows' lengths, their entries' columns in `own` and values, and those columns by first use."""
    if all(column.dtype.is_float() and not column.has_nulls() for column in table):
        each, _ = own.look_up(dict.fromkeys(table.columns, 0.0), grow=True)
        every_row = np.tile(np.array(each, np.int32), table.height)
        return np.full(table.height, len(each)), every_row, table.to_numpy(order="c").reshape(-1), each
    parts = [column_entries(column, own) for column in table]
    lengths = sum((part[0] for part in parts), np.zeros(table.height, np.int64))
    filled = np.cumsum(lengths) - lengths
    codes, values = np.empty(lengths.sum(), np.int32), np.empty(lengths.sum())
    for part_lengths, part_codes, part_values in parts:
        places = joined_ranges(filled, part_lengths)
        codes[places], values[places] = part_codes, part_values
        filled += part_lengths
    return lengths, codes, values, pl.Series(codes).unique(maintain_order=True).to_list()


def _batch(lengths: Any, indices: Any, values: Any, absent: Any) -> Batch:
    """Always writable and contiguous, since Numba would compile again for arrays that are not."""
    return Batch(
        np.concatenate(([0], np.cumsum(lengths))).astype(np.int64),
        np.require(indices, np.int32, ["C", "A", "W", "E"]),
        np.require(values, np.float64, ["C", "A", "W", "E"]).reshape(-1),
        np.full(len(lengths), absent, np.float64),
    )

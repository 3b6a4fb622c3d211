"""Encoding many contexts at once, into the same rows as one at a time."""

import math
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onebit.encoding.contexts import Embedded, Numbers, parse
from onebit.encoding.encoder import Encoder, Widen
from onebit.encoding.literals import Spelling
from onebit.encoding.reading import all_finite
from onebit.engine.arrays import Doubles, Indices, Longs
from onebit.engine.rows import PackedRawRow, Rows
from onebit.errors import InputError
from onebit.progress import progress_bar

_FIRST_ROWS, _MOST_ROWS, _MOST_ENTRIES = 1024, 2**16, 2**19
_DICTS_IN_CACHE = 128


@dataclass(frozen=True)
class Contexts:
    rows: Any
    """A Polars frame, a dense or sparse matrix, a list of what `choose` takes, or None for no contexts."""
    count: int
    source: str
    """What to call them in a message."""
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    """For a frame, how its file wrote each column."""


class Batch(NamedTuple):
    """Raw rows in CSR form, each with its own value for an unlisted column."""

    starts: Longs
    indices: Indices
    values: Doubles
    absent: Doubles

    def rows(self) -> Iterator[PackedRawRow]:
        for (start, end), absent in zip(pairwise(self.starts.tolist()), self.absent.tolist(), strict=True):
            yield self.indices[start:end], self.values[start:end], absent


def batches(
    encoder: Encoder, contexts: Contexts, widen: Widen, most: int = _MOST_ROWS
) -> Iterator[tuple[slice, Batch]]:
    """`widen` is as for `Encoder.row`. With it, the rows count as learned."""
    if encoder.embedder is None:
        yield from _batches(encoder, contexts, widen, most, None)
        return
    with progress_bar("Embedding") as progress:
        yield from _batches(encoder, contexts, widen, min(most, _FIRST_ROWS), progress)


def _batches(
    encoder: Encoder, contexts: Contexts, widen: Widen, most: int, progress: Callable[[float], None] | None
) -> Iterator[tuple[slice, Batch]]:
    start, size, rows = 0, _FIRST_ROWS, contexts.rows
    if is_table := hasattr(rows, "iter_rows"):
        from onebit.encoding import tables

        if encoder.width is None:
            rows, given = tables.with_known_names(rows, encoder, contexts.spellings)
            spellings = tables.spellings_of(rows, encoder, given)
    while start < contexts.count:
        part = slice(start, min(start + min(size, most), contexts.count))
        some: Any = None if rows is None else rows[part]
        if rows is None or (is_table and not rows.width):
            batch = _batch(np.zeros(part.stop - start), [], [], math.nan)
        elif (numbers := _as_named_numbers(some, encoder)) is not None:
            batch = _of_dense(*numbers, math.nan)
        elif is_table and encoder.width is None:
            frame = tables.FrameEncoder(encoder, some, spellings, widen)
            batch = _batch(*frame.entries(contexts.source, start), math.nan)
            if encoder.embedder:
                batch = _with_embeddings(batch, encoder.embedded(some.to_dicts()))
        elif (matrix := _as_matrix(some, encoder.width)) is not None:
            batch = _of_matrix(encoder, matrix, widen, contexts.source)
        else:
            each = some.iter_rows(named=True) if is_table else some
            batch = _one_by_one(encoder, each, widen, contexts.source, start)
        if widen and encoder.unlearned:
            encoder.learned(np.unique(batch.indices))
        yield part, batch
        if progress:
            progress(part.stop / contexts.count)
        fitting = _MOST_ENTRIES * len(batch.absent) // (len(batch.indices) + 1)
        start, size = part.stop, max(1, min(fitting, _MOST_ROWS))


def all_rows(encoder: Encoder, contexts: Contexts) -> Rows:
    """In one piece, for a compiled loop. A matrix, which must have been checked, is not copied."""
    matrix = contexts.rows
    if encoder.embedder and not hasattr(matrix, "iter_rows"):
        raise InputError(f"{contexts.source} holds only numbers, so it has no text to embed.")
    if isinstance(matrix, np.ndarray):
        return _frozen_rows([], np.arange(matrix.shape[1]), matrix.reshape(-1), 0.0, matrix.shape[1])
    if hasattr(matrix, "indptr"):
        return _frozen_rows(matrix.indptr, matrix.indices, matrix.data, 0.0, matrix.shape[1])
    if (numbers := _as_new_numbers(matrix, encoder)) is not None:
        return _frozen_rows([], np.arange(len(encoder)), numbers.reshape(-1), 0.0, len(encoder))
    parts = [batch for _, batch in batches(encoder, contexts, any_width)]
    width, values = len(encoder), np.concatenate([np.empty(0), *(part.values for part in parts)])
    if width and len(values) == width * contexts.count:
        every = np.arange(width)
        if all((part.indices.reshape(-1, width) == every).all() for part in parts):
            return _frozen_rows([], every, values, 0.0, width)
    starts = np.concatenate([[0], *(np.diff(part.starts) for part in parts)]).cumsum()
    indices = np.concatenate([np.empty(0, np.int32), *(part.indices for part in parts)])
    return _frozen_rows(starts, indices, values, math.nan if encoder.width is None else 0.0, width)


def any_width(columns: int) -> None:
    """The `widen` of an encoder that has no model."""


def is_finite(values: NDArray[Any]) -> bool:
    """Whether all are real and finite. It takes no memory."""
    if values.dtype.kind != "f":
        return values.dtype.kind in "biu"
    return bool(np.isfinite(values.min(initial=0)) and np.isfinite(values.max(initial=0)))


def _as_matrix(rows: Any, width: int | None) -> Any:
    """None unless they are a matrix, or else fit a model that goes by position as one would."""
    if hasattr(rows, "iter_rows"):
        is_numeric = rows.width == width and all(dtype.is_numeric() for dtype in rows.dtypes)
        rows = rows.cast(float).to_numpy(order="c") if is_numeric else None
    elif type(rows) is list and width is not None and {np.ndarray, list, tuple}.issuperset(map(type, rows)):
        with suppress(ValueError):  # Their shapes differ.
            stacked = np.array(rows)
            return stacked if stacked.shape[1:] == (width,) and is_finite(stacked) else None
    return rows if getattr(rows, "ndim", 1) == 2 and rows.dtype.kind in "biuf" else None


def _as_named_numbers(rows: Any, encoder: Encoder) -> tuple[Indices, Doubles] | None:
    """Their columns and a matrix, if a frame or a list of dicts has a settled number in each place."""
    is_dicts = type(rows) is list and type(rows[0]) is dict
    keys = list(rows[0] if is_dicts else getattr(rows, "columns", ()))
    if (columns := encoder.number_columns(keys)) is None:
        return None
    if is_dicts:
        matrix = _stacked(rows, keys)
    elif all(map(_is_plain_numbers, rows)):
        are_floats = all(dtype.is_float() for dtype in rows.dtypes)
        matrix = (rows if are_floats else rows.cast(float)).to_numpy(order="c")
    else:
        return None
    return (columns, matrix) if matrix is not None and is_finite(matrix) else None


def _as_new_numbers(rows: Any, encoder: Encoder) -> Doubles | None:
    """A frame as a matrix, if its first row settles that each column is a number. The encoder learns them."""
    if len(encoder) or not hasattr(rows, "iter_rows") or rows.is_empty():
        return None
    if not all(map(_is_plain_numbers, rows)):
        return None
    first, trial = rows.row(0, named=True), encoder.copy()
    if not all_finite(first.values()):
        return None
    trial.learned(trial.row(first, any_width)[0])
    if (numbers := _as_named_numbers(rows, trial)) is None or len(trial) != rows.width:
        return None
    encoder.learned(encoder.row(first, any_width)[0])
    return numbers[1]


def _is_plain_numbers(column: Any) -> bool:
    return (column.dtype.is_float() or column.dtype.is_integer()) and not column.has_nulls()


def _stacked(dicts: list[Any], keys: list[Any]) -> Doubles | None:
    """None unless each has just these keys, in this order, with finite numbers."""
    matrix = np.empty((len(dicts), len(keys)))
    for start in range(0, len(dicts), _DICTS_IN_CACHE):
        some = dicts[start : start + _DICTS_IN_CACHE]
        if {*map(type, some)} != {dict} or {*map(len, some)} != {len(keys)}:
            return None
        values = [*chain.from_iterable(map(dict.values, some))]
        if [*chain.from_iterable(some)] != keys * len(some) or not all_finite(values):
            return None
        struct.pack_into(f"{len(values)}d", matrix.data, start * matrix.strides[0], *values)
    return matrix


def _of_dense(columns: Indices, matrix: NDArray[Any], absent: float) -> Batch:
    return _batch(np.full(len(matrix), len(columns)), np.tile(columns, len(matrix)), matrix, absent)


def _of_matrix(encoder: Encoder, matrix: Any, widen: Widen, source: str) -> Batch:
    count, width = matrix.shape
    try:
        encoder.row(Numbers(np.empty(0, np.int32), np.empty(0), width), widen)
    except InputError as error:
        raise InputError(f"{source}, row 1: {error}") from None
    if encoder.width is None:
        return _batch(np.zeros(count), [], [], math.nan)
    if isinstance(matrix, np.ndarray):
        return _of_dense(np.arange(width, dtype=np.int32), matrix, 0.0)
    matrix.sum_duplicates()
    return _batch(np.diff(matrix.indptr), matrix.indices, matrix.data, 0.0)


def _one_by_one(encoder: Encoder, contexts: Any, widen: Widen, source: str, first: int) -> Batch:
    rows: list[PackedRawRow] = []
    if encoder.embedder:
        with suppress(InputError):  # It comes again below, where its row is known.
            contexts = encoder.embedded(list(map(parse, contexts)))
    try:
        for context in contexts:
            rows.append(encoder.row(parse(context), widen))
    except InputError as error:
        raise InputError(f"{source}, row {first + len(rows) + 1:,}: {error}") from None
    indices, values, absent = zip(*rows, strict=True)
    return _batch(list(map(len, indices)), np.concatenate(indices), np.concatenate(values), absent)


def _with_embeddings(batch: Batch, embedded: Sequence[Embedded]) -> Batch:
    vectors = [each.vector for each in embedded]
    widths = np.array(list(map(len, vectors)))
    ends = np.repeat(batch.starts[1:], widths)
    indices = np.insert(batch.indices, ends, np.concatenate(list(map(np.arange, widths))))
    values = np.insert(batch.values, ends, np.concatenate(vectors))
    return _batch(np.diff(batch.starts) + widths, indices, values, math.nan)


def writable(array: Any, dtype: type) -> NDArray[Any]:
    """Also contiguous and aligned, since Numba would compile again for an array that is not."""
    return np.require(array, dtype, ["C", "A", "W", "E"])


def _batch(lengths: Any, indices: Any, values: Any, absent: Any) -> Batch:
    return Batch(
        np.concatenate(([0], np.cumsum(lengths))).astype(np.int64),
        writable(indices, np.int32),
        writable(values, np.float64).reshape(-1),
        np.full(len(lengths), absent, np.float64),
    )


def _frozen_rows(starts: Any, indices: Any, values: Any, absent: float, width: int) -> Rows:
    return Rows(
        _frozen(starts, np.int64), _frozen(indices, np.int32), _frozen(values, np.float64), absent, int(width)
    )


def _frozen(array: Any, dtype: type) -> NDArray[Any]:
    """Always read-only, since Numba would compile again for the users' arrays that are."""
    view = np.require(array, dtype, ["C", "A"]).view()
    view.flags.writeable = False
    return view

"""A `Dataset` from a path, a frame or a pair (X, y). The caller's objects are never changed."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from onebit.datasets import indicators
from onebit.datasets.dataset import Dataset
from onebit.datasets.label_column import refuse_label
from onebit.datasets.labelling import labelled, labels_in, split_table
from onebit.datasets.labels import Labels, distinct
from onebit.datasets.reading import check_label, read
from onebit.datasets.tags import encode_column
from onebit.errors import InputError, quote
from onebit.files import matrices
from onebit.files.frames import frame_table, is_frame, is_instance, is_sparse
from onebit.files.origin import Origin, check_width
from onebit.text import counted

if TYPE_CHECKING:
    from onebit.files.table import Table

_NAME = "data"
_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def as_dataset(data: object, label: str | Sequence[str] | None = None) -> Dataset:
    """Take a path, a set's name, a `Dataset`, a Polars or pandas frame, or a pair `(X, y)`."""
    label = check_label(label)
    if isinstance(data, Dataset):
        refuse_label(None if label == data.label else label, "A Dataset")
        return data
    if isinstance(data, str | os.PathLike):
        return read(data, label)
    if is_frame(data):
        return split_table(frame_table(data, Origin("The frame")), label, _NAME)
    if isinstance(data, tuple | list) and len(data) == 2:
        refuse_label(label, "A pair (X, y)")
        return _from_pair(*data)
    raise InputError(
        f"Cannot read data from a {type(data).__name__}. "
        "Give a path, a data set's name, a Dataset, a data frame or a pair (X, y)."
    )


def _from_pair(contexts: Any, answers: Any) -> Dataset:
    origin = Origin("X")
    if is_sparse(contexts):
        matrix = matrices.sparse(contexts, origin)
        return labelled(matrix, _labels(answers, matrix.shape[0]), _NAME)
    rows = frame_table(contexts, origin) if is_frame(contexts) else _rows(_sequence(contexts, "X"), origin)
    if not isinstance(rows, np.ndarray):
        check_width(len(rows.columns), origin.name)
    return labelled(rows, _labels(answers, len(rows)), _NAME)


def _labels(answers: Any, rows: int) -> Labels:
    origin = Origin("y")
    if is_frame(answers):
        table = frame_table(answers, origin)
        _check_lengths(rows, len(table))
        return labels_in(table, list(table.columns))
    if is_sparse(answers):
        _check_lengths(rows, answers.shape[0])
        if answers.ndim != 2 or answers.shape[1] < 2:
            raise InputError(f"y has shape {answers.shape}, but a sparse y needs a column for each tag.")
        return indicators.of_matrix(matrices.sparse(answers, origin), origin)
    values = _sequence(answers, "y")
    _check_lengths(rows, len(values))
    if isinstance(values, np.ndarray):
        if values.size == rows:
            values = values.ravel()
        elif values.ndim != 2 or not values.size:
            raise InputError(f"y has shape {values.shape}. Give one label a row, or a column for each tag.")
        elif values.dtype.kind in "biuf":
            return indicators.of_matrix(values, origin)
        else:
            values = values.tolist()
    return encode_column(distinct(values, origin), origin)


def _check_lengths(rows: int, labels: int) -> None:
    if rows != labels:
        raise InputError(
            f"X has {counted(rows, 'rows')} but y has {counted(labels, 'labels')}. Give one label a row."
        )


def _sequence(values: Any, name: str) -> NDArray[Any] | Sequence[Any]:
    if isinstance(values, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(values), np.array(None), values.data)
    if is_instance(values, "polars", "Series"):
        return list(values.to_list())
    if hasattr(values, "__array__"):
        if (array := np.asarray(values)).ndim:
            return array
    elif isinstance(values, Sequence) and not isinstance(values, str | bytes):
        return values
    raise InputError(f"{name} must be an array or a list with one entry a row, not {quote(values)}.")


def _rows(rows: NDArray[Any] | Sequence[Any], origin: Origin) -> NDArray[np.float64] | Table:
    origin.require_rows(len(rows))
    if isinstance(rows, np.ndarray):
        if rows.dtype.names:
            return _columns_table({name: rows[name].tolist() for name in rows.dtype.names}, origin)
        if rows.dtype.kind in "biuf":
            if rows.ndim != 2:
                raise InputError(
                    f"X has shape {rows.shape} but must be rows by features. Use X.reshape(len(X), -1)."
                )
            return matrices.dense(rows, origin)
        rows = rows.tolist()
    if any(isinstance(row, str) for row in rows) and all(isinstance(row, str | float | None) for row in rows):
        return _columns_table({"text": rows}, origin)
    if all(isinstance(row, Mapping) for row in rows):
        from onebit.files.records import table_of_records

        return table_of_records(rows, origin)
    return _rows_of_cells(rows, origin)


def _rows_of_cells(rows: Sequence[Any], origin: Origin) -> NDArray[np.float64] | Table:
    for position, row in enumerate(rows):
        if not (isinstance(row, list | tuple) or (getattr(row, "ndim", 0) == 1 and not is_sparse(row))):
            raise InputError(
                f"{origin.at(position)} is {quote(row)}. Make every row a list of values, "
                "or every row a dict, or every row a string."
            )
        if len(row) != len(rows[0]):
            raise InputError(
                f"{origin.at(position)} has {counted(len(row), 'values')} but row 0 has {len(rows[0])}. "
                "Make the rows equally long, with None for a missing value."
            )
    if all(
        cls is type(None) or issubclass(cls, _NUMBERS) for cls in {type(cell) for row in rows for cell in row}
    ):
        with suppress(OverflowError):  # The table's reader says which column is too large.
            return matrices.dense(np.array(rows, np.float64), origin)
    from onebit.files.table import unnamed

    columns = enumerate(zip(*rows, strict=True), 1)
    return _columns_table({unnamed(position): cells for position, cells in columns}, origin)


def _columns_table(columns: Mapping[str, Any], origin: Origin) -> Table:
    from onebit.files.records import table_of_columns

    return table_of_columns(columns, origin)

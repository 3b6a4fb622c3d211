"""A file's rows as contexts for a model. What the model learned from settles how a column is read."""

import logging
import os
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from onebit.agents.columns import Columns
from onebit.datasets import read
from onebit.datasets.arff import Arff
from onebit.datasets.files import File, open_file
from onebit.datasets.formats import format_of, table_of
from onebit.datasets.libsvm import _Rows
from onebit.datasets.named import NAMES
from onebit.datasets.reading import as_path, existing
from onebit.datasets.spelling import fold
from onebit.datasets.table import Table
from onebit.encoding.fields import _INSIDE, describe
from onebit.errors import InputError, quote

_log = logging.getLogger(__name__)

_LABELS = "label", "class", "target"
_MOST_NAMED = 5


def contexts_in(path: str, columns: Columns) -> Any:
    """A typed frame or a matrix, with a row for each of the file's. It need hold no labels."""
    if not len(columns):
        raise InputError(f"The model has learned from no context, so it shares no column with {path}.")
    if path.lower() in NAMES and not os.path.isfile(path):  # noqa: PTH113  Path.is_file raises on odd paths.
        return _fitted(read(path).contexts, columns, path)
    with open_file(existing(as_path(path), NAMES)) as file:
        kind = format_of(file)
        if kind == "libsvm":
            return _fitted(_libsvm_rows(file), columns, path)
        arff = Arff(file) if kind == "arff" else None
        if arff and arff.sparse:
            return _fitted(arff.contexts(), columns, path)
        table = arff.table() if arff else table_of(file, kind)
    return _by_name(table, columns) if columns.width is None else _by_position(table, columns.width)


def _libsvm_rows(file: File) -> Any:
    """The labels are not looked at: where they are unknown, it is usual to write 0 throughout."""
    rows = _Rows(file.name)
    for text in file.lines():
        rows.add(text)
    indices = np.asarray(rows.indices)
    indices -= indices.min(initial=1)  # Some programs count from 0.
    parts: Any = np.asarray(rows.values), indices, np.asarray(rows.starts)
    return csr_array(parts, shape=(len(rows.labels), int(indices.max(initial=0)) + 1))


def _fitted(matrix: Any, columns: Columns, name: str) -> Any:
    if isinstance(matrix, pl.DataFrame):
        return matrix
    if columns.width is None:
        raise InputError(f"{name} has no named columns, but the model learned from {_few(_kinds(columns))}.")
    if hasattr(matrix, "indptr"):  # A sparse file is only as wide as the last feature that it uses.
        matrix.resize(matrix.shape[0], columns.width)
    return matrix


def _by_position(table: Table, width: int) -> pl.DataFrame:
    if len(table.columns) > width:
        table = table.without(*(name for name in table.columns if fold(name) in _LABELS))
    frame = table.typed()
    if frame.width != width or any(dtype != pl.Float64 for dtype in frame.dtypes):
        raise InputError(
            f"The model learned from arrays of {width:,} numbers, so {table.origin.name} needs just that "
            f"many columns, all numeric, besides any called label. It has {_few(frame.columns)}."
        )
    _log.info("The model's columns have no names, so those of %s are taken in order.", table.origin.name)
    return frame


def _by_name(table: Table, columns: Columns) -> pl.DataFrame:
    kinds, source = _kinds(columns), table.origin.name
    # What has no name of its own, as a bare string has not, can only be a table's one column.
    spelt = {fold(name): name for name in table.columns} | {name: name for name in table.columns}
    if list(kinds) == [""] and len(table.columns) == 1:
        spelt[""] = next(iter(table.columns))
    found = {known: spelt.get(known, spelt.get(fold(known))) for known in kinds}
    shared = {known: name for known, name in found.items() if name and (name == known or name not in kinds)}
    if not shared:
        raise InputError(
            f"{source} shares no column with the model. It has {_few(table.columns)}; "
            f"the model learned from {_few(kinds)}."
        )
    if lacking := [known for known in kinds if known not in shared]:
        _log.warning("%s lacks %s, which the model learned from. Taken as missing.", source, _few(lacking))
    typed = replace(table, columns={name: table.columns[name] for name in shared.values()}).typed()
    by_name = {column.name: column for column in typed}
    return pl.DataFrame(
        {known: _as_learned(by_name[name], table, kinds[known]) for known, name in shared.items()}
    )


def _as_learned(column: pl.Series, table: Table, kinds: set[str]) -> pl.Series:
    """A few rows can look like another type than the whole did: sizes 8 and 10, say, with no XL."""
    if kinds == {"text"} and column.dtype == pl.Float64:
        written = table.columns[column.name]
        texts = written.cast(pl.String)
        return texts.str.strip_suffix(".0") if written.dtype.is_float() else texts
    if kinds == {"number"} and column.dtype == pl.String:
        numbers = column.str.strip_chars().cast(pl.Float64, strict=False)
        strays = (numbers.is_null() & column.is_not_null()).arg_true()
        if len(strays):
            _log.warning(
                "%s: the model learned from numbers here, so text such as %s is taken as missing.",
                table.origin.at(strays[0], column.name),
                quote(column[strays[0]]),
            )
        return numbers
    return column


def _kinds(columns: Columns) -> dict[str, set[str]]:
    """For each field that the model knows, whether it held numbers, text, or nested values."""
    kinds: dict[str, set[str]] = {}
    for name in columns.vocabulary.columns:
        outer, nested, _ = name.partition(_INSIDE)
        field, word = describe(outer)
        kinds.setdefault(field, set()).add("text" if word is not None else "nested" if nested else "number")
    return kinds


def _few(names: Any) -> str:
    shown = ", ".join(map(quote, list(names)[:_MOST_NAMED]))
    return shown + (f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else "")

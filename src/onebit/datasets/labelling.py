"""Splitting a table into contexts and labels, and joining those into a `Dataset`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import NDArray

from onebit.datasets import indicators
from onebit.datasets.dataset import Dataset
from onebit.datasets.label_column import Label, find_labels
from onebit.datasets.labels import Distinct, Labels, distinct, distinct_texts
from onebit.datasets.tags import encode_column
from onebit.errors import InputError, quote

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from onebit.files.table import Table


def labelled(
    rows: Table | NDArray[np.float64] | csr_array[np.float64],
    labels: Labels,
    name: str,
    column: str | None = None,
) -> Dataset:
    """The rows that have a label, with their labels."""
    codes, actions, kept = labels
    if not hasattr(rows, "typed"):
        return Dataset(rows if kept is None else rows[kept], codes, actions, name, column)
    table = cast("Table", rows)
    contexts, spellings = (table if kept is None else table.filter(kept)).typed()
    return Dataset(contexts, codes, actions, name, column, spellings=spellings)


def split_table(table: Table, label: Label, name: str, separator: str | None = None) -> Dataset:
    """Take one column as the labels, or several as tags, and the others as the contexts."""
    source = table.origin.name
    table.origin.require_rows(len(table))
    if len(table.columns) == 1:
        raise InputError(
            f"{source} has one column only, {quote(next(iter(table.columns)))}. "
            "It needs a label and features. In text, separate them with commas, semicolons or tabs."
        )
    found = find_labels(list(table.columns), label, source, lambda: _last_tag_columns(table))
    column = found[0] if len(found) == 1 else None
    return labelled(table.without(*found), labels_in(table, found, separator), name, column)


def labels_in(table: Table, names: Sequence[str], separator: str | None = None) -> Labels:
    """The labels in one column, or the tags in a column each."""
    if len(names) > 1:
        return indicators.of_columns({name: _distinct(table, name) for name in names}, table.origin)
    values = _distinct(table, names[0])._replace(verbatim=table.verbatim)
    return encode_column(values, table.origin, names[0], separator)


def _distinct(table: Table, name: str) -> Distinct:
    import polars as pl

    column = table.columns[name]
    if isinstance(column.dtype, pl.Struct):
        raise InputError(
            f"{table.origin.name}: column {quote(name)} holds objects, not classes. "
            "Name the column of classes with --label or label=."
        )
    if column.dtype == pl.String:
        return distinct_texts(column)
    as_array = column.dtype.is_float() or (column.dtype == pl.Int64 and not column.has_nulls())
    return distinct(column.to_numpy() if as_array else column.to_list(), table.origin)


def _last_tag_columns(table: Table) -> list[str]:
    """The last of y_1, y_2, y_3 is one tag among several, and the others would give it away."""
    names = list(table.columns)
    prefix = re.sub(r"(?<=[_.:]).*|[0-9]+$", "", names[-1])
    tags = list(takewhile(lambda name: name.startswith(prefix), reversed(names)))[::-1]
    if not 3 <= len(tags) < len(names) or any(table.columns[name].dtype.is_nested() for name in tags):
        return []
    return tags if indicators.are_indicators(_distinct(table, name) for name in tags) else []

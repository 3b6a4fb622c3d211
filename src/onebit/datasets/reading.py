"""Reading data by its path or its name."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from onebit.datasets.dataset import Dataset
from onebit.datasets.label_column import Label
from onebit.datasets.labelled_files import dataset_in
from onebit.datasets.named import NAMES, named_set
from onebit.errors import InputError, quote
from onebit.files.detection import table_in
from onebit.files.opening import as_path, existing

if TYPE_CHECKING:
    import polars as pl


def read(
    path: str | os.PathLike[str],
    label: str | Sequence[str] | None = None,
    *,
    tag_separator: str | None = None,
) -> Dataset:
    """Read labelled data from a file, or a named set such as "digits".

    Files may be CSV or TSV, Parquet, JSON Lines, xlsx, libsvm or ARFF, compressed or not. A file that
    exists wins over a set of the same name. Whatever was assumed or left out is logged under
    "onebit.datasets".

    Args:
        path: The file's path, or the set's name.
        label: The column that holds each row's right action, or its tags. By default the one called label,
            class or target, or else the last. A pattern such as "y_*", or a list of names, takes a
            column of 0 and 1 for each tag.
        tag_separator: What separates the tags in a label such as "a|b", or "none" to take each label as
            one class. By default the labels themselves decide.

    Raises:
        InputError: If the data cannot be used. The message names the place and the fix.

    >>> read("digits")
    <Dataset 'digits': 1797 rows, 64 features, 10 actions>
    """
    label = check_label(label)
    if tag_separator is not None and not (isinstance(tag_separator, str) and tag_separator):
        raise InputError(
            f"The tag separator must be text such as '|', or 'none', not {quote(tag_separator)}."
        )
    if is_named_set(path):
        return named_set(os.fspath(path).lower(), label)
    return dataset_in(existing(path, NAMES), label, tag_separator)


def is_named_set(path: str | os.PathLike[str]) -> bool:
    """Whether it names a data set, and no file."""
    return not os.path.isfile(as_path(path)) and os.fspath(path).lower() in NAMES  # noqa: PTH113  Path's raises.


def read_table(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Every column of a table file, typed as `read` types features."""
    return table_in(existing(path)).typed()[0]


def check_label(label: object) -> Label:
    if label is None:
        return None
    names = label if isinstance(label, list | tuple) else [label]
    # pandas names columns by number when it has nothing better.
    if not names or not all(isinstance(name, str | int) for name in names):
        raise InputError(f"label must be the name of a column, or a list of names, not {quote(label)}.")
    return str(names[0]) if len(names) == 1 else tuple(map(str, names))

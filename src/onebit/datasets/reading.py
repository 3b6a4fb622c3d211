"""Reading data by its path or its name."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from onebit.datasets.dataset import Dataset
from onebit.datasets.formats import dataset_in, table_in
from onebit.datasets.named import NAMES, named_set
from onebit.errors import InputError, quote, suggest

if TYPE_CHECKING:
    import polars as pl


def read(path: str | os.PathLike[str], label: str | None = None) -> Dataset:
    """Read labelled data from a file, or a named set such as "digits".

    Files may be CSV or TSV, Parquet, JSON Lines, xlsx, libsvm or ARFF, compressed or not. A file that
    exists wins over a set of the same name. Whatever was assumed or left out is logged under
    "onebit.datasets".

    Args:
        path: The file's path, or the set's name.
        label: The column that holds each row's right action. By default the one called label, class
            or target, or else the last.

    Raises:
        InputError: If the data cannot be used. The message names the place and the fix.

    >>> read("digits")
    <Dataset 'digits': 1797 rows, 64 features, 10 actions>
    """
    label = check_label(label)
    location = _location(path)
    name = os.fspath(path).lower()
    if name in NAMES and not os.path.isfile(location):  # noqa: PTH113  Path.is_file raises on odd paths.
        return named_set(name, label)
    return dataset_in(_existing(location, NAMES), label)


def read_table(path: str | os.PathLike[str]) -> pl.DataFrame:
    """Every column of a table file, typed as `read` types features."""
    return table_in(_existing(_location(path), ())).typed()


def check_label(label: object) -> str | None:
    # pandas names columns by number when it has nothing better.
    if label is not None and not isinstance(label, str | int):
        raise InputError(f"label must be the name of one column, not {quote(label)}.")
    return None if label is None else str(label)


def _location(path: object) -> Path:
    if not isinstance(path, str | os.PathLike) or not isinstance(text := os.fspath(path), str) or not text:
        raise InputError(f"Expected the path of a file or the name of a data set, not {quote(path)}.")
    if "://" in text:
        raise InputError(f"{text} is a web address. Download the file, and give its path.")
    return Path(os.path.expanduser(text))  # noqa: PTH111  Path.expanduser raises on "~name.csv".


def _existing(path: Path, names: tuple[str, ...]) -> Path:
    try:
        path.stat()
    except FileNotFoundError:
        if names and not path.suffix and len(path.parts) == 1:
            raise InputError(
                f"There is no file or data set called {quote(path.name)}. {suggest(path.name, names)}"
            ) from None
        raise InputError(f"There is no file {path}. Check its name and folder.") from None
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot open {quote(str(path))}: {getattr(error, 'strerror', error)}.") from None
    return path

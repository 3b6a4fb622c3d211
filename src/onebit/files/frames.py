"""Recognising Polars, pandas and SciPy objects without importing those libraries, and frames as tables."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import numpy as np

from onebit.files.origin import Origin

if TYPE_CHECKING:
    from onebit.files.table import Table


def is_instance(value: object, module: str, *classes: str) -> bool:
    """isinstance, without importing a library that the caller has not used."""
    loaded = sys.modules.get(module)
    return loaded is not None and isinstance(value, tuple(getattr(loaded, name) for name in classes))


def is_frame(value: object) -> bool:
    return is_instance(value, "polars", "DataFrame", "LazyFrame") or is_instance(value, "pandas", "DataFrame")


def is_sparse(value: object) -> bool:
    return is_instance(value, "scipy.sparse", "sparray", "spmatrix")


def frame_table(frame: Any, origin: Origin) -> Table:
    import polars as pl

    from onebit.files.records import table_of_columns
    from onebit.files.table import Table, column_names

    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return Table.of(frame.collect() if isinstance(frame, pl.LazyFrame) else frame, origin)
    # Column by column, since Polars' own conversion needs pyarrow.
    columns: dict[str, Any] = {}
    for name, (_, column) in zip(
        column_names(list(map(str, frame.columns)), origin.name), frame.items(), strict=True
    ):
        if column.dtype.name == "category":
            columns[name] = pl.Series([*map(str, column.cat.categories), None], dtype=pl.String)[
                column.cat.codes.to_numpy(np.int64)
            ]
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            columns[name] = pl.Series(column.to_numpy(np.float64 if column.dtype.kind == "f" else None))
        else:
            columns[name] = np.where(column.isna(), np.array(None), column.to_numpy(object)).tolist()
    return table_of_columns(columns, origin)

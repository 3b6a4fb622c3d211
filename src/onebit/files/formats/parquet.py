"""Parquet files."""

import io

import polars as pl

from onebit.files.opening import File, damaged
from onebit.files.origin import Origin
from onebit.files.table import Table


def read_table(file: File) -> Table:
    try:
        frame = pl.read_parquet(io.BytesIO(file.read()))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(file.name, error) from None
    # pandas stores its row index under this name.
    return Table.of(frame, Origin(file.name)).without("__index_level_0__")

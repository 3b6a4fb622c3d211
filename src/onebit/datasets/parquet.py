"""Parquet files."""

import io

import polars as pl

from onebit.datasets.files import File, damaged
from onebit.datasets.origin import Origin
from onebit.datasets.table import Table


def read_parquet(file: File) -> Table:
    try:
        frame = pl.read_parquet(io.BytesIO(file.read()))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise damaged(file.name, error) from None
    # pandas stores its row index under this name.
    return Table.of(frame, Origin(file.name)).without("__index_level_0__")

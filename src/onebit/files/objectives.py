"""A table's objective columns as numbers, beside its rows as they were written."""

import logging
import os
from collections.abc import Sequence

import numpy as np
import polars as pl

from onebit.encoding.literals import literal
from onebit.encoding.spelling import MISSING_AMONG_NUMBERS, NUMBER
from onebit.engine.arrays import Doubles
from onebit.errors import InputError, quote
from onebit.files.cells import type_cells
from onebit.files.columns import standardise, with_days
from onebit.files.detection import table_in
from onebit.files.opening import existing
from onebit.files.origin import reading_log
from onebit.files.table import Table, find_column
from onebit.text import counted


def read_objectives(path: str | os.PathLike[str], names: Sequence[str]) -> tuple[Table, list[str], Doubles]:
    """The table, its own spelling of `names`, and those columns as finite numbers, a row for each row."""
    table = table_in(existing(path))
    table.origin.require_rows(len(table))
    found = [find_column(table, name) for name in names]
    for position, name in enumerate(found):
        if name in found[:position]:
            raise InputError(f"Column {quote(name)} is named twice. Give each objective once.")
    typed = _typed(table, found)
    return table, found, np.column_stack([_numbers(table, name, typed[name]) for name in found])


def _typed(table: Table, names: Sequence[str]) -> dict[str, pl.Series]:
    """Text is typed together with the other columns', whose 12,5 tells what an objective's 1.250 means."""
    # An objective is an amount even if it is stored as text or padded with zeros.
    cells = {
        name: column.cast(pl.String).str.replace(r"^\s*0+([0-9]+)\s*$", "$1") if name in names else column
        for name, column in table.columns.items()
        if isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum)
        and (name in names or (name in table.untyped and column.str.contains(r"^\W*[0-9][0-9.,]*$").any()))
    }
    others = tuple(f"column {quote(name)}" for name in cells if name not in names)

    def matters(record: logging.LogRecord) -> bool:
        """Not what is said of other columns, nor of cells that are about to be refused."""
        message = record.getMessage()
        return not any(each in message for each in (*others, "with words", "as missing"))

    reading_log.addFilter(matters)
    try:
        return table.columns | type_cells(cells, table.origin, table.decimal_mark)[0]
    finally:
        reading_log.removeFilter(matters)


def _numbers(table: Table, name: str, typed: pl.Series) -> Doubles:
    written = table.columns[name]
    if typed.dtype.is_nested():
        raise InputError(f"{table.origin.name}: column {quote(name)} holds lists or objects, not numbers.")
    if typed.dtype == pl.String and all(
        isinstance(literal(each), bool | None) for each in typed.drop_nulls().unique()
    ):
        typed = pl.Series([literal(each or "") for each in typed], dtype=pl.Boolean)
    if typed.dtype == pl.String:
        plain = written.cast(pl.String).str.strip_chars().str.replace(",", ".").str.contains(f"^{NUMBER}$")
        bad = ~plain.fill_null(False).to_numpy()
        if not bad.any():
            raise InputError(f"{table.origin.name}: column {quote(name)} mixes ways of writing numbers.")
    else:
        if not typed.dtype.is_float():
            typed = standardise(typed, name, table.origin)
        values: Doubles = with_days(typed).cast(pl.Float64).to_numpy()
        if not (bad := ~np.isfinite(values)).any():
            return values
    row = int(bad.argmax())
    cell = "" if written[row] is None else str(written[row]).strip()
    fault = f"{quote(cell)} is not a finite number" if cell else "the cell is empty"
    if cell and cell.lower() not in MISSING_AMONG_NUMBERS and any(map(str.isdigit, cell)):
        fault = f"{quote(cell)} is not a number in the form and unit of the others"
    more = f" The column has {counted(int(bad.sum()), 'such cells')}." if bad.sum() > 1 else ""
    raise InputError(f"{table.origin.at(row, name)}: {fault}. Give a number, or remove the row.{more}")

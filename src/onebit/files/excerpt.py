"""Some rows of a table file, with their cells as the user wrote them, to show or to write again."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from onebit.encoding.spelling import GROUPED, NUMBER
from onebit.engine.arrays import Doubles, Flags
from onebit.files.origin import reading_log
from onebit.files.table import Table

SUFFIXES = (".csv", ".tsv", ".parquet", ".jsonl", ".json")
_WHOLE = r"^-?(?:0|[1-9][0-9]{0,17})$"
_DECIMAL = r"^-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{1,2})?$"


class Excerpt:
    """`numbers` are the rows' own, in lines or records. Only a delimited file has a `separator`."""

    def __init__(self, table: Table, keep: Flags, read: Mapping[str, Doubles]) -> None:
        """`read` has the numbers that some of the table's columns were found to hold."""
        rows = table.filter(keep)
        self.columns, self.typed, self.separator = rows.columns, dict(rows.columns), table.separator
        self.numbers: list[int] = [] if rows.origin.numbers is None else rows.origin.numbers.tolist()
        for name, column in rows.columns.items():
            if column.dtype != pl.String:
                continue
            if name in read:
                values = pl.Series(read[name][keep])
                whole = ((values == values.floor()) & (values.abs() < 2**53)).all()
                self.typed[name] = values.cast(pl.Int64) if whole else values
            elif name in table.untyped:
                self.typed[name] = _plain_numbers(table.columns[name], column, table.decimal_mark)

    def texts(self, most: int | None = None) -> dict[str, list[str]]:
        return {name: list(map(_text, column[:most].to_list())) for name, column in self.columns.items()}

    def records(self) -> list[dict[str, Any]]:
        """The rows as JSON holds them."""
        columns = (map(_jsonable, column.to_list()) for column in self.typed.values())
        return [dict(zip(self.typed, row, strict=True)) for row in zip(*columns, strict=True)]

    def write(self, path: Path) -> None:
        """In the format that the name's ending, one of `SUFFIXES`, stands for."""
        suffix = path.suffix.lower()
        if suffix == ".parquet":
            with path.open("wb") as binary:
                pl.DataFrame(self.typed).write_parquet(binary)
            return
        with path.open("w", encoding="utf-8", newline="") as file:
            if suffix == ".json":
                json.dump(self.records(), file, ensure_ascii=False, indent=2)
            elif suffix == ".jsonl":
                file.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in self.records())
            else:
                separator = "\t" if suffix == ".tsv" else ";" if self.separator == ";" else ","
                texts = self.texts()
                grid = [tuple(texts), *zip(*texts.values(), strict=True)]
                # A delimited file's cells go out as they came.
                rows = grid if self.separator else without_formulas(grid)
                csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)


def _plain_numbers(whole_column: pl.Series, column: pl.Series, decimal_mark: str | None) -> pl.Series:
    """As numbers if that loses nothing, which it would for a postcode or a long serial number."""
    cells = column.str.strip_chars().replace("", None)
    if not decimal_mark and cells.str.contains(f"^{GROUPED}$").any():
        pointed = whole_column.filter(whole_column.str.contains(r"^-?[0-9]*\.[0-9]+$"))
        if pointed.str.contains(f"^{GROUPED}$").all():  # No 0.5 shows what the point in 1.250 marks.
            return column
    for pattern, dtype in ((_WHOLE, pl.Int64), (_DECIMAL, pl.Float64)):
        if cells.str.contains(pattern).all():
            return cells.cast(dtype)
    return column


def _text(cell: object) -> str:
    if isinstance(cell, list | dict):
        return json.dumps(_jsonable(cell), ensure_ascii=False)
    return "" if cell is None else str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def _jsonable(cell: object) -> object:
    if isinstance(cell, list):
        return list(map(_jsonable, cell))
    if isinstance(cell, dict):
        return {key: _jsonable(value) for key, value in cell.items()}
    if isinstance(cell, float):
        return cell if abs(cell) < float("inf") else None
    return cell if isinstance(cell, str | int | None) else str(cell)


def without_formulas(rows: Sequence[Sequence[str]]) -> Sequence[Sequence[str]]:
    """The rows, with a quote before each cell that a spreadsheet would run."""
    cells = {cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))}
    if not (formulas := {cell for cell in cells if not re.fullmatch(NUMBER, cell)}):
        return rows
    reading_log.info("Put ' before text that a spreadsheet would take for a formula.")
    return [[f"'{cell}" if cell in formulas else cell for cell in row] for row in rows]

"""Finding the table in a grid of cells, as CSV files and worksheets hold it: under titles, above totals."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from onebit.encoding.spelling import LABEL_NAMES, MISSING_AMONG_NUMBERS, fold, tidy
from onebit.engine.arrays import Flags
from onebit.errors import InputError, quote
from onebit.files.origin import Origin, reading_log
from onebit.files.summary_rows import without_summary_rows
from onebit.files.table import Table, column_names, unnamed
from onebit.text import counted

SAMPLE_ROWS = 200
_MOST_TITLE_ROWS = 30
_NUMERIC = re.compile(r"[-+(\u2212]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?[-)]?")
_DASHES = ("", "-", "\u2013", "\u2014")
_BRACKETED = re.compile(r"\[.+\]|\(.+\)")
_UNIT = re.compile(r"[^\s\d#]{1,5}")

Row = Sequence[str]


def find_layout(sample: Sequence[Row], origin: Origin) -> tuple[list[str], int]:
    """From a grid's first rows: the header, blank where a column has no name, and where the data starts."""
    positions = [position for position, row in enumerate(sample) if any(map(str.strip, row))]
    if not positions:
        raise InputError(f"{origin.name} is empty.")
    rows = [[tidy(cell) for cell in sample[position]] for position in positions]
    top = _first_full_row(rows)
    numeric = _numeric_columns(rows[top + 1 :])

    header: int | None
    if _is_data(rows[top], rows[top + 1 :], numeric):
        # What looked like a title may be a row with gaps, or a header that is too short.
        while top and len(rows[top - 1]) == len(rows[top]) and _fits(rows[top - 1], numeric):
            top -= 1
        named = top > 0 and _filled(rows[top - 1]) > 1 and not rows[top - 1][0].startswith("#")
        header, start = top - 1 if named else None, top
    else:
        start = top + 1
        while start < min(top + _MOST_TITLE_ROWS, len(rows) - 1) and _is_heading(rows[start], numeric):
            start += 1
        header = max(range(top, start), key=lambda row: (_names_label(rows[row]), len(set(rows[row]) - {""})))

    if skipped := [row for row in range(start) if row != header]:
        first = f"{origin.at(positions[skipped[0]])}, {quote(' '.join(filter(None, rows[skipped[0]])))}"
        reading_log.warning(
            "Left out %s above the data (first: %s).", counted(len(skipped), f"{origin.unit}s"), first
        )
    if header is None:
        width = Counter(map(len, rows[start:])).most_common(1)[0][0]
        reading_log.info("%s has no header, so its columns are named %s and so on.", origin.name, unnamed(1))
        return [""] * width, positions[start]
    if any(map(_is_number, rows[header])):
        reading_log.info("Took %s as the header, though it holds numbers.", origin.at(positions[header]))
    names = rows[header]
    while not names[-1] and not any(any(row[len(names) - 1 :]) for row in rows[start:]):
        names.pop()
    return names, positions[start - 1] + 1


def table_of(header: Row, columns: Sequence[pl.Series], origin: Origin) -> Table:
    """Name the columns of text, and leave out the rows and columns that hold no data."""
    names = column_names(header, origin.name)
    table = Table(dict(zip(names, columns, strict=True)), origin, frozenset(names))
    if any(header) and (repeated := _rows_like(header, table)).any():  # As in files joined end to end.
        count, first = counted(int(repeated.sum()), "rows"), origin.at(int(repeated.argmax()))
        reading_log.warning("Left out %s repeating the header (first: %s).", count, first)
        table = table.filter(~repeated)
    if (blank := _rows_like([""] * len(names), table)).any():
        table = table.filter(~blank)
    table = without_summary_rows(table)
    for name, written in zip(names, header, strict=True):
        if not written and len(table) and (_stripped(table.columns[name]) == "").all():
            table = table.without(name)
    if any(header) and not header[0] and names[0] in table.columns and _counts_rows(table.columns[names[0]]):
        reading_log.info(
            "%s: left out the first column, which has no name and only numbers the rows.", origin.name
        )
        table = table.without(names[0])
    return table


def _is_number(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def _is_word(cell: str) -> bool:
    return cell.lower() not in MISSING_AMONG_NUMBERS and not _is_number(cell)


def _filled(row: Row) -> int:
    return sum(map(bool, row))


def _names_label(row: Row) -> bool:
    return any(fold(cell) in LABEL_NAMES for cell in row)


def _first_full_row(rows: Sequence[Row]) -> int:
    usual = sorted(map(_filled, rows))[len(rows) // 2]
    for position, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        filled = _filled(row)
        # A title, or a name beside its value, fills two cells at most.
        nearly_full = filled > max(2, usual / 2) or (filled > 1 and _names_label(row))
        if filled >= usual or (nearly_full and not row[0].startswith("# ")):
            return position
    return 0


def _numeric_columns(rows: Sequence[Row]) -> list[int]:
    numbers: Counter[int] = Counter()
    for row in rows[-50:]:
        for index, cell in enumerate(row):
            numbers[index] += _is_number(cell) - _is_word(cell)
    return [index for index, lead in numbers.items() if lead > 0]


def _pick(row: Row, columns: Sequence[int]) -> list[str]:
    return [row[index] for index in columns if index < len(row)]


def _fits(row: Row, numeric: Sequence[int]) -> bool:
    """Whether the row has numbers where the data has."""
    cells = _pick(row, numeric)
    return sum(map(_is_number, cells)) > sum(map(_is_word, cells))


def _is_heading(row: Row, numeric: Sequence[int]) -> bool:
    """Whether a row below the first heading is another: units, or the names below group names."""
    words = sum(map(_is_word, _pick(row, numeric)))
    return not any(map(_is_number, row)) and (
        words >= (1 if _names_label(row) else 2) or _only_units(row, numeric)
    )


def _only_units(row: Row, numeric: Sequence[int]) -> bool:
    """Whether a row has units or dashes above the numbers, and nothing that could be a value elsewhere."""
    return any(_pick(row, numeric)) and all(
        cell in _DASHES
        or _BRACKETED.fullmatch(cell)
        or (index in numeric and _is_word(cell) and _UNIT.fullmatch(cell))
        for index, cell in enumerate(row)
    )


def _is_data(row: Row, below: Sequence[Row], numeric: Sequence[int]) -> bool:
    """Whether a first row is like those below it, rather than their header."""
    if not below or _names_label(row):
        return False
    others = [other for other in below if other != row]
    words = [index for index, cell in enumerate(row) if _is_word(cell)]
    recurring = [index for index in words if any(_pick(other, [index]) == [row[index]] for other in others)]
    if not numeric:
        return 2 * len(recurring) > len(words) or len(row) - 1 in recurring
    if not _fits(row, numeric):
        return False
    return bool(recurring) or (set(words).isdisjoint(numeric) and not _is_numbered(row, below))


def _is_numbered(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row names the columns by number: 0, 1, 2 as pandas does, or by year or wavelength."""
    numbers = [int(cell) for cell in row if cell.isdecimal() and len(cell) < 10]
    if len(numbers) >= max(2, len(row) - 1) and numbers == list(range(len(numbers))):
        return True
    steps = {after - before for before, after in pairwise(numbers)}
    return (
        len(numbers) > 2
        and len(steps) == 1
        and min(steps) > 0
        and any(map(_is_word, row))
        and len(below) > 10
    )


def _stripped(column: pl.Series) -> pl.Series:
    return column.str.strip_chars().fill_null("")


def _rows_like(row: Row, table: Table) -> Flags:
    alike = np.ones(len(table), bool)
    for cell, column in zip(row, table.columns.values(), strict=True):
        if alike.any():
            alike &= (_stripped(column) == cell).to_numpy()
    return alike


def _counts_rows(column: pl.Series) -> bool:
    numbers = column.cast(pl.Float64, strict=False).to_numpy()
    return len(numbers) > 1 and numbers[0] in (0, 1) and bool((np.diff(numbers) == 1).all())

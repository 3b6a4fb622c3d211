"""The rows of totals, averages and the like that end a sheet."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl

from onebit.encoding.spelling import MISSING_AMONG_NUMBERS, fold
from onebit.errors import quote
from onebit.files.origin import reading_log
from onebit.files.table import Table
from onebit.text import counted

_MOST_ROWS = 30
_SUMMARY = re.compile(
    r"(?:(?:grand|overall|column|weighted|sample|geometric) )?"
    r"(?P<statistic>(?:sub)?totals?|sum|count|n|averages?|avg|(?:geo)?mean|median|mode|(?:max|min)(?:imum)?"
    r"|range|iqr|var(?:iance)?|s[de]|sem|std?[. _]*(?:dev|err)\w*(?:\.[sp])?|std|standard (?:deviation|error)"
    r"|summary(?: statistics)?|statistics)"
    r"\.?(?: values?| of all\b.*| ?\(.*\))? ?:?"
)
# These are summaries only below another: above a total, Q1 is a quarter of the year.
_QUANTILE = re.compile(r"[0-9]{1,2} ?%|[pq][0-9]{1,2}|.*\b(?:percentile|quartile)\b.*")
# A product may be called Max, a baseline Mean and a grade Average. The numbers tell.
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "max": np.max,
    "min": np.min,
    "mean": np.mean,
    "average": np.mean,
    "median": np.median,
    "range": np.ptp,
    "n": len,
    "count": len,
    "se": lambda values: np.std(values, ddof=1) / len(values) ** 0.5,
    "sd": lambda values: np.std(values, ddof=1),
}


def without_summary_rows(table: Table) -> Table:
    """`table` holds text. Its last rows are left out if they are named for statistics of the others."""
    found: dict[int, re.Match[str]] = {}
    for row in range(len(table) - 1, 0, -1)[:_MOST_ROWS] if len(table.columns) > 1 else ():
        cells = [fold(column[row] or "") for column in table.columns.values()]
        if name := _summary_name(table, row, cells):
            found[row] = name
        elif not _QUANTILE.fullmatch(next(filter(None, cells), "")):
            break
    if not found:
        return table
    start = min(found)
    if all(_contradicted(table, start, row, name["statistic"]) for row, name in found.items()):
        return table
    reading_log.warning(
        "Left out %s below the data (first: %s, %s).",
        *(counted(len(table) - start, "summary rows"), table.origin.at(start), quote(found[start][0])),
    )
    return table.filter(np.arange(len(table)) < start)


def _summary_name(table: Table, row: int, cells: list[str]) -> re.Match[str] | None:
    """The row's only name, if that is a statistic's and no other row has it."""
    named = [
        (column, cell)
        for column, cell in zip(table.columns.values(), cells, strict=True)
        # An amount has digits, and a formula over text gives an error such as #DIV/0!.
        if _SUMMARY.fullmatch(cell) or not (cell in MISSING_AMONG_NUMBERS or re.search(r"^#|\d", cell))
    ]
    if len(named) != 1:
        return None
    [(column, cell)] = named
    name = _SUMMARY.fullmatch(cell)
    return name if name and (column == column[row]).sum() == 1 else None


def _contradicted(table: Table, start: int, row: int, statistic: str) -> bool:
    """Whether most of the row's plain numbers are not that statistic of the rows before `start`."""
    if statistic not in _CHECKS:
        return False
    agree = []
    for column in table.columns.values():
        written = re.fullmatch(r"-?[0-9]+(?:\.([0-9]+))?", (column[row] or "").strip())
        values = column[:start].str.strip_chars().cast(pl.Float64, strict=False).to_numpy()
        values = values[np.isfinite(values)]
        if written and len(values) > max(1, start / 2):
            last_digit = 10.0 ** -len(written[1] or "")
            with np.errstate(all="ignore"):
                expected = _CHECKS[statistic](values)
                agree.append(np.isclose(float(written[0]), expected, rtol=1e-9, atol=last_digit / 2))
    return 2 * sum(agree) < len(agree)

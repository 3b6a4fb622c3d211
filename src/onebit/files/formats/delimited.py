"""CSV and its kin, as columns of text.

Polars reads a regular file. It pads short rows and refuses cells such as 5" nail, so the csv module,
which is several times slower, reads the rest and names a bad line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onebit.errors import InputError
from onebit.files.columns import anonymous
from onebit.files.grid import SAMPLE_ROWS, find_layout, table_of
from onebit.files.opening import File
from onebit.files.origin import Origin
from onebit.files.table import Table
from onebit.text import counted

# In order of preference: commas also turn up inside the numbers of a file that uses another.
_SEPARATORS = "\t;|,"
_SAMPLE_BYTES = 2**18
_BATCH_CELLS = 2**19

Record = tuple[int, Sequence[str]]  # The line on which it starts, and its cells.
Body = tuple[list[pl.Series], NDArray[np.int64]]  # The columns, and each row's line.


def read_table(file: File) -> Table:
    # The module's limit of 128 KB a cell is too low for documents, and has no other switch.
    csv.field_size_limit(max(csv.field_size_limit(), 2**31 - 1))
    data = file.text()
    declared = re.match(rb'"?sep=([\t -~])"?\n', data)
    if declared:
        data = data[declared.end() - 1 :]
    head = _first_lines(data)
    separator = declared[1].decode() if declared else _find_separator(head)
    lines, sample = zip(*_sample(head, separator), strict=True)
    header, start = find_layout(sample, Origin(file.name, np.array(lines), "line"))

    first_line = lines[start] if start < len(lines) else head.count("\n") + 2
    body = data[_start_of_line(data, first_line) :]
    regular = _read_regular(body, separator, len(header), first_line)
    columns, row_lines = regular or _read_irregular(body, separator, len(header), first_line, file.name)
    table = table_of(header, columns, Origin(file.name, row_lines, "line"))
    return replace(table, separator=separator, decimal_mark="." if separator == "," else None)


def _first_lines(data: bytes) -> str:
    end = max(data.find(b"\n", _SAMPLE_BYTES), _start_of_line(data, 10))
    return (data if len(data) <= _SAMPLE_BYTES else data[:end]).decode()


def _start_of_line(data: bytes, line: int) -> int:
    start = 0
    for _ in range(line - 1):
        start = data.find(b"\n", start) + 1 or len(data)
    return start


def _sample(head: str, separator: str) -> Iterator[Record]:
    reader = csv.reader(io.StringIO(head + "\n"), delimiter=separator, skipinitialspace=True)
    line = 1
    for record in islice(reader, SAMPLE_ROWS):
        yield line, record
        line = reader.line_num + 1


def _find_separator(head: str) -> str:
    """By hand, as CleverCSV is 30 times slower and splits a lone column of sentences at its spaces,
    and DuckDB is misled by blank rows and decimal commas.
    """

    def agreement(separator: str) -> float:
        widths = [len(record) for _, record in _sample(head, separator) if any(map(str.strip, record))]
        split = Counter(width for width in widths if width > 1)
        return max(split.values()) / len(widths) if split else 0

    scores = {separator: agreement(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < 0.5 and agreement(" ") > 0.9:
        return " "
    return best if scores[best] else ","


def _read_regular(body: bytes, separator: str, width: int, first_line: int) -> Body | None:
    """Read at full speed, or give None if anything is amiss."""
    if separator == " ":
        return None
    schema = {str(index): pl.String for index in range(width)}
    try:
        frame = pl.read_csv(body, has_header=False, separator=separator, schema=schema)
    except pl.exceptions.PolarsError:
        return None

    columns = [anonymous(column) for column in frame]
    quoted = columns if b'"' in body else []
    # Polars leaves the meaning of a quote in the middle of a cell undefined.
    if any(column.str.contains('"', literal=True).any() for column in quoted):
        return None
    if columns[-1].has_nulls():  # Polars pads short rows, which only a count of separators shows.
        inside = sum(int(column.str.count_matches(separator, literal=True).sum()) for column in quoted)
        empty_lines = frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        if body.count(separator.encode()) - inside != (width - 1) * (len(frame) - empty_lines):
            return None
    lines = np.arange(first_line, first_line + len(frame))
    for column in quoted:
        lines[1:] += column.str.count_matches("\n", literal=True).fill_null(0).cum_sum().to_numpy()[:-1]
    return columns, lines


class _BadQuote(InputError):
    """A quoted cell does not end at a separator."""


def _read_irregular(body: bytes, separator: str, width: int, first_line: int, name: str) -> Body:
    def read(text: str, *, quotes: bool) -> Body:
        return _columns(_records(text, separator, quotes, first_line, name), separator, width, name)

    text = body.decode()
    with suppress(_BadQuote):
        return read(text, quotes=True)
    if separator == "\t":  # Often written with no quoting, so that a quote is just a letter.
        return read(text, quotes=False)
    # The csv module skips spaces before a quoted cell, but not after one.
    return read(re.sub(f'" +(?={re.escape(separator)}|\n|$)', '"', text), quotes=True)


def _columns(records: Iterator[Record], separator: str, width: int, name: str) -> Body:
    columns = [pl.Series(dtype=pl.String) for _ in range(width)]
    lines: list[int] = []
    while batch := list(islice(records, _BATCH_CELLS // width + 1)):
        for line, record in batch:
            if len(record) < width or any(map(str.strip, record[width:])):
                fix = (
                    "Put quotes around cells that hold"
                    if len(record) > width
                    else "Mark each empty cell with"
                )
                raise InputError(
                    f"{name}, line {line} has {counted(len(record), 'cells')} where the table has "
                    f"{counted(width, 'columns')}. {fix} the separator {separator!r}, or remove the line."
                )
            lines.append(line)
        for index, column in enumerate(columns):
            column.append(pl.Series([record[index] for _, record in batch], dtype=pl.String))
    return columns, np.array(lines, np.int64)


def _records(text: str, separator: str, quotes: bool, first_line: int, name: str) -> Iterator[Record]:
    reader = csv.reader(
        io.StringIO(text),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    line = first_line
    try:
        for record in reader:
            if any(map(str.strip, record)):
                yield line, tuple(record)
            line = first_line + reader.line_num
    except csv.Error:
        raise _BadQuote(
            f"{name}, line {line}: a quoted cell does not end where it should. "
            'Close the quote, and write a quote inside a cell twice, as "".'
        ) from None

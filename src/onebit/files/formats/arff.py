"""Weka's ARFF format, dense and sparse.

By hand, as liac-arff refuses dates, tabs and weights, SciPy refuses strings, sparse rows and accents,
and both refuse spaces for commas.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from onebit.encoding.fields import EPOCH
from onebit.encoding.spelling import tidy
from onebit.errors import InputError, quote, suggest
from onebit.files import matrices
from onebit.files.formats.arff_dates import date_parser
from onebit.files.opening import File
from onebit.files.origin import Origin, reading_log
from onebit.files.table import Table, column_names
from onebit.text import counted

if TYPE_CHECKING:
    from scipy.sparse import csr_array


# As in Weka, commas and spaces separate alike. A token is quoted text, a brace, a comment or a word.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}]|%.*|[^\s,{}%]+""", re.ASCII)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}

Value = str | float | datetime | None


class _Attribute(NamedTuple):
    name: str
    dtype: type[pl.DataType]
    parse: Callable[[str], Value]  # Its ValueError says what is wrong with the text.
    omitted: Value  # What a sparse row means by leaving the attribute out.
    categories: Sequence[str] = ()


def read_table(file: File) -> Table:
    return Arff(file).table()


class Arff:
    """A parsed file: each row maps attribute positions to values, None being missing."""

    def __init__(self, file: File) -> None:
        self.path = file.path
        self.relation = ""
        lines = _tokenised(file.text().decode())
        self._attributes = list(self._header(lines))
        self.names = column_names([attribute.name for attribute in self._attributes], file.name)
        self.sparse = weighted = False
        self._rows: list[dict[int, Value]] = []
        numbers = []
        for number, tokens in lines:
            if len(tokens) > 3 and (tokens[-3], tokens[-1]) == ("{", "}"):
                weighted = True
                del tokens[-3:]
            self.sparse |= tokens[0] == "{"
            self._rows.append(self._row(tokens, f"{file.name}, line {number}"))
            numbers.append(number)
        self._origin = Origin(file.name, np.array(numbers), "line")
        if weighted:
            reading_log.warning("%s: left out the rows' weights.", file.name)

    def table(self) -> Table:
        if self.sparse:
            raise InputError(f"{self.path} holds sparse rows, not a table. Save it as dense ARFF or CSV.")
        return self.columns(self.names)

    def _header(self, lines: Iterator[tuple[int, list[str]]]) -> Iterator[_Attribute]:
        for number, tokens in lines:
            place, keyword = f"{self.path}, line {number}", tokens[0].lower()
            if keyword == "@data":
                return
            if keyword == "@relation":
                self.relation = " ".join(tokens)
            elif keyword == "@attribute" and len(tokens) > 2:
                yield _attribute(_unquote(tokens[1]), tokens[2].lower(), tokens[3:], place)
            else:
                raise InputError(
                    f"{place}: expected '@attribute NAME TYPE' or '@data', not {quote(' '.join(tokens))}."
                )
        raise InputError(f"{self.path} has no @data line. It is cut short, or is not an ARFF file.")

    def _row(self, tokens: list[str], place: str) -> dict[int, Value]:
        width = len(self._attributes)
        if tokens[0] != "{" and len(tokens) != width:
            raise InputError(
                f"{place} has {counted(len(tokens), 'values')} for {counted(width, 'attributes')}. "
                "Put quotes around values that hold spaces or commas, and write ? for a missing one."
            )
        row: dict[int, Value] = {}
        for index, token in _pairs(tokens, width, place) if tokens[0] == "{" else enumerate(tokens):
            attribute = self._attributes[index]
            try:
                row[index] = None if token == "?" else attribute.parse(_unquote(token))
            except ValueError as error:
                raise InputError(f"{place}, column {quote(attribute.name)}: {error}") from None
        return row

    def columns(self, names: Sequence[str]) -> Table:
        attributes = dict(zip(self.names, enumerate(self._attributes), strict=True))
        columns = {}
        for name in names:
            index, attribute = attributes[name]
            values = [row.get(index, attribute.omitted) for row in self._rows]
            columns[name] = pl.Series(values, dtype=attribute.dtype)
        return Table(columns, self._origin, verbatim=True)

    def matrix(self, label_names: Sequence[str]) -> "csr_array[np.float64]":
        """One feature for each number, and one for each category but the first, which stands for zero."""
        from scipy.sparse import coo_array

        labels = set(map(self.names.index, label_names))
        features: dict[tuple[int, str | None], int] = {}
        for index, attribute in enumerate(self._attributes):
            if index not in labels:
                keys = attribute.categories[1:] if attribute.dtype == pl.String else [None]
                features.update({(index, key): len(features) + offset for offset, key in enumerate(keys)})
        rows, columns, values, missing = [], [], [], 0
        for position, row in enumerate(self._rows):
            for index, value in row.items():
                if index in labels or value == self._attributes[index].omitted:
                    continue
                if value is None:
                    missing += 1
                    continue
                rows.append(position)
                columns.append(
                    features.setdefault((index, value if isinstance(value, str) else None), len(features))
                )
                if isinstance(value, datetime):
                    value = (value - EPOCH) / timedelta(days=1)
                values.append(1.0 if isinstance(value, str) else value)
        if missing:
            reading_log.warning(
                "%s: read %s as 0, as the rows are sparse.", self.path, counted(missing, "missing values")
            )
        matrix = coo_array((values, (rows, columns)), shape=(len(self._rows), len(features)))
        return matrices.sparse(matrix, self._origin)


def _tokenised(text: str) -> Iterator[tuple[int, list[str]]]:
    """The lines that hold more than a comment, with their numbers."""
    for number, line in enumerate(text.split("\n"), 1):
        tokens = _TOKEN.findall(line)
        if tokens and tokens[-1].startswith("%"):
            tokens.pop()
        if tokens:
            yield number, tokens


def _attribute(name: str, kind: str, details: list[str], place: str) -> _Attribute:
    if kind in ("numeric", "real", "integer"):
        return _Attribute(name, pl.Float64, _number, 0.0)
    if kind == "string":
        return _Attribute(name, pl.String, str, None)
    if kind == "date":
        return _Attribute(name, pl.Datetime, date_parser(" ".join(map(_unquote, details)), place), EPOCH)
    if kind != "{" or details[-1:] != ["}"]:
        raise InputError(
            f"{place}: cannot read attributes of type {quote(' '.join([kind, *details]))}. "
            "Use numeric, string, date or {a, b}, and put quotes around a name that holds spaces."
        )
    categories = dict.fromkeys(map(_unquote, details[:-1]))

    def category(text: str) -> str:
        if text not in categories:
            raise ValueError(f"{quote(text)} is not declared in the header. {suggest(text, categories)}")
        return text

    return _Attribute(name, pl.String, category, next(iter(categories), None), list(categories))


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        raise ValueError(f"{quote(text)} is not a number. Write ? for a missing one.") from None
    return None if math.isnan(number) else number


def _pairs(tokens: list[str], width: int, place: str) -> Iterator[tuple[int, str]]:
    """A sparse row's attribute positions, each with its value."""
    if tokens[-1] != "}":
        raise InputError(f"{place}: the sparse row has no closing brace. Mend or remove it.")
    seen = set()
    for written, value in zip(tokens[1:-1:2], tokens[2::2], strict=True):
        index = int(written) if written.isdecimal() and len(written) < 19 else width
        if index >= width or index in seen or value == "}":
            raise InputError(
                f"{place}: cannot read {quote(f'{written} {value}')}. "
                f"Write an index from 0 to {width - 1}, once each, then a space and the value."
            )
        seen.add(index)
        yield index, value


def _unquote(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        cell = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return cell if cell.isascii() else tidy(cell)

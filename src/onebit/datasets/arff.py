"""Weka's ARFF format, dense and sparse."""

import logging
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from onebit.datasets import indicators, matrices
from onebit.datasets.arff_labels import declared_labels
from onebit.datasets.dataset import Dataset
from onebit.datasets.files import File
from onebit.datasets.label_column import Label, find_labels
from onebit.datasets.labels import distinct
from onebit.datasets.origin import Origin, count
from onebit.datasets.spelling import tidy
from onebit.datasets.table import Table, column_names
from onebit.datasets.tags import encode_column
from onebit.errors import InputError, quote, suggest

_log = logging.getLogger(__name__)

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)", re.IGNORECASE)
_VALUE = re.compile(rf"""\s*((?:[0-9]+\s+)?(?:{_QUOTED})|[^,\t]*)[ ]*(?:,|\t\s*,?|$)""")
_UNCOMMENTED = re.compile(rf"(?:{_QUOTED}|[^%])*")
_WEIGHT = re.compile(r",\s*\{[0-9.eE+\s-]+\}$")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class _Attribute(NamedTuple):
    name: str
    kind: str  # numeric, nominal, string or date
    categories: dict[str, int]

    @property
    def omitted(self) -> str | float | None:
        """What a sparse row means by leaving the attribute out."""
        return 0.0 if self.kind == "numeric" else next(iter(self.categories), None)


class Arff:
    """A parsed file: each row maps attribute positions to values, None being missing."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._relation = ""
        lines = _content(file.text().decode())
        self._attributes = list(self._header(lines))
        self._names = column_names([attribute.name for attribute in self._attributes], file.name)
        body = list(lines)
        self._origin = Origin(file.name, np.array([number for number, _ in body]), "line")
        self._sparse = any(line.startswith("{") for _, line in body)
        if any(_WEIGHT.search(line) for _, line in body if line.endswith("}")):
            _log.warning("%s: left out the rows' weights.", file.name)
            body = [(number, _WEIGHT.sub("", line)) for number, line in body]
        self._rows = [self._row(line, row) for row, (_, line) in enumerate(body)]

    def table(self) -> Table:
        if self._sparse:
            raise InputError(
                f"{self._file.name} holds sparse rows, not a table. Save it as dense ARFF or CSV."
            )
        columns = {
            name: pl.Series(
                self._column(index), dtype=pl.Float64 if attribute.kind == "numeric" else pl.String
            )
            for index, (name, attribute) in enumerate(zip(self._names, self._attributes, strict=True))
        }
        dates = frozenset(attribute.name for attribute in self._attributes if attribute.kind == "date")
        return Table(columns, self._origin, dates)

    def dataset(self, label: Label, separator: str | None) -> Dataset:
        name = self._file.path.name
        if label is None:
            label = tuple(declared_labels(self._file.path, self._relation, self._names)) or None
        if not self._sparse:
            return self.table().split(label, name, separator)
        found = {each: self._names.index(each) for each in find_labels(self._names, label, self._file.name)}
        contexts = matrices.sparse(self._matrix(set(found.values())), self._origin)
        columns = {each: distinct(self._column(index), self._origin) for each, index in found.items()}
        if len(columns) > 1:
            return matrices.labelled_matrix(contexts, indicators.of_columns(columns, self._origin), name)
        [(column, values)] = columns.items()
        labels = encode_column(values, self._origin, column, separator)
        return matrices.labelled_matrix(contexts, labels, name, column)

    def _header(self, lines: Iterator[tuple[int, str]]) -> Iterator[_Attribute]:
        for number, line in lines:
            place = f"{self._file.name}, line {number}"
            if line.lower() == "@data":
                return
            if line.lower().startswith("@relation"):
                self._relation = line
            elif not (declared := _ATTRIBUTE.match(line)):
                raise InputError(f"{place}: expected '@attribute NAME TYPE' or '@data', not {quote(line)}.")
            elif declared[2].startswith("{"):
                categories = dict.fromkeys(map(_unquote, _split(declared[2][1:-1])))
                yield _Attribute(
                    _unquote(declared[1]), "nominal", {name: at for at, name in enumerate(categories)}
                )
            elif (kind := declared[2].lower()) in ("numeric", "real", "integer", "string", "date"):
                yield _Attribute(_unquote(declared[1]), kind if kind in ("string", "date") else "numeric", {})
            else:
                raise InputError(
                    f"{place}: cannot read attributes of type {quote(kind)}. "
                    f"Use numeric, string, date or {{a, b}}."
                )
        raise InputError(f"{self._file.name} has no @data line. It is cut short, or is not an ARFF file.")

    def _row(self, line: str, row: int) -> dict[int, str | float | None]:
        width = len(self._attributes)
        if not line.startswith("{"):
            cells = _split(line)
            if len(cells) != width:
                raise InputError(
                    f"{self._origin.at(row)} has {count(len(cells), 'value')} "
                    f"for {count(width, 'attribute')}. "
                    "Separate values with commas, and write ? for a missing one."
                )
            return {index: self._value(cell, index, row) for index, cell in enumerate(cells)}
        if not line.endswith("}"):
            raise InputError(
                f"{self._origin.at(row)}: the sparse row has no closing brace. Mend or remove it."
            )
        values: dict[int, str | float | None] = {}
        for pair in _split(line[1:-1], tabs=False):
            parts = re.fullmatch(r"([0-9]{1,18})\s+(.+)", pair)
            if not parts or int(parts[1]) >= width or int(parts[1]) in values:
                raise InputError(
                    f"{self._origin.at(row)}: cannot read {quote(pair)}. "
                    f"Write an index from 0 to {width - 1}, once each, then a space and the value."
                )
            values[int(parts[1])] = self._value(parts[2], int(parts[1]), row)
        return values

    def _value(self, cell: str, index: int, row: int) -> str | float | None:
        if cell in ("?", ""):
            return None
        name, kind, categories = self._attributes[index]
        text = _unquote(cell)
        if kind == "numeric":
            try:
                number = float(text)
            except ValueError:
                place = self._origin.at(row, name)
                raise InputError(
                    f"{place}: {quote(text)} is not a number. Write ? for a missing one."
                ) from None
            return None if math.isnan(number) else number
        if kind == "nominal" and text not in categories:
            place = self._origin.at(row, name)
            raise InputError(
                f"{place}: {quote(text)} is not declared in the header. {suggest(text, categories)}"
            )
        return text

    def _column(self, index: int) -> list[str | float | None]:
        omitted = self._attributes[index].omitted
        return [row.get(index, omitted) for row in self._rows]

    def _matrix(self, labels: set[int]) -> object:
        """One feature for each number, and one for each category but the first, which stands for zero."""
        from scipy.sparse import coo_array

        features: dict[tuple[int, str | None], int] = {}
        for index, (_, kind, categories) in enumerate(self._attributes):
            if index not in labels:
                keys = [None] if kind == "numeric" else list(categories)[1:]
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
                values.append(1.0 if isinstance(value, str) else value)
        if missing:
            _log.warning(
                "%s: read %s as 0, as the rows are sparse.", self._file.name, count(missing, "missing value")
            )
        return coo_array((values, (rows, columns)), shape=(len(self._rows), len(features)))


def _content(text: str) -> Iterator[tuple[int, str]]:
    """The lines that hold more than a comment, with their numbers."""
    for number, line in enumerate(text.split("\n"), 1):
        if "%" in line and (uncommented := _UNCOMMENTED.match(line)):
            line = uncommented[0]
        if line := line.strip():
            yield number, line


def _split(text: str, *, tabs: bool = True) -> list[str]:
    if not tabs:
        text = text.replace("\t", " ")
    if not re.search("['\"\t]", text):
        return [cell.strip() for cell in text.split(",")] if text.strip() else []
    return [found[1].strip() for found in _VALUE.finditer(text.strip()) if found[0]]


def _unquote(cell: str) -> str:
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\"":
        cell = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return cell if cell.isascii() else tidy(cell)

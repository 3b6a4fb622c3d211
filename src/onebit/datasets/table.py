"""A table as its reader found it, and its way to a typed frame or a `Dataset`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onebit.datasets import indicators
from onebit.datasets.cells import type_cells
from onebit.datasets.columns import anonymous, standardise
from onebit.datasets.dataset import Dataset
from onebit.datasets.label_column import Label, find_labels
from onebit.datasets.labels import Distinct, Labels, distinct
from onebit.datasets.origin import Origin
from onebit.datasets.tags import encode_column
from onebit.encoding.literals import Mark, Spelling
from onebit.errors import InputError, quote


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by name. Those in `untyped` hold text that may stand for numbers, booleans or dates."""

    columns: dict[str, pl.Series]
    origin: Origin
    untyped: frozenset[str] = frozenset()
    decimal_mark: Mark | None = "."  # What to assume where the values leave it open; None to refuse.

    @classmethod
    def of(cls, frame: pl.DataFrame, origin: Origin) -> Self:
        return cls({column.name: anonymous(column) for column in frame}, origin)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def filter(self, keep: NDArray[np.bool_]) -> Self:
        mask = pl.Series(keep)
        columns = {name: column.filter(mask) for name, column in self.columns.items()}
        return replace(self, columns=columns, origin=self.origin.filter(keep))

    def without(self, *names: str) -> Self:
        return replace(
            self, columns={other: column for other, column in self.columns.items() if other not in names}
        )

    def typed(self) -> tuple[pl.DataFrame, dict[str, Spelling]]:
        """The columns, and how those were written that are now amounts or dates."""
        cells = {name: column for name, column in self.columns.items() if name in self.untyped}
        typed, spellings = type_cells(cells, self.origin, self.decimal_mark)
        columns = {
            name: standardise(column, name, self.origin) for name, column in (self.columns | typed).items()
        }
        return pl.DataFrame(columns), spellings

    def split(self, label: Label, name: str, separator: str | None = None) -> Dataset:
        """Take one column as the labels, or several as tags, and the others as the contexts."""
        if not len(self):
            raise InputError(f"{self.origin.name} has no rows of data.")
        if len(self.columns) == 1:
            raise InputError(
                f"{self.origin.name} has one column only, {quote(next(iter(self.columns)))}. "
                "It needs a label and features. In text, separate them with commas, semicolons or tabs."
            )
        found = find_labels(list(self.columns), label, self.origin.name, self._last_tag_columns)
        column = found[0] if len(found) == 1 else None
        return self.without(*found).labelled(self.labels(found, separator), name, column)

    def labels(self, names: Sequence[str], separator: str | None = None) -> Labels:
        if len(names) == 1:
            return encode_column(self._distinct(names[0]), self.origin, names[0], separator)
        return indicators.of_columns({name: self._distinct(name) for name in names}, self.origin)

    def labelled(self, labels: Labels, name: str, column: str | None = None) -> Dataset:
        codes, actions, kept = labels
        contexts, spellings = (self if kept is None else self.filter(kept)).typed()
        return Dataset(contexts, codes, actions, name, column, spellings=spellings)

    def _distinct(self, name: str) -> Distinct:
        column = self.columns[name]
        if isinstance(column.dtype, pl.Struct):
            raise InputError(
                f"{self.origin.name}: column {quote(name)} holds objects, not classes. "
                "Name the column of classes with --label or label=."
            )
        if column.dtype == pl.String:
            column = column.fill_null("")
            values = column.unique(maintain_order=True)
            return Distinct(values.to_list(), column.cast(pl.Enum(values)).to_physical().to_numpy())
        as_array = column.dtype.is_float() or (column.dtype == pl.Int64 and not column.has_nulls())
        return distinct(column.to_numpy() if as_array else column.to_list(), self.origin)

    def _last_tag_columns(self) -> list[str]:
        """The last of y_1, y_2, y_3 is one tag among several, and the others would give it away."""
        names = list(self.columns)
        prefix = re.sub(r"(?<=[_.:]).*|[0-9]+$", "", names[-1])
        tags = list(takewhile(lambda name: name.startswith(prefix), reversed(names)))[::-1]
        if not 3 <= len(tags) < len(names) or any(self.columns[name].dtype.is_nested() for name in tags):
            return []
        return tags if indicators.are_indicators(map(self._distinct, tags)) else []


def column_names(written: Sequence[str], source: str) -> list[str]:
    """Names for a table's columns, with the blank ones filled in."""
    positions: dict[str, int] = {}
    for position, given in enumerate(written, 1):
        name = given or unnamed(position)
        if positions.setdefault(name, position) != position:
            raise InputError(
                f"{source}: columns {positions[name]} and {position} are both named {quote(name)}. "
                "Rename or remove one of them."
            )
    return list(positions)


def unnamed(position: int) -> str:
    return f"column_{position}"

"""A table as its reader found it, and its conversion to a typed frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onebit.encoding.literals import Mark, Spelling
from onebit.encoding.spelling import fold
from onebit.errors import InputError, quote, suggest
from onebit.files.cells import type_cells
from onebit.files.columns import anonymous, standardise
from onebit.files.origin import Origin


@dataclass(frozen=True, eq=False)
class Table:
    """Columns by name. Those in `untyped` hold text that may stand for numbers, booleans or dates."""

    columns: dict[str, pl.Series]
    origin: Origin
    untyped: frozenset[str] = frozenset()
    decimal_mark: Mark | None = "."  # What to assume where the values leave it open; None to refuse.
    separator: str | None = None  # Of a delimited file.
    verbatim: bool = False  # The format marks missing values itself, so text such as NA is a name.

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


def find_column(table: Table, name: str) -> str:
    """The column of that name or, failing that, the only one that differs just in case or spacing."""
    alike = [name] if name in table.columns else [each for each in table.columns if fold(each) == fold(name)]
    if len(alike) == 1:
        return alike[0]
    several = "," in name and all(part.strip() in table.columns for part in name.split(","))
    hint = "Repeat the option for each column." if several else suggest(name, table.columns)
    raise InputError(f"{table.origin.name} has no column {quote(name)}. {hint}")

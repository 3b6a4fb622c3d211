"""Where a row came from, so that a message can point at it."""

import logging
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from onebit.errors import InputError, quote
from onebit.limits import MAX_FEATURES

# The documented name for notes on what reading assumed or left out.
reading_log = logging.getLogger("onebit.datasets")


@dataclass(frozen=True, eq=False)
class Origin:
    """A source's name, and the number by which its user knows each row."""

    name: str
    numbers: NDArray[np.integer[Any]] | None = None
    unit: str = "row"

    def at(self, row: int, column: str | int | None = None) -> str:
        number = row if self.numbers is None else self.numbers[row]
        place = f"{self.name}, {self.unit} {number}"
        return place if column is None else f"{place}, column {quote(column)}"

    def labels_in(self, column: str | None) -> str:
        """The subject of a sentence about the labels."""
        return f"{self.name}: the labels" + ("" if column is None else f" in column {quote(column)}")

    def require_rows(self, count: int) -> None:
        if not count:
            raise InputError(f"{self.name} has no rows of data.")

    def filter(self, keep: NDArray[np.bool_]) -> Self:
        return replace(self, numbers=np.flatnonzero(keep) if self.numbers is None else self.numbers[keep])


def check_width(features: int, place: str) -> None:
    if features == 0:
        raise InputError(f"{place} has no features. Give at least one column besides the label.")
    if features > MAX_FEATURES:
        raise InputError(
            f"{place} needs {features:,} features, and the limit is {MAX_FEATURES:,}. "
            "Number the features without gaps, or hash them into fewer."
        )


def infinite(place: str) -> InputError:
    return InputError(f"{place}: the value is infinite. Give a finite number, or leave it missing.")

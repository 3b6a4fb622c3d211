"""Scaling for the features of a recommender's actions, fitted on the catalogue.

Unlike a context's, it then stays fixed: an item's row must not move under what was learned of it.
A column that later items outgrow gets an overflow column instead, in which the earlier rows are 0.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from onebit.encoding.scaling import LARGEST, UNSCALED_RANGE
from onebit.engine.arrays import Doubles, Longs, Singles
from onebit.engine.compiler import step
from onebit.engine.rows import fill

USUAL = 0.9
"""A column's spread is this quantile of its sizes, so most values end in [-1, 1], as 0/1 columns do."""
CLIP = 3.0
"""The largest value, in spreads."""
CONSTANT = 0.5
"""A scaled row starts with this, and the rest of it has what length that leaves of 1."""
MARGIN = 1.25
"""A value overflows at this many times the largest that its own column can tell apart."""
OVERFLOW_UNIT = 4.0
"""An overflow grows by 1 when the value's logarithm grows by this."""
LARGEST_OVERFLOW = 5.0
"""Reached some hundred million spreads out, so that one wild value cannot swamp a model."""

_UNSET, _OUTGROWN = 1, 2


@dataclass
class ItemScaler:
    """Raw rows are finite, but for NaN where a value is missing."""

    centres: Doubles
    spreads: Doubles
    """0 for a column that has had only zeros."""
    length: float
    """In spreads. A longer row is shortened to it."""
    overflows: dict[int, int] = field(default_factory=dict)
    """For each column that has one, how many raw columns stand before its overflow column."""

    @classmethod
    def fit(cls, raw: Doubles) -> Self:
        centres, spreads = np.array([_centre_and_spread(column) for column in raw.T]).T.copy()
        scaler = cls(centres, spreads, 1.0)
        lengths = np.linalg.norm(scaler._in_spreads(raw), axis=1)
        if lengths.any():
            scaler.length = float(min(lengths.max(), 2.0 * np.median(lengths[lengths > 0.0])))
        return scaler

    def outgrown(self, raw: Doubles) -> list[int]:
        """The columns that need an overflow column for these items, and have none."""
        marks = self._scaled(raw[:, : len(self.spreads)])[1]
        return np.flatnonzero(marks == _OUTGROWN).tolist()

    def admit(self, raw: Doubles, *, may_overflow: bool) -> None:
        """Make room for later items. They set the spread of the columns that they are the first to use."""
        more = (0, raw.shape[1] - len(self.spreads))
        if may_overflow:
            self.overflows |= dict.fromkeys(self.outgrown(raw), int(raw.shape[1]))
        self.centres, self.spreads = np.pad(self.centres, more), np.pad(self.spreads, more)
        self.spreads = np.where(self.spreads > 0.0, self.spreads, np.abs(np.nan_to_num(raw)).max(axis=0))
        self.__dict__.pop("_places", None)

    def scale(self, raw: Doubles) -> tuple[Singles, bool]:
        """The rows, and whether `admit` would change them."""
        rows, _, is_marked = self._scaled(raw)
        return rows, is_marked

    def _scaled(self, raw: Doubles) -> tuple[Singles, Longs, bool]:
        rows = np.empty((len(raw), 1 + raw.shape[1] + len(self.overflows)), np.float32)
        marks, given = np.zeros(raw.shape[1], np.int64), np.ascontiguousarray(raw)
        return rows, marks, _scale(given, self.centres, self.spreads, self.length, self._places, rows, marks)

    @cached_property
    def _places(self) -> Longs:
        """Where each raw column is in a scaled row, and where its overflow is, or 0."""
        before, columns = sorted(self.overflows.values()), np.arange(len(self.spreads))
        places = np.stack([1 + columns + np.searchsorted(before, columns, "right"), 0 * columns])
        for earlier, (column, place) in enumerate(sorted(self.overflows.items(), key=lambda each: each[1])):
            places[1, column] = 1 + place + earlier
        return places

    def check(self, width: int) -> None:
        if not (
            self.centres.shape == self.spreads.shape == (width,)
            and np.isfinite([self.centres, self.spreads]).all()
            and 0.0 < self.length < math.inf
            and all(0 <= column < place <= width for column, place in self.overflows.items())
        ):
            raise ValueError("the scaling of the actions' features is inconsistent")

    def _in_spreads(self, raw: Doubles) -> Doubles:
        with np.errstate(all="ignore"):
            return np.nan_to_num(np.clip((raw - self.centres) / self.spreads, -CLIP, CLIP), copy=False)


@step
def _scale(
    raw: Doubles,
    centres: Doubles,
    spreads: Doubles,
    length: float,
    places: Longs,
    rows: Singles,
    marks: Longs,
) -> bool:
    """An overflow is logarithmic, since nothing says how far the values will go."""
    reach, is_marked = min(max(length, 1.0), CLIP), False
    for k in range(len(raw)):
        row, squares = rows[k], 0.0
        fill(row, 0.0)
        for j in range(raw.shape[1]):
            if math.isnan(raw[k, j]):
                continue
            distance = min(max(raw[k, j], -LARGEST), LARGEST) - centres[j]
            if spreads[j] == 0.0:
                if distance != 0.0:
                    marks[j], is_marked = _UNSET, True
                continue
            row[places[0, j]] = min(max(distance, -CLIP * spreads[j]), CLIP * spreads[j]) / spreads[j]
            squares += row[places[0, j]] ** 2
            if abs(distance) > MARGIN * reach * spreads[j]:
                logs = math.log(abs(distance)) - math.log(spreads[j]) - math.log(reach)
                row[places[1, j]] = math.copysign(
                    min((1.0 + logs) / OVERFLOW_UNIT, LARGEST_OVERFLOW), distance
                )
                if places[1, j] == 0:
                    marks[j], is_marked = _OUTGROWN, True
        factor = math.sqrt(1.0 - CONSTANT**2) / max(math.sqrt(squares), length)
        for j in range(raw.shape[1]):
            row[places[0, j]] *= factor
        row[0] = CONSTANT
    return is_marked


def unscaled(raw: Doubles) -> Doubles:
    """Within the range of an unscaled context."""
    return np.where(np.abs(raw) >= 1.0 / UNSCALED_RANGE, np.clip(raw, -UNSCALED_RANGE, UNSCALED_RANGE), 0.0)


def _centre_and_spread(column: Doubles) -> tuple[float, float]:
    """A column that varies and is mostly non-zero is centred. Any other keeps its zeros."""
    present = np.clip(column[~np.isnan(column)], -LARGEST, LARGEST)
    nonzero = present[present != 0.0]
    if len(nonzero) == 0:
        return 0.0, 0.0
    centred = 2 * len(nonzero) > len(present) and nonzero.min() < nonzero.max()
    centre = float(np.median(present)) if centred else 0.0
    sizes = np.abs(present[present != centre] - centre)
    return centre, float(np.quantile(sizes, USUAL, method="lower"))

"""Scaling for the features of a recommender's actions, fitted on the catalogue.

Unlike a context's, it then stays fixed: an item's row must not move under what was learned of it.
A column that later items outgrow gets an overflow column instead, in which the earlier rows are 0.
"""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from onebit.encoding.scaling import LARGEST, UNSCALED_RANGE
from onebit.engine.arrays import Doubles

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
        """The columns that need an overflow column for this item, and have none."""
        return [j for j in np.flatnonzero(self._overflow(raw)).tolist() if j not in self.overflows]

    def admit(self, raw: Doubles, outgrown: list[int]) -> None:
        """Let one later item set the spread of the columns that it is the first to use."""
        self.overflows |= dict.fromkeys(outgrown, len(raw))
        more = (0, len(raw) - len(self.spreads))
        self.centres, self.spreads = np.pad(self.centres, more), np.pad(self.spreads, more)
        self.spreads = np.where(self.spreads > 0.0, self.spreads, np.abs(np.nan_to_num(raw)))

    def scale(self, raw: Doubles) -> Doubles:
        rows = self._in_spreads(raw)
        lengths = np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), self.length)
        rows *= math.sqrt(1.0 - CONSTANT**2) / lengths
        if self.overflows:
            beyond = self._overflow(raw)[:, list(self.overflows)]
            rows = np.insert(rows, list(self.overflows.values()), beyond, axis=1)
        return np.hstack([np.full((len(rows), 1), CONSTANT), rows])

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

    def _overflow(self, raw: Doubles) -> Doubles:
        """Logarithmic, since nothing says how far the values will go."""
        reach = min(max(self.length, 1.0), CLIP)
        with np.errstate(all="ignore"):
            distances = np.clip(raw, -LARGEST, LARGEST) - self.centres
            logs = np.log(np.abs(distances)) - np.log(self.spreads) - math.log(reach)
            sizes = np.minimum((1.0 + logs) / OVERFLOW_UNIT, LARGEST_OVERFLOW)
            return np.where((logs > math.log(MARGIN)) & (self.spreads > 0.0), np.sign(distances) * sizes, 0.0)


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

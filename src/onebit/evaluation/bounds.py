"""The range that a log's rewards lie in. The intervals are worked out with that range as 0 to 1."""

from typing import NamedTuple, Self

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.evaluation.betting import Interval
from onebit.logs.log import Log


class RewardBounds(NamedTuple):
    """In units of the largest reward, so that no scale of amounts overflows when squared."""

    unit: float = 1.0
    low: float = 0.0
    high: float = 1.0

    @classmethod
    def of(cls, log: Log) -> Self:
        """Amounts have no bounds but those that the log shows, widened to hold 0."""
        if not log.amounts:
            return cls()
        low, high = float(np.nanmin(log.rewards, initial=0.0)), float(np.nanmax(log.rewards, initial=0.0))
        unit = max(high, -low)
        return cls(unit, low / unit, high / unit) if unit else cls()

    def __str__(self) -> str:
        return "{:g} to {:g}".format(*self.value(Interval(0.0, 1.0)))

    def in_units(self, rewards: Doubles) -> Doubles:
        return rewards if self.unit == 1.0 else rewards / self.unit

    def shares(self, in_units: Doubles) -> Doubles:
        """From 0 for the least reward to 1 for the greatest."""
        width = self.high - self.low
        return in_units if (self.low, width) == (0.0, 1.0) else (in_units - self.low) / width

    def value(self, of_shares: Interval) -> Interval:
        return Interval(*(self.unit * (self.low + end * (self.high - self.low)) for end in of_shares))

    def gain(self, of_shares: Interval) -> Interval:
        return Interval(*(self.unit * (end * (self.high - self.low)) for end in of_shares))

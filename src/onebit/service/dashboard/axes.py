"""Charts are laid out in per cent of their size, so they fit any width while their text keeps its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self


class Tick(NamedTuple):
    at: float
    text: str


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def around(cls, values: Sequence[float]) -> Self:
        """Round ends that hold all the values.

        >>> [tick.text for tick in Axis.around([-12, 130]).ticks()]
        ['-50', '0', '50', '100', '150']
        """
        low, high = min(values, default=0.0), max(values, default=0.0)
        if high - low <= max(1e-9 * abs(high), 1e-100):
            low, high = (low - abs(low) / 10, high + abs(high) / 10) if abs(high) > 1e-100 else (0.0, 1.0)
        least = (high - low) / 4
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * each for each in (1, 2, 2.5, 5, 10, 20) if power * each >= least)
        return cls(math.floor(low / step + 1e-9) * step, math.ceil(high / step - 1e-9) * step, step)

    def across(self, value: float) -> float:
        """From the left. A value beyond the axis lands on its end."""
        return round(min(max(100 * (value - self.low) / (self.high - self.low), 0.0), 100.0), 1)

    def down(self, value: float) -> float:
        return round(100 - self.across(value), 1)

    def ticks(self, *, shares: bool = False) -> list[Tick]:
        digits = 3 + max(3, math.ceil(math.log10(max(-self.low, self.high) / self.step)))
        return [
            Tick(self.across(each), f"{100 * each:g}%" if shares else f"{each:,.{digits}g}")
            for each in self.marks()
        ]

    def marks(self) -> list[float]:
        first, last = math.ceil(self.low / self.step - 1e-6), math.floor(self.high / self.step + 1e-6)
        return [place * self.step for place in range(first, last + 1)]

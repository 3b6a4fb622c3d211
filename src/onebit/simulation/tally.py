"""A run's metrics, summed over blocks of rounds: enough for its curves, in a few kilobytes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onebit.simulation.tasks.task import Metric, Problem

_MOST_BLOCKS = 400
_WINDOW_BLOCKS = 20


class Tally:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.rounds = 0
        self.seconds = 0.0
        self.outcome: Mapping[str, Any] = {}
        self._block = -(-problem.rounds // _MOST_BLOCKS)
        blocks = -(-problem.rounds // self._block)
        self._sums = {metric.name: np.zeros(blocks) for metric in problem.metrics}

    def add(self, measures: Sequence[NDArray[Any]], seconds: float) -> None:
        """Count the next rounds, given each metric's value in each of them."""
        count = len(measures[0])
        first, into_first = divmod(self.rounds, self._block)
        starts = np.arange(-into_first, count, self._block)
        starts[0] = 0
        for sums, values in zip(self._sums.values(), measures, strict=True):
            sums[first : first + len(starts)] += np.add.reduceat(values, starts, dtype=np.float64)
        self.rounds += count
        self.seconds += seconds

    @property
    def window(self) -> int:
        """The number of rounds that `window_means` looks back over."""
        return min(_WINDOW_BLOCKS * self._block, self.rounds)

    def ends(self) -> NDArray[np.int64]:
        """The rounds at which the curves are known."""
        return np.append(np.arange(self._block, self.rounds, self._block), self.rounds)

    def total(self, metric: str) -> float:
        return float(self._sums[metric].sum())

    def value(self, metric: Metric) -> float:
        """The metric as it is reported: its sum over the run, or its mean."""
        return self.total(metric.name) / (1 if metric.summed else self.rounds)

    def totals(self, metric: str) -> NDArray[np.float64]:
        """The metric's sum over all rounds so far."""
        return np.cumsum(self._sums[metric])


def window_means(totals: NDArray[np.float64], ends: NDArray[np.int64]) -> NDArray[np.float64]:
    """A metric's mean over the latest rounds, from a tally's `totals` and `ends`."""
    return _recent(totals) / _recent(ends)


def _recent(totals: NDArray[Any]) -> NDArray[np.float64]:
    recent = totals.astype(np.float64)
    recent[_WINDOW_BLOCKS:] -= totals[:-_WINDOW_BLOCKS]
    return recent

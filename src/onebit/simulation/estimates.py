"""How one policy did over several seeds: means, with Student's t intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from onebit.engine.policy import Policy
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import Metric

CONFIDENCE = 0.95


def mean_and_margin(samples: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64] | None]:
    """The mean along the first axis, and half the width of its interval. One sample has no interval."""
    values = np.asarray(samples, np.float64)
    count = len(values)
    if count == 1:
        return values[0], None
    from scipy.special import stdtrit  # Slow to import, and a single run does without it.

    quantile = stdtrit(count - 1, (1 + CONFIDENCE) / 2)
    return values.mean(axis=0), quantile * values.std(axis=0, ddof=1) / np.sqrt(count)


def estimate_of(samples: ArrayLike) -> tuple[float, float | None]:
    mean, margin = mean_and_margin(samples)
    return float(mean), None if margin is None else float(margin)


def interval_columns(metric: Metric, mean: float | None, margin: float | None) -> dict[str, float | None]:
    """An estimate as a data frame or JSON has it."""
    low = high = None
    if mean is not None and margin is not None:
        low, high = max(mean - margin, metric.bounds[0]), min(mean + margin, metric.bounds[1])
    return {metric.name: mean, f"{metric.name}_low": low, f"{metric.name}_high": high}


@dataclass(frozen=True)
class PolicyResult:
    spec: str
    policy: Policy
    tallies: Sequence[Tally]

    @property
    def title(self) -> str:
        """The policy's spec, starred if it is told the right answers."""
        return f"{self.spec} *" if self.policy.full_label else self.spec

    @property
    def rounds_per_second(self) -> float:
        return sum(tally.rounds for tally in self.tallies) / sum(tally.seconds for tally in self.tallies)

    @property
    def fronts(self) -> list[tuple[int, ...]]:
        """Each seed's answer, in a job that has one."""
        return [tally.outcome["front"] for tally in self.tallies if tally.outcome]

    def estimate(self, metric: Metric) -> tuple[float, float | None]:
        return estimate_of([tally.value(metric) for tally in self.tallies])

    def record(self, metrics: Sequence[Metric]) -> dict[str, Any]:
        """The policy's row in a data frame or in JSON."""
        record: dict[str, Any] = {"policy": self.spec, "full_label": self.policy.full_label}
        for metric in metrics:
            record |= interval_columns(metric, *self.estimate(metric))
        if self.fronts:
            record["fronts"] = list(map(list, self.fronts))
        return record | {"rounds_per_second": self.rounds_per_second}

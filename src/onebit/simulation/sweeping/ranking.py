"""Ranks a sweep's settings, and judges the winner on held-out seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.errors import InputError, quote, suggest
from onebit.simulation.estimates import estimate_of, interval_columns
from onebit.simulation.sweeping.grid import GridPoint
from onebit.simulation.sweeping.runs import Figures
from onebit.simulation.tasks.task import Metric, Problem
from onebit.text import printable

_DEFAULT_METRICS = ("error_rate", "hamming_loss", "regret")

Role = Literal["winner", "runner-up", "untuned"]
Verdict = Literal["held", "unclear", "tied", "reversed", "failed"]


def as_metric(name: object, problem: Problem) -> Metric:
    metrics = {metric.name: metric for metric in problem.metrics if metric.better != "neither"}
    if name is None:
        return next(metrics[each] for each in _DEFAULT_METRICS if each in metrics)
    if not isinstance(name, str) or name not in metrics:
        raise InputError(f"These results cannot be ranked by {quote(name)}. {suggest(name, metrics)}")
    return metrics[name]


@dataclass(frozen=True)
class Score:
    """A setting's figures with each seed, or else why it has none."""

    setting: GridPoint
    runs: Sequence[Figures]
    failure: str = ""

    def estimate(self, metric: Metric) -> tuple[float, float | None]:
        return estimate_of([run[metric.name] for run in self.runs])

    def losses(self, metric: Metric) -> Doubles:
        """The metric with each seed, signed so that lower is better."""
        sign = -1 if metric.better == "higher" else 1
        return np.array([sign * run[metric.name] for run in self.runs], np.float64)

    def behind(self, other: "Score", metric: Metric) -> tuple[float, float | None]:
        """By how much it is worse. Pairing by seed takes out the luck that both settings share."""
        return estimate_of(self.losses(metric) - other.losses(metric))

    def columns(self, metrics: Sequence[Metric]) -> dict[str, Any]:
        columns: dict[str, Any] = {}
        for metric in metrics:
            mean, margin = (None, None) if self.failure else self.estimate(metric)
            columns |= interval_columns(metric, mean, margin)
        return columns | {"failure": self.failure or None}


def ranked(scores: Sequence[Score], metric: Metric) -> list[Score]:
    """Those that did not fail, the best first. Ties keep the grid's order."""
    return sorted((each for each in scores if not each.failure), key=lambda each: each.losses(metric).mean())


def failures_in_words(failed: Sequence[Score], most: int) -> list[str]:
    """A sentence for each of the first `most` reasons, since one bad value fails a whole slice of a grid."""
    specs: dict[str, list[str]] = {}
    for score in failed:
        specs.setdefault(score.failure, []).append(score.setting.spec)
    lines = [
        printable(f"Left out {first}{f' and {len(rest):,} more' if rest else ''}. {reason}")
        for reason, (first, *rest) in specs.items()
    ]
    return lines if len(lines) <= most else [*lines[:most], f"Left out {len(failed):,} settings in all."]


@dataclass(frozen=True)
class SweepRecord:
    problem: Problem
    metric: Metric
    parameters: Sequence[str]
    ranking: Sequence[Score]
    failed: Sequence[Score]
    fresh_seeds: range
    finalists: Mapping[Role, Score]
    """On the fresh seeds. One setting may have two roles."""

    @property
    def seeds(self) -> int:
        return len(self.ranking[0].runs)

    def is_rival(self, role: Role) -> bool:
        return self.finalists[role].setting.policy != self.finalists["winner"].setting.policy

    def lead(self, role: Role) -> tuple[float, float] | None:
        """The winner's lead over a rival on the fresh seeds, and its margin, unless either failed."""
        winner, rival = self.finalists["winner"], self.finalists[role]
        if winner.failure or rival.failure or not self.is_rival(role):
            return None
        lead, margin = rival.behind(winner, self.metric)
        return lead, margin or 0.0

    def verdict(self, role: Role) -> Verdict:
        if (estimate := self.lead(role)) is None:
            return "failed"
        lead, margin = estimate
        if abs(lead) > margin:
            return "held" if lead > 0 else "reversed"
        return "unclear" if margin else "tied"

    def records(self) -> list[dict[str, Any]]:
        """A row for each setting, the failed ones last."""
        return [
            {
                "rank": None if score.failure else rank,
                "policy": score.setting.spec,
                "parameters": {name: score.setting.values.get(name) for name in self.parameters},
                **score.columns(self.problem.metrics),
            }
            for rank, score in enumerate([*self.ranking, *self.failed], start=1)
        ]

    def confirmation(self) -> list[dict[str, Any]]:
        records = []
        for role, score in self.finalists.items():
            record = {"role": role, "policy": score.setting.spec, **score.columns([self.metric])}
            record |= dict.fromkeys(["lead", "lead_low", "lead_high"])
            if estimate := self.lead(role):
                lead, margin = estimate
                record |= {"lead": lead, "lead_low": lead - margin, "lead_high": lead + margin}
            records.append(record | {"verdict": self.verdict(role) if self.is_rival(role) else None})
        return records

"""From a log and a target to the numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.rows import Rows
from onebit.logs.log import Log
from onebit.offline.betting import Interval, gain_interval, value_interval
from onebit.offline.overlap import NEGLIGIBLE, overlap
from onebit.offline.reward_model import RewardModel
from onebit.offline.targets import Target
from onebit.offline.verdict import doubts, verdict, why_wide
from onebit.offline.weights import Point, Weights, effective_samples, weighted_mean


class Bounded(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Finding:
    title: str
    kind: str
    worth: Bounded
    gain: Bounded
    """Over the logging policy."""
    effective_samples: float
    estimators: dict[str, Point]
    verdict: str
    warnings: list[str]
    notes: list[str]


def logged_worth(log: Log, confidence: float) -> Bounded:
    rewards = np.require(log.rewards, np.float64, ("C", "W"))
    weights = Weights.exact(np.ones(len(log)), _shares(log))
    return _held(_logged_value(log), value_interval(weights, rewards, 1.0, confidence))


def logged_samples(log: Log) -> float:
    """The number of rows, or less if they stand for unequal shares of the traffic."""
    return effective_samples(_shares(log))


def estimate(
    log: Log, contexts: Rows, target: Target, confidence: float, progress: Callable[[float], None]
) -> Finding:
    rewards = np.require(log.rewards, np.float64, ("C", "W"))
    chances, (expected, predicted), peak, unseen = _walk(log, contexts, target, progress)
    cover = overlap(chances, log.probabilities, _shares(log), peak=peak, unseen=unseen > NEGLIGIBLE)
    weights, shares = cover.weights.stated, cover.weights.shares
    if cover.too_heavy:  # Every guarantee rests on the probabilities.
        worth, gain = Interval(0.0, 1.0), Interval(-1.0, 1.0)
    else:
        worth = value_interval(cover.weights, rewards, cover.heaviest, confidence)
        gain = gain_interval(cover.weights, rewards, cover.heaviest, confidence)
    normalised = weighted_mean(rewards, weights * shares)
    estimators = {
        "inverse propensity": weighted_mean(weights * rewards, shares),
        "self-normalised": normalised,
        "doubly robust": weighted_mean(expected + weights * (rewards - predicted), shares),
    }
    if not cover.effective_samples:  # The others would claim a value that no row supports.
        estimators = dict.fromkeys(estimators, normalised)
    headline, found = _held(normalised.value, worth), doubts(cover, logged_samples(log), unseen)
    return Finding(
        title=target.title,
        kind=target.kind,
        worth=headline,
        gain=_held(headline.value - _logged_value(log), gain),
        effective_samples=cover.effective_samples,
        estimators=estimators,
        verdict=verdict(gain, found),
        warnings=[doubt.text for doubt in found],
        notes=target.notes + ([] if found else why_wide(cover, worth, normalised.standard_error)),
    )


def _walk(
    log: Log, contexts: Rows, target: Target, progress: Callable[[float], None]
) -> tuple[Doubles, Doubles, float, float]:
    """The target's chances, the reward model's predictions, its peak chance, and its share of the unseen."""
    if target.knows_actions:
        model = RewardModel(contexts, log.actions, log.rewards, len(log.names))
    else:
        model = RewardModel(contexts, np.zeros_like(log.actions), log.rewards, 1)
    chances, predictions, peak, unseen, start = np.empty(len(log)), np.empty((2, len(log))), 0.0, 0.0, 0
    for plays in target.plays:
        rows = slice(start, start + len(plays.chances))
        chances[rows], predictions[:, rows] = plays.chances, model.advance(plays)
        peak, unseen, start = max(peak, plays.peak), unseen + plays.unseen, rows.stop
        progress(start / len(log))
    return chances, predictions, peak, unseen / len(log)


def _shares(log: Log) -> Doubles:
    return np.ones(len(log)) if log.shares is None else log.shares


def _logged_value(log: Log) -> float:
    return float(np.average(log.rewards, weights=log.shares))


def _held(value: float, interval: Interval) -> Bounded:
    return Bounded(float(np.clip(value, *interval)), *interval)

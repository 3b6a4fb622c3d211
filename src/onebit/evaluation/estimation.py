"""From a log and a target to the numbers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.rows import Rows
from onebit.evaluation.betting import Interval, gain_interval, value_interval
from onebit.evaluation.overlap import NEGLIGIBLE, overlap
from onebit.evaluation.reward_model import RewardModel
from onebit.evaluation.targets import Target
from onebit.evaluation.verdict import (
    CANNOT_TELL,
    MOST_UNSUPPORTED,
    doubts,
    impossible,
    supports_value,
    verdict,
    why_wide,
)
from onebit.evaluation.weights import Point, Weights, effective_samples, present, weighted_mean
from onebit.logs.checks import IF_SILENCE_MEANS_NO
from onebit.logs.log import Log

_ANY_VALUE, _ANY_GAIN = Interval(0.0, 1.0), Interval(-1.0, 1.0)
_NO_ESTIMATES = dict.fromkeys(
    ("inverse propensity", "self-normalised", "doubly robust"), Point(math.nan, math.nan)
)


class Bounded(NamedTuple):
    value: float
    """NaN if the log cannot support one."""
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
    rewards, shares = _rewards(log), _shares(log)
    interval = value_interval(Weights.exact(np.ones(len(shares)), shares), rewards, 1.0, confidence)
    return _held(_logged_value(log), interval)


def logged_samples(log: Log) -> float:
    """The number of rows with a reward, or less if they stand for unequal shares of the traffic."""
    return effective_samples(_shares(log)[present(_rewards(log))])


def estimate(target: Target, contexts: Rows, confidence: float, progress: Callable[[float], None]) -> Finding:
    log = target.log
    rewards, shares = _rewards(log), _shares(log)
    walked, peak, unseen = _walk(log, contexts, target, progress)
    chances, expected, predicted, probabilities = (
        _padded(log, each) for each in (*walked, log.probabilities)
    )
    cover = overlap(chances, probabilities, shares, peak=peak, unseen=unseen > NEGLIGIBLE)
    if cover.too_heavy:  # Every guarantee rests on the probabilities.
        worth, gain = _ANY_VALUE, _ANY_GAIN
    else:
        worth = value_interval(cover.weights, rewards, cover.heaviest, confidence)
        gain = gain_interval(cover.weights, rewards, cover.heaviest, confidence)
    weights, has = cover.weights.stated, present(rewards)
    estimators = _estimators(*(each[has] for each in (weights, shares, rewards, expected, predicted)))
    samples, unanswered = effective_samples((weights * shares)[has]), _unanswered(rewards, weights * shares)
    advice = "Events with no label count among them." if log.rewarded.all() else IF_SILENCE_MEANS_NO
    found, notes = doubts(cover, samples, logged_samples(log), unseen, unanswered, advice), list(target.notes)
    if supports_value(found) and (odd := impossible(estimators, worth)):
        if odd.grave:
            found.append(odd)
        else:
            notes.append(odd.text)
    if not supports_value(found):
        estimators = _NO_ESTIMATES
    normalised = estimators["self-normalised"]
    headline = _held(normalised.value, worth)
    return Finding(
        title=target.title,
        kind=target.kind,
        worth=headline,
        gain=_held(headline.value - _logged_value(log), gain),
        effective_samples=samples,
        estimators=estimators,
        verdict=verdict(gain, found),
        warnings=[doubt.text for doubt in found],
        notes=notes + ([] if found else why_wide(cover, worth, normalised.standard_error)),
    )


def unjudged(target: Target) -> Finding:
    """For a model that has left no row to be judged on."""
    warning = (
        "No row with a reward is left to judge the model on. Evaluate it on later rows, "
        "or give its policy by name, such as auto, which is scored on each row before it learns from it."
    )
    worth, gain = _held(math.nan, _ANY_VALUE), _held(math.nan, _ANY_GAIN)
    warnings = [" ".join([*target.notes, warning])]
    return Finding(target.title, target.kind, worth, gain, 0.0, _NO_ESTIMATES, CANNOT_TELL, warnings, [])


def _estimators(
    weights: Doubles, shares: Doubles, rewards: Doubles, expected: Doubles, predicted: Doubles
) -> dict[str, Point]:
    points = (
        weighted_mean(weights * rewards, shares),
        weighted_mean(rewards, weights * shares),
        weighted_mean(expected + weights * (rewards - predicted), shares),
    )
    return dict(zip(_NO_ESTIMATES, points, strict=True))


def _walk(
    log: Log, contexts: Rows, target: Target, progress: Callable[[float], None]
) -> tuple[list[Doubles], float, float]:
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
    return [chances, *predictions], peak, unseen / len(log)


def _padded(log: Log, values: Doubles, unknown: float = math.nan) -> Doubles:
    """With a place for each decision that has no label, and so no row."""
    values = np.require(values, np.float64, ("C", "W"))
    return np.insert(values, log.unlabelled, unknown) if len(log.unlabelled) else values


def _rewards(log: Log) -> Doubles:
    return _padded(log, log.rewards)


def _shares(log: Log) -> Doubles:
    return _padded(log, np.ones(len(log)) if log.shares is None else log.shares, 1.0)


def _unanswered(rewards: Doubles, weights: Doubles) -> float:
    return float(weights[np.isnan(rewards)].sum() / (weights.sum() or 1.0))


def _logged_value(log: Log) -> float:
    rewards, shares = _rewards(log), _shares(log)
    if _unanswered(rewards, shares) > MOST_UNSUPPORTED:
        return math.nan
    has = present(rewards)
    return float(np.average(rewards[has], weights=shares[has]))


def _held(value: float, interval: Interval) -> Bounded:
    return Bounded(float(np.clip(value, *interval)), *interval)

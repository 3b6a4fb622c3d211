"""Off-policy estimates of one target's mean reward: IPS, self-normalised IPS and doubly robust."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onebit.encoding.batches import writable
from onebit.engine.arrays import Doubles
from onebit.engine.rows import Rows
from onebit.evaluation import verdicts
from onebit.evaluation.betting import Interval, gain_interval, value_interval
from onebit.evaluation.bounds import RewardBounds
from onebit.evaluation.overlap import NEGLIGIBLE, measure_overlap
from onebit.evaluation.reward_model import RewardModel
from onebit.evaluation.targets.target import Target
from onebit.evaluation.weights import PointEstimate, Weights, effective_samples, present, weighted_mean
from onebit.logs.checks import IF_SILENCE_MEANS_NO
from onebit.logs.log import Log

_ANY_VALUE, _ANY_GAIN = Interval(0.0, 1.0), Interval(-1.0, 1.0)
_NO_ESTIMATES = dict.fromkeys(
    ("inverse propensity", "self-normalised", "doubly robust"), PointEstimate(math.nan, math.nan)
)


class IntervalEstimate(NamedTuple):
    value: float
    """NaN if the log cannot support one."""
    low: float
    high: float


@dataclass(frozen=True)
class TargetResult:
    title: str
    kind: str
    reward: IntervalEstimate
    gain: IntervalEstimate
    """Over the logging policy."""
    effective_samples: float
    estimators: dict[str, PointEstimate]
    verdict: str
    warnings: list[str]
    notes: list[str]


def logged_reward(log: Log, bounds: RewardBounds, confidence: float) -> tuple[IntervalEstimate, float]:
    """The logging policy's own mean reward, and its effective sample size."""
    rewards, shares = _rewards_and_shares(log, bounds)
    weights = Weights.exact(np.ones(len(shares)), shares)
    interval = value_interval(weights, bounds.shares(rewards), 1.0, confidence)
    value, samples = _logged_mean(rewards, shares)
    return _clipped(value * bounds.unit, bounds.value(interval)), samples


def estimate(
    target: Target, contexts: Rows, bounds: RewardBounds, confidence: float, progress: Callable[[float], None]
) -> TargetResult:
    log = target.log
    rewards, shares = _rewards_and_shares(log, bounds)
    logged_value, logged_samples = _logged_mean(rewards, shares)
    scored, max_probability, unseen = _score_rows(target, contexts, bounds.in_units(log.rewards), progress)
    chances, expected, predicted, probabilities = (
        _padded(log, each) for each in (*scored, log.probabilities)
    )
    overlap = measure_overlap(
        chances, probabilities, shares, max_probability=max_probability, unseen=unseen > NEGLIGIBLE
    )
    if overlap.too_heavy:  # Every guarantee rests on the probabilities.
        reward, gain = _ANY_VALUE, _ANY_GAIN
    else:
        reward = value_interval(overlap.weights, bounds.shares(rewards), overlap.max_weight, confidence)
        gain = gain_interval(overlap.weights, bounds.shares(rewards), overlap.max_weight, confidence)
    weights, answered = overlap.weights.stated, present(rewards)
    estimators = _estimators(*(each[answered] for each in (weights, shares, rewards, expected, predicted)))
    samples = effective_samples((weights * shares)[answered])
    unanswered = _unanswered(rewards, weights * shares)
    advice = "Events with no label count among them." if log.rewarded.all() else IF_SILENCE_MEANS_NO
    caveats = verdicts.caveats(overlap, samples, logged_samples, unseen, unanswered, bounds, advice)
    notes = list(target.notes)
    if verdicts.supports_value(caveats) and (outlier := verdicts.out_of_range(estimators, reward, bounds)):
        if outlier.serious:
            caveats.append(outlier)
        else:
            notes.append(outlier.text)
    if not verdicts.supports_value(caveats):
        estimators = _NO_ESTIMATES
    estimators = {
        name: PointEstimate(*(bounds.unit * each for each in point)) for name, point in estimators.items()
    }
    normalised, reward, gain = estimators["self-normalised"], bounds.value(reward), bounds.gain(gain)
    headline = _clipped(normalised.value, reward)
    return TargetResult(
        title=target.title,
        kind=target.kind,
        reward=headline,
        gain=_clipped(headline.value - logged_value * bounds.unit, gain),
        effective_samples=samples,
        estimators=estimators,
        verdict=verdicts.verdict(gain, caveats),
        warnings=[caveat.text for caveat in caveats],
        notes=notes + ([] if caveats else verdicts.why_wide(overlap, reward, normalised.standard_error)),
    )


def no_estimate(target: Target, bounds: RewardBounds) -> TargetResult:
    """The result for a model that has learned from every row with a reward."""
    warning = (
        "No row with a reward is left to judge the model on. Evaluate it on later rows, "
        "or give its policy by name, such as auto, which is scored on each row before it learns from it."
    )
    reward, gain = _clipped(math.nan, bounds.value(_ANY_VALUE)), _clipped(math.nan, bounds.gain(_ANY_GAIN))
    warnings = [" ".join([*target.notes, warning])]
    return TargetResult(
        target.title, target.kind, reward, gain, 0.0, _NO_ESTIMATES, verdicts.CANNOT_TELL, warnings, []
    )


def _estimators(
    weights: Doubles, shares: Doubles, rewards: Doubles, expected: Doubles, predicted: Doubles
) -> dict[str, PointEstimate]:
    points = (
        weighted_mean(weights * rewards, shares),
        weighted_mean(rewards, weights * shares),
        weighted_mean(expected + weights * (rewards - predicted), shares),
    )
    return dict(zip(_NO_ESTIMATES, points, strict=True))


def _score_rows(
    target: Target, contexts: Rows, rewards: Doubles, progress: Callable[[float], None]
) -> tuple[list[Doubles], float, float]:
    """Runs the target and the reward model over the log.

    Gives three columns: the target's chance of the logged action, its expected reward, and that action's
    predicted reward. Then its largest probability, and its share of actions that were never logged.
    """
    log = target.log
    if target.knows_actions:
        model = RewardModel(contexts, log.actions, rewards, len(log.names))
    else:
        model = RewardModel(contexts, np.zeros_like(log.actions), rewards, 1)
    chances, predictions = np.empty(len(log)), np.empty((2, len(log)))
    max_probability, unseen, start = 0.0, 0.0, 0
    for plays in target.plays:
        rows = slice(start, start + len(plays.chances))
        chances[rows], predictions[:, rows] = plays.chances, model.advance(plays)
        max_probability = max(max_probability, plays.max_probability)
        unseen, start = unseen + plays.unseen, rows.stop
        progress(start / len(log))
    return [chances, *predictions], max_probability, unseen / len(log)


def _padded(log: Log, values: Doubles, unknown: float = math.nan) -> Doubles:
    """With an entry inserted for each unlabelled event, which has no row in the log."""
    values = writable(values, np.float64)
    return np.insert(values, log.unlabelled, unknown) if len(log.unlabelled) else values


def _rewards_and_shares(log: Log, bounds: RewardBounds) -> tuple[Doubles, Doubles]:
    shares = np.ones(len(log)) if log.shares is None else log.shares
    return _padded(log, bounds.in_units(log.rewards)), _padded(log, shares, 1.0)


def _unanswered(rewards: Doubles, weights: Doubles) -> float:
    return float(weights[np.isnan(rewards)].sum() / (weights.sum() or 1.0))


def _logged_mean(rewards: Doubles, shares: Doubles) -> tuple[float, float]:
    """The mean reward, or NaN if too many are missing; and the effective sample size."""
    answered = present(rewards)
    supported = _unanswered(rewards, shares) <= verdicts.MOST_UNSUPPORTED
    mean = float(np.average(rewards[answered], weights=shares[answered])) if supported else math.nan
    return mean, effective_samples(shares[answered])


def _clipped(value: float, interval: Interval) -> IntervalEstimate:
    return IntervalEstimate(float(np.clip(value, *interval)), *interval)

"""Confidence sequences for a policy's value, by betting. docs/explanations/evaluation.md gives the argument.

They need no independence: the logging policy may learn, and the value may drift, in which case they bound
its mean over the rows.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import entry
from onebit.evaluation.weights import Weights

TEST_CONFIDENCE = 0.999
"""For the checks that use `least_mean` to reject a log's probabilities."""
_MOST_LOST = 0.98
"""The largest share of its wealth that a bet can lose on one row."""
_STAKES = _MOST_LOST * 0.5 ** np.arange(20)
_STAKE_WEIGHTS = np.where(_STAKES > 1e-3, 1.0, 0.25)
"""How the first unit of wealth is split among the stakes. The smallest suit only huge logs or weights."""
_MOST_WON = 1e9
_BLOCK = 16
"""This many rows share their baselines, and a logarithm."""


class Interval(NamedTuple):
    low: float
    high: float


def value_interval(weights: Weights, rewards: Doubles, max_weight: float, confidence: float) -> Interval:
    """For the mean of weight x reward. No weight can exceed `max_weight`, which may be infinite."""
    low = _lower_bound(weights, rewards, 0.0, max_weight, confidence)
    high = 1.0 - _lower_bound(weights, 1.0 - rewards, 0.0, max_weight, confidence)
    return _within(low, high, 0.0)


def gain_interval(weights: Weights, rewards: Doubles, max_weight: float, confidence: float) -> Interval:
    """The same, less the logging policy's own value. Pairing them row by row removes the noise they share."""
    low = _lower_bound(weights, rewards, 1.0, max_weight, confidence)
    high = -_lower_bound(weights, 1.0 - rewards, 1.0, max_weight, confidence)
    return _within(low, high, -1.0)


def least_mean(weights: Weights, confidence: float) -> float:
    """A lower bound on the mean of the weights themselves."""
    return _lower_bound(weights, np.ones(len(weights.low)), 0.0, math.inf, confidence)


def _within(low: float, high: float, least: float) -> Interval:
    """Clip to the possible range. Ends that cross show wrong probabilities, and give the whole range."""
    low, high = max(low, least), min(high, 1.0)
    return Interval(low, high) if low < high else Interval(least, 1.0)


def _lower_bound(
    weights: Weights, rewards: Doubles, own: float, max_weight: float, confidence: float
) -> float:
    """The least mean at which the mixture's wealth is below 2 / (1 - confidence)."""
    log_wealth, working = np.log(_STAKE_WEIGHTS / _STAKE_WEIGHTS.sum()), np.empty((3, len(_STAKES)))
    _bet(weights, rewards, own, float(max_weight), log_wealth, working)
    level, slopes = math.log(2.0 / (1.0 - confidence)), _STAKES * weights.shares.sum()
    low, high = (float(((log_wealth - level + slack) / slopes).max()) for slack in (-1.0, len(_STAKES)))
    return float(
        brentq(lambda mean: np.logaddexp.reduce(log_wealth - slopes * mean) - level, low, high, xtol=1e-12)
    )


@entry
def _bet(
    weights: Weights, rewards: Doubles, own: float, max_weight: float, log_wealth: Doubles, working: Doubles
) -> None:
    """Add the sum of ln(1 + s (x - centre)) + s centre, for x = w (r - b) + b - own r and s = stake x share.

    The baseline b leaves the mean of x alone, since the weights have mean 1, and cuts its variance. It and
    the centre come from earlier rows, and are held low enough that no possible row could ruin the stake.
    Of the weights from `low` to `high`, w is the one that makes x least. So is r, from 0 to 1, if it is NaN.
    """
    _, low, high, shares = weights
    centres, baselines, products = working[0], working[1], working[2]
    start, seen, total, moment, weighted = 0, 0.0, 0.0, 0.0, 0.0
    while start < len(rewards):
        stop, earlier = min(start + max(min(start, _BLOCK), 1), len(rewards)), seen
        baseline = min(max(weighted / (moment + 1e-9), 0.0), 1.0)
        centre = min(max(total / seen, -own), 1.0) if start else 0.0
        for k in range(len(_STAKES)):
            depth = _MOST_LOST / _STAKES[k]
            centres[k], products[k] = min(centre, depth - own), 1.0
            baselines[k] = min(baseline, (depth - centres[k]) / max(max_weight - 1.0, 1e-9))
        for t in range(start, stop):
            reward, share, lightest, spread = rewards[t], shares[t], low[t], high[t] - low[t]
            ceiling = math.inf
            if math.isnan(reward):  # The least x is at the lightest weight, or at the heaviest with r = 0.
                reward, ceiling = 1.0 if lightest < own else 0.0, 0.0
            excess, plain = lightest - 1.0, (lightest - own) * reward
            for k in range(len(_STAKES)):
                x = plain - excess * baselines[k] - spread * max(baselines[k] - reward, 0.0)
                x = min(x, ceiling - (excess + spread) * baselines[k])
                products[k] *= 1.0 + min(_STAKES[k] * share * (x - centres[k]), _MOST_WON)
            seen += share
            # So that one huge weight does not hold the centre up for long.
            total += share * min(plain, start + 1.0)
            # Caveat about a weight costs least with a baseline near the rewards.
            moment += share * share * (excess * excess + spread)
            weighted += share * share * (excess * plain + spread * reward)
        for k in range(len(_STAKES)):
            log_wealth[k] += math.log(products[k]) + (seen - earlier) * _STAKES[k] * centres[k]
        start = stop

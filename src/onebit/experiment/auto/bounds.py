"""Bounds on means, and on their differences, that hold at all times. docs/auto-experiment.md proves them."""

import math

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import entry, kernel, routine
from onebit.experiment.rounds import CHANGES, FIRST_ARMS, Trial

# How delta is shared out.
FOR_VARIANCES, FOR_MEANS, FOR_CHANGED_ARMS, FOR_COMPARISONS = 0.1, 0.1, 0.1, 0.7

BOUNDED_PRECISION, UNBOUNDED_PRECISION = 3.0, 10.0
"""Of the normal mixture. Any value is valid; these are tightest from a hundred measurements on."""
TILT = 0.5
"""Of the bound on a variance: a smaller one is tighter in the end, and looser at first."""

# The lines of `terms`, which is lines x arms x objectives.
MARGIN, SPREAD, PENALTY = range(3)


def intervals(trial: Trial, margins: Doubles | None = None) -> tuple[Doubles, Doubles]:
    """The lowest and highest that each mean can be, under any policy, or else by the `margins` given."""
    if margins is None:
        measure_all(trial, terms := np.empty((3, *trial.means.shape)))
        margins = terms[MARGIN]
    low, high = trial.means - margins, trial.means + margins
    return np.where(trial.bounded, low.clip(0, 1), low), np.where(trial.bounded, high.clip(0, 1), high)


@entry
def measure_all(trial: Trial, terms: Doubles) -> None:
    for arm in range(len(trial.counts)):
        measure(trial, arm, terms)


@routine
def measure(trial: Trial, arm: int, terms: Doubles) -> None:
    """Work out an arm's lines of `terms`."""
    count = trial.counts[arm]
    for j in range(len(trial.bounded)):
        margin, spread, penalty = math.inf, math.inf, 0.0
        if count > 0:
            mean_level = -math.log(FOR_MEANS * arm_delta(trial, arm))
            precision, variation = UNBOUNDED_PRECISION, float(count)
            if trial.bounded[j]:
                precision, variation = BOUNDED_PRECISION, _variation(trial, arm, j, mean_level)
            spread, penalty = _spread_and_penalty(variation, precision, count)
            margin = math.sqrt(spread * (2.0 * mean_level + penalty))
        terms[MARGIN, arm, j], terms[SPREAD, arm, j], terms[PENALTY, arm, j] = margin, spread, penalty


@kernel
def radius(terms: Doubles, arm: int, rival: int, j: int, level: float) -> float:
    """How far the difference of two means can be from its estimate, but for a chance of exp(-level)."""
    spread = terms[SPREAD, arm, j] + terms[SPREAD, rival, j]
    joint = math.sqrt(spread * (2.0 * level + terms[PENALTY, arm, j] + terms[PENALTY, rival, j]))
    return float(min(joint, terms[MARGIN, arm, j] + terms[MARGIN, rival, j]))


@routine
def levels(trial: Trial, arm: int, rival: int) -> tuple[float, float]:
    """For showing that the rival dominates the arm, and that it does not by more than epsilon."""
    arms, objectives = trial.totals[FIRST_ARMS], len(trial.bounded)
    if trial.totals[CHANGES] > 0:
        # The arms may have been picked by looking at the results, so every comparison is paid for.
        level = -math.log(2.0 * FOR_CHANGED_ARMS * arm_delta(trial, arm) * _share(trial, rival))
        return level, level
    level = math.log(arms / (FOR_COMPARISONS * trial.delta))
    return level + math.log(arms - 1), level + math.log(objectives)


@kernel
def arm_delta(trial: Trial, arm: int) -> float:
    """Over all objectives, and all arms that there will ever be, these add up to delta."""
    return trial.delta * _share(trial, arm) / len(trial.bounded)


@kernel
def _share(trial: Trial, arm: int) -> float:
    first, serial = float(trial.totals[FIRST_ARMS]), float(trial.serials[arm])
    return 0.5 / first if serial <= first else 0.5 * first / (serial * (serial - 1.0))


@kernel
def _spread_and_penalty(variation: float, precision: float, count: int) -> tuple[float, float]:
    return (variation + precision) / (float(count) * count), math.log1p(variation / precision)


@routine
def _variation(trial: Trial, arm: int, j: int, mean_level: float) -> float:
    """At least (the sum of squares about the true mean + 2 count variance) / 3.

    That depends on how far off the mean may be, which depends on it in turn. Every pass is valid.
    """
    count, mean = trial.counts[arm], trial.means[arm, j]
    variance_level = -math.log(FOR_VARIANCES * arm_delta(trial, arm))
    margin, variation = max(mean, 1.0 - mean), 0.0
    for _ in range(30):
        squares = trial.squares[arm, j] + count * margin * margin
        middle = min(max(0.5, mean - margin), mean + margin)
        by_squares = (TILT * squares + variance_level) / -math.expm1(-TILT)
        variation = (squares + 2.0 * min(count * middle * (1.0 - middle), by_squares)) / 3.0
        spread, penalty = _spread_and_penalty(variation, BOUNDED_PRECISION, count)
        narrower = math.sqrt(spread * (2.0 * mean_level + penalty))
        if narrower > 0.97 * margin:
            break
        margin = narrower
    return float(variation)

"""Bounds on means and their differences that always hold. docs/explanations/experiment.md proves them."""

import math

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import entry, kernel, routine
from onebit.experiment.rounds import CHANGES, FIRST_ARMS, Trial

# How delta is shared out.
FOR_VARIANCES, FOR_MEANS, FOR_CHANGED_ARMS, FOR_COMPARISONS = 0.05, 0.1, 0.05, 0.8

# A comparison has an early and a late normal mixture. Any values of these are valid.
EARLY_PRECISION = 30.0
"""In measurements. A mixture is tightest at about ten times its precision."""
LATE, LATE_ESTIMATED = (1000.0, 0.5), (2000.0, 0.97)
"""The precision, and the share of delta. An estimated variance has no bounds at first, so it starts later."""
BOUNDED_VARIANCE = 0.06
"""What one measurement of a bounded objective counts for in a precision."""
LEAN = 1.3
"""In its own deviations: how far a mixture leans to the side that it bounds."""
STIFFNESS, STIFFNESS_OF_TWO = 4.0, 100.0
"""The larger, the tighter for arms that are measured equally often, as two alone are."""

TILT = 0.5
"""Of the bound on a variance: a smaller one is tighter in the end, and looser at first."""

RARE, FEWEST_NONZERO = 0.01, 10
"""A variance is estimated once outcomes of this chance will have been seen. With fewer values than this that
are not 0, it waits for outcomes ten times as rare."""
FEW_NONZERO = 40.0
"""With this many values that are not 0, an estimated variance is doubled: few sales understate it just when
they understate the mean. The allowance falls with the square of their number."""
HEAVIER_TAIL = 1.75
"""How many times its rival's dispersion an arm needs, for its tail to count as the heavier."""
TAIL_VALUES, TAIL_VALUES_A_DISPERSION, MOST_DISPERSION = 1000.0, 300.0, 10.0
"""How many values that are not 0 it takes, for the allowance for such a tail to fall to their variance."""
UNEVEN_LOSS, PLAINLY_UNEVEN_LOSS = 3.0, 5.0
"""The standard errors by which an arm's rate of loss must pass the others' to count, and to be reported."""

# The lines of `terms`, which is lines x arms x objectives. SLACK is what missing values may do to a mean.
MARGIN, VARIATION, SLACK = range(3)


def intervals(trial: Trial, margins: Doubles | None = None) -> tuple[Doubles, Doubles]:
    """The lowest and highest that each mean can be, under any policy, or else by the `margins` given."""
    if margins is None:
        measure_all(trial, terms := np.empty((3, *trial.means.shape)))
        margins = terms[MARGIN] + terms[SLACK]
    low, high = trial.means - margins, trial.means + margins
    return np.where(trial.bounded, low.clip(0, 1), low), np.where(trial.bounded, high.clip(0, 1), high)


def lift_intervals(trial: Trial, terms: Doubles | None = None) -> Doubles:
    """Arms x objectives x (low, high), of the leads over the control, under any policy."""
    if terms is None:
        measure_all(trial, terms := np.empty((3, *trial.means.shape)))
    ends = np.tile([-np.inf, np.inf], (*trial.means.shape, 1))
    _narrow_lifts_now(trial, terms, ends)
    return ends


@entry
def _narrow_lifts_now(trial: Trial, terms: Doubles, ends: Doubles) -> None:
    narrow_lifts(trial, terms, ends)


@routine
def narrow_lifts(trial: Trial, terms: Doubles, ends: Doubles) -> None:
    """Intervals that hold at all times may be intersected."""
    control = trial.control
    for arm in range(len(trial.live)):
        if not trial.live[arm]:
            continue
        level = levels(trial, arm, control)[0]
        for j in range(len(trial.bounded)):
            lift = trial.means[arm, j] - trial.means[control, j]
            below, above = (
                (0.0, 0.0) if arm == control else radii(trial, terms, control, arm, j, level, level)
            )
            ends[arm, j, 0] = max(ends[arm, j, 0], lift - below)
            ends[arm, j, 1] = min(ends[arm, j, 1], lift + above)


@entry
def measure_all(trial: Trial, terms: Doubles) -> None:
    for arm in range(len(trial.counts)):
        measure(trial, arm, terms)


@routine
def measure(trial: Trial, arm: int, terms: Doubles) -> None:
    """Work out an arm's lines of `terms`."""
    count, unexplained = trial.counts[arm], uneven_losses(trial, arm, UNEVEN_LOSS)
    for j in range(len(trial.bounded)):
        margin, variation, slack = math.inf, math.inf, 0.0
        if count >= fewest(trial, arm, j):
            mean_level = -math.log(FOR_MEANS * arm_delta(trial, arm))
            if trial.bounded[j]:
                variation = _variation(trial, arm, j, mean_level)
            elif trial.estimated[j]:
                allowance = 1.0 + (FEW_NONZERO / max(trial.nonzero[arm, j], FEWEST_NONZERO)) ** 2
                rounding = (1e-12 * trial.means[arm, j]) ** 2 + 1e-200  # It must not part equal constants.
                variation = max(trial.squares[arm, j] * allowance, count * rounding)
            else:
                variation = max(trial.squares[arm, j], float(count))  # A stated sigma yields to the data.
            precision = EARLY_PRECISION * _unit(trial, j, variation / count)
            margin = _margin(variation, precision, count, mean_level)
        if unexplained > 0.0 or trial.unknown[arm] > 0:
            moved = unexplained / (count + unexplained) + _unknown_slack(trial, arm)
            slack = moved if trial.bounded[j] else math.inf
        terms[MARGIN, arm, j], terms[VARIATION, arm, j], terms[SLACK, arm, j] = margin, variation, slack


@kernel
def _unknown_slack(trial: Trial, arm: int) -> float:
    return float(0.5 * trial.unknown[arm] / max(trial.counts[arm], 1))


@kernel
def fewest(trial: Trial, arm: int, j: int) -> float:
    """The measurements that an arm needs before it has bounds."""
    if trial.estimated[j]:
        rare = RARE if trial.nonzero[arm, j] >= FEWEST_NONZERO else RARE / 10.0
        return -math.log(min(trial.delta, 0.1)) / rare
    return 1.0 if trial.bounded[j] else float(trial.sigma_checked_after)


@routine
def uneven_losses(trial: Trial, arm: int, errors: float) -> float:
    """How many more it has lost than the others' rate explains, or 0 if within so many `errors`."""
    lost = float(trial.lost[arm])
    if lost == 0.0:
        return 0.0
    due = lost + trial.counts[arm] - trial.unknown[arm]
    others_lost, others_due = -lost, -due
    for other in range(len(trial.lost)):
        others_lost += trial.lost[other]
        others_due += trial.lost[other] + trial.counts[other] - trial.unknown[other]
    if others_due == 0.0:
        return 0.0
    excess, rate = lost / due - others_lost / others_due, (lost + others_lost) / (due + others_due)
    error = math.sqrt(rate * (1.0 - rate) * (1.0 / due + 1.0 / others_due))
    return excess * due if excess > errors * error else 0.0


@kernel
def radius(trial: Trial, terms: Doubles, arm: int, rival: int, j: int, level: float) -> float:
    """Of the two `radii`, the one that points toward a tie."""
    below, above = radii(trial, terms, arm, rival, j, level, level)
    return below if trial.means[rival, j] > trial.means[arm, j] else above


@kernel
def radii(
    trial: Trial, terms: Doubles, arm: int, rival: int, j: int, level_below: float, level_above: float
) -> tuple[float, float]:
    """How far the rival's lead can be below its estimate, and above, but for a chance of exp(-level) each."""
    below = above = terms[MARGIN, arm, j] + terms[MARGIN, rival, j]
    own, other = terms[VARIATION, arm, j], terms[VARIATION, rival, j]
    if own + other < math.inf:
        a, b = 1.0 / trial.counts[arm], 1.0 / trial.counts[rival]
        unit = _unit(trial, j, (own * a + other * b) / 2.0)
        spread = own * a * a + other * b * b
        precision, share = LATE_ESTIMATED if trial.estimated[j] else LATE
        stiffness = STIFFNESS_OF_TWO if trial.totals[FIRST_ARMS] == 2 else STIFFNESS
        # Either is valid. The early one is tighter while the late one would outweigh the data.
        if _prior_spread(a, b, unit * precision, stiffness) > spread:
            precision, stiffness, share = EARLY_PRECISION, STIFFNESS, 1.0 - share
        precision *= unit
        x, y = own / precision, other / precision
        growth = stiffness + (x + y) * (1.0 + stiffness) / 2.0 + x * y
        penalty = math.log(growth / (stiffness * share * share)) + LEAN * LEAN
        mixed = spread + _prior_spread(a, b, precision, stiffness)
        lean = LEAN * math.sqrt(precision / 2.0) * (a + b)
        below = min(below, math.sqrt(mixed * (2.0 * level_below + penalty)) - lean)
        above = min(above, math.sqrt(mixed * (2.0 * level_above + penalty)) - lean)
        if trial.estimated[j]:
            unseen = _unseen_tail(trial, rival, arm, j) - _unseen_tail(trial, arm, rival, j)
            below *= math.sqrt(1.0 + max(-unseen, 0.0) / spread)
            above *= math.sqrt(1.0 + max(unseen, 0.0) / spread)
    slack = terms[SLACK, arm, j] + terms[SLACK, rival, j]
    return float(below + slack), float(above + slack)


@routine
def _unseen_tail(trial: Trial, arm: int, rival: int, j: int) -> float:
    """What to add to the variance of the arm's mean if its tail is the heavier, with the sign of that mean.

    Until its largest values come, such an arm's mean and variance both look too small. Between arms with
    like tails those errors cancel.
    """
    squares, dispersion = _nonzero_spread(trial, arm, j)
    excess = dispersion - HEAVIER_TAIL * _nonzero_spread(trial, rival, j)[1]
    if excess <= 0.0:
        return 0.0
    needed = TAIL_VALUES + TAIL_VALUES_A_DISPERSION * min(dispersion, MOST_DISPERSION)
    allowance = excess / dispersion * needed / max(trial.nonzero[arm, j], FEWEST_NONZERO)
    return math.copysign(allowance * squares / float(trial.counts[arm]) ** 2, trial.means[arm, j])


@kernel
def _nonzero_spread(trial: Trial, arm: int, j: int) -> tuple[float, float]:
    """Of the values that are not 0: their sum of squares, and their variance over their mean's square."""
    count, nonzero = trial.counts[arm], max(trial.nonzero[arm, j], 1)
    squared_means = (count * trial.means[arm, j]) ** 2 / nonzero
    squares = max(trial.squares[arm, j] - squared_means * (count - nonzero) / count, 0.0)
    return float(squares), float(squares / max(squared_means, 1e-12 * squares, 1e-300))


@kernel
def _prior_spread(a: float, b: float, precision: float, stiffness: float) -> float:
    """What a mixture adds to the variance of a difference of means, of 1 / `a` and 1 / `b` measurements."""
    return precision * ((a + b) ** 2 + stiffness * (a - b) ** 2) / 2.0


@kernel
def _unit(trial: Trial, j: int, variance: float) -> float:
    return BOUNDED_VARIANCE if trial.bounded[j] else variance if trial.estimated[j] else 1.0


@routine
def levels(trial: Trial, arm: int, rival: int) -> tuple[float, float]:
    """For showing that the rival dominates the arm, and that it does not by more than epsilon."""
    arms, objectives = trial.totals[FIRST_ARMS], len(trial.bounded)
    if trial.totals[CHANGES] > 0:
        # The arms may have been picked by looking at the results, so every comparison is paid for.
        level = -math.log(FOR_CHANGED_ARMS * arm_delta(trial, arm) * _share(trial, rival))
        return level, level
    if trial.control >= 0:  # An event for each ordered pair and objective covers the lifts as well.
        level = math.log(max(arms * (arms - 1), 1) * objectives / (FOR_COMPARISONS * trial.delta))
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
def _margin(variation: float, precision: float, count: int, level: float) -> float:
    return math.sqrt((variation + precision) * (2.0 * level + math.log1p(variation / precision))) / count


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
        narrower = _margin(variation, EARLY_PRECISION * BOUNDED_VARIANCE, count, mean_level)
        narrower += _unknown_slack(trial, arm)
        if narrower > 0.97 * margin:
            break
        margin = narrower
    return float(variation)

"""Statistical tests for the papers' words, such as "better", "near" and "grows like √T".

A `Sample` is one value a seed, or a single published number. Growth is judged on the end of a run.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles, Longs
from onebit.simulation.estimates import estimate_of

Sample: TypeAlias = ArrayLike

NEAR = 0.25
FAR = 2 / 3
POINT = 0.01
LEVEL = 1 / 3
RARE = 1e-4

RULES = (
    "Better, worse, best: the 95% interval of the difference, paired by seed, excludes zero.",
    f"Near: the means differ by at most {NEAR:.0%} of the one compared with, or, for error rates, "
    f"by at most {100 * POINT:g} percentage point.",
    f"Far ahead, far less: better, and at most {FAR:.0%} of the other.",
    "Grows: a time is far less over the first third of a run than over the last. Flat: the two are near.",
    "Final error: the error rate over the last tenth of a run. Other error rates are over the whole run.",
    f"Stops erring: a final error of at most 1 in {1 / RARE:,.0f}.",
    f"Levels off: over its last third a curve rises at most {LEVEL:.0%} as fast as over its first.",
)

ROOT_RULE = "Growth like √T: over the second half of the run, the mean exponent is at most that of √T ln T."
LOGARITHM_RULE = "Growth like ln t: the last doubling of t adds nearly what the one before did, or less."


def mean(sample: Sample) -> float:
    return float(np.mean(np.asarray(sample, float)))


def margin(sample: Sample) -> float:
    """Half the width of the mean's 95% interval; 0 for a single value."""
    return estimate_of(np.atleast_1d(np.asarray(sample, float)))[1] or 0.0


def below(first: Sample, second: Sample) -> bool:
    """Whether the first is lower by more than the noise between seeds.

    >>> below([1, 2, 3], [2, 3, 4.1]), below([1, 2, 3], [4, 1, 3])
    (True, False)
    """
    difference = np.asarray(second, float) - np.asarray(first, float)
    return mean(difference) > margin(difference)


def far_below(first: Sample, second: Sample) -> bool:
    return below(first, second) and mean(first) <= FAR * mean(second)


def near(sample: Sample, reference: Sample, slack: float = 0.0) -> bool:
    """`slack` is a difference too small to matter, however small the reference: `POINT` for error rates."""
    return abs(mean(sample) - mean(reference)) <= max(NEAR * abs(mean(reference)), slack)


def stops_erring(final: Sample) -> bool:
    return mean(final) <= RARE


def late_slope(curves: ArrayLike) -> float:
    """The slope over the last third of `curves`, one a seed, as a share of the slope over the first third.

    >>> late_slope([[0, 4, 5, 6, 7, 8]])
    0.25
    """
    from scipy.stats import theilslopes

    curve = np.mean(np.asarray(curves, float), axis=0)
    third = len(curve) // 3
    # Medians of slopes, since a curve of times has spikes.
    early, late = (float(theilslopes(part)[0]) for part in (curve[:third], curve[-third:]))
    if early <= 0:
        return np.inf if late > 0 else 0.0
    return late / early


def levels_off(curves: ArrayLike) -> bool:
    return late_slope(curves) <= LEVEL


def _at(share: float, ends: Longs, curves: Doubles) -> Doubles:
    return np.array([np.interp(share * ends[-1], ends, curve) for curve in curves])


def exponent(ends: Longs, curves: Doubles) -> Doubles:
    """Each curve's p, if it grows as T^p over the second half of the run. One that stays at 0 has 0."""
    half, whole = _at(0.5, ends, curves), curves[:, -1]
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(whole > 0, np.log2(whole / half), 0.0)


def root_exponent(ends: Longs) -> float:
    return float(exponent(ends, (np.sqrt(ends) * np.log(ends))[None])[0])


def like_root(ends: Longs, curves: Doubles) -> bool:
    """By the mean alone, so that a wide interval cannot earn the verdict."""
    return mean(exponent(ends, curves)) <= root_exponent(ends)


def last_gains(ends: Longs, curves: Doubles) -> tuple[Doubles, Doubles]:
    """What the last doubling of the rounds but one added, and what the last did."""
    quarter, half = _at(0.25, ends, curves), _at(0.5, ends, curves)
    return half - quarter, curves[:, -1] - half


def like_logarithm(ends: Longs, curves: Doubles) -> bool:
    """Under ln T every doubling adds the same. Under √T each adds 41% more than the one before."""
    earlier, later = last_gains(ends, curves)
    return near(later, earlier) or below(later, earlier)


def shown(sample: Sample, style: str = ".1%") -> str:
    """
    >>> shown([0.11, 0.12, 0.13]), shown(1200, ",.0f")
    ('12.0% ± 2.5%', '1,200')
    """
    interval = f" ± {margin(sample):{style}}" if np.size(np.asarray(sample)) > 1 else ""
    return f"{mean(sample):{style}}{interval}"

"""Tests of a cumulative curve's rate of growth, made on the end of the run."""

import numpy as np

from onebit.engine.arrays import Doubles, Longs
from onebit.studies.judging import below, mean, near

ROOT_RULE = "Growth like √T: over the second half of the run, the mean exponent is at most that of √T ln T."
LOGARITHM_RULE = "Growth like ln t: the last doubling of t adds nearly what the one before did, or less."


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

"""How well a log covers what a target policy would do."""

import math
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.evaluation.betting import TEST_CONFIDENCE, least_mean
from onebit.evaluation.rounding import probability_bounds
from onebit.evaluation.weights import Weights, present, weighted_mean

FLOOR_ROWS = 30
"""Intervals are narrower if the logger kept a minimum probability. It is taken to have, if this many rows
are within twice the smallest."""
_SIGNIFICANT = 4.0
"""In standard errors."""
_TOLERANCE = 0.002
"""A mean weight this near 1 is no sign of wrong probabilities."""
_LEAST_PROBABILITY = 1e-100
"""So that the squares of weights are finite. Lowering a weight can only widen an interval."""
NEGLIGIBLE = 1e-6
"""A probability that may be what rounding left of 0."""


@dataclass(frozen=True)
class Overlap:
    weights: Weights
    rounded: bool
    """Whether the weights allow for rounding in the probabilities."""
    mean_weight: float
    """1, but for chance, if the probabilities are right and the logger could do all that the target does."""
    too_light: bool
    too_heavy: bool
    max_weight: float
    """The largest weight that there can be, or infinity if the log gives no ground for a limit."""


def measure_overlap(
    chances: Doubles, probabilities: Doubles, shares: Doubles, *, max_probability: float, unseen: bool
) -> Overlap:
    """`chances` are the target's for the logged actions, and `max_probability` its greatest for any action.

    `unseen` is whether it plays actions never logged. A chance or a probability is NaN if it is not known.
    """
    known = present(probabilities)
    stated = _weights(chances, probabilities)
    unknown = np.isnan(stated)
    stated[unknown] = 1.0  # As weights are on average.

    def within(lowest: Doubles, highest: Doubles) -> Overlap:
        rounded, least = lowest is not highest, max(float(lowest.min(initial=1.0)), _LEAST_PROBABILITY)
        shows_floor = np.count_nonzero(lowest <= 2.0 * least) >= FLOOR_ROWS
        low = high = stated
        if rounded or unknown.any():
            lowest, highest = _filled(lowest, known, least), _filled(highest, known, 1.0)
            low = _weights(np.nan_to_num(chances), highest)
            high = _weights(np.nan_to_num(chances, nan=max_probability), lowest)
        weights = Weights(stated, low, high, shares)
        light = _too_light(weights)
        floored = shows_floor and not (unseen or light)
        max_weight = max(max_probability / least, _max_unchosen_weight(chances[known], highest[known]), 1.0)
        return Overlap(
            weights=weights,
            rounded=rounded,
            mean_weight=float(np.average(stated, weights=shares)),
            too_light=light,
            too_heavy=_too_heavy(weights),
            max_weight=max_weight if floored else math.inf,
        )

    overlaps = starmap(within, probability_bounds(probabilities[known]))
    first = next(overlaps)
    # If the weights contradict the narrowest bounds, lost digits may still explain them.
    if first.too_heavy or (first.too_light and not unseen):
        for overlap in overlaps:
            if not (overlap.too_heavy or overlap.too_light):
                # Choices that the logger never made would explain light weights too, so assume no floor.
                return replace(overlap, max_weight=math.inf) if first.too_light else overlap
    return first


def _filled(values: Doubles, known: Flags | slice, otherwise: float) -> Doubles:
    if isinstance(known, slice):
        return values
    filled = np.full(len(known), otherwise)
    filled[known] = values
    return filled


def _weights(chances: Doubles, probabilities: Doubles) -> Doubles:
    return chances / np.maximum(probabilities, _LEAST_PROBABILITY)


def _too_light(weights: Weights) -> bool:
    mean, error = weighted_mean(weights.high, weights.shares)
    return mean < 1.0 - _TOLERANCE - _SIGNIFICANT * (0.0 if math.isnan(error) else error)


def _too_heavy(weights: Weights) -> bool:
    limit = 1.0 + _TOLERANCE
    return (
        float(np.average(weights.low, weights=weights.shares)) > limit
        and least_mean(weights, TEST_CONFIDENCE) > limit
    )


def _max_unchosen_weight(chances: Doubles, probabilities: Doubles) -> float:
    """A weight that some action not chosen must have had: a logged 0.999 leaves only 0.001 for the others."""
    elsewhere = chances < 1.0 - NEGLIGIBLE
    with np.errstate(divide="ignore"):
        return float(((1.0 - chances[elsewhere]) / (1.0 - probabilities[elsewhere])).max(initial=0.0))

"""How well a log covers what a target policy would do."""

import math
from dataclasses import dataclass, replace
from itertools import starmap

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.offline.betting import least_mean
from onebit.offline.rounding import readings
from onebit.offline.weights import Weights, effective_samples, weighted_mean

FLOOR_ROWS = 30
"""A log shows a floor under its probabilities if this many rows are within twice the smallest."""
_SURPRISE = 4.0
"""In standard errors."""
_SURE = 0.999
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
    effective_samples: float
    mean_weight: float
    """1, but for chance, if the probabilities are right and the logger could do all that the target does."""
    too_light: bool
    too_heavy: bool
    heaviest: float
    """The largest weight that there can be, or infinity if the log gives no ground for a limit."""


def overlap(
    chances: Doubles, probabilities: Doubles, shares: Doubles, *, peak: float, unseen: bool
) -> Overlap:
    """`chances` are the target's for the logged actions, and `peak` its greatest for any action.

    `unseen` is whether it leaves the log's actions.
    """
    stated = _weights(chances, probabilities)

    def within(lowest: Doubles, highest: Doubles) -> Overlap:
        rounded = lowest is not highest
        low, high = (_weights(chances, highest), _weights(chances, lowest)) if rounded else (stated, stated)
        weights = Weights(stated, low, high, shares)
        light, least = _too_light(weights), max(float(lowest.min()), _LEAST_PROBABILITY)
        floored = np.count_nonzero(lowest <= 2.0 * least) >= FLOOR_ROWS and not (unseen or light)
        return Overlap(
            weights=weights,
            rounded=rounded,
            effective_samples=effective_samples(stated * shares),
            mean_weight=float(np.average(stated, weights=shares)),
            too_light=light,
            too_heavy=_too_heavy(weights),
            heaviest=max(peak / least, _heaviest_missed(chances, highest), 1.0) if floored else math.inf,
        )

    covers = starmap(within, readings(probabilities))
    first = next(covers)
    # If the weights refute the narrowest reading, lost digits may still explain them.
    if first.too_heavy or (first.too_light and not unseen):
        for cover in covers:
            if not (cover.too_heavy or cover.too_light):
                # Choices that the logger never made would explain light weights too, so assume no floor.
                return replace(cover, heaviest=math.inf) if first.too_light else cover
    return first


def _weights(chances: Doubles, probabilities: Doubles) -> Doubles:
    return chances / np.maximum(probabilities, _LEAST_PROBABILITY)


def _too_light(weights: Weights) -> bool:
    mean, error = weighted_mean(weights.high, weights.shares)
    return mean < 1.0 - _TOLERANCE - _SURPRISE * (0.0 if math.isnan(error) else error)


def _too_heavy(weights: Weights) -> bool:
    limit = 1.0 + _TOLERANCE
    return (
        float(np.average(weights.low, weights=weights.shares)) > limit and least_mean(weights, _SURE) > limit
    )


def _heaviest_missed(chances: Doubles, probabilities: Doubles) -> float:
    """A weight that some action not chosen must have had: a logged 0.999 leaves only 0.001 for the others."""
    elsewhere = chances < 1.0 - NEGLIGIBLE
    with np.errstate(divide="ignore"):
        return float(((1.0 - chances[elsewhere]) / (1.0 - probabilities[elsewhere])).max(initial=0.0))

"""Parts that the `auto` policies share: weights with variances, and a mixture that tunes itself."""

import math

import numpy as np

from onebit.engine.arrays import Doubles, Singles
from onebit.engine.compiler import routine
from onebit.engine.rows import Row, fill, squared_norm

LEAST_VARIANCE = 0.02
"""No weight freezes, so a change in the labels is always learned."""
DRIFT = 3e-4
"""Each step, a mixture's covariance returns this share of the way to its start, for the same reason."""
MOST_CERTAIN = 1.0 - 1e-4


@routine
def at_unit_length(row: Row, room: Singles) -> tuple[Row, Row]:
    """The row at length 1, and the squares of that, in the two lines of `room`."""
    shrink = 1.0 / math.sqrt(squared_norm(row) + 1e-300)
    for i in range(len(row.indices)):
        room[0, i] = shrink * row.values[i]
        room[1, i] = room[0, i] * room[0, i]
    return Row(row.indices, room[0]), Row(row.indices, room[1])


@routine
def adaptive_step(
    weights: Singles, variances: Singles, unit: Row, step: float, shrink: float, floor: float
) -> None:
    """A diagonal second-order update: each weight moves in proportion to its variance, which then shrinks."""
    by, less, least = np.float32(step), np.float32(shrink), np.float32(floor)
    for i in range(len(unit.indices)):
        j, value = np.uint32(unit.indices[i]), unit.values[i]
        variance = variances[j]
        weights[j] += by * variance * value
        variances[j] = max(variance / (np.float32(1.0) + less * variance * value * value), least)


@routine
def mix(weights: Doubles, signals: Singles, scores: Singles) -> None:
    fill(scores, 0.0)
    for signal in range(len(weights)):
        weight, line = np.float32(weights[signal]), signals[signal]
        for k in range(len(scores)):
            scores[k] += weight * line[k]


@routine
def kalman_step(
    weights: Doubles,
    covariance: Doubles,
    work: Doubles,
    start: tuple[float, ...],
    chance: float,
    y: float,
    is_belief: bool,
) -> None:
    """One step of logistic regression, for an outcome `y` that was given this chance.

    `work` has two lines, of which the first holds the log-odds' gradient. `start` has the first variances.
    With `is_belief`, a `y` between 0 and 1 is the chance of an unseen yes, and so informs less.
    """
    gradient, direction, chance = work[0], work[1], min(max(chance, 1.0 - MOST_CERTAIN), MOST_CERTAIN)
    curvature, variance = chance * (1.0 - chance), 0.0
    if is_belief and 0.0 < y < 1.0:
        curvature = max(curvature - y * (1.0 - y), (y - chance) ** 2)
    for i in range(len(gradient)):
        direction[i] = 0.0
        for j in range(len(gradient)):
            direction[i] += covariance[i, j] * gradient[j]
        variance += direction[i] * gradient[i]
    gain = 1.0 / (1.0 + curvature * variance)
    for i in range(len(gradient)):
        weights[i] += gain * (y - chance) * direction[i]
        for j in range(len(gradient)):
            covariance[i, j] -= gain * curvature * direction[i] * direction[j]
            covariance[i, j] *= 1.0 - DRIFT
        covariance[i, i] += DRIFT * start[i]


@routine
def keep_positive(weights: Doubles, covariance: Doubles, exempt: int) -> None:
    """Raise each negative weight to 0, and move the others as their covariance with it says."""
    for i in range(len(weights)):
        if weights[i] < 0.0 and i != exempt:
            shift = -weights[i] / (covariance[i, i] + 1e-12)
            for j in range(len(weights)):
                weights[j] += shift * covariance[j, i]
            weights[i] = 0.0


@routine
def fade_share(share: Doubles, actions: int) -> None:
    """Feedback is a fair sample, so about one round of it an action ends the lean on descriptions."""
    share[0] = max(share[0] * (1.0 - 1.0 / (actions + 10.0)) - 1e-4, 0.0)

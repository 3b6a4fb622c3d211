"""Each action is played about as often as it might clear a bar, set where those chances add up to 1.

This is Maillard sampling with the bar in place of the best estimate. Among a thousand uncertain actions
the bar rises, so that together they do not crowd out the leaders.
"""

import math

import numpy as np

from onebit.engine.arrays import Doubles, Singles
from onebit.engine.choice import FORBIDDEN, count_allowed, top_score
from onebit.engine.compiler import routine
from onebit.engine.fastmath import exp_negative

TAIL_DECAY = 1.5
"""The tail is exp(-z^2/2 - TAIL_DECAY z). With 0.8 it would be close to a normal variable's."""
TOLERANCE = 0.02
"""How far ln(sum of the tails) may be from 0. They are then divided by their sum."""


@routine
def share_by_tails(scores: Doubles, sharpness: Singles, floor: float, probabilities: Doubles) -> None:
    """`sharpness` is 1 / standard deviation. The share `floor` is spread evenly over the allowed actions."""
    top, low, high, rise, total = top_score(scores), 0.0, math.inf, 0.0, 1.0
    for _ in range(40):
        total, slope = _tails(scores, sharpness, top, rise, probabilities)
        if total > 0.0 and abs(math.log(total)) < TOLERANCE:
            break
        low, high = (rise, high) if total > 1.0 else (low, rise)
        newton = rise + math.log(total) * total / slope if total > 0.0 else low
        rise = newton if low < newton < high else (low + high) / 2.0
    even, scale = floor / count_allowed(scores), (1.0 - floor) / total
    for k in range(len(scores)):
        probabilities[k] = 0.0 if scores[k] == FORBIDDEN else even + scale * probabilities[k]


@routine
def _tails(
    scores: Doubles, sharpness: Singles, top: float, rise: float, tails: Doubles
) -> tuple[float, float]:
    """With the bar at top + rise: the sum of the tails, and how fast it falls as the bar rises."""
    total, slope = 0.0, 0.0
    for k in range(len(scores)):
        z = np.float32(top + rise - scores[k]) * sharpness[k]
        z = z if z < np.float32(20.0) else np.float32(20.0)  # Where the tail is 0, as for a forbidden action.
        tail = exp_negative(z * (np.float32(0.5) * z + np.float32(TAIL_DECAY)))
        tails[k] = tail
        total += float(tail)
        slope += float(tail * (z + np.float32(TAIL_DECAY)) * sharpness[k])
    return total, slope

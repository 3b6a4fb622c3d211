"""Each action is played about as often as it might clear a bar, set where those chances add up to 1.

This is Maillard sampling with the bar in place of the best estimate. Among a thousand uncertain actions
the bar rises, so that together they do not crowd out the leaders.
"""

import math

import numpy as np

from onebit.engine.arrays import Doubles, Indices
from onebit.engine.choice import top_score
from onebit.engine.compiler import routine
from onebit.engine.fastmath import exp_negative
from onebit.engine.rows import fill
from onebit.recommender.auto.model import (
    COMEBACK,
    REMEMBERED,
    SHARE,
    SHARPNESS,
    SKEW,
    VALUE,
    AutoRecommenderModel,
)

TAIL_DECAY = 1.5
"""The tail is exp(-z^2/2 - TAIL_DECAY z). With 0.8 it would be close to a normal variable's."""
TOLERANCE = 0.02
"""How far ln(sum of the tails) may be from 0. They are then divided by their sum."""
FLOOR_UPDATES = 100.0
"""After n feedbacks, the share 1 / (n / boost + this) is spread evenly."""
TRIALS, TRIAL_SHARE = 30, 0.05
"""An item that is added mid-run gets this many tries, whatever it promises, from this share of plays."""
COMEBACK_SHARE = 0.5
"""Signs that an item has become the best multiply its plays, up to this much of an even share."""

_ONE = np.float32(1.0)


@routine
def share_plays(model: AutoRecommenderModel, slots: Indices, boost: float, probabilities: Doubles) -> None:
    """From the `prospects` of these slots. Sharpness is 1 / standard deviation."""
    shares, trials, comebacks = model.prospects[SHARE], model.trials, model.records[COMEBACK]
    floor = max(boost / (boost * FLOOR_UPDATES + model.totals[REMEMBERED]), model.least_floor[0])
    even, scale = floor / len(slots), (1.0 - floor) / _set_bar(model.prospects, len(slots))
    total, newcomers, most = 0.0, 0, COMEBACK_SHARE / len(slots)
    for place in range(len(slots)):
        k, share = np.uint32(slots[place]), even + scale * shares[place]
        shares[place] = max(share, min(share * (1.0 + comebacks[k]), most))
        total += shares[place]
        newcomers += trials[k] > 0
    regular, trial = (1.0 - TRIAL_SHARE, TRIAL_SHARE / newcomers) if newcomers else (1.0, 0.0)
    scale = regular / total
    fill(probabilities, 0.0)
    for place in range(len(slots)):
        k = np.uint32(slots[place])
        probabilities[k] = scale * shares[place] + trial * (trials[k] > 0)


@routine
def _set_bar(prospects: Doubles, count: int) -> float:
    """Leaves the tails in the line SHARE, and returns their sum."""
    top, low, high, rise, total = top_score(prospects[VALUE, :count]), 0.0, math.inf, 0.0, 1.0
    for _ in range(40):
        total, slope = _tails(prospects, count, top, rise)
        if total > 0.0 and abs(math.log(total)) < TOLERANCE:
            break
        low, high = (rise, high) if total > 1.0 else (low, rise)
        newton = rise + math.log(total) * total / slope if total > 0.0 else low
        rise = newton if low < newton < high else (low + high) / 2.0
    return total if total > 0.0 else _tails(prospects, count, top, low)[0]


@routine
def _tails(prospects: Doubles, count: int, top: float, rise: float) -> tuple[float, float]:
    """With the bar at top + rise: the sum of the tails, and how fast it falls as the bar rises.

    An amount is likelier to double than to vanish. So with a skew s, a gap g counts as
    4 ((1 + s g)^(1/4) - 1) / s, which is near ln(1 + s g) / s and can be vectorised.
    """
    values, sharpness, skews, tails = (
        prospects[VALUE],
        prospects[SHARPNESS],
        prospects[SKEW],
        prospects[SHARE],
    )
    total, slope, is_skewed = 0.0, 0.0, False
    for k in range(count):
        is_skewed |= skews[k] > 0.0
    for k in range(count):
        gap = (top - values[k]) + rise
        z, steepness = np.float32(min(gap * sharpness[k], 1e30)), _ONE
        if is_skewed:
            root = np.sqrt(np.sqrt(_ONE + np.float32(min(gap * skews[k], 1e12))))
            z, steepness = np.float32(4.0) * z / ((_ONE + root) * (_ONE + root * root)), _ONE / root**3
        z = z if z < np.float32(20.0) else np.float32(20.0)  # Where the tail is 0.
        tail = exp_negative(z * (np.float32(0.5) * z + np.float32(TAIL_DECAY)))
        tails[k] = tail
        total += float(tail)
        slope += float(tail * (z + np.float32(TAIL_DECAY)) * steepness) * sharpness[k]
    return total, slope

"""The unit vector with the highest x.w + sqrt(gamma x'Px): a trust-region problem, solved exactly.

It points at the farthest point of the ellipsoid. With P = Q' diag(p) Q, c = Qw and p scaled to a largest
value of 1, that point is along c / (s + 1 - p), where s >= 0 solves sum p (c / (s + 1 - p))^2 = gamma.
Solving for s itself keeps its precision when it is tiny, next to the hard case s = 0.
"""

import math

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import add_vector, assign, fill, length, multiply
from onebit.recommender.policies.ellipsoids.spectrum import decompose

_NEGLIGIBLE = 1e-30
_TOLERANCE = 1e-14
_NEWTON_STEPS = 200


@routine
def best_direction(
    inverse: Doubles, centre: Doubles, gamma: float, point: Doubles, basis: Doubles, work: Doubles
) -> None:
    """Fill in `point`. `basis` (d x d) and `work` (3 x d) may be larger than needed."""
    size = len(point)
    values, c = work[0][:size], work[1][:size]
    decompose(inverse, values, basis, work[1], work[2])
    widest = 0
    for i in range(size):
        widest = i if values[i] > values[widest] else widest
    top = values[widest]
    reach = math.sqrt(max(gamma * top, 0.0))
    if reach <= _NEGLIGIBLE * length(centre):
        assign(point, 1.0, centre)
    else:
        multiply(c, basis, centre)
        for i in range(size):
            values[i] = min(max(values[i] / top, 0.0), 1.0)
            c[i] = c[i] / reach if abs(c[i]) > _NEGLIGIBLE * reach else 0.0
        values[widest] = 1.0
        _farthest(values, c, widest)
        fill(point, 0.0)
        for i in range(size):
            add_vector(point, c[i], basis[i])
    if length(point) == 0.0:
        point[0] = 1.0
    assign(point, 1.0 / length(point), point)


@kernel
def _farthest(p: Doubles, c: Doubles, widest: int) -> None:
    """Turn the centre c into the farthest point's direction, for gamma = 1."""
    s = used = 0.0
    for i in range(len(p)):  # No one term may exceed the sum.
        s = max(s, math.sqrt(p[i]) * abs(c[i]) - (1.0 - p[i]))
    for _ in range(_NEWTON_STEPS):
        used = slope = 0.0
        for i in range(len(p)):
            if c[i] != 0.0:
                gap = _gap(s, p[i])
                term = p[i] * (c[i] / gap) ** 2
                used += term
                slope += term / gap
        if used <= 1.0 + _TOLERANCE:
            break
        s += (math.sqrt(used) - 1.0) * used / slope  # Newton on used^-1/2, which never overshoots.
    for i in range(len(p)):
        if c[i] != 0.0:
            c[i] /= _gap(s, p[i])
    if s == 0.0:  # The hard case: the width that is left goes along the longest axis.
        c[widest] = math.sqrt(max(1.0 - used, 0.0))


@kernel
def _gap(s: float, p: float) -> float:
    # The max stops the compiler from reordering this as (s + 1) - p, which would lose a tiny s.
    return s + max(1.0 - p, 0.0)

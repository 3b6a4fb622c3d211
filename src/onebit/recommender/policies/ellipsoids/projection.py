"""The point of a ball that is nearest in the norm of Z, given only P = Z^-1.

It is u = (I + mu P)^-1 v, with mu such that |u| is the radius. Lanczos's process solves that for every mu
at once. A step costs O(d^2), d steps are exact, and a point just outside the ball takes only a few.
"""

import math

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import add_vector, assign, fill, inner, length, multiply

WORK_VECTORS = 6
_TOLERANCE = 1e-13
_NEWTON_STEPS = 100


@routine
def project(inverse: Doubles, point: Doubles, radius: float, basis: Doubles, work: Doubles) -> None:
    """Move `point` into the ball. `basis` (d x d) and `work` (WORK_VECTORS x d) may be larger than needed."""
    size, distance = len(point), length(point)
    if distance <= radius:
        return
    diagonal, beside, solution, rest = work[0], work[1], work[2], work[3][:size]
    assign(basis[0][:size], 1.0 / distance, point)
    mu, steps = 0.0, 0
    while True:
        latest = basis[steps][:size]
        multiply(rest, inverse, latest)
        diagonal[steps] = inner(rest, latest)
        steps += 1
        for i in range(2 * steps):  # Twice over, or rounding would skew the basis.
            add_vector(rest, -inner(rest, basis[i % steps]), basis[i % steps])
        beside[steps - 1] = length(rest)
        mu = _multiplier(diagonal, beside, radius / distance, mu, solution[:steps], work[4], work[5])
        # The residual, which bounds the error since I + mu P has no eigenvalue below 1.
        if steps == size or not mu * beside[steps - 1] * abs(solution[steps - 1]) * distance > (
            _TOLERANCE * radius
        ):
            break
        assign(basis[steps][:size], 1.0 / beside[steps - 1], rest)
    fill(point, 0.0)
    scale = radius / length(solution[:steps])
    for i in range(steps):
        add_vector(point, scale * solution[i], basis[i])


@kernel
def _multiplier(
    diagonal: Doubles, beside: Doubles, goal: float, mu: float, y: Doubles, pivots: Doubles, lower: Doubles
) -> float:
    """Raise mu until y = (I + mu T)^-1 e1 has the length `goal`, for a tridiagonal T."""
    size = len(y)
    for _ in range(_NEWTON_STEPS):
        # I + mu T = L diag(pivots) L'
        pivots[0], y[0] = 1.0 + mu * diagonal[0], 1.0
        for i in range(1, size):
            lower[i] = mu * beside[i - 1] / pivots[i - 1]
            pivots[i] = max(1.0 + mu * (diagonal[i] - lower[i] * beside[i - 1]), 1.0)
            y[i] = -lower[i] * y[i - 1]
        y[size - 1] /= pivots[size - 1]
        for i in range(size - 2, -1, -1):
            y[i] = y[i] / pivots[i] - lower[i + 1] * y[i + 1]
        squared = inner(y, y)
        excess = math.sqrt(squared) / goal - 1.0
        # slope = y' (I + mu T)^-1 T y, from L^-1 y and L^-1 T y.
        slope = left = right = 0.0
        for i in range(size):
            image = diagonal[i] * y[i] + (beside[i] * y[i + 1] if i + 1 < size else 0.0)
            if i > 0:
                image += beside[i - 1] * y[i - 1] - lower[i] * right
            left, right = y[i] - (lower[i] * left if i > 0 else 0.0), image
            slope += left * right / pivots[i]
        if not (excess > _TOLERANCE and slope > 0.0):
            break
        mu += excess * squared / slope  # Newton on 1/|y|, which is concave: it never overshoots.
    return mu

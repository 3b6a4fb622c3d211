"""The inverse of A = aI + sum xx', kept current one row at a time."""

import math
from typing import Any

from onebit.engine.arrays import Doubles, Flags, Singles
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row, add_vector, assign, dot, dot_all, fill, squared_norm

LARGEST_CONDITION = 1e10
"""A row that dwarfs the ridge by more than this counts for less, or rounding would ruin the inverse."""


@kernel
def quadratic_form(inverse: Doubles, row: Row) -> float:
    """x' A^-1 x, from the row's own entries of one triangle."""
    total = 0.0
    for i in range(len(row.indices)):
        line, value = inverse[row.indices[i]], float(row.values[i])
        before = dot(line, Row(row.indices[:i], row.values[:i]))
        total += value * (2.0 * before + value * line[row.indices[i]])
    return max(total, 0.0)


@kernel
def solve(inverse: Doubles, row: Row, direction: Doubles) -> float:
    """Set direction = A^-1 x, and return x' A^-1 x."""
    dot_all(inverse, row, direction)
    return max(dot(direction, row), 0.0)


@kernel
def absorb(inverse: Doubles, ridge: float, row: Row, direction: Doubles) -> float:
    """A += xx' (Sherman-Morrison). Set direction = A^-1 x, and return x' A^-1 x, both with the new A."""
    variance = solve(inverse, row, direction)
    noise = max(1.0, squared_norm(row) / (ridge * LARGEST_CONDITION))
    # Subtracting the square of one vector keeps the matrix exactly symmetric.
    shrink = 1.0 / math.sqrt(noise + variance)
    assign(direction, shrink, direction)
    for j in range(len(direction)):
        if direction[j] != 0.0:
            add_vector(inverse[j], -direction[j], direction)
    assign(direction, shrink, direction)
    return variance / (noise + variance)


@kernel
def diagonal_score(model: Any, row: Row, allowed: Flags, scores: Singles) -> None:
    """For a model that keeps only each action's diagonal: the scores, and x' A^-1 x in `variances`."""
    dot_all(model.weights, row, scores)
    fill(model.variances, 0.0)
    for i in range(len(row.indices)):
        add_vector(model.variances, float(row.values[i]) ** 2, model.inverse[row.indices[i]])

"""Eigenvalues and eigenvectors of a symmetric matrix, in space that the caller provides.

This is Householder's reduction and the implicit QL iteration (Golub and Van Loan, chapter 8), with the
vectors in rows. It runs in every round on the unit ball. LAPACK's dsyevd, called from a kernel, measured
2 to 7 times slower at sizes from 2 to 100: 9.5 microseconds against 3.9 at size 10.
"""

import math

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import add_vector, assign, fill, inner, length

_ROUNDING = 2.0**-52
_SWEEPS = 60


@routine
def decompose(matrix: Doubles, values: Doubles, vectors: Doubles, beside: Doubles, spare: Doubles) -> None:
    """matrix = vectors' diag(values) vectors, in no order, for the leading `len(values)` rows and columns."""
    size, largest = len(values), 0.0
    for i in range(size):
        for j in range(size):
            largest = max(largest, abs(matrix[i, j]))
    largest = largest if largest > 0.0 else 1.0
    for i in range(size):
        assign(vectors[i][:size], 1.0 / largest, matrix[i])
    _reduce(vectors, values, beside, spare)
    _gather_reflections(vectors, size)
    _diagonalize(vectors, values, beside)
    assign(values, largest, values)


@kernel
def _reduce(rows: Doubles, diagonal: Doubles, beside: Doubles, spare: Doubles) -> None:
    """Make it tridiagonal by reflections I - uu', leaving each u in the row that it cleared."""
    for i in range(len(diagonal) - 1, 0, -1):
        u, image = rows[i][:i], spare[:i]
        diagonal[i] = rows[i, i]
        if length(u[: i - 1]) <= _ROUNDING**2:
            beside[i - 1] = u[i - 1]
            fill(u, 0.0)
            continue
        beside[i - 1] = -math.copysign(length(u), u[i - 1])
        u[i - 1] -= beside[i - 1]
        assign(u, math.sqrt(2.0) / length(u), u)
        for j in range(i):
            image[j] = inner(u, rows[j])
        add_vector(image, -0.5 * inner(u, image), u)
        for j in range(i):
            line, a, b = rows[j], u[j], image[j]
            for k in range(i):
                line[k] -= a * image[k] + b * u[k]
    diagonal[0], beside[len(diagonal) - 1] = rows[0, 0], 0.0


@kernel
def _gather_reflections(rows: Doubles, size: int) -> None:
    """Replace the reflections by their product."""
    for i in range(size):
        u = rows[i][:i]
        for j in range(i):
            add_vector(rows[j][:i], -inner(u, rows[j]), u)
            rows[j, i] = 0.0
        fill(u, 0.0)
        rows[i, i] = 1.0


@kernel
def _diagonalize(rows: Doubles, values: Doubles, beside: Doubles) -> None:
    size = len(values)
    for first in range(size):
        for _ in range(_SWEEPS):
            last = first
            # The largest entry was scaled to 1.
            while last < size - 1 and abs(beside[last]) > _ROUNDING * (1.0 + abs(values[last])):
                last += 1
            if last == first:
                break
            _sweep(rows, values, beside, first, last)


@kernel
def _sweep(rows: Doubles, values: Doubles, beside: Doubles, first: int, last: int) -> None:
    """One QL step with Wilkinson's shift, on an unreduced block."""
    g = (values[first + 1] - values[first]) / (2.0 * beside[first])
    g = values[last] - values[first] + beside[first] / (g + math.copysign(math.sqrt(g * g + 1.0), g))
    sine, cosine, moved = 1.0, 1.0, 0.0
    for i in range(last - 1, first - 1, -1):
        f, b = sine * beside[i], cosine * beside[i]
        r = beside[i + 1] = math.sqrt(f * f + g * g)
        if r == 0.0:  # The block has split.
            values[i + 1] -= moved
            beside[last] = 0.0
            return
        sine, cosine, g = f / r, g / r, values[i + 1] - moved
        r = (values[i] - g) * sine + 2.0 * cosine * b
        moved = sine * r
        values[i + 1], g = g + moved, cosine * r - b
        upper, lower = rows[i], rows[i + 1]
        for k in range(len(values)):
            upper[k], lower[k] = cosine * upper[k] - sine * lower[k], sine * upper[k] + cosine * lower[k]
    values[first] -= moved
    beside[first], beside[last] = g, 0.0

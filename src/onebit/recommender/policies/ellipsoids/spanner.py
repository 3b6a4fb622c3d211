"""A barycentric spanner: d of the items, of which every other is a sum with coefficients in [-2, 2].

Awerbuch and Kleinberg (2004). Where the items do not span the space, unit vectors complete the basis.
"""

from onebit.engine.arrays import Doubles, Flags, Singles
from onebit.engine.compiler import routine
from onebit.engine.rows import add_vector, assign, fill, inner

_ROUNDING = 1e-5
"""Items are in single precision: a coefficient this small, for the lengths of its factors, is taken for 0."""


@routine
def find_spanner(items: Singles, allowed: Flags, dual: Doubles) -> None:
    """Set `dual` to the inverse of the matrix whose columns are the spanner.

    Then dual[i].x is the coefficient of x on member i, and the factor by which swapping it in changes det.
    """
    for i in range(len(dual)):
        fill(dual[i], 0.0)
        dual[i, i] = 1.0
    needed, swapped = 0.0, True
    while swapped:
        swapped = False
        for i in range(len(dual)):
            best, largest = -1, needed
            for k in range(len(items)):
                factor = abs(inner(dual[i], items[k])) if allowed[k] else 0.0
                if factor > largest and factor > _ROUNDING * _product_of_lengths(dual[i], items[k]):
                    best, largest = k, factor
            if best >= 0:
                swapped = True
                assign(dual[i], 1.0 / inner(dual[i], items[best]), dual[i])
                for j in range(len(dual)):
                    if j != i:
                        add_vector(dual[j], -inner(dual[j], items[best]), dual[i])
        needed = 2.0


@routine
def _product_of_lengths(line: Doubles, item: Singles) -> float:
    return float((inner(line, line) * inner(item, item)) ** 0.5)

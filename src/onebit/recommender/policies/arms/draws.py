"""Draws from the Beta distribution, and from those that it is made of."""

import math

from onebit.engine.compiler import kernel, routine
from onebit.engine.random import Generator, normal, uniform


@routine
def gamma(shape: float, generator: Generator) -> float:
    """A draw above 0, for a finite shape of 1 or more. Marsaglia and Tsang (2000)."""
    d = shape - 1.0 / 3.0
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        x = normal(generator)
        v = (1.0 + c * x) ** 3
        if v > 0.0:
            u = 1.0 - uniform(generator)
            if u < 1.0 - 0.0331 * x**4 or math.log(u) < 0.5 * x * x + d * (1.0 - v + math.log(v)):
                return d * v


@kernel
def beta(a: float, c: float, generator: Generator) -> float:
    """For a and c of 1 or more."""
    first = gamma(a, generator)
    return first / (first + gamma(c, generator))

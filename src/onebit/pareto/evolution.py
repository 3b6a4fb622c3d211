"""Global SEMO and Global DEMO: search bit strings for the front of a function that the user gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles, Longs
from onebit.errors import InputError, quote, whole_number
from onebit.pareto.checks import Maximize, as_margins, as_point, signs

Function = Callable[[Longs], ArrayLike]


@dataclass(frozen=True, eq=False)
class Population:
    """Bit strings of which none dominates another, and the function's values for them, a row each."""

    strings: Longs
    """Members x bits."""
    values: Doubles
    """Members x objectives."""


def semo(
    function: Function, bits: int, *, evaluations: int, maximize: Maximize = True, seed: int | None = None
) -> Population:
    """Global SEMO: keep one string for each undominated value seen.

    Each step copies a random member, flips each bit with probability 1 / `bits`, and calls `function`.
    It costs O(bits + objectives x members) besides that call. Nothing says when the front is complete.

    Args:
        function: Takes an array of 0 and 1, and returns one number for each objective.
        bits: The length of a string.
        evaluations: How often to call `function`.
        maximize: Whether larger is better: one flag, or one for each objective.
        seed: The same seed gives the same search.

    >>> semo(lambda x: [x.sum(), 3 - x.sum()], 3, evaluations=200, seed=0).values[:, 0]
    array([0., 1., 2., 3.])
    """
    return _evolve(function, bits, evaluations, maximize, seed, lambda value: value)


def demo(
    function: Function,
    bits: int,
    epsilon: ArrayLike,
    *,
    evaluations: int,
    relative: bool = False,
    maximize: Maximize = True,
    seed: int | None = None,
) -> Population:
    """Global DEMO (Horoba and Neumann 2008): `semo` with at most one member in each box of a grid.

    That keeps the population small where the front is large. Every value seen is within one box of being
    weakly dominated by a member.

    Args:
        epsilon: A box's side: one number above 0, or one for each objective.
        relative: Boxes grow by the factor 1 + `epsilon` instead. The values must then be positive.

    >>> len(demo(lambda x: [x.sum(), 11 - x.sum()], 11, 4, evaluations=500, seed=0).values)
    3
    """
    if not as_margins(epsilon, np.size(np.asarray(epsilon, object))).all():
        raise InputError(f"epsilon is the side of a box, so it must be above 0, not {quote(epsilon)}.")
    return _evolve(function, bits, evaluations, maximize, seed, partial(_box, epsilon, relative))


def _box(epsilon: ArrayLike, relative: bool, value: Doubles) -> Doubles:
    sides = as_margins(epsilon, len(value))
    if not relative:
        return np.floor(value / sides)
    if value.min() <= 0:
        raise InputError(f"Relative boxes need values above 0, but the function gave {value.tolist()}.")
    return np.floor(np.log(value) / np.log1p(sides))


def _evolve(
    function: Function,
    bits: int,
    evaluations: int,
    maximize: Maximize,
    seed: int | None,
    box_of: Callable[[Doubles], Doubles],
) -> Population:
    """SEMO is DEMO with each value as its own box."""
    from onebit.engine.random import check_seed  # It brings Numba, which `front` does without.

    if not callable(function):
        raise InputError(f"function must be callable with a string of bits, not {quote(function)}.")
    bits, evaluations = whole_number(bits, "bits"), whole_number(evaluations, "evaluations")
    generator = np.random.default_rng(None if seed is None else check_seed(seed))
    strings = [generator.integers(2, size=bits)]
    value = _evaluate(function, strings[0])
    directions = signs(maximize, len(value))
    values, boxes = (value * directions)[None], (box_of(value) * directions)[None]
    for _ in range(evaluations - 1):
        child = strings[generator.integers(len(strings))] ^ (generator.random(bits) < 1 / bits)
        value = _evaluate(function, child, len(directions))
        value, box = value * directions, box_of(value) * directions
        if _dominated(value, values) or _dominated(box, boxes):
            continue
        kept = np.flatnonzero((boxes > box).any(axis=1))
        strings = [*(strings[member] for member in kept), child]
        values, boxes = np.vstack([values[kept], value]), np.vstack([boxes[kept], box])
    values = values * directions
    order = np.lexsort(values.T[::-1])
    return Population(np.array(strings)[order], values[order])


def _evaluate(function: Function, string: Longs, objectives: int | None = None) -> Doubles:
    returned = function(string.copy())  # The function may change what it is given.
    try:
        value = as_point(returned, name="its value")
        if objectives not in (None, len(value)):
            raise InputError(f"it gave {len(value)} objectives, and {objectives} before.")
    except InputError as error:
        raise InputError(f"The function, on {quote(''.join(map(str, string)))}: {error}") from None
    return value


def _dominated(point: Doubles, members: Doubles) -> bool:
    return bool(((members >= point).all(axis=1) & (members > point).any(axis=1)).any())

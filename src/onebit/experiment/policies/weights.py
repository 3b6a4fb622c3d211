"""The base of the scalarizing policies, and their weight vectors."""

import math
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.parameters import Number, parameter
from onebit.experiment.rounds import ExperimentPolicy


class Weighted(ExperimentPolicy):
    weights: int = parameter(
        11, Number(1, 128, "[]", whole=True), "How many weight vectors to spread evenly."
    )

    def steps(self, actions: int, features: int, picks: int) -> float:
        return self.weights * super().steps(actions, features, picks)


@cache
def spread_weights(count: int, objectives: int) -> Doubles:
    """Rows that sum to 1. A single row weighs all objectives equally, and one objective has a single row.

    They come from the coarsest grid on the simplex that has enough: each is the farthest from those before.
    """
    if count == 1 or objectives == 1:
        return np.full((1, objectives), 1 / objectives)
    steps = 1
    while math.comb(steps + objectives - 1, steps) < count:
        steps += 1
    shares = combinations_with_replacement(range(objectives), steps)
    grid = np.array([np.bincount(share, minlength=objectives) for share in shares])
    distances, taken = np.full(len(grid), np.inf), []
    for _ in range(count):
        taken.append(int(distances.argmax()))
        distances = np.minimum(distances, ((grid - grid[taken[-1]]) ** 2).sum(axis=1))
    return np.asarray(grid[sorted(taken)] / steps, np.float64)

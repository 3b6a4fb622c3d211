"""Many rounds of an experiment in one compiled call, on simulated measurements."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles, Generator, Indices
from onebit.engine.compiler import entry
from onebit.envs.world import observe, world_generator
from onebit.experiment.rounds import RUNNING, Trial, round_for


class Source(NamedTuple):
    """Where measurements come from. It is used up as it is played, so each run needs its own."""

    noise: int
    means: Doubles
    sigma: Doubles
    unit: Doubles
    """For each objective, how much of it makes one standard unit."""
    generator: Generator
    standard: Doubles
    """Working space."""


def drawn(
    noise: int, means: ArrayLike, sigma: ArrayLike = 1.0, unit: ArrayLike = 1.0, seed: int = 0
) -> Source:
    """Independent objectives around `means`, which is arms x objectives."""
    table = np.array(means, np.float64, order="C")
    sigmas, units = np.full(table.shape, sigma, np.float64), np.full(table.shape[1], unit, np.float64)
    return Source(noise, table, sigmas, units, world_generator(seed), np.empty(table.shape[1]))


@cache
def loop_for(recipe: Any) -> Callable[..., tuple[int, int]]:
    """Returns the rounds played, and the status."""
    Model, (choose, learn) = recipe.model, round_for(recipe)

    def replay(
        packed_model: Any,
        packed_trial: Any,
        packed_source: Any,
        played: Indices,
        probabilities: Doubles,
        values: Doubles,
        until_done: bool,
    ) -> tuple[int, int]:
        model, trial, source = Model(*packed_model), Trial(*packed_trial), Source(*packed_source)
        for t in range(len(played)):
            arm, probability, detail = choose(model, trial, trial.live, -1)
            for j in range(len(source.unit)):
                value = observe(source.noise, source.means[arm, j], source.sigma[arm, j], source.generator)
                values[t, j], source.standard[j] = value, value / source.unit[j]
            played[t], probabilities[t] = arm, probability
            status = learn(model, trial, arm, detail, source.standard)
            if until_done and status != RUNNING:
                return t + 1, status
        return len(played), RUNNING

    return entry(replay)

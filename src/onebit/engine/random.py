"""Random numbers from one word of state (SplitMix64), which is cheap to pass and to save."""

import math

import numpy as np

from onebit.engine.arrays import Generator
from onebit.engine.compiler import kernel
from onebit.errors import whole_number


def check_seed(seed: object) -> int:
    return whole_number(seed, "seed", 0)


def new_generator(seed: int | None) -> Generator:
    """A stream for updates, and after it the key from which `start_draws` makes each decision's own.

    They are unrelated to NumPy's for the same seed, which may have shuffled the data.
    """
    entropy = None if seed is None else check_seed(seed)
    return np.asarray(np.random.SeedSequence(entropy, spawn_key=(1,)).generate_state(2, np.uint64), np.uint64)


@kernel
def start_draws(generator: Generator, number: int, draws: Generator) -> None:
    """A decision's draws depend on the seed and its number alone, so a recorded one shifts no others."""
    draws[0] = mix(generator[1] + np.uint64(number) * np.uint64(0x9E3779B97F4A7C15))


@kernel
def uniform(generator: Generator) -> float:
    """A draw from [0, 1)."""
    generator[0] += np.uint64(0x9E3779B97F4A7C15)
    return float(mix(generator[0]) >> np.uint64(11)) * 2.0**-53


@kernel
def mix(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def normal(generator: Generator) -> float:
    radius = math.sqrt(-2.0 * math.log(1.0 - uniform(generator)))
    return radius * math.cos(2.0 * math.pi * uniform(generator))

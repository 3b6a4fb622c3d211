"""The kernels of every environment. They switch on the kind of noise, so one compiled loop serves all."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Generator, Singles
from onebit.engine.compiler import kernel
from onebit.engine.random import normal, uniform
from onebit.engine.rounds import Offer

# How an action's value becomes its reward.
COIN, NORMAL, LOGIT, PROBIT, SIGN = range(5)


class Truth(NamedTuple):
    """What the policy does not know, and the records that the loop itself does not keep.

    The first three arrays have a row for each round of a cycle: just one where nothing changes.
    """

    values: Doubles
    best: Doubles
    """The value that regret is measured from."""
    arm_sets: Singles
    weights: Doubles
    """Empty, except on the unit ball, where they stand in for `values`."""
    noise: int
    sigma: Doubles
    rescaled: bool
    low: float
    span: float
    """If `rescaled`, the policy hears each reward's place in this range, clipped to [0, 1]."""
    first_round: int
    rewards: Doubles
    """From `first_round` on, as they were paid."""
    points: Singles
    """The same for the points played on the unit ball."""


@kernel
def _row(truth: Truth, round: int) -> int:
    return 0 if len(truth.best) == 1 else (round - 1) % len(truth.best)


@kernel
def _value(truth: Truth, offer: Offer, action: int) -> float:
    if len(truth.weights) == 0:
        return float(truth.values[_row(truth, offer.round), action])
    value = 0.0
    for j in range(len(truth.weights)):
        value += truth.weights[j] * offer.items[0, j]
    return value


@kernel
def observe(noise: int, value: float, sigma: float, generator: Generator) -> float:
    if noise == COIN:
        return 1.0 if uniform(generator) < value else 0.0
    if noise == NORMAL:
        return value + sigma * normal(generator) if sigma > 0.0 else value
    if noise == PROBIT:
        return 1.0 if normal(generator) < value else 0.0
    if noise == SIGN and value != 0.0:
        return 1.0 if value > 0.0 else 0.0
    return 1.0 if uniform(generator) < 0.5 + 0.5 * math.tanh(0.5 * value) else 0.0


@kernel
def _reward(truth: Truth, offer: Offer, action: int, generator: Generator) -> float:
    reward = observe(truth.noise, _value(truth, offer, action), truth.sigma[action], generator)
    place = offer.round - truth.first_round
    truth.rewards[place] = reward
    for j in range(len(truth.weights)):
        truth.points[place, j] = offer.items[0, j]
    return min(max((reward - truth.low) / truth.span, 0.0), 1.0) if truth.rescaled else reward


@kernel
def _gap(truth: Truth, offer: Offer, action: int) -> float:
    gap = float(truth.best[_row(truth, offer.round)]) - _value(truth, offer, action)
    # A point in single precision can lie just outside the ball.
    return max(gap, 0.0) if len(truth.weights) else gap


@kernel
def _present(truth: Truth, round: int, items: Singles, allowed: Flags, generator: Generator) -> bool:
    arms = truth.arm_sets[_row(truth, round)]
    for k in range(len(items)):
        for j in range(items.shape[1]):
            items[k, j] = arms[k, j]
    return True


class World(NamedTuple):
    """An environment's kernels. On the unit ball there is one action, whose features the policy sets."""

    model: Callable[..., Any]
    reward: Callable[[Any, Offer, int, Generator], float]
    """(world, offer, action, the world's generator) -> reward"""
    gap: Callable[[Any, Offer, int], float]
    """(world, offer, action) -> what playing it adds to the regret"""
    present: Callable[[Any, int, Singles, Flags, Generator], bool] | None = None
    """(world, round, items, allowed, the world's generator) -> whether it changed `items`.
    It may rewrite both before a round. None when they never change."""


FIXED = World(Truth, _reward, _gap)
CHANGING = FIXED._replace(present=_present)


def world_generator(seed: int) -> Generator:
    """A stream that is unrelated to the policy's for the same seed."""
    return np.asarray(np.random.SeedSequence(seed, spawn_key=(2,)).generate_state(1, np.uint64), np.uint64)

"""Rewards that are written down in advance, and follow no distribution."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles
from onebit.envs.base import Environment
from onebit.envs.checks import numbers
from onebit.envs.world import NORMAL


class Adversarial(Environment):
    """In round t, arm k pays `rewards[t, k]`. A run is one pass over the rows; a longer one repeats them.

    Regret is the total reward of the one arm that is best over the whole run, less the policy's. A policy
    that switches arms at the right times can make it negative.

    >>> import onebit
    >>> rewards = [[1, 0]] * 300 + [[0, 1]] * 700
    >>> result = onebit.simulate(onebit.envs.Adversarial(rewards), "ucb1")
    >>> result.regret == 700 - result.to_frame()["reward"].sum()
    True
    """

    _default_policies: ClassVar[Sequence[str]] = ("auto", "exp3", "ucb1", "thompson")
    _regret_meaning: ClassVar[str] = (
        "The reward of the arm that is best over the whole run, less the policy's, summed over the rounds."
    )

    def __init__(self, rewards: ArrayLike) -> None:
        self.rewards = numbers("rewards", rewards, (2,), "a table of numbers, rounds x arms")
        super().__init__(self.rewards, NORMAL)
        self._default_rounds = len(self.rewards)

    def _best(self, rounds: int) -> Doubles:
        passes, rest = divmod(rounds, len(self.rewards))
        totals = passes * self.rewards.sum(axis=0) + self.rewards[:rest].sum(axis=0)
        return np.array(self.rewards[:, totals.argmax()])

    def __repr__(self) -> str:
        return f"Adversarial(<{len(self.rewards)} x {self.rewards.shape[1]} rewards>)"

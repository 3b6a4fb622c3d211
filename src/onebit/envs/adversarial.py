"""Rewards that are written down in advance, and follow no distribution."""

import numpy as np
from numpy.typing import ArrayLike

from onebit.envs.base import Environment, RewardModel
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

    def __init__(self, rewards: ArrayLike) -> None:
        self.rewards = numbers("rewards", rewards, (2,), "a table of numbers, rounds x arms")
        rounds, arms = self.rewards.shape
        self.reward_model = RewardModel(
            np.array(self.rewards),
            NORMAL,
            sigmas=np.zeros((arms, 1)),
            arm_sets=np.empty((1, arms, 0), np.float32),
            best_in_hindsight=True,
            default_rounds=rounds,
            default_policies=("auto", "exp3", "ucb1", "thompson"),
            regret_meaning="The reward of the arm that is best over the whole run, less the policy's, "
            "summed over the rounds.",
        )

    def __repr__(self) -> str:
        return f"Adversarial(<{len(self.rewards)} x {self.rewards.shape[1]} rewards>)"

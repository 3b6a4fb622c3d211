"""Environments whose arms have fixed means, and no features."""

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles
from onebit.envs.base import Environment, RewardModel
from onebit.envs.checks import deviations, numbers, require
from onebit.envs.world import COIN, NORMAL
from onebit.errors import InputError, quote

_MEANS = "a table of arms x objectives, or one number for each arm"


class FixedArms(Environment):
    """Arms with fixed means. If `means` is arms x objectives, only an experiment can play them."""

    def __init__(self, means: Doubles, noise: int, sigma: Doubles | float = 0.0) -> None:
        self.means = means
        table = means.reshape(len(means), -1)
        sigmas = np.full(table.shape, np.reshape(sigma, (-1, 1)) if np.ndim(sigma) == 1 else sigma)
        no_features = np.empty((1, len(means), 0), np.float32)
        self.reward_model = RewardModel(np.array(table[None, :, 0]), noise, sigmas, no_features)


class Bernoulli(FixedArms):
    """Arm k pays 1 with probability `means[k]`, and otherwise 0.

    Regret is the sum, over the rounds, of the best mean less the mean of the arm played. With `means` as
    arms x objectives, each objective has a coin of its own, and an `Experiment`'s policies play.

    >>> import onebit
    >>> arms = onebit.envs.Bernoulli([0.5, 0.4])
    >>> round(arms.lai_robbins, 3)
    4.966
    >>> onebit.simulate(arms, "ucb1", rounds=10_000).regret < 200
    True
    """

    def __init__(self, means: ArrayLike) -> None:
        chances = numbers("means", means, (1, 2), _MEANS)
        require("means", chances, (chances >= 0) & (chances <= 1), "a probability, from 0 to 1")
        super().__init__(chances, COIN)

    @property
    def lai_robbins(self) -> float:
        """The constant c of Lai and Robbins (1985): the sum of gap / KL(mean, best mean) over worse arms.

        As T grows, a policy that does well on every set of Bernoulli arms has a regret of at least c ln T.
        That is a limit: over any given number of rounds, a good policy may stay below it.
        """
        from scipy.special import xlog1py

        if self.means.size > len(self.means):
            raise InputError("The Lai-Robbins bound is for one objective, and these arms have several.")
        best = self.means.max()
        if best == 1:  # Every divergence is infinite.
            return 0.0
        worse = self.means[self.means < best]
        gaps = best - worse
        divergences = xlog1py(worse, -gaps / best) + xlog1py(1 - worse, gaps / (1 - best))
        # For means that all but tie, the two terms cancel, and the first of the series is more exact.
        variance = best * (1 - best)
        close = gaps < 1e-6 * variance
        return float(np.sum(gaps[~close] / divergences[~close]) + np.sum(2 * variance / gaps[close]))

    def __repr__(self) -> str:
        return f"Bernoulli({quote(self.means.tolist())})"


class Gaussian(FixedArms):
    """Arm k pays `means[k]` plus normal noise. `sigma`, its deviation, is one number or one for each arm.

    Regret is the sum, over the rounds, of the best mean less the mean of the arm played. Rewards have no
    bounds, so a policy that needs them in [0, 1] hears them rescaled and clipped, and the results say so.

    With `means` as arms x objectives, an `Experiment`'s policies play. `sigma` may then be such a table
    too, or a single row of one, which gives each objective its own.

    >>> import onebit
    >>> onebit.simulate(onebit.envs.Gaussian([1.0, 0.0], sigma=0.5), "ucb1", rounds=10_000).regret < 50
    True
    """

    def __init__(self, means: ArrayLike, sigma: ArrayLike = 1.0) -> None:
        table = numbers("means", means, (1, 2), _MEANS)
        self.sigma = deviations(sigma, range(table.ndim + 1), "one number, or a list with one for each arm")
        if self.sigma.ndim == 1 and len(self.sigma) != len(table):
            by_objective = " For one an objective, nest them: [[1, 2]]." if table.ndim == 2 else ""
            raise InputError(
                f"sigma has length {len(self.sigma)} and means {len(table)}. "
                f"Give one sigma, or one for each arm.{by_objective}"
            )
        if self.sigma.ndim == 2 and self.sigma.shape not in (table.shape, (1, table.shape[1])):
            raise InputError(
                f"sigma has shape {self.sigma.shape} and means {table.shape}. "
                "Give it the same shape, or a single row."
            )
        super().__init__(table, NORMAL, self.sigma)

    def __repr__(self) -> str:
        return f"Gaussian({quote(self.means.tolist())}, sigma={quote(self.sigma.tolist())})"

"""Arms that each say yes with a chance of their own."""

import numpy as np
from numpy.typing import ArrayLike

from onebit.envs.base import FixedArms
from onebit.envs.checks import arm_means, require
from onebit.envs.world import COIN
from onebit.errors import InputError, quote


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
        chances = arm_means(means)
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

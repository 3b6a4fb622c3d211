"""Arms whose rewards are normal."""

from numpy.typing import ArrayLike

from onebit.envs.base import Environment
from onebit.envs.checks import arm_means, deviations
from onebit.envs.world import NORMAL
from onebit.errors import InputError, quote


class Gaussian(Environment):
    """Arm k pays `means[k]` plus normal noise. `sigma`, its deviation, is one number or one for each arm.

    Regret is the sum, over the rounds, of the best mean less the mean of the arm played. Rewards have no
    bounds, so a policy that needs them in [0, 1] hears them rescaled and clipped, and the results say so.

    >>> import onebit
    >>> onebit.simulate(onebit.envs.Gaussian([1.0, 0.0], sigma=0.5), "ucb1", rounds=10_000).regret < 50
    True
    """

    def __init__(self, means: ArrayLike, sigma: ArrayLike = 1.0) -> None:
        self.means = arm_means(means)
        self.sigma = deviations(sigma, (0, 1), "one number, or a list with one for each arm")
        if self.sigma.ndim and len(self.sigma) != len(self.means):
            raise InputError(
                f"sigma has length {len(self.sigma)} and means {len(self.means)}. "
                "Give one sigma, or one for each arm."
            )
        super().__init__(self.means[None], NORMAL, self.sigma)

    def __repr__(self) -> str:
        return f"Gaussian({quote(self.means.tolist())}, sigma={quote(self.sigma.tolist())})"

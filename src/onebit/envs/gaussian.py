"""Arms whose rewards are normal."""

from numpy.typing import ArrayLike

from onebit.envs.base import FixedArms
from onebit.envs.checks import arm_means, deviations
from onebit.envs.world import NORMAL
from onebit.errors import InputError, quote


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
        table = arm_means(means)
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

"""Rewards that are linear in the arm's features."""

from numpy.typing import ArrayLike

from onebit.envs.checks import deviations
from onebit.envs.featured import Featured
from onebit.envs.world import NORMAL


class Linear(Featured):
    """The arm x pays x . `weights` plus normal noise of deviation `sigma`.

    `arms` is arms x features; or rounds x arms x features, for a set that changes each round; or None, to
    let the policy play any point of the unit ball. Regret is the sum, over the rounds, of the highest
    x . `weights` on offer less that of the arm played. Rewards have no bounds, so a policy that needs them
    in [0, 1] hears them rescaled and clipped, and the results say so.

    >>> import onebit
    >>> world = onebit.envs.Linear([[1, 0], [0, 1], [0.6, 0.8]], weights=[0.8, 0.1])
    >>> onebit.simulate(world, "linucb", rounds=1000).actions[-1]
    0
    """

    _default_policies = ("auto", "linucb", "oful")

    def __init__(self, arms: ArrayLike | None, weights: ArrayLike, *, sigma: float = 0.1) -> None:
        self.sigma = float(deviations(sigma, (0,), "one number"))
        super().__init__(arms, weights, NORMAL, self.sigma, f"sigma {self.sigma:g}")

    def __repr__(self) -> str:
        return f"Linear({self._arguments()}, sigma={self.sigma:g})"

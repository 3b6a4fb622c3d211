"""Environments whose arms are vectors, and whose values are linear in them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from onebit.envs.base import Environment, RewardModel
from onebit.envs.checks import deviations, numbers
from onebit.envs.world import LOGIT, NORMAL, PROBIT, SIGN
from onebit.errors import InputError, quote, suggest

_ARMS = "arms x features, rounds x arms x features, or None for the unit ball"
LINKS = {"logit": LOGIT, "probit": PROBIT, "sign": SIGN}


class Featured(Environment):
    """The value of the arm x is x . `weights`."""

    _default_policies: Sequence[str]

    def __init__(
        self, arms: ArrayLike | None, weights: ArrayLike, noise: int, sigma: float, setting: str
    ) -> None:
        """`setting` describes the noise, for a table of results."""
        self.weights = numbers("weights", weights, (1,), "a list with one number for each feature")
        self.arms = None if arms is None else numbers("arms", arms, (2, 3), _ARMS)
        width = len(self.weights)
        if self.arms is None:
            sets, values = np.zeros((1, 1, width)), np.array([[np.linalg.norm(self.weights)]])
            settings = ["on the unit ball"]
        elif self.arms.shape[-1] == width:
            sets = self.arms.reshape(-1, *self.arms.shape[-2:])
            values, settings = sets @ self.weights, ["new arms each round"] if len(sets) > 1 else []
        else:
            raise InputError(
                f"arms has shape {self.arms.shape} and weights has length {width}. "
                "Give one weight for each feature, which is the last axis of arms."
            )
        by_round = self.arms is not None and self.arms.ndim == 3
        self.reward_model = RewardModel(
            values,
            noise,
            sigmas=np.full((values.shape[1], 1), sigma),
            arm_sets=sets.astype(np.float32),
            ball_weights=np.array(self.weights if self.arms is None else []),
            default_rounds=len(sets) if by_round else RewardModel.default_rounds,
            default_policies=self._default_policies,
            regret_meaning="The highest x · weights on offer less that of the arm played, "
            "summed over the rounds.",
            settings=[*settings, setting],
        )

    def _arguments(self) -> str:
        arms = "None" if self.arms is None else f"<{' x '.join(map(str, self.arms.shape))} arms>"
        return f"{arms}, <weights of norm {np.linalg.norm(self.weights):.3g}>"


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


class Logistic(Featured):
    """The arm x pays 1 or 0, with a chance that rises with z = x . `weights` (Zhang et al. 2016).

    With `link` "logit" the chance is 1 / (1 + exp(-z)). With "probit" it is the normal distribution
    function of z. With "sign" the arm pays just when z is positive, and half the time when it is 0.

    `arms` is arms x features; or rounds x arms x features, for a set that changes each round; or None, to
    let the policy play any point of the unit ball. Regret is in z, whatever the link: the sum, over the
    rounds, of the highest z on offer less that of the arm played.

    >>> import onebit
    >>> world = onebit.envs.Logistic([[1, 0], [0, 1], [-1, 0]], weights=[2, 0], link="probit")
    >>> onebit.simulate(world, "ucb1", rounds=1000).mean_reward > 0.9
    True
    """

    _default_policies = ("auto", "ol2m", "linucb")

    def __init__(self, arms: ArrayLike | None, weights: ArrayLike, *, link: str = "logit") -> None:
        if not isinstance(link, str) or link not in LINKS:
            raise InputError(f"There is no link {quote(link)}. {suggest(link, LINKS)}")
        self.link = link
        super().__init__(arms, weights, LINKS[link], 0.0, f"{link} link")

    def __repr__(self) -> str:
        return f"Logistic({self._arguments()}, link={self.link!r})"

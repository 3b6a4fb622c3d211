"""What the environments whose arms are vectors have in common."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from onebit.envs.base import Environment, RewardModel
from onebit.envs.checks import numbers
from onebit.errors import InputError

_ARMS = "arms x features, rounds x arms x features, or None for the unit ball"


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

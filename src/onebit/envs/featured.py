"""What the environments whose arms are vectors have in common."""

from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles
from onebit.envs.base import Environment
from onebit.envs.checks import numbers
from onebit.errors import InputError

_ARMS = "arms x features, rounds x arms x features, or None for the unit ball"


class Featured(Environment):
    """The value of the arm x is x . `weights`."""

    _regret_meaning: ClassVar[str] = (
        "The highest x · weights on offer less that of the arm played, summed over the rounds."
    )

    def __init__(self, arms: ArrayLike | None, weights: ArrayLike, noise: int, sigma: float = 0.0) -> None:
        self.weights = numbers("weights", weights, (1,), "a list with one number for each feature")
        self.arms = None if arms is None else numbers("arms", arms, (2, 3), _ARMS)
        width = len(self.weights)
        if self.arms is None:
            super().__init__(np.array([[np.linalg.norm(self.weights)]]), noise, sigma)
            self._arm_sets = np.zeros((1, 1, width), np.float32)
            self._ball_weights = np.array(self.weights)
            return
        if self.arms.shape[-1] != width:
            raise InputError(
                f"arms has shape {self.arms.shape} and weights has length {width}. "
                "Give one weight for each feature, which is the last axis of arms."
            )
        sets = self.arms.reshape(-1, *self.arms.shape[-2:])
        super().__init__(sets @ self.weights, noise, sigma)
        self._arm_sets = sets.astype(np.float32)
        if self.arms.ndim == 3:
            self._default_rounds = len(sets)

    def _typical_values(self) -> Doubles:
        # The ball is symmetric, and so is every link: two opposite points average as the whole does.
        return self._values * [-1, 1] if self._on_ball else self._values

    def _settings(self) -> list[str]:
        if self._on_ball:
            return ["on the unit ball"]
        return ["new arms each round"] if len(self._arm_sets) > 1 else []

    def _arguments(self) -> str:
        arms = "None" if self.arms is None else f"<{' x '.join(map(str, self.arms.shape))} arms>"
        return f"{arms}, <weights of norm {np.linalg.norm(self.weights):.3g}>"

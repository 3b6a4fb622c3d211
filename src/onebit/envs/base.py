"""What every environment is: a table of true values, and a kind of noise that turns them into rewards."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from onebit.engine.arrays import Doubles, Singles
from onebit.envs.checks import check_arm_count
from onebit.envs.world import NORMAL

# 98% of an extreme arm's rewards fall inside, and a wider range would shrink the gaps between the arms.
_RANGE_SIGMAS = 2.0
_ROUNDS = 10_000


class Environment:
    """It holds no state, so one object can serve many runs at once."""

    _default_policies: ClassVar[Sequence[str]] = ("auto", "thompson", "ucb1", "epsilon-greedy")
    _regret_meaning: ClassVar[str] = (
        "The best arm's mean less that of the arm played, summed over the rounds."
    )

    def __init__(self, values: Doubles, noise: int, sigma: Doubles | float = 0.0) -> None:
        """`values` is rounds x arms, and is played in a cycle."""
        rounds, arms = values.shape
        check_arm_count(arms)
        self._values = np.array(values)  # Read-only arrays would be compiled for afresh.
        self._noise = noise
        self._sigma = np.full(arms, sigma, np.float64)
        self._arm_sets: Singles = np.empty((1, arms, 0), np.float32)
        self._ball_weights: Doubles = np.empty(0)
        self._default_rounds = rounds if rounds > 1 else _ROUNDS

    @property
    def _on_ball(self) -> bool:
        return len(self._ball_weights) > 0

    def _best(self, rounds: int) -> Doubles:
        """For each row of the values, the one that regret is measured from in a run of `rounds`."""
        return np.asarray(self._values.max(axis=1))

    def _expected(self, values: Doubles) -> Doubles:
        """The mean rewards of actions with these values."""
        return values

    def _typical_values(self) -> Doubles:
        """Rows of values over which a mean is that of uniform play."""
        return self._values

    def _reward_range(self) -> tuple[float, float] | None:
        """Where nearly all rewards fall, or None if every one of them is in [0, 1]."""
        if self._noise != NORMAL:
            return None
        values, reach = self._typical_values(), _RANGE_SIGMAS * self._sigma
        low, high = float((values - reach).min()), float((values + reach).max())
        if low >= 0 and high <= 1:
            return (0.0, 1.0) if reach.any() else None
        return (low, high) if high > low else (low - 1, low + 1)

    def _settings(self) -> list[str]:
        """What a table of results says of it, besides its size."""
        return []

    def _log_bound(self) -> float | None:
        """The constant c of a known lower bound, c ln T, on the regret."""
        return None

"""What every environment is: a table of true values, and a kind of noise that turns them into rewards."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from onebit.engine.arrays import Doubles, Singles
from onebit.envs.world import LOGIT, NORMAL, PROBIT, SIGN
from onebit.errors import InputError
from onebit.limits import MAX_ACTIONS

# 98% of an extreme arm's rewards fall inside, and a wider range would shrink the gaps between the arms.
_RANGE_SIGMAS = 2.0


@dataclass(frozen=True, eq=False)
class RewardModel:
    """All that the simulator needs of an environment. Read-only arrays would be compiled for afresh."""

    values: Doubles
    """Rounds x arms, played in a cycle."""
    noise: int
    sigmas: Doubles
    """The deviation of normal noise, arms x objectives."""
    arm_sets: Singles
    """Rounds x arms x features, played in a cycle."""
    ball_weights: Doubles = field(default_factory=lambda: np.empty(0))
    """The true weights, if the arms are the points of the unit ball."""
    best_in_hindsight: bool = False
    """Whether regret is measured from one arm for the whole run, and not from each round's best."""
    default_rounds: int = 10_000
    default_policies: Sequence[str] = ("auto", "thompson", "ucb1", "epsilon-greedy")
    regret_meaning: str = "The best arm's mean less that of the arm played, summed over the rounds."
    settings: Sequence[str] = ()
    """What a table of results says of it, besides its size."""

    def __post_init__(self) -> None:
        if (arms := self.values.shape[1]) > MAX_ACTIONS:
            raise InputError(f"{arms:,} arms are more than the limit of {MAX_ACTIONS:,}.")

    @property
    def on_ball(self) -> bool:
        return len(self.ball_weights) > 0

    @property
    def uniform_values(self) -> Doubles:
        """Rows of values over which a mean is that of uniform play."""
        # The ball is symmetric, and so is every link: two opposite points average as the whole does.
        return self.values * [-1, 1] if self.on_ball else self.values

    def best_values(self, rounds: int) -> Doubles:
        """For each row of the values, the one that regret is measured from in a run of `rounds`."""
        if not self.best_in_hindsight:
            return np.asarray(self.values.max(axis=1))
        passes, rest = divmod(rounds, len(self.values))
        totals = passes * self.values.sum(axis=0) + self.values[:rest].sum(axis=0)
        return np.array(self.values[:, totals.argmax()])

    def mean_rewards(self, values: Doubles) -> Doubles:
        """The expected rewards of actions with these values."""
        if self.noise not in (LOGIT, PROBIT):
            return np.heaviside(values, 0.5) if self.noise == SIGN else values
        from scipy.special import expit, ndtr

        return expit(values) if self.noise == LOGIT else ndtr(values)

    def reward_range(self) -> tuple[float, float] | None:
        """Where nearly all rewards fall, or None if every one of them is in [0, 1]."""
        if self.noise != NORMAL:
            return None
        values, reach = self.uniform_values, _RANGE_SIGMAS * self.sigmas[:, 0]
        low, high = float((values - reach).min()), float((values + reach).max())
        if low >= 0 and high <= 1:
            return (0.0, 1.0) if reach.any() else None
        return (low, high) if high > low else (low - 1, low + 1)


class Environment:
    """It holds no state, so one object can serve many runs at once."""

    reward_model: RewardModel

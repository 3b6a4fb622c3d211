from typing import ClassVar

from onebit.policies.bandit.bpa import BPA
from onebit.policies.exploration import epsilon_parameter


class Auto(BPA):
    """The default: BPA with a little exploration, so that every action has a positive probability."""

    name: ClassVar[str] = "auto"

    epsilon: float = epsilon_parameter(0.002, allow_zero=False)

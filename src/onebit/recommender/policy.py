"""The base of a Recommender's policies."""

import copy
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple, Self

from onebit.engine.policy import RowPolicy
from onebit.recommender.rounds import Recipe


class Conditions(NamedTuple):
    """What a recommender's policy is put to work on."""

    item_features: int = 0
    """How many features each action has. It may grow, but never from 0."""
    keep: float = 1.0
    """What each feedback leaves of the weight of those before it. A model may have it as a field."""
    on_ball: bool = False
    amounts: bool = False
    """Whether a reward is any finite number."""
    has_budget: bool = False
    has_catalogue: bool = True
    """False where it meets its items as they come, and the agent keeps their rows scaled."""


class RecommenderPolicy(RowPolicy):
    """Its `layout`, `recipe` and `constants` may depend on `conditions`."""

    job = "recommender"
    takes_amounts: ClassVar[bool] = False
    takes_budget: ClassVar[bool] = False
    """Whether its model has `charges`, which it takes off its estimates."""
    conditions: ClassVar[Conditions] = Conditions()
    unit_rewards: ClassVar[bool] = True
    """Whether rewards must be in [0, 1]. An environment's others are then rescaled and clipped."""

    def under(self, conditions: Conditions) -> Self:
        """An equal policy that knows its conditions. Override it to refuse them, with an InputError."""
        placed = copy.copy(self)
        object.__setattr__(placed, "conditions", conditions)
        return placed

    def welcome_action(self, model: Any, action: int) -> None:
        """An action has joined the catalogue, in a slot that is blank."""

    @abstractmethod
    def recipe(self) -> Recipe: ...

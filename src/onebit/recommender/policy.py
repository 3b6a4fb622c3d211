"""The base of a Recommender's policies."""

import copy
from abc import abstractmethod
from typing import ClassVar, NamedTuple, Self

from onebit.engine.policy import RowPolicy
from onebit.recommender.rounds import Recipe


class Setting(NamedTuple):
    """What a recommender's policy is put to work on."""

    item_features: int = 0
    """How many features each action has. It may grow, but never from 0."""
    keep: float = 1.0
    """What each feedback leaves of the weight of those before it. A model may have it as a field."""
    on_ball: bool = False


class RecommenderPolicy(RowPolicy):
    """Its `_layout`, `_recipe` and `_constants` may depend on `_setting`."""

    job: ClassVar[str] = "recommender"
    _minds_order: ClassVar[bool] = False
    """Whether, given contexts, a long run of yeses that came before their noes would mislead it."""
    _setting: ClassVar[Setting] = Setting()
    _unit_rewards: ClassVar[bool] = True
    """Whether rewards must be in [0, 1]. An environment's others are then rescaled and clipped."""

    def _placed(self, setting: Setting) -> Self:
        """An equal policy that knows its setting. Override it to refuse one, with an InputError."""
        placed = copy.copy(self)
        object.__setattr__(placed, "_setting", setting)
        return placed

    @abstractmethod
    def _recipe(self) -> Recipe: ...

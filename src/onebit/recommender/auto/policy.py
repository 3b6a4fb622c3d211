from dataclasses import replace
from typing import Any

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.parts import Parts
from onebit.engine.state import Array, Layout, arrays_of
from onebit.recommender.auto import amounts, chances
from onebit.recommender.auto.exploration import TRIALS
from onebit.recommender.auto.model import (
    BLOCK,
    CELLS,
    FIRST_FEATURE,
    PROTOTYPES,
    UPDATES,
    AutoRecommenderModel,
)
from onebit.recommender.auto.pushes import pushes
from onebit.recommender.policy import RecommenderPolicy
from onebit.recommender.rounds import Recipe


class AutoRecommender(RecommenderPolicy):
    """The default: Bayesian logistic regression on items, their features, the context and their products.

    An action is played about as often as it might be the best, by a closed form after Maillard sampling
    (Bian and Jun 2022), so every allowed action has an exact, positive probability. The prior variances
    are learned. A round costs O((non-zeros + item features) x (actions + item features)).
    docs/explanations/recommender.md gives the rule. It has no regret bound.

    >>> import onebit
    >>> agent = onebit.Recommender(["tea", "coffee"], seed=0)
    >>> for time in ["morning", "evening"] * 50:
    ...     decision = agent.choose({"time": time})
    ...     agent.learn(decision, (decision.action == "coffee") == (time == "morning"))
    >>> agent.predict({"time": "morning"}), agent.predict({"time": "evening"})
    ('coffee', 'tea')
    """

    name = "auto"
    unit_rows = False
    takes_amounts = takes_budget = True

    def welcome_action(self, model: AutoRecommenderModel, action: int) -> None:
        model.trials[..., action] = TRIALS if model.totals[..., UPDATES].any() else 0

    def layout(self) -> Layout:
        side = FIRST_FEATURE + BLOCK * (self.conditions.item_features > 0)
        layout = {
            **arrays_of(AutoRecommenderModel),
            **dict.fromkeys(("precision", "covariance"), Array((side, side), np.float64)),
            **dict.fromkeys(("shifts", "weights"), Array((side,), np.float64)),
            "vectors": Array((2, side), np.float64, scratch=True),
        }
        if not self.conditions.amounts:
            return layout
        return {
            name: array if array.scratch else replace(array, axes=(amounts.MODELS, *array.axes))
            for name, array in layout.items()
        }

    def constants(self) -> dict[str, Any]:
        return {"has_catalogue": self.conditions.has_catalogue, "has_budget": self.conditions.has_budget}

    def check_model(self, model: AutoRecommenderModel) -> None:
        if not np.isin(model.totals[..., PROTOTYPES], np.arange(CELLS + 1)).all():
            raise ValueError("the count of cells is wrong")

    def pushes(self, model: AutoRecommenderModel, parts: Parts, allowed: Flags) -> Doubles | None:
        return None if self.conditions.amounts or self.conditions.has_budget else pushes(model, parts)

    def recipe(self) -> Recipe:
        return amounts.RECIPE if self.conditions.amounts else chances.RECIPE

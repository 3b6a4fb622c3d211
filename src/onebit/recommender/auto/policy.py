import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.parts import Parts
from onebit.engine.state import Array, Layout
from onebit.recommender.auto.choosing import TRIALS, explore, score
from onebit.recommender.auto.learning import forget, update
from onebit.recommender.auto.model import BLOCK, UPDATES, AutoRecommenderModel
from onebit.recommender.auto.pushes import pushes
from onebit.recommender.policy import RecommenderPolicy
from onebit.recommender.rounds import Recipe


class AutoRecommender(RecommenderPolicy):
    """The default: Bayesian logistic regression on items, their features, the context and their products.

    An action is played about as often as it might be the best, by a closed form after Maillard sampling
    (Bian and Jun 2022), so every allowed action has an exact, positive probability. The prior variances
    are learned. A round costs O((non-zeros + item features) x (actions + item features)).
    docs/auto-recommender.md gives the rule. It has no regret bound.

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
    is_order_sensitive = True

    def forget_action(self, model: AutoRecommenderModel, action: int) -> None:
        model.trials[action] = TRIALS if model.totals[UPDATES] > 0 else 0

    def layout(self) -> Layout:
        side = 1 + BLOCK * (self.conditions.item_features > 0)
        return {
            **super().layout(),
            "precision": Array((side, side), np.float64),
            "shifts": Array((side,), np.float64),
            "covariance": Array((side, side), np.float64),
            "weights": Array((side,), np.float64),
            "direction": Array((side,), np.float64, scratch=True),
        }

    def pushes(self, model: AutoRecommenderModel, parts: Parts, allowed: Flags) -> Doubles | None:
        return pushes(model, parts)

    def recipe(self) -> Recipe:
        return Recipe(AutoRecommenderModel, score, explore, update, forget)

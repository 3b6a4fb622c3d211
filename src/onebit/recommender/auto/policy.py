from typing import ClassVar

from onebit.engine.state import Layout
from onebit.recommender.auto.choosing import TRIALS, explore, score
from onebit.recommender.auto.learning import forget, update
from onebit.recommender.auto.model import UPDATES, AutoRecommenderModel, layout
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

    name: ClassVar[str] = "auto"
    unit_rows: ClassVar[bool] = False
    is_order_sensitive: ClassVar[bool] = True

    def forget_action(self, model: AutoRecommenderModel, action: int) -> None:
        model.trials[action] = TRIALS if model.totals[UPDATES] > 0 else 0

    def layout(self) -> Layout:
        return layout(self.conditions.item_features > 0)

    def recipe(self) -> Recipe:
        return Recipe(AutoRecommenderModel, score, explore, update, forget)

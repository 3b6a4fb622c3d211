import math
from typing import ClassVar, NamedTuple

from onebit.engine.arrays import Doubles
from onebit.engine.choice import epsilon_greedy
from onebit.engine.compiler import kernel
from onebit.engine.recommending import Offer, Recipe
from onebit.engine.state import Layout
from onebit.policies.arms.means import MEANS, forget_pulls, score_means, update_mean
from onebit.policies.base import RecommenderPolicy


class UCB1(RecommenderPolicy):
    """Plays the action whose mean reward could be highest.

    It plays each action once, then the top of mean + sqrt(2 ln t / pulls), where t is the sum of the
    pulls. With a half-life, means and pulls are discounted. A round costs O(actions).

    Auer, Cesa-Bianchi and Fischer (2002). For independent rewards in [0, 1], an action costs at most
    8 ln T / gap + (1 + pi^2 / 3) gap in expected regret. The bonus ignores the variance, so it explores
    far too long when a yes is rare.

    >>> import onebit
    >>> agent = onebit.Recommender(["red", "green"], policy=UCB1(), seed=0)
    >>> for _ in range(20):
    ...     decision = agent.choose()
    ...     agent.learn(decision, decision.action == "green")
    >>> agent.predict()
    'green'
    """

    name: ClassVar[str] = "ucb1"
    _unit_rewards: ClassVar[bool] = False

    def _layout(self) -> Layout:
        return MEANS

    def _recipe(self) -> Recipe:
        return Recipe(UCB1Model, score_means, explore, update_mean, forget_pulls)


class UCB1Model(NamedTuple):
    means: Doubles
    pulls: Doubles


@kernel
def explore(model: UCB1Model, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    total = 0.0
    for k in range(len(scores)):
        total += model.pulls[k]
    width = 2.0 * math.log(max(total, 1.0))
    for k in range(len(scores)):
        if offer.allowed[k]:
            scores[k] += math.sqrt(width / model.pulls[k]) if model.pulls[k] > 0.0 else math.inf
    epsilon_greedy(scores, 0.0, probabilities)

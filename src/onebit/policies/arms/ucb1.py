import math
from typing import ClassVar, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.choice import epsilon_greedy
from onebit.engine.compiler import kernel
from onebit.engine.random import Generator
from onebit.engine.recommending import Offer, Play, Recipe
from onebit.engine.state import ACTIONS, Array, Layout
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

    def _layout(self) -> Layout:
        return {"means": Array((ACTIONS,), np.float64), "pulls": Array((ACTIONS,), np.float64)}

    def _recipe(self) -> Recipe:
        return Recipe(UCB1Model, score, explore, update, forget)


class UCB1Model(NamedTuple):
    means: Doubles
    pulls: Doubles


@kernel
def score(model: UCB1Model, offer: Offer, scores: Doubles) -> None:
    for k in range(len(scores)):
        scores[k] = model.means[k]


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


@kernel
def update(model: UCB1Model, offer: Offer, play: Play, reward: float, generator: Generator) -> None:
    model.pulls[play.action] += 1.0
    model.means[play.action] += (reward - model.means[play.action]) / model.pulls[play.action]


@kernel
def forget(model: UCB1Model, keep: float) -> None:
    for k in range(len(model.pulls)):
        model.pulls[k] *= keep

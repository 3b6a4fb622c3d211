from typing import NamedTuple

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import kernel
from onebit.engine.parameters import parameter
from onebit.engine.random import Generator
from onebit.engine.rounds import Offer
from onebit.engine.rows import fill
from onebit.recommender.policies.ellipsoids.base import FACTOR, RIDGE, EllipsoidPolicy
from onebit.recommender.policies.ellipsoids.model import EllipsoidModel, forget, ridge_update, score
from onebit.recommender.policies.ellipsoids.optimism import play_best_action, play_best_point
from onebit.recommender.rounds import Recipe


class LinUCB(EllipsoidPolicy):
    """Ridge regression of the reward, played with a confidence bonus of constant width.

    With Z = lam I + sum xx' and w = Z^-1 sum r x, it plays the top of x.w + alpha sqrt(x' Z^-1 x).
    A round costs O(N d + d^2) on N fixed items, O(N d^2) when they change or each action has its own
    model, and O(d^3) on the unit ball.

    Li, Chu, Langford and Schapire (2010). A constant width has no regret bound; `OFUL`'s has one.

    >>> import onebit
    >>> world = onebit.envs.Linear([[1, 0], [0, 1], [-1, 0]], [0.8, -0.6])
    >>> onebit.simulate(world, LinUCB(), rounds=2000, seed=0).regret < 100
    True
    """

    name = "linucb"
    unit_rewards = False

    alpha: float = parameter(1.0, FACTOR, "The bonus's width.")
    lam: float = parameter(1.0, RIDGE, "The ridge.")

    def rule_parameters(self) -> "LinUCBRule":
        return LinUCBRule(self.alpha**2)

    def recipe(self) -> Recipe:
        return Recipe(EllipsoidModel, score, explore, ridge_update, forget, ball)


class LinUCBRule(NamedTuple):
    gamma: float


@kernel
def explore(model: EllipsoidModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    fill(model.gammas, model.rule.gamma)
    play_best_action(model, offer, scores, probabilities)


@kernel
def ball(model: EllipsoidModel, offer: Offer, generator: Generator) -> None:
    fill(model.gammas, model.rule.gamma)
    play_best_point(model, offer)

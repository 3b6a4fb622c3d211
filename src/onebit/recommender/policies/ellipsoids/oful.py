import math
from typing import NamedTuple

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.compiler import kernel
from onebit.engine.parameters import Number, parameter
from onebit.engine.rounds import Offer
from onebit.recommender.policies.ellipsoids.base import FACTOR, RIDGE, EllipsoidPolicy
from onebit.recommender.policies.ellipsoids.model import EllipsoidModel, forget, ridge_update, score
from onebit.recommender.policies.ellipsoids.optimism import play_best_action, play_best_point
from onebit.recommender.rounds import Recipe


class OFUL(EllipsoidPolicy):
    """Ridge regression of the reward, with a bonus just wide enough to cover the true weights.

    It is `LinUCB`, at the same cost, with the width
    sigma sqrt(ln(det Z / lam^d) + 2 ln(1 / delta)) + sqrt(lam) norm.

    Abbasi-Yadkori, Pal and Szepesvari (2011). With chance 1 - delta the ellipsoid holds the true weights
    in every round, and regret is O(d sqrt(T)) up to logarithms. That needs a mean reward of x.w* with
    |w*| <= norm, sigma-sub-Gaussian noise, and no half-life.

    >>> import onebit
    >>> world = onebit.envs.Linear([[1, 0], [0, 1], [-1, 0]], [0.8, -0.6])
    >>> onebit.simulate(world, OFUL(), rounds=2000, seed=0).regret < 100
    True
    """

    name = "oful"
    unit_rewards = False

    sigma: float = parameter(0.5, FACTOR, "The scale of the noise; 0.5 covers any reward in [0, 1].")
    norm: float = parameter(1.0, FACTOR, "A bound on the length of the true weights.")
    lam: float = parameter(1.0, RIDGE, "The ridge.")
    delta: float = parameter(0.05, Number(0, 1), "The width's chance of failing.")

    def constants(self) -> dict[str, "OFULRule"]:
        return {"rule": OFULRule(self.sigma, -2.0 * math.log(self.delta), math.sqrt(self.lam) * self.norm)}

    def recipe(self) -> Recipe:
        return RECIPE


class OFULRule(NamedTuple):
    sigma: float
    confidence: float
    bias: float


@kernel
def set_widths(model: EllipsoidModel) -> None:
    sigma, confidence, bias = model.rule
    for number in range(len(model.gammas)):
        model.gammas[number] = (sigma * math.sqrt(model.log_dets[number] + confidence) + bias) ** 2


@kernel
def explore(model: EllipsoidModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    set_widths(model)
    play_best_action(model, offer, scores, probabilities)


@kernel
def ball(model: EllipsoidModel, offer: Offer, generator: Generator) -> None:
    set_widths(model)
    play_best_point(model, offer)


RECIPE = Recipe(EllipsoidModel, score, explore, ridge_update, forget, ball)

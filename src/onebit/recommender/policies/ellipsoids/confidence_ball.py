import math
from typing import Any, NamedTuple

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.choice import epsilon_greedy
from onebit.engine.compiler import kernel, routine
from onebit.engine.parameters import Number, parameter
from onebit.engine.rounds import Offer
from onebit.engine.rows import add_vector, assign, fill, inner, length
from onebit.recommender.policies.ellipsoids.base import FACTOR, EllipsoidPolicy
from onebit.recommender.policies.ellipsoids.model import (
    Ellipsoid,
    EllipsoidModel,
    has_items,
    opened,
    owner,
    ridge_update,
    score,
    write_features,
)
from onebit.recommender.policies.ellipsoids.optimism import play_best_action, play_best_point
from onebit.recommender.policies.ellipsoids.spanner import find_spanner
from onebit.recommender.policies.ellipsoids.spectrum import decompose
from onebit.recommender.rounds import Recipe


class ConfidenceBall(EllipsoidPolicy):
    """Least squares that starts from a barycentric spanner, with a ball or a diamond of confidence.

    In round t, B = eta max(128 d ln t ln(t^2 / delta), (8/3 ln(t^2 / delta))^2). Variant 2 plays the top of
    x.w + sqrt(B x' Z^-1 x), at `LinUCB`'s cost. Variant 1 plays the top of x.w + sqrt(d B) max |Z^-1/2 x|,
    at O(d^3) for each model and O(d^2) for each action. Z starts as sum bb' over a spanner of the items
    first offered, and as I for the context's features and on the unit ball. It takes no half-life.

    Dani, Hayes and Kakade (2008). With eta = 1, a fixed set, and rewards in [-1, 1] whose mean is linear,
    regret is O(d sqrt(T)) up to logarithms, and sqrt(d) times that for variant 1. That width is so
    cautious that an eta near 1e-4 earns far more.

    >>> import onebit
    >>> world = onebit.envs.Linear([[1, 0], [0, 1], [-1, 0]], [0.8, -0.6])
    >>> onebit.simulate(world, ConfidenceBall(eta=1e-4), rounds=2000, seed=0).regret < 100
    True
    """

    name = "confidence-ball"
    unit_rewards = False

    variant: int = parameter(2, Number(1, 2, "[]", whole=True), "The norm that bounds the weights' error.")
    eta: float = parameter(1.0, FACTOR, "A factor on the squared width.")
    delta: float = parameter(0.05, Number(0, 1), "The width's chance of failing.")

    def constants(self) -> dict[str, Any]:
        return {"rule": ConfidenceBallRule(self.eta, self.delta), "lam": 1.0}

    def recipe(self) -> Recipe:
        if self.variant == 1:
            return Recipe(EllipsoidModel, score, diamond_explore, ridge_update, None, diamond_ball)
        return Recipe(EllipsoidModel, score, explore, ridge_update, None, ball)


class ConfidenceBallRule(NamedTuple):
    eta: float
    delta: float


@kernel
def _squared_width(model: EllipsoidModel, round: int, d: int) -> float:
    log_t = math.log(round)
    confidence = 2.0 * log_t - math.log(model.rule.delta)
    return float(model.rule.eta * max(128.0 * d * log_t * confidence, (8.0 / 3.0 * confidence) ** 2))


@routine
def _meet(model: EllipsoidModel, offer: Offer) -> int:
    """Start from the spanner in the first round. Returns d, which leaves out room that nothing uses."""
    if has_items(offer) and model.inverses[0, 0, 0, 0, 0] == 0.0:
        dual = model.item_matrix
        find_spanner(offer.items, offer.allowed, dual)
        for j in range(len(dual)):
            for i in range(len(dual)):
                add_vector(model.inverses[0, 0, j, 0], dual[i, j], dual[i])
    for i in range(len(offer.context.indices)):
        model.seen[offer.context.indices[i]] = True
    context_features, item_features = 0, 0
    for i in range(len(model.seen)):
        context_features += model.seen[i]
    for j in range(offer.items.shape[1]):
        for k in range(len(offer.items)):
            if offer.items[k, j] != 0.0:
                item_features += 1
                break
    return context_features * max(item_features, 1)


@kernel
def explore(model: EllipsoidModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    fill(model.gammas, _squared_width(model, offer.round, _meet(model, offer)))
    play_best_action(model, offer, scores, probabilities)


@kernel
def ball(model: EllipsoidModel, offer: Offer, generator: Generator) -> None:
    fill(model.gammas, _squared_width(model, offer.round, offer.items.shape[1]))
    play_best_point(model, offer)


@routine
def _decomposed(model: EllipsoidModel, number: int) -> Ellipsoid:
    """An ellipsoid whose `basis` is an H with H'H = Z^-1/2."""
    ellipsoid = opened(model, number)
    values = ellipsoid.work[0]
    decompose(ellipsoid.inverse, values, ellipsoid.basis, ellipsoid.work[1], ellipsoid.work[2])
    for i in range(len(values)):
        assign(ellipsoid.basis[i], max(values[i], 0.0) ** 0.25, ellipsoid.basis[i])
    return ellipsoid


@routine
def _whiten(ellipsoid: Ellipsoid) -> None:
    """direction = Z^-1/2 x"""
    fill(ellipsoid.direction, 0.0)
    for i in range(len(ellipsoid.x)):
        add_vector(ellipsoid.direction, inner(ellipsoid.x, ellipsoid.basis[i]), ellipsoid.basis[i])


@kernel
def diamond_explore(model: EllipsoidModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    d = _meet(model, offer)
    width = math.sqrt(d * _squared_width(model, offer.round, d))
    ellipsoid, decomposed = opened(model, 0), -1
    for k in range(len(scores)):
        if offer.allowed[k]:
            if owner(offer, k) != decomposed:
                decomposed = owner(offer, k)
                ellipsoid = _decomposed(model, decomposed)
            write_features(offer, k, ellipsoid.x)
            _whiten(ellipsoid)
            largest = 0.0
            for j in range(len(ellipsoid.direction)):
                largest = max(largest, abs(ellipsoid.direction[j]))
            scores[k] += width * largest
    epsilon_greedy(scores, 0.0, probabilities)


@kernel
def diamond_ball(model: EllipsoidModel, offer: Offer, generator: Generator) -> None:
    """Point at the corner of the diamond that is farthest from 0."""
    point, d = offer.items[0], offer.items.shape[1]
    width = math.sqrt(d * _squared_width(model, offer.round, d))
    ellipsoid, farthest = _decomposed(model, 0), 0.0
    corner = ellipsoid.direction
    fill(point, 0.0)
    point[0] = 1.0
    for j in range(d):
        fill(ellipsoid.x, 0.0)
        ellipsoid.x[j] = 1.0
        _whiten(ellipsoid)
        assign(corner, math.copysign(width, inner(corner, ellipsoid.weights)), corner)
        add_vector(corner, 1.0, ellipsoid.weights)
        if length(corner) > farthest:
            farthest = length(corner)
            assign(point, 1.0 / farthest, corner)

"""Weights w and the inverse of Z = lam I + sum xx', which together make a confidence ellipsoid.

With item features there is one ellipsoid, and x is the product of each context feature with each item
feature. Without them each action has its own, and x is the context.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Generator, Longs
from onebit.engine.compiler import kernel, routine
from onebit.engine.rounds import Offer
from onebit.engine.rows import add_row, add_vector, assign, dot, fill, inner
from onebit.engine.state import ACTIONS, FEATURES, Array
from onebit.engine.updates.inverse import LARGEST_CONDITION
from onebit.recommender.rounds import Play

UNKNOWN = -1.0
FORGETTING_STEP = 0.95
"""Forgetting costs O(d^3), so it waits until it would leave no more than this share of the weight."""
_LEAST_KEPT = 1e-6


class EllipsoidModel(NamedTuple):
    """An axis of length d is stored as two, context features x item features, so that either can grow."""

    weights: Doubles
    inverses: Doubles
    """A 0 on the diagonal is a feature that has yet to be given its prior."""
    log_dets: Doubles
    """ln(det Z / lam^d), for each ellipsoid."""
    counts: Doubles
    """How much feedback each has had."""
    unforgotten: Annotated[Doubles, Array((1,), start=1.0)]
    """What past feedback is yet to be weighed by."""
    known: Annotated[Doubles, Array((ACTIONS,), start=UNKNOWN)]
    """Each item's x' Z^-1 x when there is no context, or UNKNOWN."""
    items_version: Annotated[Longs, Array((1,))]
    """Of the items that `known` is about."""
    seen: Annotated[Flags, Array((FEATURES,))]
    """The context features that have come up, if the width depends on how many there are."""
    plan: Doubles
    """What lazy updating repeats: each action's probability, or a point of the unit ball."""
    planned_for: Annotated[Flags, Array((ACTIONS,))]
    plan_expiry: Annotated[Doubles, Array((1,))]
    """The total of `log_dets` up to which the plan stands. 0 if there is none."""
    gammas: Doubles
    """Each ellipsoid's squared width."""
    variances: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    item_matrix: Doubles
    item_vector: Doubles
    basis: Doubles
    work: Doubles
    lam: float
    rule: Any
    """A named tuple of the policy's own parameters."""


class Ellipsoid(NamedTuple):
    """One of a model's ellipsoids and the working space, with each pair of feature axes made one."""

    weights: Doubles
    inverse: Doubles
    basis: Doubles
    work: Doubles
    x: Doubles
    direction: Doubles


@routine
def ellipsoid_at(model: EllipsoidModel, number: int) -> Ellipsoid:
    d = model.weights[number].size
    work = model.work.reshape((len(model.work), d))
    weights, inverse = model.weights[number].reshape((d,)), model.inverses[number].reshape((d, d))
    return Ellipsoid(weights, inverse, model.basis.reshape((d, d)), work, work[-2], work[-1])


@routine
def opened(model: EllipsoidModel, number: int) -> Ellipsoid:
    """The same, once any new features have their prior. Growth always brings a new last feature."""
    ellipsoid = ellipsoid_at(model, number)
    if ellipsoid.inverse[-1, -1] == 0.0:
        for j in range(len(ellipsoid.inverse)):
            if ellipsoid.inverse[j, j] == 0.0:
                ellipsoid.inverse[j, j] = 1.0 / model.lam
    return ellipsoid


@kernel
def has_items(offer: Offer) -> bool:
    return bool(offer.items.shape[1] > 0)


@kernel
def has_context(offer: Offer) -> bool:
    return len(offer.context.indices) > 1


@kernel
def owner(offer: Offer, action: int) -> int:
    """The number of the ellipsoid that an action belongs to."""
    return 0 if has_items(offer) else action


@routine
def write_features(offer: Offer, action: int, x: Doubles) -> None:
    fill(x, 0.0)
    if not has_items(offer):
        add_row(x, 1.0, offer.context)
        return
    item = offer.items[action]
    for i in range(len(offer.context.indices)):
        start = offer.context.indices[i] * len(item)
        assign(x[start : start + len(item)], np.float64(offer.context.values[i]), item)


@routine
def score(model: EllipsoidModel, offer: Offer, scores: Doubles) -> None:
    """x.w"""
    context, item_weights = offer.context, model.item_vector
    if not has_items(offer):
        for k in range(len(scores)):
            scores[k] = dot(model.weights[k, :, 0], context)
        return
    fill(item_weights, 0.0)
    for i in range(len(context.indices)):
        add_vector(item_weights, context.values[i], model.weights[0, context.indices[i]])
    for k in range(len(scores)):
        scores[k] = inner(item_weights, offer.items[k]) if offer.allowed[k] else 0.0


@routine
def _absorb(ellipsoid: Ellipsoid, weight: float) -> float:
    """Z += weight xx'. Leave in `direction` the u such that Z^-1 fell by uu'.

    Returns weight / (1 + weight x' Z^-1 x), whose root times u is weight Z^-1 x with the new Z.
    """
    inverse, x, u = ellipsoid.inverse, ellipsoid.x, ellipsoid.direction
    fill(u, 0.0)
    size = 0.0
    for j in range(len(x)):
        if x[j] != 0.0:
            add_vector(u, x[j], inverse[j])
            size += x[j] * x[j] * inverse[j, j]
    gain = 1.0 / (max(1.0 / weight, size / LARGEST_CONDITION) + max(inner(x, u), 0.0))
    assign(u, math.sqrt(gain), u)
    for j in range(len(u)):
        if u[j] != 0.0:
            add_vector(inverse[j], -u[j], u)
    return gain


@routine
def _fit(ellipsoid: Ellipsoid, curvature: float, residual: float) -> float:
    """Z += curvature xx', then w += residual Z^-1 x. Returns the growth of ln det Z."""
    root = math.sqrt(_absorb(ellipsoid, curvature))
    add_vector(ellipsoid.weights, residual * root / curvature, ellipsoid.direction)
    explained = root * inner(ellipsoid.x, ellipsoid.direction)
    return -math.log1p(-min(max(explained, 0.0), 1.0 - 1e-16))


@kernel
def played(model: EllipsoidModel, offer: Offer, action: int) -> Ellipsoid:
    """The action's ellipsoid, with its features in `x`."""
    ellipsoid = opened(model, owner(offer, action))
    write_features(offer, action, ellipsoid.x)
    return ellipsoid


@routine
def newton_step(model: EllipsoidModel, offer: Offer, action: int, curvature: float, residual: float) -> None:
    """Learn from the features that `played` has just written."""
    number = owner(offer, action)
    ellipsoid = ellipsoid_at(model, number)
    model.log_dets[number] += _fit(ellipsoid, curvature, residual)
    model.counts[number] += 1.0
    if has_items(offer) and model.items_version[0] == offer.items_version:
        # With no context, only the products with its constant are not 0, and they come first.
        u = ellipsoid.direction[: offer.items.shape[1]]
        for k in range(len(model.known)):
            if model.known[k] > 0.0:
                model.known[k] = max(model.known[k] - inner(u, offer.items[k]) ** 2, 0.0)


@kernel
def ridge_update(
    model: EllipsoidModel, offer: Offer, play: Play, reward: float, generator: Generator
) -> None:
    ellipsoid = played(model, offer, play.action)
    newton_step(model, offer, play.action, 1.0, reward - inner(ellipsoid.x, ellipsoid.weights))


@routine
def forget(model: EllipsoidModel, keep: float) -> None:
    """Z = keep Z + (1 - keep) lam I. The prior is put back as an observation of 0 along each axis."""
    model.unforgotten[0] *= keep
    if model.unforgotten[0] > FORGETTING_STEP:
        return
    keep, model.unforgotten[0] = max(model.unforgotten[0], _LEAST_KEPT), 1.0
    model.plan_expiry[0] = 0.0
    fill(model.known, UNKNOWN)
    for number in range(len(model.counts)):
        if model.counts[number] == 0.0:
            continue
        ellipsoid, prior = opened(model, number), (1.0 - keep) * model.lam
        growth = len(ellipsoid.x) * math.log(keep)
        for j in range(len(ellipsoid.x)):
            assign(ellipsoid.inverse[j], 1.0 / keep, ellipsoid.inverse[j])
        for j in range(len(ellipsoid.x)):
            fill(ellipsoid.x, 0.0)
            ellipsoid.x[j] = 1.0
            growth += _fit(ellipsoid, prior, -prior * ellipsoid.weights[j])
        model.log_dets[number] = max(model.log_dets[number] + growth, 0.0)
        model.counts[number] *= keep

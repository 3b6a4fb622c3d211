"""Playing the top of x.w + sqrt(gamma x' Z^-1 x), once a policy has filled in the model's `gammas`."""

import math

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.choice import epsilon_greedy
from onebit.engine.compiler import kernel, routine
from onebit.engine.rounds import Offer
from onebit.engine.rows import Row, add_vector, assign, fill, inner
from onebit.engine.updates.inverse import quadratic_form
from onebit.recommender.policies.ellipsoids.model import (
    UNKNOWN,
    EllipsoidModel,
    has_context,
    has_items,
    opened,
    owner,
)
from onebit.recommender.policies.ellipsoids.trust_region import best_direction


@routine
def play_best_action(model: EllipsoidModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    variances = model.variances
    if has_items(offer):
        if has_context(offer):
            fill(variances, UNKNOWN)
        else:
            variances = model.known
            if model.items_version[0] != offer.items_version:
                model.items_version[0] = offer.items_version
                fill(variances, UNKNOWN)
        _measure_items(model, offer, variances)
    for k in range(len(scores)):
        if offer.allowed[k]:
            if not has_items(offer):
                variances[k] = quadratic_form(opened(model, k).inverse, offer.context)
            scores[k] += math.sqrt(model.gammas[owner(offer, k)] * variances[k])
    epsilon_greedy(scores, 0.0, probabilities)


@kernel
def _measure_items(model: EllipsoidModel, offer: Offer, variances: Doubles) -> None:
    """Fill in the allowed items' variances that are UNKNOWN."""
    folded = False
    for k in range(len(variances)):
        if offer.allowed[k] and variances[k] < 0.0:
            if not folded:
                _fold(model, offer.context)
                folded = True
            item, total = offer.items[k], 0.0
            for j in range(len(item)):
                if item[j] != 0.0:
                    total += item[j] * inner(item, model.item_matrix[j])
            variances[k] = max(total, 0.0)


@kernel
def _fold(model: EllipsoidModel, context: Row) -> None:
    """Sum the context out of Z^-1, once, so that an item costs only the square of its own features."""
    opened(model, 0)
    for j in range(len(model.item_matrix)):
        fill(model.item_matrix[j], 0.0)
        for a in range(len(context.indices)):
            lines = model.inverses[0, context.indices[a], j]
            for b in range(len(context.indices)):
                product = np.float64(context.values[a]) * context.values[b]
                add_vector(model.item_matrix[j], product, lines[context.indices[b]])


@kernel
def play_best_point(model: EllipsoidModel, offer: Offer) -> None:
    ellipsoid, point = opened(model, 0), model.item_vector
    centre = ellipsoid.weights[: len(point)]
    best_direction(ellipsoid.inverse, centre, model.gammas[0], point, ellipsoid.basis, ellipsoid.work)
    assign(offer.items[0], 1.0, point)

"""From an offer to each action's log-odds of a yes, and to its probability of being played."""

import math

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import routine
from onebit.engine.rounds import Offer, forbid_others
from onebit.engine.rows import fill
from onebit.recommender.auto.catalogue import is_stale, sync_items
from onebit.recommender.auto.exploration import share_by_tails
from onebit.recommender.auto.hierarchy import linear, main_effect
from onebit.recommender.auto.interactions import add_columns
from onebit.recommender.auto.item_features import scale_item
from onebit.recommender.auto.model import (
    BLOCK,
    CROSSED,
    EXPECTED,
    OWN,
    REMEMBERED,
    WIDE,
    AutoRecommenderModel,
)
from onebit.recommender.auto.terms import context_of, gain_of, terms_of

SHARED_EXPLORATION = 0.5
"""The share of the shared weights' variance that is explored. Rivals are alike, so much of it cancels."""
INTERACTION_EXPLORATION = 0.1
"""The share of the diagonal terms' variance that is explored. Contexts vary, which explores for free."""
UPDATES_AN_ITEM = 30.0
"""What is peculiar to an item is explored half as much as it might be, at this many feedbacks an item.
With fewer, what was found out would seldom be used."""
FLOOR_UPDATES = 100.0
"""After n feedbacks, the share 1 / (n + this) is spread evenly."""
TRIALS, TRIAL_SHARE = 30, 0.05
"""An item that comes mid-run gets this many tries, whatever it promises, from this share of plays."""


@routine
def score(model: AutoRecommenderModel, offer: Offer, scores: Doubles) -> None:
    """Leaves the diagonal terms' variances in `by_item[1]`. The term that all items share is left out."""
    feature_means, feature_variances, spare = model.by_feature[0], model.by_feature[1], model.by_feature[2]
    means, variances = model.by_item[0], model.by_item[1]
    for line in (feature_means, feature_variances, means, variances):
        fill(line, 0.0)
    terms = terms_of(model, context_of(model, offer.context), 0, spare)
    add_columns(terms[OWN], gain_of(model, OWN), means, variances)
    add_columns(terms[CROSSED], gain_of(model, CROSSED), feature_means, feature_variances)
    add_columns(terms[WIDE], gain_of(model, WIDE), feature_means, feature_variances)
    stale, by_feature = is_stale(model, offer), len(offer.context.indices) > 1 or len(spare) > BLOCK
    for k in range(len(scores)):
        if not offer.allowed[k]:
            continue
        features, expected = model.traits[k], model.records[EXPECTED, k]
        if stale:
            scale_item(model, offer.items[k], spare)
            features, expected = spare, linear(model.weights, spare)
        mean, variance = means[k], variances[k]
        if by_feature:
            for j in range(len(features)):
                mean += feature_means[j] * features[j]
                variance += feature_variances[j] * features[j] * features[j]
        scores[k], variances[k] = main_effect(model, k, expected)[0] + mean, variance


@routine
def explore(model: AutoRecommenderModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    if is_stale(model, offer):
        sync_items(model, offer)
        score(model, offer, scores)
        forbid_others(offer.allowed, scores)
    sharpness, variances = model.by_item[0], model.by_item[1]
    updates = 1.0 + model.totals[REMEMBERED]
    own_share = updates / (updates + UPDATES_AN_ITEM * len(scores))
    for k in range(len(scores)):
        _, own, shared = main_effect(model, k, 0.0)
        variance = SHARED_EXPLORATION * shared + own_share * (own + INTERACTION_EXPLORATION * variances[k])
        sharpness[k] = np.float32(1.0) / math.sqrt(np.float32(variance))
    share_by_tails(scores, sharpness, 1.0 / (FLOOR_UPDATES + model.totals[REMEMBERED]), probabilities)
    newcomers = 0
    for k in range(len(scores)):
        newcomers += offer.allowed[k] & (model.trials[k] > 0)
    if newcomers > 0:
        for k in range(len(scores)):
            on_trial = offer.allowed[k] & (model.trials[k] > 0)
            probabilities[k] += TRIAL_SHARE * (on_trial / newcomers - probabilities[k])

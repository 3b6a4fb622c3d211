"""From an offer to the posterior of each allowed item's effect."""

import math

import numpy as np

from onebit.engine.arrays import Indices
from onebit.engine.compiler import routine
from onebit.engine.rounds import Offer
from onebit.engine.rows import fill
from onebit.recommender.auto.catalogue import items_version, scale_item
from onebit.recommender.auto.hierarchy import effect_at, posterior
from onebit.recommender.auto.interactions import add_columns, add_some_columns, assess
from onebit.recommender.auto.model import (
    CURVATURE,
    EXPECTED,
    EXPLORED,
    GENERAL,
    KNOWN_ITEMS,
    LEVERAGE,
    MEAN,
    MOVED,
    OFFSET_VARIANCE,
    REMEMBERED,
    SHIFT,
    AutoRecommenderModel,
)
from onebit.recommender.auto.terms import (
    TERMS_BY_ITEM,
    TERMS_BY_TRAIT,
    context_of,
    gain_of,
    has_terms,
    term_of,
)

SHARED_EXPLORATION = 0.5
"""The share of the shared weights' variance that is explored. Rivals are alike, so much of it cancels."""
INTERACTION_EXPLORATION, WITH_ONE_ENTRY = 0.08, 0.37
"""The share of the diagonal terms' variance that is explored: the first, plus the second over the root of the
context's entries. A context of many entries varies much, which explores for free."""
UPDATES_AN_ITEM = 30.0
"""What is peculiar to an item is explored half as much as it might be, at this many feedbacks an item.
With fewer, what was found out would seldom be used."""
SPARSE_OFFER = 8
"""With more slots than this for each that is on offer, a pass over them all does not pay."""


@routine
def fill_moments(model: AutoRecommenderModel, offer: Offer, slots: Indices) -> float:
    """Returns the context's main effect, which is in none of the means."""
    feature_means, feature_variances, spare = model.by_feature[0], model.by_feature[1], model.by_feature[2]
    interacts, version = has_terms(model, offer.context), items_version(offer)
    general = _sum_terms(model, offer, slots) if interacts else 0.0
    updates = 1.0 + model.totals[REMEMBERED]
    own_share = updates / (updates + UPDATES_AN_ITEM * max(len(slots), model.totals[KNOWN_ITEMS]))
    entries = max(len(offer.context.indices) - 1, 1)
    diagonal_share = INTERACTION_EXPLORATION + WITH_ONE_ENTRY / math.sqrt(entries)
    records, offset, cached_at = model.records, model.totals[OFFSET_VARIANCE], model.cached_at
    means, explored, is_irregular = model.moments[MEAN], model.moments[EXPLORED], False
    curvatures, shifts, moved = records[CURVATURE], records[SHIFT], records[MOVED]
    expected, leverages = records[EXPECTED], records[LEVERAGE]
    for place in range(len(slots)):  # As if all were cached at their anchors, which makes a quick loop.
        k = np.uint32(slots[place])
        mean, own, shared = posterior(offset, curvatures[k], shifts[k], expected[k], leverages[k])
        means[place], explored[place] = mean, SHARED_EXPLORATION * shared + own_share * own
        is_irregular |= (cached_at[k] != version) | (moved[k] != 0.0)
    all_traits, item_means, item_variances = model.traits, model.by_item[0], model.by_item[1]
    for place in range(len(slots) if is_irregular or interacts else 0):
        k = np.uint32(slots[place])
        traits = all_traits[k]
        if is_irregular and (cached_at[k] != version or moved[k]):
            traits = spare
            scale_item(model, offer.items[k], spare)
            means[place], own, shared = effect_at(model, int(slots[place]), spare)
            explored[place] = SHARED_EXPLORATION * shared + own_share * own
        if interacts:
            term_mean, term_variance = item_means[k], item_variances[k]
            for j in range(len(traits)):
                term_mean += feature_means[j] * traits[j]
                term_variance += feature_variances[j] * traits[j] * traits[j]
            means[place] += term_mean
            explored[place] += own_share * diagonal_share * term_variance
    return general


@routine
def _sum_terms(model: AutoRecommenderModel, offer: Offer, slots: Indices) -> float:
    """Into `by_item` and `by_feature`. Returns the term that all items share."""
    context, spare = context_of(model, offer.context, False), model.by_feature[2]
    means, variances = model.by_item[0], model.by_item[1]
    for line in (means, variances, model.by_feature[0], model.by_feature[1]):
        fill(line, 0.0)
    for each in TERMS_BY_ITEM:
        term, gain = term_of(model, each, context, 0, spare), gain_of(model, each)
        if SPARSE_OFFER * len(slots) < term.table.shape[2]:
            add_some_columns(term, gain, slots, means, variances)
        else:
            add_columns(term, gain, means, variances)
    for each in TERMS_BY_TRAIT:
        term = term_of(model, each, context, 0, spare)
        add_columns(term, gain_of(model, each), model.by_feature[0], model.by_feature[1])
    return gain_of(model, GENERAL) * assess(term_of(model, GENERAL, context, 0, spare))[0]

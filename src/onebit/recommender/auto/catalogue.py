"""Keeps the model in step with the items as they come, go and change.

Their features are centred and scaled into *traits*, so that one prior suits them whatever their units.
"""

import math

from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rounds import Offer
from onebit.engine.rows import assign, fill, inner, list_non_zero
from onebit.recommender.auto.hierarchy import usual_offset
from onebit.recommender.auto.model import (
    CENTRE,
    CURVATURE,
    FACTOR,
    ITEMS_VERSION,
    LENGTH,
    MOVED,
    OFFSET_VARIANCE,
    UPDATES,
    WEIGHT_VARIANCE,
    WIDTH,
    AutoRecommenderModel,
)
from onebit.recommender.auto.shared_weights import START_WEIGHT_VARIANCE, predict_item, solve

CLIP = 8.0
USUAL_LENGTH = 0.6
"""Of an item's row as the agent scales it, less its constant."""


@kernel
def items_version(offer: Offer) -> int:
    """Neither of the two ever falls."""
    return offer.items_version + int(offer.items.shape[1])


@routine
def sync_items(model: AutoRecommenderModel, offer: Offer) -> None:
    """Bring the caches of the allowed items up to date."""
    totals, version = model.totals, items_version(offer)
    if totals[UPDATES] == 0.0 and totals[ITEMS_VERSION] != version:
        totals[OFFSET_VARIANCE], totals[WEIGHT_VARIANCE] = usual_offset(model), START_WEIGHT_VARIANCE
        if model.has_catalogue:
            _measure_columns(model, offer)
        fill(model.cached_at, 0)
        totals[WIDTH] = -1.0
    if totals[WIDTH] != offer.items.shape[1]:
        solve(model)
    totals[ITEMS_VERSION], totals[WIDTH] = version, offer.items.shape[1]
    allowed, cached_at, is_stale = offer.allowed, model.cached_at, False
    for k in range(len(allowed)):
        is_stale |= allowed[k] & (cached_at[k] != version)
    for k in model.slots[: list_non_zero(allowed, model.slots) if is_stale else 0]:
        if model.cached_at[k] != version:
            _sync_item(model, k, offer.items[k])
            model.cached_at[k] = version


@kernel
def scale_item(model: AutoRecommenderModel, raw: Singles, traits: Singles) -> bool:
    """Scale one item's `raw` features into `traits`, and say whether that changed them."""
    changed, length = False, model.totals[LENGTH] or 1.0
    for j in range(len(traits)):
        old, value = traits[j], (raw[j] - model.columns[CENTRE, j]) * model.columns[FACTOR, j] / length
        if not model.has_catalogue:
            value = raw[j] / USUAL_LENGTH if j else 0.0
        traits[j] = min(max(value, -CLIP / length), CLIP / length)
        changed |= traits[j] != old
    return changed


@routine
def _sync_item(model: AutoRecommenderModel, item: int, raw: Singles) -> None:
    centres, factors = model.columns[CENTRE], model.columns[FACTOR]
    for j in range(len(raw)):
        if factors[j] == 0.0 and raw[j] != centres[j]:  # The first item to differ sets a column's scale.
            factors[j] = 1.0 / abs(raw[j] - centres[j])
            model.totals[LENGTH] = model.totals[LENGTH] or 1.0
    if scale_item(model, raw, model.traits[item]) or not model.cached_at[item]:
        anchor, traits, moved = model.anchors[item], model.traits[item], False
        if model.records[CURVATURE, item] == 0.0:
            assign(anchor, 1.0, traits)
        for j in range(len(anchor)):
            moved |= anchor[j] != traits[j]
        model.records[MOVED, item] = moved
        predict_item(model, item)


@routine
def _measure_columns(model: AutoRecommenderModel, offer: Offer) -> None:
    """So that items have length about 1. A slot that is neither allowed nor has features is empty.

    A column's size is sqrt(sum d^4 / sum d^2) over the deviations d: near 1 for a flag, however rare.
    """
    items, slots, count, squared_length = offer.items, model.slots, 0, 0.0
    for k in range(len(items)):
        slots[count] = k
        count += offer.allowed[k] or inner(items[k], items[k]) > 0.0
    for j in range(items.shape[1]):
        total, squares, fourths = 0.0, 0.0, 0.0
        for k in slots[:count]:
            total += float(items[k, j]) - float(items[slots[0], j])
        centre = model.columns[CENTRE, j] = items[slots[0], j] + total / count
        for k in slots[:count]:
            square = (items[k, j] - centre) ** 2
            squares += square
            fourths += square * square
        model.columns[FACTOR, j] = math.sqrt(squares / fourths) if fourths > 0.0 else 0.0
        squared_length += squares * model.columns[FACTOR, j] ** 2 / count
    model.totals[LENGTH] = math.sqrt(squared_length)

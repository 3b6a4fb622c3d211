"""Keeps the model in step with the items as they come, go and change."""

from onebit.engine.compiler import kernel, routine
from onebit.engine.rounds import Offer
from onebit.recommender.auto.hierarchy import START_WEIGHT_VARIANCE, solve, usual_offset
from onebit.recommender.auto.item_features import measure_columns, scale_item
from onebit.recommender.auto.model import (
    ITEMS_VERSION,
    OFFSET_VARIANCE,
    PULLS,
    UPDATES,
    WEIGHT_VARIANCE,
    AutoRecommenderModel,
)


@kernel
def is_stale(model: AutoRecommenderModel, offer: Offer) -> bool:
    return bool(model.totals[ITEMS_VERSION] != _items_version(offer))


@routine
def sync_items(model: AutoRecommenderModel, offer: Offer) -> None:
    """An item whose features have changed is a new item. What the old one taught the others is kept."""
    untaught = model.totals[UPDATES] == 0.0
    if untaught:
        model.totals[OFFSET_VARIANCE] = usual_offset(model)
        model.totals[WEIGHT_VARIANCE] = START_WEIGHT_VARIANCE
    measure_columns(model, offer.items, untaught)
    for k in range(len(offer.items)):
        if scale_item(model, offer.items[k], model.traits[k]) and model.records[PULLS, k] > 0.0:
            for field in range(len(model.records)):
                model.records[field, k] = 0.0
            for i in range(len(model.own)):
                model.own[i, 0, k] = model.own[i, 1, k] = 0.0
    solve(model)
    model.totals[ITEMS_VERSION] = _items_version(offer)


@kernel
def _items_version(offer: Offer) -> int:
    """None of the three ever falls."""
    return offer.items_version + len(offer.items) + int(offer.items.shape[1])

"""What each item's log-odds lose without each part of a context, exactly."""

from onebit.engine.arrays import Doubles
from onebit.engine.parts import Parts
from onebit.recommender.auto.model import OWN, AutoRecommenderModel
from onebit.recommender.auto.terms import gain_of, terms_of


def pushes(model: AutoRecommenderModel, parts: Parts) -> Doubles | None:
    """None for items with features, whose `traits` are out of date from a change until the next choice."""
    if model.traits.shape[1]:
        return None
    term = terms_of(model, parts.row, 0, model.by_feature[2])[OWN]
    lines = term.table[parts.row.indices]
    weights = lines[:, 0] / (term.prior + lines[:, 1])
    weights[0] = 0.0  # The constant's, which `context_of` leaves out.
    return parts.by_entry().lost_at_unit_length((weights, gain_of(model, OWN)))

"""What each item's log-odds lose without each part of a context, exactly."""

from onebit.engine.arrays import Doubles
from onebit.engine.parts import Parts
from onebit.recommender.auto.curves import LEAST_SHARE
from onebit.recommender.auto.model import CURVED_FEATURES, OWN, AutoRecommenderModel
from onebit.recommender.auto.terms import Context, gain_of, term_of


def pushes(model: AutoRecommenderModel, parts: Parts) -> Doubles | None:
    """None unless the scores are linear in the context, whichever of its parts is left out."""
    indices, squares = parts.row.indices[1:], parts.row.values[1:] ** 2
    may_curve = squares[indices < CURVED_FEATURES].sum() > LEAST_SHARE / 2.0 * squares.sum()
    if model.traits.shape[1] or may_curve:
        return None
    term = term_of(model, OWN, Context(*[parts.row] * 3), 0, model.by_feature[2])
    lines = term.table[parts.row.indices]
    weights = lines[:, 0] / (term.prior + lines[:, 1])
    weights[0] = 0.0  # The constant's, which `context_of` leaves out.
    return parts.by_entry().lost_at_unit_length((weights, gain_of(model, OWN)))

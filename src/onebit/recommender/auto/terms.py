"""The terms of an effect that have diagonal variances, and the hyperparameters that tune them."""

import math
from typing import NamedTuple

from onebit.engine.arrays import Doubles, Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import Row, add_vector, inner
from onebit.engine.updates.adaptive import at_unit_length
from onebit.recommender.auto.curves import curves_of
from onebit.recommender.auto.interactions import Term
from onebit.recommender.auto.model import (
    BLOCK,
    CROSSED,
    CROSSED_CELLS,
    GAINS,
    GENERAL,
    GROWTH,
    HYPERPARAMETER_VARIANCES,
    OWN,
    OWN_CELLS,
    OWN_PAIRS,
    PRIORS,
    REMEMBERED,
    START_HYPERPARAMETERS,
    TERMS,
    WIDE,
    AutoRecommenderModel,
)

TERMS_BY_ITEM, TERMS_BY_TRAIT = (OWN, OWN_PAIRS, OWN_CELLS), (CROSSED, WIDE, CROSSED_CELLS)
LOWEST, HIGHEST = (-4.0, -1.0), (0.0, 3.0)
"""How far the log priors and log gains may move from their start. A term that proves strong gets a higher
gain. A wider prior would let it explain every residual, and leave the others nothing to learn."""
LARGEST_SURPRISE = 30.0
"""In standard deviations: that of a yes in a thousand. Beyond it a step would overshoot."""
DRIFT, DRIFT_UPDATES = 3e-4, 1000.0
"""After n updates, each returns the hyperparameters' covariance DRIFT / (1 + n / DRIFT_UPDATES)^2 of the way
to its start. Their best values move with ln n, and a steady drift would keep every estimate wandering."""


class Context(NamedTuple):
    linear: Row
    """At length 1 with its constant, which is then left out: the items' main effect stands for it."""
    pairs: Row
    cells: Row


@kernel
def has_terms(model: AutoRecommenderModel, context: Row) -> bool:
    return len(context.indices) > 1 or model.traits.shape[1] > BLOCK


@routine
def context_of(model: AutoRecommenderModel, context: Row, is_feedback: bool) -> Context:
    unit, _ = at_unit_length(context, model.unit)
    linear = Row(unit.indices[1:], unit.values[1 : len(unit.indices)])
    pairs, cells = curves_of(model, linear, is_feedback)
    return Context(linear, pairs, cells)


@routine
def term_of(model: AutoRecommenderModel, term: int, context: Context, item: int, traits: Singles) -> Term:
    table, row, first, coefficients = tables_of(model)[term], context.linear, 0, model.one
    if term == OWN_PAIRS:
        row = context.pairs
    elif term in (OWN_CELLS, CROSSED_CELLS):
        row = context.cells
    if term in (CROSSED, CROSSED_CELLS):
        coefficients = traits[: table.shape[2]]
    elif term == WIDE:
        first = min(len(traits), BLOCK)
        row, coefficients = Row(model.zero, model.one), traits[first:]
    elif term != GENERAL:
        first = min(item, table.shape[2])
        coefficients = model.one[: int(item < table.shape[2])]
    unit = math.exp(model.totals[GROWTH])
    return Term(table, row, first, coefficients, unit * math.exp(-model.hyperparameters[PRIORS, term]), unit)


@kernel
def tables_of(model: AutoRecommenderModel) -> tuple[Singles, ...]:
    m = model
    return m.general, m.crossed, m.own, m.wide, m.own_pairs, m.own_cells, m.crossed_cells


@kernel
def gain_of(model: AutoRecommenderModel, term: int) -> float:
    return math.exp(model.hyperparameters[GAINS, term])


@routine
def tune_hyperparameters(model: AutoRecommenderModel, information: float, surprise: float) -> None:
    """`newton[line, 0]` holds the derivatives of the effect that this outcome has informed of."""
    largest = LARGEST_SURPRISE * math.sqrt(information)
    surprise = min(max(surprise, -largest), largest)
    drift = DRIFT / (1.0 + model.totals[REMEMBERED] / DRIFT_UPDATES) ** 2
    for line in PRIORS, GAINS:
        values, covariance = model.hyperparameters[line], model.hyperparameter_covariances[line]
        _kalman_step(values, covariance, model.newton[line], information, surprise, drift)
        for term in range(TERMS):
            start = START_HYPERPARAMETERS[line][term]
            values[term] = min(max(values[term], start + LOWEST[line]), start + HIGHEST[line])


@kernel
def _kalman_step(
    values: Doubles, covariance: Doubles, work: Doubles, information: float, surprise: float, drift: float
) -> None:
    gradient, direction = work[0], work[1]
    for i in range(TERMS):
        direction[i] = inner(gradient, covariance[i])
    gain = 1.0 / (1.0 + information * inner(gradient, direction))
    add_vector(values, gain * surprise, direction)
    for i in range(TERMS):
        for j in range(TERMS):
            kept = covariance[i, j] - gain * information * direction[i] * direction[j]
            covariance[i, j] = kept + drift * ((i == j) * HYPERPARAMETER_VARIANCES[i] - kept)

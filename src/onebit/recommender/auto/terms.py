"""The four terms of the log-odds that have diagonal variances, and the hyperparameters that tune them."""

import math

from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import Row
from onebit.engine.updates.adaptive import at_unit_length, kalman_step
from onebit.recommender.auto.interactions import Term
from onebit.recommender.auto.model import (
    BLOCK,
    CROSSED,
    GAINS,
    GENERAL,
    GROWTH,
    HYPERPARAMETER_VARIANCES,
    OWN,
    PRIORS,
    START_HYPERPARAMETERS,
    WIDE,
    AutoRecommenderModel,
)

LOWEST, HIGHEST = (-4.0, -1.0), (0.0, 3.0)
"""How far the log priors and log gains may move from their start. A term that proves strong gets a higher
gain. A wider prior would let it explain every residual, and leave the others nothing to learn."""


@kernel
def context_of(model: AutoRecommenderModel, context: Row) -> Row:
    """At length 1 with its constant, which is then left out: the items' main effect stands for it."""
    unit, _ = at_unit_length(context, model.unit)
    return Row(unit.indices[1:], unit.values[1:])


@routine
def terms_of(
    model: AutoRecommenderModel, row: Row, item: int, features: Singles
) -> tuple[Term, Term, Term, Term]:
    unit, block = math.exp(model.totals[GROWTH]), min(len(features), BLOCK)
    return (
        Term(model.general, row, 0, model.one, unit / _variance(model, GENERAL), unit),
        Term(model.crossed, row, 0, features, unit / _variance(model, CROSSED), unit),
        Term(model.own, row, item, model.one, unit / _variance(model, OWN), unit),
        Term(
            model.wide,
            Row(model.zero, model.one),
            block,
            features[block:],
            unit / _variance(model, WIDE),
            unit,
        ),
    )


@kernel
def gain_of(model: AutoRecommenderModel, table: int) -> float:
    return math.exp(model.hyperparameters[GAINS, table])


@routine
def tune_hyperparameters(model: AutoRecommenderModel, line: int, chance: float, reward: float) -> None:
    """`newton[line, 0]` holds the derivatives of the log-odds that gave this chance."""
    values, covariance = model.hyperparameters[line], model.hyperparameter_covariances[line]
    kalman_step(values, covariance, model.newton[line], HYPERPARAMETER_VARIANCES, chance, reward, False)
    for table in range(len(values)):
        start = START_HYPERPARAMETERS[line][table]
        values[table] = min(max(values[table], start + LOWEST[line]), start + HIGHEST[line])


@kernel
def _variance(model: AutoRecommenderModel, table: int) -> float:
    return math.exp(model.hyperparameters[PRIORS, table])

"""The four terms of the log-odds that have diagonal variances, and their priors."""

import math

from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import Row
from onebit.policies.adaptive import at_unit_length
from onebit.policies.auto_recommender.model import (
    BLOCK,
    CROSSED,
    GENERAL,
    GROWTH,
    OWN,
    WIDE,
    AutoRecommenderModel,
)
from onebit.policies.auto_recommender.tastes import Term

START_VARIANCES = (1.0, 1.0, 4.0, 1.0)
"""Of a weight in each table."""
DOUBTS = (1.0, 1.0, 1.0, 1.0)
"""The variances of their logarithms."""
REACH = 4.0
"""How far those logarithms may move."""


@kernel
def context_of(model: AutoRecommenderModel, context: Row) -> Row:
    """At length 1 with its constant, which is then left out: the items' appeal stands for it."""
    unit, _ = at_unit_length(context, model.unit)
    return Row(unit.indices[1:], unit.values[1:])


@routine
def terms_of(
    model: AutoRecommenderModel, row: Row, item: int, traits: Singles
) -> tuple[Term, Term, Term, Term]:
    unit, block = math.exp(model.totals[GROWTH]), min(len(traits), BLOCK)
    return (
        Term(model.general, row, 0, model.one, unit / _variance(model, GENERAL), unit),
        Term(model.crossed, row, 0, traits, unit / _variance(model, CROSSED), unit),
        Term(model.own, row, item, model.one, unit / _variance(model, OWN), unit),
        Term(
            model.wide, Row(model.zero, model.one), block, traits[block:], unit / _variance(model, WIDE), unit
        ),
    )


@kernel
def _variance(model: AutoRecommenderModel, table: int) -> float:
    return START_VARIANCES[table] * math.exp(model.mixture[table])

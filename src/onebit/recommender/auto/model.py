"""The arrays of the Recommender's `auto`."""

import math
from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Singles
from onebit.engine.state import ACTIONS, FEATURES, ITEM_FEATURES, Array, Layout

BLOCK = 128
"""This many item features share a covariance matrix. Any others have a variance each."""

# The lines of `records`. The last two are what the shared weights expect of an item, and its variance.
PULLS, YESES, CURVATURE, SHIFT, EXPECTED, LEVERAGE = range(6)
# The lines of `columns`.
CENTRE, FACTOR = range(2)
# The places in `totals`.
UPDATES, NEXT_REVIEW, REMEMBERED, FADED, GROWTH, ITEMS_VERSION = range(6)
LENGTH, DEPARTURE_VARIANCE, WEIGHT_VARIANCE = range(6, 9)
# The lines of `hyperparameters`, and the tables of interactions as its columns.
PRIORS, GAINS = range(2)
GENERAL, CROSSED, OWN, WIDE = range(4)

START_VARIANCES = (1.0, 0.5, 2.0, 1.0)
"""Of a weight in each table."""
START_HYPERPARAMETERS = (tuple(map(math.log, START_VARIANCES)), (0.0, 0.0, 0.0, 0.0))
DOUBTS = (1.0, 1.0, 1.0, 1.0)
"""The variance that each hyperparameter starts with."""


class AutoRecommenderModel(NamedTuple):
    totals: Doubles
    columns: Doubles
    traits: Singles
    """The items' features, centred and scaled."""
    records: Doubles
    trials: Indices
    """How many more feedbacks an item that came mid-run is owed."""
    precision: Doubles
    shifts: Doubles
    """With `precision`, all the evidence on the shared weights, that of items now gone included."""
    covariance: Doubles
    weights: Doubles
    general: Singles
    """How much each context feature likes everything."""
    crossed: Singles
    """How much it likes each trait."""
    own: Singles
    """How much it likes each item, beyond its traits."""
    wide: Singles
    """The weights of the traits after the first BLOCK."""
    hyperparameters: Doubles
    """For each table, ln(prior variance) and ln(gain)."""
    hyperparameter_covariances: Doubles
    zero: Indices
    one: Singles
    newton: Doubles
    direction: Doubles
    unit: Singles
    by_trait: Singles
    by_item: Singles


def layout(has_features: bool) -> Layout:
    side = 1 + BLOCK * has_features
    return {
        "totals": Array((9,), np.float64),
        "columns": Array((2, ITEM_FEATURES), np.float64),
        "traits": Array((ACTIONS, ITEM_FEATURES)),
        "records": Array((6, ACTIONS), np.float64),
        "trials": Array((ACTIONS,), np.int32),
        "precision": Array((side, side), np.float64),
        "shifts": Array((side,), np.float64),
        "covariance": Array((side, side), np.float64),
        "weights": Array((side,), np.float64),
        "general": Array((FEATURES, 2, 1)),
        "crossed": Array((FEATURES, 2, ITEM_FEATURES)),
        "own": Array((FEATURES, 2, ACTIONS)),
        "wide": Array((1, 2, ITEM_FEATURES)),
        "hyperparameters": Array((2, 4), np.float64, start=START_HYPERPARAMETERS),
        "hyperparameter_covariances": Array((2, 4, 4), np.float64, start=DOUBTS, diagonal=True),
        "zero": Array((1,), np.int32, scratch=True),
        "one": Array((1,), start=1.0, scratch=True),
        "newton": Array((2, 2, 4), np.float64, scratch=True),
        "direction": Array((side,), np.float64, scratch=True),
        "unit": Array((2, FEATURES), scratch=True),
        "by_trait": Array((3, ITEM_FEATURES), scratch=True),
        "by_item": Array((2, ACTIONS), scratch=True),
    }

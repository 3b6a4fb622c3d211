"""The arrays of the Recommender's `auto`."""

import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Indices, Singles
from onebit.engine.state import ACTIONS, FEATURES, ITEM_FEATURES, Array

BLOCK = 128
"""This many item features share a covariance matrix. Any others have a variance each."""

# The lines of `records`. The last two are what the shared weights expect of an item, and its variance.
PULLS, YESES, CURVATURE, SHIFT, EXPECTED, LEVERAGE = range(6)
# The lines of `columns`.
CENTRE, FACTOR = range(2)
# The places in `totals`.
UPDATES, NEXT_REFIT, REMEMBERED, FADED, GROWTH, ITEMS_VERSION = range(6)
LENGTH, OFFSET_VARIANCE, WEIGHT_VARIANCE = range(6, 9)
# The lines of `hyperparameters`, and the tables of interactions as its columns.
PRIORS, GAINS = range(2)
GENERAL, CROSSED, OWN, WIDE = range(4)

START_VARIANCES = (1.0, 0.5, 2.0, 1.0)
"""Of a weight in each table."""
START_HYPERPARAMETERS = (tuple(map(math.log, START_VARIANCES)), (0.0, 0.0, 0.0, 0.0))
HYPERPARAMETER_VARIANCES = (1.0, 1.0, 1.0, 1.0)
"""The variance that each hyperparameter starts with."""


class AutoRecommenderModel(NamedTuple):
    totals: Annotated[Doubles, Array((9,))]
    columns: Annotated[Doubles, Array((2, ITEM_FEATURES))]
    traits: Annotated[Singles, Array((ACTIONS, ITEM_FEATURES))]
    """The items' features, centred and scaled."""
    records: Annotated[Doubles, Array((6, ACTIONS))]
    trials: Annotated[Indices, Array((ACTIONS,))]
    """How many more feedbacks an item that came mid-run is owed."""
    precision: Doubles
    shifts: Doubles
    """With `precision`, all the evidence on the shared weights, that of items now gone included."""
    covariance: Doubles
    weights: Doubles
    general: Annotated[Singles, Array((FEATURES, 2, 1))]
    """Each context feature's main effect."""
    crossed: Annotated[Singles, Array((FEATURES, 2, ITEM_FEATURES))]
    """Its interactions with the item features."""
    own: Annotated[Singles, Array((FEATURES, 2, ACTIONS))]
    """Its interactions with each item."""
    wide: Annotated[Singles, Array((1, 2, ITEM_FEATURES))]
    """The weights of the features after the first BLOCK."""
    hyperparameters: Annotated[Doubles, Array((2, 4), start=START_HYPERPARAMETERS)]
    """For each table, ln(prior variance) and ln(gain)."""
    hyperparameter_covariances: Annotated[
        Doubles, Array((2, 4, 4), start=HYPERPARAMETER_VARIANCES, diagonal=True)
    ]
    zero: Annotated[Indices, Array((1,), scratch=True)]
    one: Annotated[Singles, Array((1,), start=1.0, scratch=True)]
    newton: Annotated[Doubles, Array((2, 2, 4), scratch=True)]
    direction: Doubles
    unit: Annotated[Singles, Array((2, FEATURES), scratch=True)]
    by_feature: Annotated[Singles, Array((3, ITEM_FEATURES), scratch=True)]
    by_item: Annotated[Singles, Array((2, ACTIONS), scratch=True)]

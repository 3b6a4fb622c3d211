"""The arrays of the Recommender's `auto`."""

import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, FEATURES, ITEM_FEATURES, Array, AtMost

BLOCK = 128
"""This many item features share a covariance matrix. Any others have a variance each."""
INTERCEPT, CARRIED, FIRST_FEATURE = range(3)
"""The places of the shared weights. The second says how much of an item's former offset still holds."""
CURVED_FEATURES, CELLS, NEAR_CELLS, CURVED_ACTIONS = 32, 1024, 12, 256
PAIRS = CURVED_FEATURES * (CURVED_FEATURES + 1) // 2

# The lines of `records`.
PULLS, YESES, CURVATURE, SHIFT = range(4)
EXPECTED, LEVERAGE = 4, 5
"""What the shared weights expect at an item's anchor, and the variance of that."""
FORMER = 6
"""Its offset before the latest change in the rewards."""
MOVED = 7
"""1 while its features differ from its anchor."""
RATIOS, SQUARES, RATIO_COUNT = range(8, 11)
"""Of log sizes: the sums of its sizes less the context's part, of its residuals squared, and of ones."""
COMEBACK = RATIOS
"""In its place, of log-odds: the likelihood ratio, less 1, that the item has lately become the best."""
# The lines of `columns`.
CENTRE, FACTOR = range(2)
# The places in `totals`.
UPDATES, NEXT_REFIT, REMEMBERED, FADED, GROWTH, ITEMS_VERSION = range(6)
LENGTH, OFFSET_VARIANCE, WEIGHT_VARIANCE, WIDTH, KNOWN_ITEMS, PROTOTYPES = range(6, 12)
FALL, RISE, LEVELLING, USUAL_EFFECT, CHANGED_AT = range(12, 17)
NOISE = 17
"""0 in a model of log-odds. In one of log sizes, their variance about the prediction."""
LOG_UNIT, MEAN_RATIO, MEAN_SQUARED_RATIO = range(18, 21)
DOUBT, USUAL_FORECAST, BOLDNESS, BOLDNESS_INFORMATION = range(21, 25)
"""Doubt is the share by which recent forecasts drew their log-odds towards 0, for being uncertain."""
# The lines of `hyperparameters`, and the terms as its columns.
PRIORS, GAINS = range(2)
GENERAL, CROSSED, OWN, WIDE, OWN_PAIRS, OWN_CELLS, CROSSED_CELLS = range(TERMS := 7)
# The lines of `moments`.
MEAN, EXPLORED = range(2)
# The lines of `prospects`.
VALUE, SHARPNESS, SKEW, SHARE = range(4)

START_VARIANCES = (1.0, 0.5, 2.0, 1.0, 2.0, 4.0, 0.5)
"""Of a weight in each term."""
START_HYPERPARAMETERS = (tuple(map(math.log, START_VARIANCES)), (0.0,) * TERMS)
HYPERPARAMETER_VARIANCES = (1.0,) * TERMS
"""The variance that each hyperparameter starts with."""

_CURVED = AtMost(ACTIONS, CURVED_ACTIONS)


class AutoRecommenderModel(NamedTuple):
    totals: Annotated[Doubles, Array((25,))]
    columns: Annotated[Doubles, Array((2, ITEM_FEATURES))]
    traits: Annotated[Singles, Array((ACTIONS, ITEM_FEATURES))]
    """The items' features, centred and scaled."""
    anchors: Annotated[Singles, Array((ACTIONS, AtMost(ITEM_FEATURES, BLOCK)))]
    """The mean of the traits that each item had when it was played."""
    records: Annotated[Doubles, Array((11, ACTIONS))]
    cached_at: Annotated[Longs, Array((ACTIONS,))]
    """The items' version at which an item's traits and expectation held. 0 once they are not kept up."""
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
    own_pairs: Annotated[Singles, Array((PAIRS, 2, _CURVED))]
    own_cells: Annotated[Singles, Array((CELLS, 2, _CURVED))]
    crossed_cells: Annotated[Singles, Array((CELLS, 2, AtMost(ITEM_FEATURES, CURVED_FEATURES)))]
    prototypes: Annotated[Singles, Array((AtMost(FEATURES, CURVED_FEATURES), CELLS))]
    """The context at the centre of each cell."""
    hyperparameters: Annotated[Doubles, Array((2, TERMS), start=START_HYPERPARAMETERS)]
    """For each term, ln(prior variance) and ln(gain)."""
    hyperparameter_covariances: Annotated[
        Doubles, Array((2, TERMS, TERMS), start=HYPERPARAMETER_VARIANCES, diagonal=True)
    ]
    estimates: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    charges: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    """Under a budget, what each action's cost is worth in reward. The agent writes it for each request."""
    least_floor: Annotated[Doubles, Array((1,), scratch=True)]
    """The least share of plays to spread evenly. The agent writes that too."""
    slots: Annotated[Indices, Array((ACTIONS,), scratch=True)]
    """Those on offer, in order. `moments` and `prospects` have a column for each."""
    moments: Annotated[Doubles, Array((2, ACTIONS), scratch=True)]
    prospects: Annotated[Doubles, Array((4, ACTIONS), scratch=True)]
    zero: Annotated[Indices, Array((1,), scratch=True)]
    one: Annotated[Singles, Array((1,), start=1.0, scratch=True)]
    newton: Annotated[Doubles, Array((2, 2, TERMS), scratch=True)]
    vectors: Doubles
    """Two over the shared weights: a loading, and the covariance times that."""
    unit: Annotated[Singles, Array((2, FEATURES), scratch=True)]
    by_feature: Annotated[Singles, Array((3, ITEM_FEATURES), scratch=True)]
    by_item: Annotated[Singles, Array((2, ACTIONS), scratch=True)]
    curve_indices: Annotated[Indices, Array((2, PAIRS), scratch=True)]
    curve_values: Annotated[Singles, Array((4, max(PAIRS, CELLS)), scratch=True)]
    has_catalogue: bool
    """Whether the first items are a fair sample, to fit the traits' scaling on."""
    has_budget: bool

"""The state that the parts of `auto` share."""

from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, ENTRIES, FEATURES, POINTS, Array, Layout

BUDGET = 4096
"""The most rows that are stored. A new one replaces the oldest."""
POOL = 2**20
"""The most values that those rows hold between them."""
DIMENSIONS = 64
"""Of the space in which rows are compared."""
FACTORS, PAIR_PLACES = 20, 4096
"""How many of a row's features are multiplied in pairs, and how many weights those products share."""
_MOST_PAIRS = (FACTORS + 1) * (FACTORS + 2) // 2

# The rows of `evidence`: first the signals that are mixed into a score, then what else a round needs.
SOFTMAX, HINGE, PAIRS, CENTROID, KERNEL, CONFIRMED, REFUSED, NEAREST, NEWNESS = range(9)
SIGNALS = 9
SOFTMAX_VARIANCE, HINGE_VARIANCE, PAIRS_VARIANCE, OVERLAP, LOCAL_DOUBT = range(SIGNALS, SIGNALS + 5)
# The rows of `tallies`.
YESES, NOES, MASS, SQUARED_LENGTH = range(4)
# The columns of `features`.
SEEN, SQUARES, PLACE, STRETCH, RANK = range(5)
# The columns of `points`.
START, LENGTH, ACTION, RIGHT = range(4)
# The fields of `counts`.
UPDATES, NEXT_REVIEW, STORED, WRITTEN = range(4)

# Where a new model starts, by signal. A saved model keeps its own weights and priors.
START_WEIGHTS = (0.2, 2.9, 0.25, 2.9, 0.3, 0.4, 1.4, 1.4, 1.0)
START_VARIANCES = (0.12, 4.4, 0.12, 1.4, 0.12, 0.12, 0.26, 1.8, 1.4)
START_PRIORS = (13.0, 10.0, 7.0)


class AutoModel(NamedTuple):
    weights: Singles
    """For the two linear learners, SOFTMAX and HINGE."""
    variances: Singles
    """Of those weights, as shares of their prior variance."""
    pair_weights: Singles
    pair_variances: Singles
    priors: Doubles
    """The prior variance of a weight of SOFTMAX, HINGE and PAIRS."""
    sums: Singles
    """Of the rows credited to each action."""
    tallies: Doubles
    features: Doubles
    embedded: Singles
    """The stored rows, dimensions x points, so that one pass over a dimension serves many points.
    The extra row holds their squared lengths."""
    coefficients: Singles
    points: Longs
    pool_indices: Indices
    pool_values: Singles
    typical_distance: Doubles
    """The mean squared distance between two stored rows."""
    mixture: Doubles
    mixture_covariance: Doubles
    counts: Longs
    evidence: Singles
    assessed: Longs
    """Which row `evidence` is about, so that prompt feedback need not weigh it again; and its pair count."""
    unit: Singles
    """That row's values at length 1, and their squares."""
    pair_indices: Indices
    pair_values: Singles
    query: Singles
    distances: Singles
    nearby: Indices
    beliefs: Doubles
    scores: Singles
    newton: Doubles
    epsilon: float


LAYOUT: Layout = {
    "weights": Array((2, FEATURES, ACTIONS)),
    "variances": Array((2, FEATURES, ACTIONS), start=1.0),
    "pair_weights": Array((PAIR_PLACES, ACTIONS)),
    "pair_variances": Array((PAIR_PLACES, ACTIONS), start=1.0),
    "priors": Array((3,), np.float64, start=START_PRIORS),
    "sums": Array((FEATURES, ACTIONS)),
    "tallies": Array((4, ACTIONS), np.float64),
    "features": Array((FEATURES, 5), np.float64),
    "embedded": Array((DIMENSIONS + 1, POINTS)),
    "coefficients": Array((POINTS, ACTIONS)),
    "points": Array((POINTS, 4), np.int64),
    "pool_indices": Array((ENTRIES,), np.int32),
    "pool_values": Array((ENTRIES,)),
    "typical_distance": Array((1,), np.float64),
    "mixture": Array((SIGNALS,), np.float64, start=START_WEIGHTS),
    "mixture_covariance": Array((SIGNALS, SIGNALS), np.float64, start=START_VARIANCES, diagonal=True),
    "counts": Array((4,), np.int64),
    "evidence": Array((LOCAL_DOUBT + 1, ACTIONS), scratch=True),
    "assessed": Array((2,), np.int64, scratch=True),
    "unit": Array((2, FEATURES), scratch=True),
    "pair_indices": Array((_MOST_PAIRS,), np.int32, scratch=True),
    "pair_values": Array((2, _MOST_PAIRS), scratch=True),
    "query": Array((2, DIMENSIONS + 4), scratch=True),
    "distances": Array((POINTS,), scratch=True),
    "nearby": Array((BUDGET + 1,), np.int32, scratch=True),
    "beliefs": Array((3, ACTIONS), np.float64, scratch=True),
    "scores": Array((2, ACTIONS), scratch=True),
    "newton": Array((2, SIGNALS), np.float64, scratch=True),
}

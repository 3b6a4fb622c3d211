"""The state that the parts of a Tagger's `auto` share."""

from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, FEATURES, POINTS, Array, Layout

BUDGET, DIMENSIONS = 2048, 128
"""The latest rows are kept, each folded into this many numbers."""

# The rows of `evidence`: first the signals that are mixed into a tag's log-odds, then what a step needs.
LOGISTIC, HINGE, CENTROID, NEIGHBOURS, BASE_RATE, CONSTANT = range(6)
SIGNALS = 6
LOGISTIC_VARIANCE, HINGE_VARIANCE, OVERLAP = range(SIGNALS, SIGNALS + 3)
# The rows of `tallies`.
YESES, NOES, OFFERS, SQUARED_LENGTH = range(4)

# Where a new model starts, by signal. A saved model keeps its own weights and priors.
START_WEIGHTS = (0.4, 0.4, 1.5, 2.0, 0.75, 0.0)
START_VARIANCES = (0.1, 0.1, 2.5, 3.0, 0.1, 0.1)
START_PRIORS = (3.0, 6.5)


class AutoTaggerModel(NamedTuple):
    weights: Singles
    """For the two linear learners, LOGISTIC and HINGE."""
    variances: Singles
    """Of those weights, as shares of their prior variance."""
    priors: Doubles
    """That prior variance, for each of the two."""
    sums: Singles
    """Of the rows for which each tag was right."""
    tallies: Doubles
    sketches: Singles
    surprises: Singles
    """For each kept row and tag, its feedback less the tag's rate of yeses; 0 if it was not proposed."""
    stored: Longs
    mixture: Doubles
    mixture_covariance: Doubles
    newton: Doubles
    evidence: Singles
    unit: Singles
    sketch: Singles
    cosines: Singles
    keys: Singles
    ranking: Indices
    epsilon: float
    max_tags: int


LAYOUT: Layout = {
    "weights": Array((2, FEATURES, ACTIONS)),
    "variances": Array((2, FEATURES, ACTIONS), start=1.0),
    "priors": Array((2,), np.float64, start=START_PRIORS),
    "sums": Array((FEATURES, ACTIONS)),
    "tallies": Array((4, ACTIONS), np.float64),
    "sketches": Array((DIMENSIONS, POINTS)),
    "surprises": Array((POINTS, ACTIONS)),
    "stored": Array((1,), np.int64),
    "mixture": Array((SIGNALS,), np.float64, start=START_WEIGHTS),
    "mixture_covariance": Array((SIGNALS, SIGNALS), np.float64, start=START_VARIANCES, diagonal=True),
    "newton": Array((2, SIGNALS), np.float64, scratch=True),
    "evidence": Array((OVERLAP + 1, ACTIONS), scratch=True),
    "unit": Array((2, FEATURES), scratch=True),
    "sketch": Array((DIMENSIONS,), scratch=True),
    "cosines": Array((POINTS,), scratch=True),
    "keys": Array((ACTIONS,), scratch=True),
    "ranking": Array((ACTIONS,), np.int32, scratch=True),
}

"""The state that the parts of `auto` share."""

from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, ENTRIES, FEATURES, POINTS, Array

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
SOFTMAX_VARIANCE, HINGE_VARIANCE, PAIRS_VARIANCE, OVERLAP, LOCAL_UNCERTAINTY = range(SIGNALS, SIGNALS + 5)
# The rows of `tallies`.
YESES, NOES, MASS, SQUARED_LENGTH = range(4)
# The columns of `features`.
SEEN, SQUARES, PLACE, STRETCH, RANK = range(5)
# The columns of `points`.
START, LENGTH, ACTION, RIGHT = range(4)
# The fields of `counts`.
UPDATES, NEXT_EMBEDDING, STORED, WRITTEN = range(4)

# Where a new model starts, by signal. A saved model keeps its own weights and priors.
START_WEIGHTS = (0.2, 2.9, 0.25, 2.9, 0.3, 0.4, 1.4, 1.4, 1.0)
START_VARIANCES = (0.12, 4.4, 0.12, 1.4, 0.12, 0.12, 0.26, 1.8, 1.4)
START_PRIORS = (13.0, 10.0, 7.0)


class AutoModel(NamedTuple):
    weights: Annotated[Singles, Array((2, FEATURES, ACTIONS))]
    """For the two linear learners, SOFTMAX and HINGE."""
    variances: Annotated[Singles, Array((2, FEATURES, ACTIONS), start=1.0)]
    """Of those weights, as shares of their prior variance."""
    pair_weights: Annotated[Singles, Array((PAIR_PLACES, ACTIONS))]
    pair_variances: Annotated[Singles, Array((PAIR_PLACES, ACTIONS), start=1.0)]
    priors: Annotated[Doubles, Array((3,), start=START_PRIORS)]
    """The prior variance of a weight of SOFTMAX, HINGE and PAIRS."""
    sums: Annotated[Singles, Array((FEATURES, ACTIONS))]
    """Of the rows credited to each action."""
    tallies: Annotated[Doubles, Array((4, ACTIONS))]
    features: Annotated[Doubles, Array((FEATURES, 5))]
    embedded: Annotated[Singles, Array((DIMENSIONS + 1, POINTS))]
    """The stored rows, dimensions x points, so that one pass over a dimension serves many points.
    The extra row holds their squared lengths."""
    coefficients: Annotated[Singles, Array((POINTS, ACTIONS))]
    points: Annotated[Longs, Array((POINTS, 4))]
    pool_indices: Annotated[Indices, Array((ENTRIES,))]
    pool_values: Annotated[Singles, Array((ENTRIES,))]
    typical_distance: Annotated[Doubles, Array((1,))]
    """The mean squared distance between two stored rows."""
    mixture: Annotated[Doubles, Array((SIGNALS,), start=START_WEIGHTS)]
    mixture_covariance: Annotated[Doubles, Array((SIGNALS, SIGNALS), start=START_VARIANCES, diagonal=True)]
    counts: Annotated[Longs, Array((4,))]
    evidence: Annotated[Singles, Array((LOCAL_UNCERTAINTY + 1, ACTIONS), scratch=True)]
    assessed: Annotated[Longs, Array((2,), scratch=True)]
    """Which row `evidence` is about, so that prompt feedback need not score it again; and its pair count."""
    unit: Annotated[Singles, Array((2, FEATURES), scratch=True)]
    """That row's values at length 1, and their squares."""
    pair_indices: Annotated[Indices, Array((_MOST_PAIRS,), scratch=True)]
    pair_values: Annotated[Singles, Array((2, _MOST_PAIRS), scratch=True)]
    query: Annotated[Singles, Array((2, DIMENSIONS + 4), scratch=True)]
    distances: Annotated[Singles, Array((POINTS,), scratch=True)]
    nearby: Annotated[Indices, Array((BUDGET + 1,), scratch=True)]
    posteriors: Annotated[Doubles, Array((3, ACTIONS), scratch=True)]
    scores: Annotated[Singles, Array((2, ACTIONS), scratch=True)]
    newton: Annotated[Doubles, Array((2, SIGNALS), scratch=True)]
    epsilon: float

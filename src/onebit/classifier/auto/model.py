"""The state that the parts of `auto` share."""

from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, ENTRIES, FEATURES, POINTS, Array

BUDGET = 4096
"""The most rows that are stored. A new one replaces the oldest."""
POOL = 2**20
"""The most values that those rows hold between them. With an embedder there is room for its numbers too."""
DIMENSIONS = 64
"""Of the space in which rows are compared."""
FACTORS, PAIR_PLACES = 20, 4096
"""How many of a row's features are multiplied in pairs, and how many weights those products share."""
_MOST_PAIRS = (FACTORS + 1) * (FACTORS + 2) // 2
LEADING_COLUMNS = 64
"""The discriminant covers this many of the first columns, or else the embedding, which comes first."""

# The rows of `evidence`: first the signals that are mixed into a score, then what else a round needs.
SOFTMAX, HINGE, PAIRS, CENTROID, KERNEL, CONFIRMED, REFUSED, NEAREST, NEWNESS = range(9)
BASE_RATE, DESCRIPTION, LIKEST_YES, LIKEST_NO, DISCRIMINANT = range(9, 14)
SIGNALS = 14
OVERLAP, WHITENED_OVERLAP, LOCAL_UNCERTAINTY = range(SIGNALS, SIGNALS + 3)
# The rows of `tallies`.
YESES, NOES, MASS, SQUARED_LENGTH, LEADING_MASS, WHITENED_SQUARES = range(6)
# The columns of `features`.
SEEN, SQUARES, PLACE, STRETCH, RANK = range(5)
# The columns of `points`.
START, LENGTH, ACTION, RIGHT = range(4)
# The fields of `counts`.
UPDATES, NEXT_REFIT, STORED, WRITTEN, WHITENED_COLUMNS, ANY_DESCRIBED = range(6)
# The last field of `priors`.
MATURITY = 3

# Where a new model starts, by signal. A saved model keeps its own weights and priors.
START_WEIGHTS = (0.2, 3.1, 0.25, 1.7, 0.33, 0.3, 2.0, 1.6, 1.55, 0.27, 5.5, 2.7, 4.0, 1.0)
START_VARIANCES = (0.15, 5.7, 0.15, 1.7, 0.15, 0.15, 1.3, 2.3, 5.7, 0.2, 30.0, 7.5, 8.0, 1.8)
START_PRIORS = (15.0, 9.0, 7.5, 0.4)


class AutoModel(NamedTuple):
    weights: Annotated[Singles, Array((2, FEATURES, ACTIONS))]
    """For the two linear learners, SOFTMAX and HINGE."""
    variances: Annotated[Singles, Array((2, FEATURES, ACTIONS), start=1.0)]
    """Of those weights, as shares of their prior variance."""
    pair_weights: Annotated[Singles, Array((PAIR_PLACES, ACTIONS))]
    pair_variances: Annotated[Singles, Array((PAIR_PLACES, ACTIONS), start=1.0)]
    priors: Annotated[Doubles, Array((4,), start=START_PRIORS)]
    """The prior variance of a weight of SOFTMAX, HINGE and PAIRS; and the yeses an action, past its first,
    at which the fitted signals count half."""
    described: Annotated[Singles, Array((FEATURES, ACTIONS))]
    """Each action's name and description, as a row."""
    sums: Annotated[Singles, Array((FEATURES, ACTIONS))]
    """Of the rows credited to each action."""
    tallies: Annotated[Doubles, Array((6, ACTIONS))]
    features: Annotated[Doubles, Array((FEATURES, 5))]
    projected: Annotated[Singles, Array((DIMENSIONS + 1, POINTS))]
    """The stored rows, dimensions x points, so that one pass over a dimension serves many points.
    The extra row holds their squared lengths."""
    coefficients: Annotated[Singles, Array((POINTS, ACTIONS))]
    points: Annotated[Longs, Array((POINTS, 4))]
    pool_indices: Annotated[Indices, Array((ENTRIES,))]
    pool_values: Annotated[Singles, Array((ENTRIES,))]
    typical_distance: Annotated[Doubles, Array((1,))]
    """The mean squared distance between two stored rows."""
    scatter: Singles
    """The sum of xx' over the credited rows' leading columns. `Auto.layout` sizes it and the next six."""
    leading_sums: Singles
    centre: Singles
    cholesky: Singles
    whitened_sums: Singles
    whitened: Singles
    """Two lines: the present row's leading columns, and the same whitened."""
    leading_columns: Indices
    description_share: Annotated[Doubles, Array((1,))]
    """How much of the score of a row unlike any example is what a new model would give."""
    unfaded_weight: Annotated[Doubles, Array((1,), scratch=True)]
    """What that makes the weight of a description's plain match with the present row."""
    mixture: Annotated[Doubles, Array((SIGNALS,), start=START_WEIGHTS)]
    mixture_covariance: Annotated[Doubles, Array((SIGNALS, SIGNALS), start=START_VARIANCES, diagonal=True)]
    counts: Annotated[Longs, Array((6,))]
    evidence: Annotated[Singles, Array((LOCAL_UNCERTAINTY + 1, ACTIONS), scratch=True)]
    assessed: Annotated[Longs, Array((2,), scratch=True)]
    """Which row `evidence` is about, so that prompt feedback need not score it again; and its pair count."""
    unit: Annotated[Singles, Array((2, FEATURES), scratch=True)]
    """That row's values at length 1, and their squares."""
    spread_out: Annotated[Singles, Array((FEATURES,), scratch=True)]
    """All 0 between calls."""
    estimates: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    pair_indices: Annotated[Indices, Array((_MOST_PAIRS,), scratch=True)]
    pair_values: Annotated[Singles, Array((2, _MOST_PAIRS), scratch=True)]
    query: Annotated[Singles, Array((2, DIMENSIONS + 4), scratch=True)]
    distances: Annotated[Singles, Array((POINTS,), scratch=True)]
    nearby: Annotated[Indices, Array((BUDGET + 1,), scratch=True)]
    closeness: Annotated[Singles, Array((BUDGET,), scratch=True)]
    """Of the rows in `nearby`."""
    posteriors: Annotated[Doubles, Array((3, ACTIONS), scratch=True)]
    scores: Annotated[Singles, Array((2, ACTIONS), scratch=True)]
    newton: Annotated[Doubles, Array((2, SIGNALS), scratch=True)]
    gains: Annotated[Doubles, Array((SIGNALS,), start=1.0, scratch=True)]
    epsilon: float
    pool: int
    """The size of the pool, a power of 2."""
    embedding_width: int = 0

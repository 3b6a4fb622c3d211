"""The state that the parts of a Tagger's `auto` share."""

from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, FEATURES, POINTS, Array
from onebit.limits import MAX_ACTIONS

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
    weights: Annotated[Singles, Array((2, FEATURES, ACTIONS))]
    """For the two linear learners, LOGISTIC and HINGE."""
    variances: Annotated[Singles, Array((2, FEATURES, ACTIONS), start=1.0)]
    """Of those weights, as shares of their prior variance."""
    priors: Annotated[Doubles, Array((2,), start=START_PRIORS)]
    """That prior variance, for each of the two."""
    sums: Annotated[Singles, Array((FEATURES, ACTIONS))]
    """Of the rows for which each tag was right."""
    tallies: Annotated[Doubles, Array((4, ACTIONS))]
    sketches: Annotated[Singles, Array((DIMENSIONS, POINTS))]
    surprises: Annotated[Singles, Array((POINTS, ACTIONS))]
    """For each kept row and tag, its feedback less the tag's rate of yeses; 0 if it was not proposed."""
    stored: Annotated[Longs, Array((1,))]
    mixture: Annotated[Doubles, Array((SIGNALS,), start=START_WEIGHTS)]
    mixture_covariance: Annotated[Doubles, Array((SIGNALS, SIGNALS), start=START_VARIANCES, diagonal=True)]
    newton: Annotated[Doubles, Array((2, SIGNALS), scratch=True)]
    evidence: Annotated[Singles, Array((OVERLAP + 1, ACTIONS), scratch=True)]
    unit: Annotated[Singles, Array((2, FEATURES), scratch=True)]
    sketch: Annotated[Singles, Array((DIMENSIONS,), scratch=True)]
    cosines: Annotated[Singles, Array((POINTS,), scratch=True)]
    keys: Annotated[Singles, Array((ACTIONS,), scratch=True)]
    ranking: Annotated[Indices, Array((ACTIONS,), scratch=True)]
    epsilon: float
    max_tags: int = MAX_ACTIONS

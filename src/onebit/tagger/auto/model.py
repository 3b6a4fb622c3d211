"""The state that the parts of a Tagger's `auto` share."""

from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, FEATURES, POINTS, Array
from onebit.limits import MAX_ACTIONS

BUDGET, DIMENSIONS = 2048, 128
"""The latest rows are kept, each folded into this many numbers."""

# The rows of `evidence`: first the signals that are mixed into a tag's log-odds, then what a step needs.
LOGISTIC, HINGE, CENTROID, NEIGHBOURS, BASE_RATE, CONSTANT = range(6)
DESCRIPTION, PLAIN_MATCH, EXAMPLE, LIKENESS, RIVALS = range(6, 11)
SIGNALS = 11
LOGISTIC_VARIANCE, HINGE_VARIANCE, OVERLAP, RAW_MATCH, MATCH, UNTAUGHT = range(SIGNALS, SIGNALS + 6)
# The rows of `tallies`.
YESES, NOES, OFFERS, SQUARED_LENGTH, TESTS = range(5)
# The fields of `totals`.
FIRST_EXAMPLES, OTHER_ROWS, SPARE, ANY_DESCRIBED = range(4)

# Where a new model starts, by signal. A saved model keeps its own weights and priors.
START_WEIGHTS = (0.45, 0.7, 1.0, 3.2, 0.8, -1.1, 3.5, 17.0, 13.0, 3.0, 0.35)
START_VARIANCES = (0.12, 0.5, 1.0, 10.0, 0.25, 0.2, 60.0, 150.0, 30.0, 12.0, 0.06)
START_PRIORS = (2.0, 4.2)


class AutoTaggerModel(NamedTuple):
    weights: Annotated[Singles, Array((2, FEATURES, ACTIONS))]
    """For the two linear learners, LOGISTIC and HINGE."""
    variances: Annotated[Singles, Array((2, FEATURES, ACTIONS), start=1.0)]
    """Of those weights, as shares of their prior variance."""
    priors: Annotated[Doubles, Array((2,), start=START_PRIORS)]
    """That prior variance, for each of the two."""
    described: Annotated[Singles, Array((FEATURES, ACTIONS))]
    """Each tag's name and description, as a row."""
    sums: Annotated[Singles, Array((FEATURES, ACTIONS))]
    """Of the rows for which each tag was right."""
    tallies: Annotated[Doubles, Array((5, ACTIONS))]
    """TESTS counts the feedback that bore on a tag's description."""
    totals: Annotated[Doubles, Array((4,))]
    """The rows that were a tag's first example, the other rows, the places to spare, and a flag."""
    sketches: Annotated[Singles, Array((DIMENSIONS, POINTS))]
    surprises: Annotated[Singles, Array((POINTS, ACTIONS))]
    """For each kept row and tag, its feedback less the tag's rate of yeses; 0 if it was not proposed."""
    stored: Annotated[Longs, Array((1,))]
    description_share: Annotated[Doubles, Array((1,))]
    """How much of the score of a row unlike any example is what a new model would give."""
    row_share: Annotated[Doubles, Array((1,), scratch=True)]
    """The same for the present row."""
    mixture: Annotated[Doubles, Array((SIGNALS,), start=START_WEIGHTS)]
    mixture_covariance: Annotated[Doubles, Array((SIGNALS, SIGNALS), start=START_VARIANCES, diagonal=True)]
    newton: Annotated[Doubles, Array((2, SIGNALS), scratch=True)]
    evidence: Annotated[Singles, Array((UNTAUGHT + 1, ACTIONS), scratch=True)]
    gains: Annotated[Doubles, Array((SIGNALS,), start=1.0, scratch=True)]
    odds: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    """Each tag's before its rivals count, over the leader's. The leader's own place holds 0."""
    leader: Annotated[Longs, Array((1,), scratch=True)]
    pooled: Annotated[Doubles, Array((SIGNALS,), scratch=True)]
    """Each signal summed with those odds as weights; in the place of RIVALS, their sum with "no tag"."""
    scored_with: Annotated[Doubles, Array((SIGNALS,), scratch=True)]
    """The mixture as it was before the present row's first tag was learned."""
    estimates: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    offered: Annotated[Flags, Array((ACTIONS,), scratch=True)]
    unit: Annotated[Singles, Array((2, FEATURES), scratch=True)]
    sketch: Annotated[Singles, Array((DIMENSIONS,), scratch=True)]
    cosines: Annotated[Singles, Array((POINTS,), scratch=True)]
    keys: Annotated[Singles, Array((ACTIONS,), scratch=True)]
    ranking: Annotated[Indices, Array((ACTIONS,), scratch=True)]
    epsilon: float
    max_tags: int = MAX_ACTIONS

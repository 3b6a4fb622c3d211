import math

import numpy as np

from onebit.classifier.auto.beliefs import Feedback
from onebit.classifier.auto.centroids import fade_centroids, learn_centroids, weigh_centroids
from onebit.classifier.auto.exploration import explore
from onebit.classifier.auto.linear import learn_hinge, learn_softmaxes, weigh_linear
from onebit.classifier.auto.memory import check_memory, embed_anew, used
from onebit.classifier.auto.mixture import learn_mixture
from onebit.classifier.auto.model import ACTION, NEXT_REVIEW, UPDATES, AutoModel
from onebit.classifier.auto.neighbours import learn_neighbours, weigh_neighbours
from onebit.classifier.auto.pairs import multiply
from onebit.classifier.rounds import ClassifierPolicy, Play, Recipe
from onebit.engine.arrays import Flags, Singles
from onebit.engine.choice import count_allowed
from onebit.engine.compiler import routine
from onebit.engine.random import Generator
from onebit.engine.rounds import Storage
from onebit.engine.rows import Row, fingerprint, squared_norm
from onebit.engine.updates.adaptive import at_unit_length, mix
from onebit.engine.updates.exploration import epsilon_parameter


class Auto(ClassifierPolicy):
    """The default: linear, quadratic, centroid and nearest-neighbour learners, mixed by how well each does.

    A round costs O(actions x non-zeros) plus one pass over at most 4,096 stored rows in 64 dimensions.
    Every allowed action has a probability of at least epsilon / allowed. docs/auto.md gives the rule.
    It has no regret bound.

    >>> import onebit
    >>> onebit.simulate("digits", seed=0).error_rate < 0.15
    True
    """

    name = "auto"
    unit_rows = False

    epsilon: float = epsilon_parameter(0.0005, allow_zero=False)

    def advice_when_too_large(self) -> str:
        return "The policy bpa needs a fifth as much."

    def check_model(self, model: AutoModel) -> None:
        check_memory(model)

    def forget_action(self, model: AutoModel, action: int) -> None:
        model.points[model.points[:, ACTION] == action, ACTION] = -1
        model.assessed[0] = 0

    def recipe(self) -> Recipe:
        return Recipe(AutoModel, score, explore, update, teach, Storage(used, points_per_update=1))


REVIEW_GROWTH, LONGEST_GAP = 0.3, 1024
"""The embedding is chosen anew when the updates have grown by this share, or by this many."""


@routine
def score(model: AutoModel, row: Row, allowed: Flags, scores: Singles) -> None:
    _weigh(model, row)
    mix(model, model.evidence, scores)
    total, count = 0.0, 0
    for k in range(len(scores)):
        total += scores[k] * allowed[k]
        count += allowed[k]
    for k in range(len(scores)):
        scores[k] -= total / count  # Only differences count, and `explain` should show no other.


@routine
def update(model: AutoModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
    _learn(model, row, Feedback(play.action, right, play.scores))


@routine
def teach(model: AutoModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    _learn(model, row, Feedback(answer, True, scores))


@routine
def _weigh(model: AutoModel, row: Row) -> None:
    """Fill in `evidence`, unless it is already about this row."""
    mark = 1 + fingerprint(row, np.uint64(0))
    if model.assessed[0] == mark:
        return
    model.assessed[0] = mark
    unit, squares = at_unit_length(row, model.unit)
    multiply(model, row)
    weigh_linear(model, unit, squares)
    weigh_centroids(model, unit)
    weigh_neighbours(model, row)


@routine
def _learn(model: AutoModel, row: Row, feedback: Feedback) -> None:
    """The row is weighed anew, so that waiting decisions do not all correct one old error."""
    if count_allowed(feedback.offered) < 2:
        return
    _weigh(model, row)
    unit, belief = Row(row.indices, model.unit[0]), model.beliefs[0]
    expected = learn_mixture(model, feedback, belief)
    learn_softmaxes(model, unit, feedback, belief)
    learn_hinge(model, unit, feedback)
    learn_neighbours(model, row, feedback, expected)
    learn_centroids(model, row, math.sqrt(squared_norm(row)), feedback, belief)
    model.assessed[0] = 0
    model.counts[UPDATES] += 1
    if model.counts[UPDATES] >= model.counts[NEXT_REVIEW]:
        gap = min(1 + int(REVIEW_GROWTH * model.counts[UPDATES]), LONGEST_GAP)
        model.counts[NEXT_REVIEW] = model.counts[UPDATES] + gap
        if gap == LONGEST_GAP:
            fade_centroids(model)
        embed_anew(model)

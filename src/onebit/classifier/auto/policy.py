import math
from typing import Any

import numpy as np

from onebit.classifier.auto.centroids import KEPT, centroid_signals, fade_centroids, learn_centroids
from onebit.classifier.auto.discriminant import discriminant_signal, whiten_again
from onebit.classifier.auto.exploration import explore
from onebit.classifier.auto.linear import learn_hinge, learn_softmaxes, linear_signals
from onebit.classifier.auto.memory import check_memory, project_again, used
from onebit.classifier.auto.mixture import learn_mixture, mix_signals, set_gains
from onebit.classifier.auto.model import (
    ACTION,
    ANY_DESCRIBED,
    BUDGET,
    LEADING_COLUMNS,
    NEXT_REFIT,
    PLACE,
    POOL,
    UPDATES,
    AutoModel,
)
from onebit.classifier.auto.neighbours import learn_neighbours, neighbour_signals
from onebit.classifier.auto.pairs import multiply
from onebit.classifier.auto.posteriors import Feedback
from onebit.classifier.auto.pushes import pushes
from onebit.classifier.rounds import ClassifierPolicy, Play, Recipe
from onebit.engine.arrays import Doubles, Flags, Generator, Singles
from onebit.engine.choice import count_allowed
from onebit.engine.compiler import entry, routine
from onebit.engine.parts import Parts
from onebit.engine.rounds import Storage, count_offered
from onebit.engine.rows import Row, fingerprint, squared_norm
from onebit.engine.simd import prefetch
from onebit.engine.state import ACTIONS, Array, Layout
from onebit.engine.updates.adaptive import at_unit_length, fade_share
from onebit.engine.updates.exploration import epsilon_parameter


class Auto(ClassifierPolicy):
    """The default: the actions' names and several quick learners, mixed by how well each predicts.

    A round costs O(actions x non-zeros) plus one pass over at most 4,096 stored rows in 64 dimensions.
    Every allowed action has a probability of at least epsilon / allowed.
    docs/explanations/classifier.md gives the rule. It has no regret bound.

    >>> import onebit
    >>> onebit.simulate("digits", seed=0).error_rate < 0.15
    True
    """

    name = "auto"
    unit_rows = False
    relearns_first_examples = True

    epsilon: float = epsilon_parameter(0.0005, allow_zero=False)

    def advice_when_too_large(self) -> str:
        return "The policy bpa needs a sixth as much."

    def constants(self) -> dict[str, int]:
        return {"pool": 1 << (POOL // 2 + BUDGET * self.embedding_width).bit_length()}

    def check_model(self, model: AutoModel) -> None:
        check_memory(model)

    def forget_action(self, model: AutoModel, action: int) -> None:
        model.points[model.points[:, ACTION] == action, ACTION] = -1
        model.assessed[0] = 0

    def after_describing(self, model: AutoModel) -> None:
        model.counts[ANY_DESCRIBED], model.assessed[0] = model.described.any(), 0
        if self.embedding_width:
            _whiten(tuple(model))

    def weigh_descriptions(self, model: AutoModel, share: float) -> None:
        model.description_share[0], model.assessed[0] = share, 0

    def layout(self) -> Layout:
        width = self.embedding_width or LEADING_COLUMNS
        return {
            **super().layout(),
            **dict.fromkeys(("scatter", "cholesky"), Array((width, width))),
            **dict.fromkeys(("leading_sums", "whitened_sums"), Array((width, ACTIONS))),
            "centre": Array((width,)),
            "whitened": Array((2, width), scratch=True),
            "leading_columns": Array((width,), np.int32, scratch=True),
        }

    def pushes(self, model: AutoModel, parts: Parts, allowed: Flags) -> Doubles:
        return pushes(model, parts, allowed)

    def recipe(self) -> Recipe:
        return Recipe(AutoModel, score, explore, update, teach, Storage(used, points_per_update=1))


REFIT_GROWTH, LONGEST_GAP = 0.3, 1024
"""The projection and the whitening are refitted when the updates have grown by this share, or this many."""
FORESEEN = 0.99
"""A yes that the mixture gave this probability has nothing to teach the softmax and kernel learners."""


@routine
def score(model: AutoModel, row: Row, allowed: Flags, scores: Singles) -> None:
    _compute_signals(model, row)
    mix_signals(model, scores)
    total, count = 0.0, count_offered(allowed)
    for k in range(len(scores)):
        total += scores[k] * allowed[k]
    for k in range(len(scores)):
        scores[k] -= total / count  # Only differences count, and `explain` should show no other.


@routine
def update(model: AutoModel, row: Row, play: Play, right: float, generator: Generator) -> None:
    _learn(model, row, Feedback(play.action, np.float64(right), play.scores), np.bool_(False))


@routine
def teach(model: AutoModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    _learn(model, row, Feedback(answer, 1.0, scores), np.bool_(True))


@entry
def _whiten(model: tuple[Any, ...]) -> None:
    whiten_again(AutoModel(*model), 1.0)


@routine
def _compute_signals(model: AutoModel, row: Row) -> None:
    """Fill in `evidence`, unless it is already about this row."""
    mark = 1 + fingerprint(row, np.uint64(0))
    if model.assessed[0] == mark:
        return
    model.assessed[0] = mark
    for index in row.indices:
        prefetch(model.features[np.uint32(index)], PLACE)
    unit, _ = at_unit_length(row, model.unit)
    multiply(model, row)
    linear_signals(model, unit)
    centroid_signals(model, unit)
    discriminant_signal(model, row, unit)
    neighbour_signals(model, row, unit)
    set_gains(model)


@routine
def _learn(model: AutoModel, row: Row, feedback: Feedback, taught: Any) -> None:
    """The row is scored anew, so that waiting decisions do not all correct one old error."""
    if count_allowed(feedback.offered) < 2:
        return
    _compute_signals(model, row)
    unit, posterior = Row(row.indices, model.unit[0]), model.posteriors[0]
    surprise = learn_mixture(model, feedback, taught, posterior)
    if surprise.yes == 0.0 or surprise.before <= FORESEEN:
        learn_softmaxes(model, unit, feedback, surprise, posterior)
        learn_neighbours(model, row, feedback, surprise)
    learn_hinge(model, unit, feedback, surprise)
    learn_centroids(model, row, math.sqrt(squared_norm(row)), feedback.action, surprise, posterior)
    model.assessed[0] = 0
    model.counts[UPDATES] += 1
    fade_share(model.description_share, count_allowed(feedback.offered))
    if model.counts[UPDATES] >= model.counts[NEXT_REFIT]:
        gap = min(1 + int(REFIT_GROWTH * model.counts[UPDATES]), LONGEST_GAP)
        model.counts[NEXT_REFIT] = model.counts[UPDATES] + gap
        if gap == LONGEST_GAP:
            fade_centroids(model)
        project_again(model)
        whiten_again(model, KEPT if gap == LONGEST_GAP else 1.0)

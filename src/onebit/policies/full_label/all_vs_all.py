from typing import ClassVar, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.classification import Recipe
from onebit.engine.compiler import kernel
from onebit.engine.random import Generator
from onebit.engine.rows import Row, dot_all_singles, fill
from onebit.engine.state import ACTIONS, FEATURES, Array, Layout
from onebit.policies.base import ClassifierPolicy
from onebit.policies.exploration import play_greedy
from onebit.policies.full_label.binary import Reduction, train_binary

PAIRS = {
    "weights": Array((ACTIONS, FEATURES, ACTIONS)),
    "margins": Array((ACTIONS,), scratch=True),
    "totals": Array((ACTIONS,), np.float64, scratch=True),
}


class AllVsAll(Reduction, ClassifierPolicy):
    """One binary learner for each pair of actions; most votes wins, and summed margins break ties.

    A pair is trained only on rows of its own two classes. A round costs O(actions^2 x non-zeros).

    >>> import onebit
    >>> onebit.simulate("digits", AllVsAll(), seed=0).error_rate < 0.15
    True
    """

    name: ClassVar[str] = "all-vs-all"
    full_label: ClassVar[bool] = True

    def _when_too_large(self) -> str:
        return "The policy one-vs-all needs one learner an action, not one a pair."

    def _layout(self) -> Layout:
        return PAIRS

    def _recipe(self) -> Recipe:
        return Recipe(PairsModel, score, play_greedy, None, teach)


class PairsModel(NamedTuple):
    weights: Singles
    """weights[i, :, j] for j < i says yes to i and no to j."""
    margins: Singles
    totals: Doubles
    cap: float
    damping: float
    perceptron: bool


@kernel
def score(model: PairsModel, row: Row, allowed: Flags, scores: Singles) -> None:
    fill(scores, 0.0)
    fill(model.totals, 0.0)
    size = 0.0
    for i in range(len(scores)):
        dot_all_singles(model.weights[i], row, model.margins[:i])
        for j in range(i):
            margin = model.margins[j]
            if allowed[i] and allowed[j] and margin != 0.0:
                scores[i if margin > 0.0 else j] += 1.0
                model.totals[i] += margin
                model.totals[j] -= margin
                size += abs(margin)
    if size > 0.0:
        for k in range(len(scores)):
            scores[k] += 0.4 * model.totals[k] / size  # Never worth half a vote.


@kernel
def teach(model: PairsModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    for k in range(len(scores)):
        if k != answer and scores[k] != FORBIDDEN:
            train_binary(model, model.weights[max(k, answer), :, min(k, answer)], row, answer > k)

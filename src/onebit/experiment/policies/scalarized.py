"""Several learners side by side, one a weight vector, of which each round draws one.

`chances[w, k]` is the chance of drawing weight vector w and arm k. The arm is drawn first, from the sum
over w, so that its probability is exact; then w is drawn given the arm.
"""

from typing import Any

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.choice import sample
from onebit.engine.compiler import kernel
from onebit.engine.state import ACTIONS, Array, Layout
from onebit.experiment.policies.weights import Weighted, spread_weights
from onebit.experiment.rounds import OBJECTIVES, RUNNING, Trial


class Scalarized(Weighted):
    """Its model has the arrays of this layout, and may have more."""

    def restart(self, model: Any, trial: Trial) -> int:
        vectors = spread_weights(self.weights, len(trial.bounded))
        model.vectors[: len(vectors)] = vectors
        return RUNNING

    def layout(self) -> Layout:
        return {
            **super().layout(),
            "vectors": Array((self.weights, OBJECTIVES), np.float64),
            "means": Array((self.weights, ACTIONS, OBJECTIVES), np.float64),
            "counts": Array((self.weights, ACTIONS), np.int64),
            "unanswered": Array((self.weights, ACTIONS), np.int64),
            "chances": Array((self.weights, ACTIONS), np.float64, scratch=True),
            "given_arm": Array((self.weights,), np.float64, scratch=True),
        }


@kernel
def learners(model: Any) -> int:
    """One objective needs only one."""
    return len(model.vectors) if model.vectors.shape[1] > 1 else 1


@kernel
def plan_first_pulls(model: Any, allowed: Flags, pulls: int) -> bool:
    """If some learner owes an allowed arm its first pulls, share the chances among the pairs most behind."""
    fewest = pulls
    for w in range(learners(model)):
        for k in range(len(allowed)):
            if allowed[k]:
                fewest = min(fewest, model.counts[w, k] + model.unanswered[w, k])
    if fewest == pulls:
        return False
    for w in range(learners(model)):
        for k in range(len(allowed)):
            model.chances[w, k] = allowed[k] and model.counts[w, k] + model.unanswered[w, k] == fewest
    return True


@kernel
def sum_over_learners(model: Any, probabilities: Doubles) -> None:
    """The chances need only be in proportion."""
    total = 0.0
    for k in range(len(probabilities)):
        probabilities[k] = 0.0
        for w in range(learners(model)):
            probabilities[k] += model.chances[w, k]
        total += probabilities[k]
    for k in range(len(probabilities)):
        probabilities[k] = min(probabilities[k] / total, 1.0)


@kernel
def draw_learner(model: Any, trial: Trial, arm: int) -> int:
    total = 0.0
    for w in range(learners(model)):
        total += model.chances[w, arm]
    for w in range(len(model.given_arm)):
        model.given_arm[w] = model.chances[w, arm] / total if w < learners(model) else 0.0
    drawn = sample(model.given_arm, trial.draws)
    model.unanswered[drawn, arm] += 1
    return drawn


@kernel
def update_learner(model: Any, trial: Trial, arm: int, detail: int, values: Doubles) -> int:
    if 0 <= detail < learners(model):  # A detail may come from a model file.
        model.counts[detail, arm] += 1
        model.unanswered[detail, arm] = 0
        for j in range(len(values)):
            deviation = values[j] - model.means[detail, arm, j]
            model.means[detail, arm, j] += deviation / model.counts[detail, arm]
    return RUNNING

from typing import Annotated, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel, routine
from onebit.engine.parameters import Number, parameter
from onebit.engine.state import ACTIONS, Array, Layout
from onebit.experiment.policies.common import share_among_top
from onebit.experiment.policies.optimism import is_dominated
from onebit.experiment.policies.scalarized import (
    Scalarized,
    draw_learner,
    learners,
    plan_first_pulls,
    sum_over_learners,
    update_learner,
)
from onebit.experiment.rounds import RUNNING, Recipe, Trial
from onebit.pareto.kernels import linear


class AnnealingScalarized(Scalarized):
    """Earns while it learns, by playing evenly in sets that shrink towards the front.

    Each weight vector has its own means, from `first_pulls` of every action, and its own set, at first all
    K actions. Round t draws one. Its new set is the actions within decay^t / (K D) of its best weighted sum
    of the D objectives, and those of the old set that are undominated. It plays uniformly in that set. The
    answer is the union of the sets. A round costs O(W K D + K^2 D) for W weight vectors.

    Yahyaa, Drugan and Manderick. An action that drops out is not measured again, so there is no guarantee.
    Only a budget stops it, and it is never `certain`.

    >>> import onebit
    >>> goals = {"speed": "max", "quality": "max"}
    >>> values = {"fast": (0.9, 0.5), "good": (0.5, 0.9), "poor": (0.1, 0.1)}
    >>> policy = AnnealingScalarized(weights=2, first_pulls=3)
    >>> test = onebit.Experiment(list(values), goals, policy=policy, budget=50, seed=0)
    >>> while not test.done:
    ...     decision = test.choose()
    ...     test.learn(decision, dict(zip(goals, values[decision.action])))
    >>> list(test.result().front)
    ['fast', 'good']
    """

    name = "annealing-scalarized"

    decay: float = parameter(0.5, Number(0, 1), "What each round leaves of the tolerance.")
    first_pulls: int = parameter(
        10, Number(1, 10**9, "[]", whole=True), "How often each weight vector first plays every action."
    )

    def restart(self, model: "AnnealingModel", trial: Trial) -> int:
        super().restart(model, trial)
        for w in range(learners(model)):
            _find_undominated(model, trial, w)
        return RUNNING

    def front(self, model: "AnnealingModel", trial: Trial) -> Flags:
        # Removals can empty the sets, until the next round rebuilds one.
        kept = trial.live & model.active[: learners(model)].any(axis=0)
        return kept if kept.any() else trial.live & model.undominated[: learners(model)].any(axis=0)

    def guarantee(self) -> str:
        return "No guarantee: an action that looks dominated early on is not measured again."

    def layout(self) -> Layout:
        return {
            **super().layout(),
            "active": Array((self.weights, ACTIONS), np.bool_, start=True),
            "undominated": Array((self.weights, ACTIONS), np.bool_),
            "judged": Array((self.weights, ACTIONS), np.bool_),
            "next_active": Array((self.weights, ACTIONS), np.bool_, scratch=True),
        }

    def recipe(self) -> Recipe:
        return Recipe(AnnealingModel, explore, update, draw_weights)


class AnnealingModel(NamedTuple):
    vectors: Doubles
    means: Doubles
    counts: Longs
    unanswered: Longs
    chances: Doubles
    given_arm: Doubles
    active: Flags
    undominated: Flags
    judged: Flags
    """The live arms whose first pulls have come back. No other can drop out, or put another out."""
    cooled: Annotated[Doubles, Array((1,), start=1.0)]
    """decay^t, for the rounds so far."""
    next_active: Flags
    annealing: Annotated[Flags, Array((1,), scratch=True)]
    """Whether this round is past the first pulls."""
    decay: float
    first_pulls: int


@kernel
def explore(model: AnnealingModel, trial: Trial, allowed: Flags) -> None:
    model.annealing[0] = not plan_first_pulls(model, allowed, model.first_pulls)
    if model.annealing[0]:
        for w in range(learners(model)):
            _plan(model, trial, allowed, w)
    sum_over_learners(model, trial.probabilities)


@routine
def _plan(model: AnnealingModel, trial: Trial, allowed: Flags, w: int) -> None:
    scores, top, arms = model.chances[w], FORBIDDEN, 0
    for k in range(len(scores)):
        arms += trial.live[k]
        scores[k] = linear(model.vectors[w], model.means[w, k])
        if model.judged[w, k]:
            top = max(top, scores[k])
    tolerance = model.cooled[0] * model.decay / (arms * len(trial.bounded))
    for k in range(len(scores)):
        stays = not model.judged[w, k] or (model.active[w, k] and model.undominated[w, k])
        model.next_active[w, k] = stays or scores[k] >= top - tolerance
        # If none of the set is allowed, the best sum that is allowed plays.
        if not allowed[k]:
            scores[k] = FORBIDDEN
        elif model.next_active[w, k]:
            scores[k] = np.inf
    share_among_top(scores)


@kernel
def draw_weights(model: AnnealingModel, trial: Trial, arm: int) -> int:
    w = draw_learner(model, trial, arm)
    if model.annealing[0]:
        model.cooled[0] *= model.decay
        for k in range(len(trial.live)):
            model.active[w, k] = model.next_active[w, k]
    return w


@kernel
def update(model: AnnealingModel, trial: Trial, arm: int, w: int, values: Doubles) -> int:
    if 0 <= w < learners(model):
        update_learner(model, trial, arm, w, values)
        _find_undominated(model, trial, w)
    return RUNNING


@routine
def _find_undominated(model: AnnealingModel, trial: Trial, w: int) -> None:
    for k in range(len(trial.live)):
        model.judged[w, k] = trial.live[k] and model.counts[w, k] >= model.first_pulls
    for k in range(len(trial.live)):
        model.undominated[w, k] = not is_dominated(model.means[w], k, model.judged[w])

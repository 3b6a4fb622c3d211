import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.choice import FORBIDDEN, best
from onebit.engine.compiler import kernel, routine
from onebit.engine.state import ACTIONS, Array
from onebit.experiment.policies.common import (
    all_measured,
    budget_of_live_arms,
    front_among,
    measured,
    noise_width,
    require_budget,
    take_turns,
)
from onebit.experiment.rounds import FINISHED, OBJECTIVES, RUNNING, ExperimentPolicy, Recipe, Trial
from onebit.pareto.kernels import dominates


class SuccessiveRejects(ExperimentPolicy):
    """Spends a budget in phases, and after each stops measuring the action whose case is clearest.

    With a budget T, K actions and L = 1/2 + 1/2 + 1/3 + ... + 1/K, it brings the A actions that remain to
    ceil((T - K) / (L A)) measurements, then drops the lowest mean. With several objectives it retires the
    action with the largest empirical gap, and keeps it for the answer if it is undominated. A round costs
    O(K), and the end of a phase O(K^2 D) for D objectives.

    Audibert and Bubeck (2010); for several objectives, Kone, Kaufmann and Richert (2024). With one
    objective in [0, 1] and immediate feedback, the answer is wrong with chance at most
    K (K - 1) / 2 exp(-(T - K) / (L H2)), where H2 is the largest i / gap_i^2 over the sorted gaps.
    The gaps are unknown, so it is never `certain`.

    >>> import onebit
    >>> test = onebit.Experiment([1, 2, 3], {"yield": "max"}, policy=SuccessiveRejects(), budget=30, seed=0)
    >>> while not test.done:
    ...     decision = test.choose()
    ...     test.learn(decision, {"yield": decision.action / 4})
    >>> list(test.result().front)
    [3]
    """

    name = "successive-rejects"

    def check_trial(self, trial: Trial) -> None:
        require_budget(self.name, trial, spare=1)

    def restart(self, model: "RejectsModel", trial: Trial) -> int:
        arms = int(trial.live.sum())
        harmonic = 0.5 + sum(1 / i for i in range(2, arms + 1))
        model.phase_budget[0] = max(budget_of_live_arms(trial) - arms, 1) / harmonic
        model.active[:], model.accepted[:] = trial.live, False
        return _advance(model, trial)

    def front(self, model: "RejectsModel", trial: Trial) -> Flags:
        return model.accepted | front_among(trial.means, measured(trial.counts, model.active))

    def guarantee(self) -> str:
        return "No guarantee at a stated confidence: the chance of a wrong answer falls as the budget grows."

    def recipe(self) -> Recipe:
        return Recipe(RejectsModel, take_turns, update)


class RejectsModel(NamedTuple):
    phase_budget: Annotated[Doubles, Array((1,))]
    """(T - K) / L, which the active arms share."""
    active: Annotated[Flags, Array((ACTIONS,))]
    accepted: Annotated[Flags, Array((ACTIONS,))]
    points: Annotated[Doubles, Array((ACTIONS, OBJECTIVES), scratch=True)]
    """The means, scaled so that all objectives are equally noisy."""
    behind: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    """Each active arm's Pareto gap, or FORBIDDEN if it is undominated."""
    gaps: Annotated[Doubles, Array((ACTIONS,), scratch=True)]


@kernel
def update(model: RejectsModel, trial: Trial, arm: int, detail: int, values: Doubles) -> int:
    return _advance(model, trial)


@kernel
def _advance(model: RejectsModel, trial: Trial) -> int:
    remaining = 0
    for k in range(len(model.active)):
        remaining += int(model.active[k])
    while remaining > 1 and all_measured(model.active, trial.counts, model.phase_budget[0] / remaining):
        _retire_one(model, trial)
        remaining -= 1
    return RUNNING if remaining > 1 else FINISHED


@routine
def _retire_one(model: RejectsModel, trial: Trial) -> None:
    arms, objectives = trial.means.shape
    for k in range(arms):
        for j in range(objectives):
            model.points[k, j] = trial.means[k, j] / noise_width(trial, j)
    clearest = FORBIDDEN
    for k in range(arms):
        model.behind[k] = FORBIDDEN
        for rival in range(arms):
            if model.active[k] and model.active[rival] and dominates(model.points[rival], model.points[k]):
                model.behind[k] = max(model.behind[k], -_lead(model.points, k, rival))
        clearest = max(clearest, model.behind[k])
    accept = False
    for k in range(arms):
        undominated = model.active[k] and model.behind[k] == FORBIDDEN
        model.gaps[k] = _margin_of_optimal(model, k) if undominated else FORBIDDEN
        accept |= model.gaps[k] > clearest
    retired = best(model.gaps if accept else model.behind, trial.generator)
    model.active[retired] = False
    model.accepted[retired] = accept and objectives > 1


@routine
def _margin_of_optimal(model: RejectsModel, arm: int) -> float:
    """How far the means must move for this arm to be dominated, or for another to cease to be by it."""
    margin = math.inf
    for rival in range(len(model.active)):
        if model.active[rival] and rival != arm:
            apart = max(_lead(model.points, rival, arm), 0.0) + max(model.behind[rival], 0.0)
            margin = min(margin, min(_lead(model.points, arm, rival), apart))
    return margin


@routine
def _lead(points: Doubles, arm: int, rival: int) -> float:
    """The most by which the arm exceeds its rival in any objective."""
    lead = -math.inf
    for j in range(points.shape[1]):
        lead = max(lead, points[arm, j] - points[rival, j])
    return lead

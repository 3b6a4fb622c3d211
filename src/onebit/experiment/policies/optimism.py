"""Upper confidence bounds that allow for late feedback.

An unanswered choice narrows its arm's bonus as a measurement would, until the arm next answers. An arm
that has not yet answered stands level with the leader, so that it is neither starved nor flooded.
"""

import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel
from onebit.engine.state import ACTIONS, Array
from onebit.experiment.policies.common import empirical_front, noise_width, share_among_top
from onebit.experiment.rounds import OBJECTIVES, RUNNING, ExperimentPolicy, Recipe, Trial
from onebit.pareto.kernels import dominates


class BoundsModel(NamedTuple):
    """An arm's bonus is sqrt((level + growth ln t) / pulls)."""

    level: Annotated[Doubles, Array((1,))]
    growth: Annotated[Doubles, Array((1,))]
    bounds: Annotated[Doubles, Array((ACTIONS, OBJECTIVES), scratch=True)]


@kernel
def bonus(width: float, pulls: int) -> float:
    return math.sqrt(width / pulls) if pulls > 0 else math.inf


@kernel
def leading_mean(means: Doubles, counts: Longs, live: Flags, objective: int) -> float:
    top = -math.inf
    for k in range(len(live)):
        if live[k] and counts[k] > 0:
            top = max(top, means[k, objective])
    return top if top > -math.inf else 0.0


@kernel
def explore(model: BoundsModel, trial: Trial, allowed: Flags) -> None:
    """Play uniformly on the front of the bounds, which for one objective is their top."""
    arms, objectives = trial.means.shape
    total = 0
    for k in range(arms):
        total += (trial.counts[k] + trial.unanswered[k]) * trial.live[k]
    width = model.level[0] + model.growth[0] * math.log(max(total, 1))
    for j in range(objectives):
        leader = leading_mean(trial.means, trial.counts, trial.live, j)
        for k in range(arms):
            mean = trial.means[k, j] if trial.counts[k] > 0 else leader
            pulls = trial.counts[k] + trial.unanswered[k]
            model.bounds[k, j] = mean + noise_width(trial, j) * bonus(width, pulls)
    for k in range(arms):
        if not allowed[k]:
            trial.probabilities[k] = FORBIDDEN
        elif objectives == 1:
            trial.probabilities[k] = model.bounds[k, 0]
        else:
            trial.probabilities[k] = FORBIDDEN if is_dominated(model.bounds, k, allowed) else 0.0
    share_among_top(trial.probabilities)


@kernel
def is_dominated(points: Doubles, arm: int, among: Flags) -> bool:
    for rival in range(len(among)):  # noqa: SIM110
        if among[rival] and dominates(points[rival], points[arm]):
            return True
    return False


@kernel
def update(model: BoundsModel, trial: Trial, arm: int, detail: int, values: Doubles) -> int:
    return RUNNING


class Optimistic(ExperimentPolicy):
    """A subclass sets the bonus's `level` and `growth` in `restart`."""

    def front(self, model: BoundsModel, trial: Trial) -> Flags:
        return empirical_front(trial)

    def recipe(self) -> Recipe:
        return Recipe(BoundsModel, explore, update)

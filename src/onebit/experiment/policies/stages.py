"""Sampling in two stages of fixed size, with the clearly beaten arms dropped in between.

Two equal sizes make one stage. A stage is judged on each arm's first measurements, as many as its size,
so that any surplus leaves the guarantees whole.
"""

from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.engine.compiler import kernel, routine
from onebit.engine.state import ACTIONS, Array
from onebit.experiment.policies.common import all_measured, take_turns
from onebit.experiment.rounds import CERTAIN, FINISHED, OBJECTIVES, RUNNING, Recipe, Trial

FIRST, SECOND, OVER = range(3)


class StagesModel(NamedTuple):
    sizes: Annotated[Longs, Array((2,))]
    """The measurements of an arm, in total, by the end of each stage."""
    seen: Annotated[Longs, Array((ACTIONS,))]
    """The trial's counts, less what came back while the experiment was done."""
    stage_means: Annotated[Doubles, Array((2, ACTIONS, OBJECTIVES))]
    margins: Annotated[Doubles, Array((OBJECTIVES,))]
    """An arm is beaten by one that leads it by more than this in every objective."""
    active: Annotated[Flags, Array((ACTIONS,))]
    stage: Annotated[Longs, Array((1,))]
    guaranteed: Annotated[Flags, Array((1,))]
    newest: Annotated[Longs, Array((1,))]
    """The serial of the last arm that the sizes were planned for."""


def resize(model: StagesModel, trial: Trial, first: int, second: int) -> None:
    """Both stages take over all the measurements so far, however many."""
    model.sizes[:], model.seen[:], model.stage_means[:] = (first, second), trial.counts, trial.means


def begin(model: StagesModel, trial: Trial) -> int:
    """Start over with every live arm, and the measurements that each already has."""
    model.active[:], model.stage[0] = trial.live, FIRST
    return _advance(model, trial)


@kernel
def update(model: StagesModel, trial: Trial, arm: int, detail: int, values: Doubles) -> int:
    model.seen[arm] += 1
    for stage in range(2):
        if model.seen[arm] <= model.sizes[stage]:
            for j in range(len(values)):
                deviation = values[j] - model.stage_means[stage, arm, j]
                model.stage_means[stage, arm, j] += deviation / model.seen[arm]
    return _advance(model, trial)


@kernel
def _advance(model: StagesModel, trial: Trial) -> int:
    if model.stage[0] == FIRST and all_measured(model.active, model.seen, model.sizes[FIRST]):
        model.stage[0] = SECOND
        if model.sizes[SECOND] > model.sizes[FIRST]:
            _drop_beaten(model, trial.live)
    if model.stage[0] == SECOND and all_measured(model.active, model.seen, model.sizes[SECOND]):
        model.stage[0] = OVER
    if model.stage[0] != OVER:
        return RUNNING
    return CERTAIN if model.guaranteed[0] else FINISHED


@routine
def _drop_beaten(model: StagesModel, live: Flags) -> None:
    means = model.stage_means
    for k in range(len(live)):
        for rival in range(len(live)):
            if not model.active[k]:
                break
            beaten = live[rival]
            for j in range(len(model.margins)):
                beaten &= means[FIRST, rival, j] > means[FIRST, k, j] + model.margins[j]
            model.active[k] = not beaten


RECIPE = Recipe(StagesModel, take_turns, update)

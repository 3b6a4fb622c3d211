"""Settle the arms that the bounds allow, and work out which measurements the others need."""

import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import fill
from onebit.engine.state import ACTIONS, Array
from onebit.experiment.auto.bounds import levels, radius
from onebit.experiment.rounds import CERTAIN, FINISHED, MEASURED, OBJECTIVES, RUNNING, Trial

OPEN, OPTIMAL, DOMINATED, TIED = range(4)
"""The verdicts on an arm."""

SUSPECT_TIE, ACCEPT_TIE = 0.05, 0.01
"""In standard deviations of one measurement: the radii at which an open comparison at epsilon 0 is
reported, and at which it is given up unless there is a budget."""
LEAST_NOISE = 0.02
"""As a share of the range: the standard deviation by which steadier objectives are judged tied."""


class AutoExperimentModel(NamedTuple):
    doubts: Annotated[Doubles, Array((3, ACTIONS, OBJECTIVES))]
    """The terms of each mean's confidence bound."""
    verdicts: Annotated[Indices, Array((ACTIONS,))]
    cleared: Annotated[Flags, Array((ACTIONS, ACTIONS))]
    """Arm x rival: whether the rival is shown not to dominate the arm by more than epsilon."""
    demands: Annotated[Doubles, Array((ACTIONS,))]
    """The squares of the shares of measurements that the arms should get."""
    tie: Annotated[Indices, Array((2,))]
    """Two arms that seem tied, or one arm twice if there are none."""
    next_review: Annotated[Longs, Array((1,))]
    strengths: Annotated[Doubles, Array((ACTIONS,), scratch=True)]


@routine
def compare_arms(model: AutoExperimentModel, trial: Trial) -> int:
    """Returns the status."""
    arms = len(model.verdicts)
    for arm in range(arms):
        if trial.live[arm] and model.verdicts[arm] == OPTIMAL and model.demands[arm] > 0.0:
            _compare(model, trial, arm)  # Measured as a rival, it may yet be shown dominated.
    fill(model.demands, 0.0)
    for arm in range(arms):
        if trial.live[arm] and model.verdicts[arm] == OPEN:
            _settle_or_ask(model, trial, arm)
    wanted, tied = 0, 0
    for arm in range(arms):
        wanted += model.demands[arm] > 0.0
        tied += model.verdicts[arm] == TIED
    # This costs O(wanted x arms), so spacing it out keeps a measurement at O(arms).
    model.next_review[0] = trial.totals[MEASURED] + (wanted + 2) // 3
    return RUNNING if wanted > 0 else FINISHED if tied > 0 else CERTAIN


@routine
def _settle_or_ask(model: AutoExperimentModel, trial: Trial, arm: int) -> None:
    leader, lead = _compare(model, trial, arm)
    if model.verdicts[arm] == DOMINATED:
        return
    weakest, closest = math.inf, arm
    for rival in range(len(model.verdicts)):
        if _may_dominate(model, trial, arm, rival) and model.strengths[rival] < weakest:
            weakest, closest = model.strengths[rival], rival
    if closest == arm:
        model.verdicts[arm] = OPTIMAL
        return
    tie = _tie_within(model, trial, arm, closest)
    if tie < SUSPECT_TIE:
        model.tie[0], model.tie[1] = arm, closest
    if tie < ACCEPT_TIE and trial.budget == 0:
        model.verdicts[arm] = TIED
    elif lead > weakest:
        _ask(model, trial, arm, leader, lead)
    else:
        for rival in range(len(model.verdicts)):
            if _may_dominate(model, trial, arm, rival):
                _ask(model, trial, arm, rival, model.strengths[rival])


@routine
def _compare(model: AutoExperimentModel, trial: Trial, arm: int) -> tuple[int, float]:
    """The rival nearest to being shown to dominate the arm, and its lead in radii.

    `strengths` gets how near each rival is to being cleared, likewise. Whatever reaches 1 is recorded.
    """
    leader, best_lead = arm, -math.inf
    for rival in range(len(model.verdicts)):
        if rival == arm or not trial.live[rival]:
            continue
        to_dominate, to_clear = levels(trial, arm, rival)
        lead, strength = math.inf, -math.inf
        for j in range(len(trial.epsilon)):
            ahead = trial.means[rival, j] - trial.means[arm, j]
            lead = min(lead, _in_radii(ahead, radius(model.doubts, arm, rival, j, to_dominate)))
            room = trial.epsilon[j] - ahead
            strength = max(strength, _in_radii(room, radius(model.doubts, arm, rival, j, to_clear)))
        model.strengths[rival] = strength
        model.cleared[arm, rival] |= strength > 1.0
        if lead > best_lead:
            leader, best_lead = rival, lead
    if best_lead > 1.0:
        model.verdicts[arm] = DOMINATED
    return leader, best_lead


@kernel
def _in_radii(difference: float, width: float) -> float:
    return min(max(difference / max(width, 1e-300), -1e6), 1e6)


@kernel
def _may_dominate(model: AutoExperimentModel, trial: Trial, arm: int, rival: int) -> bool:
    """A dominated rival is not: whatever it beats, an optimal arm beats by more."""
    contends = trial.live[rival] and model.verdicts[rival] != DOMINATED
    return bool(contends and rival != arm and not model.cleared[arm, rival])


@kernel
def _ask(model: AutoExperimentModel, trial: Trial, arm: int, rival: int, strength: float) -> None:
    """Close comparisons get more, which gives a better answer should the experiment be cut short."""
    variance = 1.0 / max(trial.counts[arm], 1) + 1.0 / max(trial.counts[rival], 1)
    demand = 1.0 / (variance * (max(strength, 0.0) + 0.5) ** 2)
    model.demands[arm] += demand
    model.demands[rival] += demand


@routine
def _tie_within(model: AutoExperimentModel, trial: Trial, arm: int, rival: int) -> float:
    """The widest radius, in standard deviations, of the objectives in which the rival is not shown ahead.

    Infinite if one of those has an epsilon, which is sure to settle the comparison in the end.
    """
    level, widest = levels(trial, arm, rival)[0], 0.0
    for j in range(len(trial.epsilon)):
        width, noise = radius(model.doubts, arm, rival, j, level), 1.0
        if trial.means[rival, j] - trial.means[arm, j] > width:
            continue
        if trial.bounded[j]:
            squares = trial.squares[arm, j] + trial.squares[rival, j]
            noise = max(math.sqrt(squares / max(trial.counts[arm] + trial.counts[rival], 1)), LEAST_NOISE)
        widest = max(widest, math.inf if trial.epsilon[j] > 0.0 else width / noise)
    return widest

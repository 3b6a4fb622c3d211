"""Settle the arms that the bounds allow, and work out which measurements the others need."""

import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import fill
from onebit.engine.state import ACTIONS, Array
from onebit.experiment.auto.bounds import levels, narrow_lifts, radii, radius
from onebit.experiment.rounds import CERTAIN, CHANGES, FINISHED, MEASURED, OBJECTIVES, RUNNING, TRADED, Trial

OPEN, OPTIMAL, DOMINATED, TIED, UNSAFE = range(5)
"""The verdicts on an arm."""

SUSPECT_TIE, ACCEPT_TIE = 0.02, 0.01
"""In standard deviations of one measurement: how small a difference must be shown to be for an open
comparison at epsilon 0 to be reported, and to be given up unless there is a budget."""
STEADY, STEADY_NOISE = 0.01, 0.05
"""As shares of the range: a measure with a deviation below the first is judged by the second."""
MOST_NOISE = 5.0
"""In means: a limit on that deviation, so that a tenth more of a rare event is no tie."""
NEAR_VERDICT = 0.4
"""In radii: more than a tie mostly shows."""
FEW_WANTED = 50
"""With many more arms than this to measure, they are compared only once each has had about one more."""
UNSAFE_SHARE = 0.25
"""Of its usual traffic, for an arm whose means break a guardrail. The control makes up for it."""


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
    lifts: Annotated[Doubles, Array((ACTIONS, OBJECTIVES, 2), start=(-math.inf, math.inf))]
    """The lowest and highest that each lead over the control can be."""
    progress: Annotated[Doubles, Array((ACTIONS,))]
    """In radii, where 1 settles it: the least advanced of the comparisons that ask for the arm."""
    strengths: Annotated[Doubles, Array((ACTIONS,), scratch=True)]


@routine
def compare_arms(model: AutoExperimentModel, trial: Trial) -> int:
    """Returns the status."""
    arms = len(model.verdicts)
    if trial.control >= 0:
        narrow_lifts(trial, model.doubts, model.lifts)
        for arm in range(arms):
            if breaks_guardrail(trial, model.lifts, arm):
                model.verdicts[arm] = UNSAFE
    for arm in range(arms):
        if trial.live[arm] and model.verdicts[arm] == OPTIMAL and model.demands[arm] > 0.0:
            _compare(model, trial, arm)  # Measured as a rival, it may yet be shown dominated.
    fill(model.demands, 0.0)
    fill(model.progress, 1.0)
    for arm in range(arms):
        if trial.live[arm] and model.verdicts[arm] == OPEN:
            _settle_or_ask(model, trial, arm)
    if trial.control >= 0:
        _catch_up_with_control(model, trial)
    wanted, tied, is_open = 0, 0, False
    for arm in range(arms):
        wanted += model.demands[arm] > 0.0
        tied += model.verdicts[arm] == TIED
        is_open |= trial.live[arm] and model.verdicts[arm] == OPEN
    # This costs O(wanted x arms), so spacing it out keeps a measurement at O(arms).
    model.next_review[0] = trial.totals[MEASURED] + max((wanted + 2) // 3, wanted - FEW_WANTED)
    return RUNNING if wanted > 0 or is_open else FINISHED if tied > 0 else CERTAIN


@routine
def _settle_or_ask(model: AutoExperimentModel, trial: Trial, arm: int) -> None:
    leader, lead = _compare(model, trial, arm)
    if model.verdicts[arm] == DOMINATED:
        return
    if not looks_safe(model, trial, arm):  # Its guardrails come first, as they will likely rule it out.
        _ask_of_control(model, trial, arm, False)
        return
    weakest, closest = math.inf, arm
    for rival in range(len(model.verdicts)):
        if _may_dominate(model, trial, arm, rival) and model.strengths[rival] < weakest:
            weakest, closest = model.strengths[rival], rival
    # An arm that is about to be dominated need not be shown safe.
    owes_control = (closest == arm or lead <= weakest) and _ask_of_control(model, trial, arm, closest == arm)
    if closest == arm:
        if not owes_control:
            model.verdicts[arm] = OPTIMAL
        return
    tie = _tie_within(model, trial, arm, closest)
    if tie < SUSPECT_TIE:
        model.tie[0], model.tie[1] = arm, closest
    if tie < ACCEPT_TIE and trial.budget == 0 and _is_safe(model, trial, arm):
        model.verdicts[arm] = TIED
    elif lead > weakest:
        _ask(model, trial, arm, leader, lead)
    else:
        for rival in range(len(model.verdicts)):
            if _may_dominate(model, trial, arm, rival) and looks_safe(model, trial, rival):
                _ask(model, trial, arm, rival, model.strengths[rival])


@routine
def _ask_of_control(model: AutoExperimentModel, trial: Trial, arm: int, unbeaten: bool) -> bool:
    """Ask for what an arm of the answer must show against the control. Returns whether there is any.

    That is its guardrails, and its lifts, unless a tie that the front does not turn on could keep one open.
    """
    control, traded, owes = trial.control, 0, False
    if control < 0 or arm == control:
        return False
    for j in range(len(trial.guardrails)):
        traded += trial.guardrails[j] == TRADED
    for j in range(len(trial.guardrails)):
        if trial.guardrails[j] != TRADED:
            is_open = model.lifts[arm, j, 0] < -trial.guardrails[j]
        else:
            is_open = (
                unbeaten and (traded == 1 or trial.epsilon[j] > 0.0) and _lift_is_open(model, trial, arm, j)
            )
        if is_open:
            _ask(model, trial, arm, control, _lift_progress(model, trial, arm, j))
            owes = True
    return owes


@routine
def _catch_up_with_control(model: AutoExperimentModel, trial: Trial) -> None:
    """A beaten arm is still measured for a verdict that is near, but no more often than the control."""
    control = trial.control
    for arm in range(len(model.verdicts)):
        if trial.live[arm] and model.verdicts[arm] == DOMINATED and trial.counts[arm] < trial.counts[control]:
            for j in range(len(trial.guardrails)):
                is_open = trial.guardrails[j] == TRADED and _lift_is_open(model, trial, arm, j)
                if is_open and _lift_progress(model, trial, arm, j) > NEAR_VERDICT:
                    model.demands[arm] = max(model.demands[arm], model.demands[control], 1.0)


@routine
def _lift_progress(model: AutoExperimentModel, trial: Trial, arm: int, j: int) -> float:
    """How near it is to being settled, in radii."""
    control = trial.control
    lift = trial.means[arm, j] - trial.means[control, j]
    room = max(abs(lift), trial.epsilon[j] - abs(lift))
    if trial.guardrails[j] != TRADED:
        room = abs(lift + trial.guardrails[j])
    return _in_radii(room, radius(trial, model.doubts, arm, control, j, levels(trial, arm, control)[0]))


@kernel
def _lift_is_open(model: AutoExperimentModel, trial: Trial, arm: int, j: int) -> bool:
    low, high = model.lifts[arm, j, 0], model.lifts[arm, j, 1]
    return bool(low <= 0.0 <= high and max(-low, high) >= trial.epsilon[j])


@kernel
def breaks_guardrail(trial: Trial, lifts: Doubles, arm: int) -> bool:
    for j in range(len(trial.guardrails)):
        if trial.guardrails[j] != TRADED and lifts[arm, j, 1] < -trial.guardrails[j]:
            return True
    return False


@kernel
def looks_safe(model: AutoExperimentModel, trial: Trial, arm: int) -> bool:
    if trial.control < 0:
        return True
    for j in range(len(trial.guardrails)):
        limit = trial.guardrails[j]
        if limit != TRADED and trial.means[arm, j] < trial.means[trial.control, j] - limit:
            return _is_safe(model, trial, arm)
    return True


@kernel
def _is_safe(model: AutoExperimentModel, trial: Trial, arm: int) -> bool:
    for j in range(len(trial.guardrails)):
        if trial.guardrails[j] != TRADED and model.lifts[arm, j, 0] < -trial.guardrails[j]:
            return False
    return bool(model.verdicts[arm] != UNSAFE)


@routine
def _compare(model: AutoExperimentModel, trial: Trial, arm: int) -> tuple[int, float]:
    """The rival nearest to being shown to dominate the arm, and its lead in radii.

    `strengths` gets how near each rival is to being cleared, likewise. Whatever reaches 1 is recorded.
    """
    leader, best_lead = arm, -math.inf
    to_dominate, to_clear = levels(trial, arm, arm)
    for rival in range(len(model.verdicts)):
        is_safe = trial.control < 0 or _is_safe(model, trial, rival)
        if rival == arm or not (_contends(model, trial, rival) or (is_safe and trial.live[rival])):
            continue
        if trial.totals[CHANGES] > 0:  # Only then do they depend on the rival.
            to_dominate, to_clear = levels(trial, arm, rival)
        lead, strength = math.inf, -math.inf
        for j in range(len(trial.epsilon)):
            if trial.guardrails[j] != TRADED:
                continue
            ahead = trial.means[rival, j] - trial.means[arm, j]
            for_lead, for_room = radii(trial, model.doubts, arm, rival, j, to_dominate, to_clear)
            lead = min(lead, _in_radii(ahead, for_lead))
            strength = max(strength, _in_radii(trial.epsilon[j] - ahead, for_room))
        model.strengths[rival] = strength
        model.cleared[arm, rival] |= strength > 1.0
        if lead > best_lead and looks_safe(model, trial, rival):
            leader, best_lead = rival, lead
        if lead > 1.0 and is_safe:
            model.verdicts[arm] = DOMINATED
    return leader, best_lead


@kernel
def _in_radii(difference: float, width: float) -> float:
    return min(max(difference / max(width, 1e-300), -1e6), 1e6)


@kernel
def _contends(model: AutoExperimentModel, trial: Trial, arm: int) -> bool:
    """A dominated arm does not: whatever it beats, an optimal arm beats by more."""
    return bool(trial.live[arm] and model.verdicts[arm] != DOMINATED and model.verdicts[arm] != UNSAFE)


@kernel
def _may_dominate(model: AutoExperimentModel, trial: Trial, arm: int, rival: int) -> bool:
    return bool(_contends(model, trial, rival) and rival != arm and not model.cleared[arm, rival])


@kernel
def _ask(model: AutoExperimentModel, trial: Trial, arm: int, rival: int, strength: float) -> None:
    """Close comparisons get more, which gives a better answer should the experiment be cut short."""
    variance = 1.0 / max(trial.counts[arm], 1) + 1.0 / max(trial.counts[rival], 1)
    demand = 1.0 / (variance * (max(strength, 0.0) + 0.5) ** 2)
    for each in arm, rival:
        model.demands[each] += demand if looks_safe(model, trial, each) else demand * UNSAFE_SHARE**2
        model.progress[each] = min(model.progress[each], strength)


@routine
def _tie_within(model: AutoExperimentModel, trial: Trial, arm: int, rival: int) -> float:
    """The most that they can differ, in standard deviations, in the objectives where the rival is not ahead.

    Infinite if one of those has an epsilon, which is sure to settle the comparison in the end, or if
    there are none.
    """
    level, widest = levels(trial, arm, rival)[0], 0.0
    for j in range(len(trial.epsilon)):
        width = radius(trial, model.doubts, arm, rival, j, level)
        ahead = trial.means[rival, j] - trial.means[arm, j]
        if trial.guardrails[j] == TRADED and ahead <= width:
            most = (abs(ahead) + width) / _noise(trial, arm, rival, j)
            widest = max(widest, math.inf if trial.epsilon[j] > 0.0 else most)
    return widest if widest > 0.0 else math.inf


@kernel
def _noise(trial: Trial, arm: int, rival: int, j: int) -> float:
    squares = trial.squares[arm, j] + trial.squares[rival, j]
    mean = abs(trial.means[arm, j] + trial.means[rival, j]) / 2.0
    deviation = math.sqrt(squares / max(trial.counts[arm] + trial.counts[rival], 1))
    if trial.bounded[j]:
        return (
            STEADY_NOISE if deviation < STEADY else float(min(deviation, MOST_NOISE * min(mean, 1.0 - mean)))
        )
    if trial.estimated[j]:
        return float(max(min(deviation, MOST_NOISE * mean), 0.1 * deviation, 1e-9 * mean, 1e-90))
    return 1.0

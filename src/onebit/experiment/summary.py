"""The sentence that a result opens with: whether to stop, what won and by how much, or how long to go on."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

from onebit.agents.actions import Name
from onebit.errors import quote
from onebit.text import counted

if TYPE_CHECKING:
    from onebit.experiment.result import ExperimentResult

_MOST_NAMED = 4


def summary(result: "ExperimentResult") -> str:
    front = result.front
    if result.refused:
        return (
            f"Do not act on this yet: {counted(result.refused, 'measurements')} fell outside the "
            "stated range, and must be corrected or cancelled."
        )
    if result.certain:
        return f"Stop: {_answer(result)}."
    if not any(result.counts[name] for name in front):
        return f"{'Stop' if result.done else 'Keep going'}: too little has been measured to name a leader."
    if len(front) == len(result.counts) > 1:
        guess = "no action is ruled out"
    elif len(front) > 1:
        guess = f"{_listed(front)} lead"
    else:
        guess = f"{quote(front[0])} leads{_by_how_much(result, front[0])}"
    if result.done:
        return f"Stop, with no certain answer: {guess}, but that may be chance."
    if result.lost_unevenly:
        return f"Check the reporting: {_listed(result.lost_unevenly)} lost more measurements than the others."
    return f"Keep going: {guess}, and {_still_needed(result)}."


def relative(result: "ExperimentResult", objective: str, difference: float) -> float:
    """As a share of the control's mean. NaN if that is 0 or unknown."""
    base = math.nan if result.control is None else abs(result.means[result.control][objective])
    return difference / base if base > 0 else math.nan


def percent(share: float) -> str:
    return f"{share:+z,.1%}" if abs(share) < 0.1 else f"{share:+,.0%}"


def _answer(result: "ExperimentResult") -> str:
    front, control = result.front, result.control
    if front == (control,):
        unsafe = [name for name, verdict in result.verdicts.items() if verdict == "unsafe"]
        within = f" within the guardrails, which {_listed(unsafe)} broke" if unsafe else ""
        return f"keep {quote(control)}, as no other action beats it{within}"
    if len(front) == 1:
        return f"{quote(front[0])} wins{_by_how_much(result, front[0])}"
    if len(result.objectives.traded) > 1:
        return f"{_listed(front)} are the best trade-offs"
    (name,) = result.objectives.traded
    best = _ranked(result, front, name)[0]
    lead = f", and {quote(best)} leads{_by_how_much(result, best)}" if control not in (None, *front) else ""
    return f"{_listed(front)} are equally good, within epsilon{lead}"


def _by_how_much(result: "ExperimentResult", leader: Name) -> str:
    """Against the control, or else the runner-up."""
    traded = result.objectives.traded
    others = [name for name, count in result.counts.items() if count and name != leader]
    if not others or not result.counts[leader]:
        return ""
    rival = result.control if result.control in others else _ranked(result, others, traded[0])[0]
    parts = []
    for name in traded[:_MOST_NAMED]:
        base = result.means[rival][name]
        lift = result.lifts[leader][name][0] if rival == result.control else result.means[leader][name] - base
        share = f" ({percent(lift / abs(base))})" if base else ""
        parts.append(f"{name} {figure(lift)}{share}")
    return f", with {' and '.join(parts)} against {quote(rival)}"


def _ranked(result: "ExperimentResult", names: Sequence[Name], objective: str) -> list[Name]:
    larger = result.objectives.declared[objective].direction == "max"
    return sorted(names, key=lambda name: result.means[name][objective], reverse=larger)


def figure(value: float) -> str:
    return f"{value:+,.0f}" if 100 <= abs(value) < 1e15 else f"{value:+z.3g}"


def _still_needed(result: "ExperimentResult") -> str:
    if result.samples_needed is None:
        return "nothing is certain yet"
    if result.samples_needed == 0:
        return f"it waits for {counted(result.outstanding, 'measurements')} still out"
    about = "probably over" if result.needs_at_least else "about"
    needed = f"it needs {about} {result.samples_needed:,} more sample{'s' * (result.samples_needed > 1)}"
    is_beyond = result.budget and result.samples + result.samples_needed > result.budget
    return f"{needed}, which is beyond the budget" if is_beyond else needed


def _listed(names: Sequence[Name]) -> str:
    words = [quote(name) for name in names[:_MOST_NAMED]]
    if len(names) > _MOST_NAMED:
        words.append(counted(len(names) - _MOST_NAMED, "others"))
    return " and ".join(filter(None, (", ".join(words[:-1]), words[-1])))

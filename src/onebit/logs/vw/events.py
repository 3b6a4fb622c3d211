"""What Vowpal Wabbit's text format and its DSJSON have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from onebit.errors import InputError, quote
from onebit.logs.history import Name

Features = dict[str, Any]

_LARGEST_COST = 3.4e38  # Vowpal Wabbit's largest float, which stands for no cost.


@dataclass(eq=False, slots=True)
class Candidate:
    """An action as an event describes it. A reader makes one object for all equal descriptions."""

    tag: str | None
    features: Features


class VwEvent(NamedTuple):
    line: int
    chosen: Any
    """A position in `candidates`, or without those the action's name."""
    cost: float | None
    probability: object
    context: Features
    candidates: Sequence[Candidate] | None = None
    allowed: Sequence[Name] | None = None
    drop: float = 0.0
    """The chance that it had of being dropped from the log."""
    observed_cost: float | None = None
    """`_original_label_cost`."""
    features: dict[Name, Features] | None = None
    """Of each candidate by its name, in a log where those change from event to event."""


def check_cost(cost: object) -> float:
    if isinstance(cost, int | float) and not isinstance(cost, bool) and abs(cost) < _LARGEST_COST:
        return float(cost)
    raise InputError(f"the cost is {quote(cost)}. Give a finite number.")


def unsupported(kind: str) -> InputError:
    return InputError(
        f"this is a {kind} event. onebit reads the logs of --cb and --cb_adf, "
        "in which an event has one action, chosen from a list."
    )


def check_choice(actions: int, probability: object) -> None:
    if actions == 1 and isinstance(probability, float) and 0 < probability < 0.999:
        raise InputError(
            f"the event has one action, yet its probability is {probability:g}. "
            "List every action that could have been chosen."
        )

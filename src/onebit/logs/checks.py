"""What a logged probability and a logged reward must be, in whatever format they came."""

import sys
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from onebit.errors import InputError, quote
from onebit.limits import MAX_ACTIONS
from onebit.text import counted

# The reciprocal of anything smaller could not be squared.
LEAST_PROBABILITY = 1e-150
IF_SILENCE_MEANS_NO = (
    "If silence means no, give a default reward: default_reward=0, or --default-reward 0. "
    "If only mistakes are reported, give 1."
)


def check_probability(value: Any, place: str) -> float:
    """NaN for None."""
    if value is None:
        return np.nan
    is_number = isinstance(value, float | Real) and not isinstance(value, bool)
    if is_number and LEAST_PROBABILITY <= value <= 1:  # A huge integer compares, but does not convert.
        return float(value)
    raise bad_probability(value, place)


def reward_range(amounts: bool) -> tuple[float, float]:
    return (-sys.float_info.max, sys.float_info.max) if amounts else (0.0, 1.0)


def check_reward(value: Any, place: str, amounts: bool) -> float:
    is_number, (least, most) = isinstance(value, float | Real | np.bool_), reward_range(amounts)
    if is_number and least <= value <= most:
        return float(value)
    raise bad_reward(value, place, amounts)


def bad_probability(value: object, place: str) -> InputError:
    return InputError(
        f"{place}: the probability is {quote(value)}. "
        f"Give the chance with which the logged action was drawn: above 0 (at least {LEAST_PROBABILITY:g}), "
        "and at most 1."
    )


def no_probability(place: str) -> str:
    return f"{place}: the probability is missing."


def bad_reward(value: object, place: str, amounts: bool) -> InputError:
    advice = (
        "Give a finite number."
        if amounts
        else "Give yes or no, or a number from 0 to 1. "
        'For amounts such as dollars, give rewards="amount", or --rewards amount.'
    )
    return InputError(f"{place}: the reward is {'missing' if value is None else quote(value)}. {advice}")


def not_allowed(action: object, place: str) -> InputError:
    return InputError(f"{place}: the action {quote(action)} is not among those that were allowed.")


def too_many_actions(place: str) -> InputError:
    return InputError(f"{place}: there are more different actions than the limit of {MAX_ACTIONS:,}.")


def no_decisions(source: str, notes: Sequence[str] = ()) -> InputError:
    return InputError(" ".join([f"{source} has no decision with a reward.", *notes]))


def default_notes(source: str, missing: int, rows: int, default_reward: float | None) -> list[str]:
    """What a reader says of the rewards that were missing. A log with none at all is refused."""
    if missing and default_reward is not None:
        return [unrewarded_note(missing, default_reward)]
    if missing and missing == rows:
        raise no_decisions(source, [IF_SILENCE_MEANS_NO])
    return []


def unrewarded_note(missing: int, default_reward: float | None) -> str:
    decisions = counted(missing, "decisions")
    if default_reward is not None:
        return f"Gave the default reward of {default_reward:g} to {decisions} with none."
    return f"Left out {decisions} with no reward. {IF_SILENCE_MEANS_NO}"


def unlabelled_note(count: int) -> str:
    return f"Left out {counted(count, 'events')} with no action:cost:probability label."

"""Decisions, their ids, and the counts of what became of them."""

import re
import secrets
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from onebit.errors import InputError, UnknownDecision, quote

Action = TypeVar("Action")
Probability = TypeVar("Probability")

_ISSUED = re.compile(r"[0-9a-f]{16}-[0-9]+")


@dataclass(slots=True, unsafe_hash=True)  # A frozen one takes three times as long to make.
class Decision(Generic[Action, Probability]):
    """What an agent chose. Keep it, or just its `id`, to give feedback later."""

    id: str
    """The one that you gave, or else one that is unique across loads, copies and forks."""
    action: Action
    """A name, or for a `Tagger` a tuple of names, best first. None if it is handed to a person."""
    probability: Probability
    """The propensity: the chance with which this action was drawn, or for a `Tagger` each name's.
    None for a recorded decision that came with none."""
    estimate: Any = None
    """The calibrated chance that the action is right, or for a `Tagger` each name's. None if the policy
    has no such figure, or there is no action."""


@dataclass(slots=True)
class Counts:
    """Decisions, less those cancelled. Each is pending, or in `feedback`, `timeouts` or `dropped`."""

    decisions: int = 0
    feedback: int = 0
    timeouts: int = 0
    dropped: int = 0
    """Given up unanswered, to stay within `max_pending` or the limit on memory."""
    late: int = 0
    """How many of the timeouts got feedback after all."""


def new_prefix() -> str:
    """For the ids of one agent in one process. It is never seeded or saved, so no id comes twice."""
    return f"{secrets.token_hex(8)}-"


def looks_issued(text: str) -> bool:
    return _ISSUED.fullmatch(text) is not None


def id_of(decision: object) -> str:
    id = decision.id if isinstance(decision, Decision) else decision
    if not isinstance(id, str):
        raise UnknownDecision(f"No decision is {quote(id)}. Give what choose returned, or its id.")
    return id


def check_id(id: object) -> str:
    if not isinstance(id, str) or not id:
        raise InputError(f"id must be a string that is not empty, not {quote(id)}.")
    return str.__str__(id)


def ranked_id(id: str, place: int) -> str:
    """For a ranking's decisions, from place 0."""
    return f"{id}:{place + 1}"

"""An agent's log as events in order: decisions, feedback, teaching and changes of actions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from onebit.encoding.literals import Spelling

Name = str | int


@dataclass(slots=True, eq=False)
class Decided:
    place: str
    """Where it stands in its source, for a message."""
    context: Any
    action: Any
    probability: Any
    allowed: Sequence[Name] | None = None
    """Of its request. A ranking's later places were offered only what `excluded` leaves."""
    excluded: tuple[Name, ...] = ()
    reward: Any = None
    """None if none has come. Feedback that came after a timeout stands in the place of the default."""
    answer: Name | None = None
    """The right action, if the feedback named it."""
    timed_out: bool = False
    """Whether the reward is only the default."""
    cancelled: bool = False
    imported: bool = False
    """Whether it is a row of another log, which the agent was given to learn from."""
    agent: str | None = None
    number: int | None = None
    """Among that agent's decisions, from 1."""
    candidates: Mapping[Name, Any] | None = None
    """The features of what was `allowed`, if they came with the request."""
    cost: Any = None
    """As reported with the feedback."""


class Answer(NamedTuple):
    """Feedback that names the right action."""

    action: Name


class Answered(NamedTuple):
    decision: Decided


class Taught(NamedTuple):
    place: str
    context: Any
    answer: Any


class Added(NamedTuple):
    action: Name
    features: Any
    cost: Any = None


class Updated(NamedTuple):
    action: Name
    features: Any


class Removed(NamedTuple):
    action: Name


class Spelled(NamedTuple):
    """The number and date formats of an imported file's columns."""

    spellings: dict[str, Spelling]


Event = Decided | Answered | Taught | Added | Updated | Removed | Spelled


@dataclass
class History:
    source: str
    events: list[Event] = field(default_factory=list)
    job: str | None = None
    actions: dict[Name, Any] = field(default_factory=dict)
    """Those at the start, with their features or None."""
    settings: dict[str, Any] = field(default_factory=dict)
    """The arguments that the agent was made with, less its actions, policy and seed."""
    notes: list[str] = field(default_factory=list)

    @property
    def amounts(self) -> bool:
        return self.settings.get("rewards") == "amount"

    def decisions(self) -> list[Decided]:
        """Those that were acted on: neither cancelled nor handed to a person."""
        made = (each for each in self.events if isinstance(each, Decided))
        return [each for each in made if not each.cancelled and each.action is not None]

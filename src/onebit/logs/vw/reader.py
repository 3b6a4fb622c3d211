"""From Vowpal Wabbit's events, in either of its formats, to a `Log`."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.errors import InputError
from onebit.logs import checks
from onebit.logs.building import build_log
from onebit.logs.history import Decided, Name
from onebit.logs.log import Log
from onebit.logs.tables.reading import Options
from onebit.logs.vw.events import Candidate, Features, VwEvent
from onebit.logs.vw.naming import named
from onebit.text import counted


@dataclass
class VwReader(ABC):
    """Collects a file's events. A subclass parses one format."""

    source: str
    line: int = 1
    """Where to point if anything is wrong."""
    candidates: dict[Hashable, Candidate] = field(default_factory=dict)
    events: list[VwEvent] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)
    """How many events were left out, by the words that say why."""
    notes: list[str] = field(default_factory=list)
    names: set[Name] = field(default_factory=set)
    """Actions that exist, whether or not an event chooses or allows them."""
    unlabelled: list[int] = field(default_factory=list)
    """For each event that names no action, how many came before it that do."""

    @classmethod
    def read(cls, text: bytes, source: str, options: Options) -> Log:
        reader = cls(source)
        try:
            reader.parse(text.decode(errors="replace"))
        except InputError as error:
            raise InputError(f"{source}, line {reader.line:,}: {error}") from None
        return reader._to_log(options.default_reward, options.amounts)

    @abstractmethod
    def parse(self, text: str) -> None: ...

    def no_label(self) -> None:
        self.unlabelled.append(len(self.events))

    def truncated(self, line: int) -> None:
        self.notes.append(f"Left out the last event, as line {line:,} is cut short.")

    def _to_log(self, default_reward: float | None, amounts: bool) -> Log:
        notes = [f"Left out {counted(number, 'events')} {why}." for why, number in self.left_out.items()]
        notes += self.notes
        events = _as_played(self.events, notes)
        missing = sum(event.cost is None for event in events)
        notes += checks.default_notes(self.source, missing, len(events), default_reward)
        if not events:
            notes += [checks.unlabelled_note(len(self.unlabelled))] if self.unlabelled else []
            raise checks.no_decisions(self.source, notes)
        if len({event.candidates is None for event in events}) > 1:
            line = next(event.line for event in events if event.candidates is None)
            raise InputError(f"{self.source}, line {line:,} describes no actions, though other events do.")
        rewards = _rewards([event.cost for event in events], default_reward, amounts, notes)
        items: dict[Name, Features] = {}
        events = events if events[0].candidates is None else named(events, items, notes)
        met = {event.chosen for event in events}.union(self.names, *(event.allowed or () for event in events))
        names = sorted(met, key=lambda name: (isinstance(name, str), name))
        decisions = (
            Decided(
                f"line {at.line:,}",
                at.context or None,
                at.chosen,
                at.probability,
                at.allowed,
                (),
                reward,
                candidates=at.features,
            )
            for at, reward in zip(events, rewards, strict=True)
        )
        shares = _shares([event.drop for event in events], notes)
        changing = events[0].features is not None
        log = build_log(
            self.source, decisions, amounts=amounts, names=() if changing else names, items=items, notes=notes
        )
        job = "recommender" if items or changing else None
        return replace(log, job=job, shares=shares, unlabelled=np.array(self.unlabelled, np.int64))


def _as_played(events: Sequence[VwEvent], notes: list[str]) -> list[VwEvent]:
    """The events, with the action and cost that really were.

    In apprentice mode the application played its own first action. The label is what the model would have
    played, and its cost scores how well it imitated. No field names the mode, so the costs tell.
    """
    differing = [place for place, event in enumerate(events) if event.observed_cost not in (None, event.cost)]
    if not differing:
        return list(events)
    # The mode comes first, and has ended once another action earns something.
    later = range(differing[-1] + 1, len(events))
    end = next(
        (at for at in later if events[at].cost and events[at].chosen != _first(events[at])), len(events)
    )
    played = [
        event._replace(chosen=_first(event), cost=event.observed_cost, probability=1.0)
        if place < end and event.observed_cost is not None
        else event
        for place, event in enumerate(events)
    ]
    count = sum(event.observed_cost is not None for event in events[:end])
    notes.append(
        f"Read {counted(count, 'events')} as logged in apprentice mode, where _label_cost only scores "
        "imitation. The first action was played, with probability 1, and _original_label_cost is its cost."
    )
    return played


def _first(event: VwEvent) -> int:
    return 0 if event.candidates else 1


def _shares(drops: Sequence[float], notes: list[str]) -> Doubles | None:
    if len(set(drops)) == 1:
        return None
    notes.append(
        "Events were dropped at different rates. Evaluation weighs each that was kept by 1 / (1 - pdrop). "
        "Learning takes each once."
    )
    kept = 1.0 - np.array(drops, np.float64)
    return np.divide(float(kept.min()), kept)


def _rewards(
    costs: Sequence[float | None], default: float | None, amounts: bool, notes: list[str]
) -> list[float | None]:
    known = [cost for cost in costs if cost is not None]
    low, high = min(known, default=0.0), max(known, default=0.0)
    if amounts:
        low, high, rule = -1.0, 0.0, "Rewards are amounts, so reward = -cost."
    elif low >= -1 and high <= 0:
        rule = "Costs lie from -1 to 0, so reward = -cost."
        if low == 0:
            rule = "Every cost is 0, which was read as a reward of 0. The log cannot tell actions apart."
        low, high = -1.0, 0.0
    elif low >= 0 and high <= 1:
        low, high, rule = 0.0, 1.0, "Costs lie from 0 to 1, so reward = 1 - cost."
    else:
        low, high = min(low, 0.0), max(high, 0.0)
        rule = (
            f"Costs were scaled to rewards: a cost of {high:g} is 0, and a cost of {low:g} is 1. "
            'To keep their scale, give rewards="amount", or --rewards amount.'
        )
    if known:
        notes.append(rule)
    return [default if cost is None else (high - cost) / (high - low) for cost in costs]

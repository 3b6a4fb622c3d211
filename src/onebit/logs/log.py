"""Past decisions with their rewards, whatever they were read from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onebit.encoding.batches import Contexts
from onebit.encoding.literals import Spelling
from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.errors import InputError
from onebit.logs import checks


@dataclass(frozen=True, eq=False)
class Offers:
    """The distinct sets of actions that were allowed, end to end."""

    starts: Longs
    actions: Indices
    of_rows: Indices
    """Which set each row had."""

    def of(self, row: int) -> Indices:
        offer = self.of_rows[row]
        return self.actions[self.starts[offer] : self.starts[offer + 1]]


class DecisionSources(NamedTuple):
    """For each row of an agent's own log, which agent decided, and the decision's number."""

    agents: NDArray[np.object_]
    numbers: Longs


class Update(NamedTuple):
    """An action's features from this row on."""

    row: int
    action: str | int
    features: Any


@dataclass(frozen=True, eq=False)
class Log:
    """A checked row for each decision, in the order of the decisions."""

    source: str
    """What to call it in a message."""
    names: tuple[str | int, ...]
    """Every action that was chosen or allowed."""
    actions: Indices
    """Each row's place in `names`."""
    rewards: Doubles
    """In [0, 1] unless they are `amounts`, and NaN where none has come."""
    probabilities: Doubles
    """In (0, 1], or NaN where the log gives none."""
    offers: Offers | None = None
    """None if the log does not say what was allowed. Every row's set holds its action."""
    contexts: pl.DataFrame | Sequence[Any] | None = None
    """A typed table, or for each row what `choose` takes, or None if no row has a context."""
    items: Mapping[str | int, Any] = field(default_factory=dict)
    """The first features of those actions that have any, as `Recommender` takes them."""
    job: str | None = None
    """"classifier" or "recommender", if the log says which wrote it."""
    notes: Sequence[str] = ()
    """What the reader left out or converted, in sentences for the user."""
    missing_probability: str | None = None
    """If a row with a reward has no probability, a sentence that says where."""
    shares: Doubles | None = None
    """How much traffic each row stands for, where the most is 1. None if all stand for the same."""
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    """How a table's file wrote its amounts and dates."""
    sources: DecisionSources | None = None
    unlabelled: Longs = field(default_factory=lambda: np.empty(0, np.int64))
    """For each decision of which not even the action is known, how many rows came before it."""
    amounts: bool = False
    candidates: Sequence[Mapping[str | int, Any] | None] | None = None
    """For each row whose request brought its own items, their features then. None if no request did."""
    updates: Sequence[Update] = ()
    """In the order of the rows. An action that has any also has one at row 0."""
    passing: frozenset[str | int] = frozenset()
    """The names that were only ever candidates."""

    @property
    def catalogue(self) -> dict[str | int, Any]:
        """The actions that a Recommender would start with, and their features."""
        return {name: self.items.get(name) for name in self.names if name not in self.passing}

    @property
    def rewarded(self) -> Flags:
        return ~np.isnan(self.rewards)

    def where(self, kept: Flags) -> Self:
        """Some of the rows, with all the actions."""
        if kept.all():
            return self
        kept_before = np.r_[0, kept.cumsum()]
        unlabelled = self.unlabelled[kept[np.minimum(self.unlabelled, len(self) - 1)]]
        updates = [each._replace(row=int(kept_before[each.row])) for each in self.updates]
        return replace(self.taken(np.flatnonzero(kept)), unlabelled=kept_before[unlabelled], updates=updates)

    def taken(self, rows: Longs) -> Self:
        """These rows in this order. What stands between the rows is left as it is."""
        contexts: Any = self.contexts
        if contexts is not None:
            contexts = contexts[rows] if hasattr(contexts, "shape") else [contexts[row] for row in rows]
        return replace(
            self,
            actions=self.actions[rows],
            rewards=self.rewards[rows],
            probabilities=self.probabilities[rows],
            offers=self.offers and replace(self.offers, of_rows=self.offers.of_rows[rows]),
            contexts=contexts,
            shares=None if self.shares is None else self.shares[rows],
            sources=self.sources and DecisionSources(self.sources.agents[rows], self.sources.numbers[rows]),
            candidates=self.candidates and [self.candidates[row] for row in rows],
        )

    def to_learn(self) -> Self:
        """The rows that have a reward, with a note on the others."""
        log = self.where(self.rewarded)
        notes = [checks.unrewarded_note(len(self) - len(log), None)] if len(log) < len(self) else []
        if len(self.unlabelled):
            notes.append(checks.unlabelled_note(len(self.unlabelled)))
        return replace(log, notes=(*self.notes, *notes))

    def each_context(self, *, named: bool = True) -> Iterable[Any]:
        """What `choose` takes, for each row. A table's rows are dicts if `named`."""
        if not isinstance(self.contexts, pl.DataFrame):
            return repeat(None, len(self)) if self.contexts is None else self.contexts
        if not self.contexts.width:
            return repeat(None, len(self))
        return self.contexts.iter_rows(named=True) if named else self.contexts.iter_rows()

    def to_encode(self) -> Contexts:
        return Contexts(self.contexts, len(self), self.source, self.spellings)

    def __len__(self) -> int:
        return len(self.actions)

    def require_probabilities(self, needed_by: str) -> None:
        if self.missing_probability:
            raise InputError(
                f"{self.missing_probability} {needed_by} needs the chance with which each logged action "
                "was drawn. Training the policy auto does not."
            )

"""Past decisions with their rewards, whatever they were read from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from onebit.encoding.batches import Contexts
from onebit.encoding.literals import Spelling
from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.errors import InputError


@dataclass(frozen=True, eq=False)
class Offers:
    """The distinct sets of actions that were allowed, end to end."""

    starts: Longs
    actions: Indices
    of_rows: Indices
    """Which set each row had."""

    def masks(self, rows: slice, width: int) -> Flags:
        """Rows x actions."""
        sets = self.of_rows[rows]
        lengths = self.starts[sets + 1] - self.starts[sets]
        places = np.arange(lengths.sum()) + np.repeat(self.starts[sets] - lengths.cumsum() + lengths, lengths)
        masks = np.zeros((len(sets), width), np.bool_)
        masks[np.repeat(np.arange(len(sets)), lengths), self.actions[places]] = True
        return masks


@dataclass(frozen=True, eq=False)
class Log:
    """A checked row for each decision that has a reward, in the order of the decisions."""

    source: str
    """What to call it in a message."""
    names: tuple[str | int, ...]
    """Every action that was chosen or allowed."""
    actions: Indices
    """Each row's place in `names`."""
    rewards: Doubles
    """In [0, 1]."""
    probabilities: Doubles
    """In (0, 1], or NaN where the log gives none."""
    offers: Offers | None = None
    """None if the log does not say what was allowed. Every row's set holds its action."""
    contexts: pl.DataFrame | Sequence[Any] | None = None
    """A typed table, or for each row what `choose` takes, or None if no row has a context."""
    items: Mapping[str | int, Any] = field(default_factory=dict)
    """The features of those actions that have any, as `Recommender` takes them."""
    job: str | None = None
    """"classifier" or "recommender", if the log says which wrote it."""
    notes: Sequence[str] = ()
    """What the reader left out or converted, in sentences for the user."""
    missing_probability: str | None = None
    """If any probability is missing, a sentence that says where."""
    shares: Doubles | None = None
    """How much traffic each row stands for, where the most is 1. None if all stand for the same."""
    spellings: Mapping[str, Spelling] = field(default_factory=dict)
    """How a table's file wrote its amounts and dates."""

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

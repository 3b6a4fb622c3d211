"""A `Log` put together one decision at a time."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from onebit.encoding.contexts import check
from onebit.errors import InputError, quote
from onebit.limits import MAX_ACTIONS
from onebit.logs import checks
from onebit.logs.history import Added, History
from onebit.logs.log import Log, Makers, Offers
from onebit.text import counted, with_article

_EVERY_ACTION = -1


def log_of(history: History, default_reward: float | None, *, with_imported: bool = False) -> Log:
    """A row for each decision."""
    if history.job not in (None, "classifier", "recommender"):
        raise InputError(
            f"{history.source} is the log of {with_article(history.job)}, "
            "and this takes a classifier's or a recommender's."
        )
    everything = history.decisions()
    decisions = [each for each in everything if with_imported or not each.imported]
    builder, notes = LogBuilder(history.source), list(history.notes)
    for each in decisions:
        reward, allowed = default_reward if each.reward is None else each.reward, each.allowed
        if allowed and each.excluded:
            allowed = tuple(name for name in allowed if name not in each.excluded)
        builder.add(each.place, each.action, each.probability, reward, allowed=allowed, context=each.context)
    if imported := len(everything) - len(decisions):
        notes.append(f"Left out {counted(imported, 'rows')} that learn_from took from another log.")
    unanswered = sum(each.reward is None for each in decisions)
    notes += checks.default_notes(history.source, unanswered, len(decisions), default_reward)
    if unanswered and default_reward is None and history.settings.get("default_reward") is not None:
        notes.append(
            f"The agent's default reward was not given to {counted(unanswered, 'decisions')} "
            "that had not timed out, since feedback could still come."
        )
    added = {each.action: each.features for each in history.events if isinstance(each, Added)}
    items = {name: features for name, features in (history.actions | added).items() if features is not None}
    makers = Makers(
        np.array([each.agent if isinstance(each.agent, str) else None for each in decisions], object),
        np.array([_number(each.number) for each in decisions], np.int64),
    )
    return replace(builder.build(items=items, job=history.job, notes=notes), makers=makers)


def _number(logged: object) -> int:
    """One that is missing counts as the earliest."""
    return logged if type(logged) is int and 0 < logged < 2**63 else 0


class LogBuilder:
    """Checks each decision, and stores each name and each allowed set once.

    Actions are numbered as they are first met, after any that are given as `names`.

    >>> builder = LogBuilder("clicks")
    >>> builder.add("line 1", "b", 0.5, True, allowed=["a", "b"])
    >>> builder.build().names
    ('a', 'b')
    """

    def __init__(self, source: str, names: Iterable[object] = ()) -> None:
        self.source = source
        self._codes: dict[str | int, int] = {}
        self._sets: dict[frozenset[int], int] = {}
        self._actions: list[int] = []
        self._probabilities: list[float] = []
        self._rewards: list[float] = []
        self._offers: list[int] = []
        self._contexts: list[Any] = []
        self._missing_probability: str | None = None
        for name in names:
            self._code(name, source)

    def __len__(self) -> int:
        return len(self._actions)

    def add(
        self,
        place: str,
        action: object,
        probability: object,
        reward: object,
        *,
        allowed: object = None,
        context: Any = None,
    ) -> None:
        """`place` follows the source in any message: "line 7". A reward of None has not come."""
        place = f"{self.source}, {place}"
        chance = checks.check_probability(probability, place)
        value = np.nan if reward is None else checks.check_reward(reward, place)
        if context is not None:
            try:
                check(context)
            except InputError as error:
                raise InputError(f"{place}: {error}") from None
        if allowed is not None and not isinstance(allowed, list | tuple | range):
            raise InputError(f"{place}: the allowed actions must be a list, not {quote(allowed)}.")
        offer = None if allowed is None else frozenset([self._code(name, place) for name in allowed])
        code = self._code(action, place)
        if offer is not None and code not in offer:
            raise checks.not_allowed(action, place)
        if probability is None and reward is not None:
            self._missing_probability = self._missing_probability or checks.no_probability(place)
        self._actions.append(code)
        self._probabilities.append(chance)
        self._rewards.append(value)
        self._offers.append(_EVERY_ACTION if offer is None else self._sets.setdefault(offer, len(self._sets)))
        self._contexts.append(context)

    def build(
        self,
        *,
        items: Mapping[str | int, Any] | None = None,
        job: str | None = None,
        notes: Sequence[str] = (),
    ) -> Log:
        """Where only some decisions say what was allowed, the others had every action."""
        if not self._actions:
            raise InputError(" ".join([str(checks.no_decisions(self.source)), *notes]))
        return Log(
            self.source,
            tuple(self._codes),
            np.array(self._actions, np.int32),
            np.array(self._rewards),
            np.array(self._probabilities),
            self._built_offers(),
            self._contexts if any(context is not None for context in self._contexts) else None,
            {name: features for name, features in (items or {}).items() if name in self._codes},
            job,
            tuple(notes),
            self._missing_probability,
        )

    def _code(self, name: object, place: str) -> int:
        if type(name) is not str and type(name) is not int:
            raise InputError(f"{place}: an action's name is a string or an integer, not {quote(name)}.")
        code = self._codes.setdefault(name, len(self._codes))
        if code >= MAX_ACTIONS:
            raise checks.too_many_actions(place)
        return code

    def _built_offers(self) -> Offers | None:
        if not self._sets:
            return None
        sets, of_rows = dict(self._sets), np.array(self._offers, np.int32)
        if (unsaid := of_rows == _EVERY_ACTION).any():
            of_rows[unsaid] = sets.setdefault(frozenset(range(len(self._codes))), len(sets))
        starts = np.cumsum([0, *map(len, sets)], dtype=np.int64)
        return Offers(starts, np.fromiter(chain.from_iterable(map(sorted, sets)), np.int32), of_rows)

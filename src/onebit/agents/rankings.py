"""Decisions on one action at a time: recorded from elsewhere, or ranked."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from onebit.agents.actions import Name
from onebit.agents.contextual import ContextualAgent, JobChoice, JobLearner
from onebit.agents.decisions import Decision, check_id, ranked_id
from onebit.encoding.contexts import Parsed
from onebit.engine.arrays import Flags
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, whole_number

Given = tuple[int, float | None]
"""The slot of an action that was chosen elsewhere, and the chance that it had."""


class RankingAgent(ContextualAgent[JobLearner, JobChoice]):
    def record(
        self,
        context: Any,
        action: Any,
        probability: float | None = None,
        *,
        id: str | None = None,
        allowed: Iterable[Name] | None = None,
    ) -> Decision[Name, float | None]:
        """A pending decision for a choice that was made elsewhere, with the chance that it had if known."""
        return self._record_ranking(context, [(id, action, probability)], allowed)[0]

    def rank(
        self, context: Any, k: int, *, allowed: Iterable[Name] | None = None, id: str | None = None
    ) -> list[Decision[Name, float]]:
        """`k` decisions on distinct actions, each of which takes feedback.

        Each is chosen from the actions that those before it left, and has its probability among them.
        With `id="page"`, their ids are "page:1", "page:2" and so on.
        """
        k = whole_number(k, "k")
        if k > self._pending.limit:
            raise InputError(
                f"k={k:,} decisions could not all wait within max_pending={self._pending.limit:,}."
            )
        ids = [None if id is None else ranked_id(check_id(id), place) for place in range(k)]
        return self._ranking(context, allowed, ids, ())

    def _record_ranking(
        self,
        context: Any,
        made: Sequence[tuple[str | None, Name, float | None]],
        allowed: Iterable[Name] | None,
    ) -> list[Decision[Name, Any]]:
        given = [(action, self._checked_probability(probability)) for _, action, probability in made]
        return self._ranking(context, allowed, [id for id, _, _ in made], given)

    @abstractmethod
    def _next_choice(self, row: PackedRawRow, left: Flags, earlier: list[Any], given: Given | None) -> Any:
        """For the next place of a ranking. It has the slot `action`, and its `probability`."""

    def _ranked(self, choices: list[Any], decisions: list[Decision[Any, Any]], offer: Any) -> None:
        """Finish one request's choices and decisions, before they are logged and held."""

    def _ranking(
        self,
        context: Any,
        allowed: Iterable[Name] | None,
        ids: Sequence[str | None],
        given: Sequence[tuple[Name, float | None]],
    ) -> list[Decision[Name, Any]]:
        parsed, offer = self._parse(context), self._listed(allowed)
        with self._lock:
            for id in ids:
                self._before_deciding(id)
            with self._on_offer(offer, decides=True) as mask:
                slots = [(self._recorded_slot(action, offer), chance) for action, chance in given]
                choices, decisions = self._places(parsed, mask.copy(), ids, slots)
                self._ranked(choices, decisions, offer)
                if self._log:
                    made = [(each.id, each.action, each.probability) for each in decisions]
                    self._log.decisions(parsed, self._logged_offer(offer), choices[0].number, made)
                for decision, choice in zip(decisions, choices, strict=True):
                    self._hold(decision.id, choice)
                return decisions

    def _places(
        self, context: Parsed, left: Flags, ids: Sequence[str | None], given: Sequence[Given]
    ) -> tuple[list[Any], list[Decision[Name, Any]]]:
        if len(ids) > (offered := np.count_nonzero(left)):
            raise InputError(f"k={len(ids):,} is more than the number of actions on offer, {offered:,}.")
        row, choices, decisions = self._row(context), list[Any](), []
        for place, id in enumerate(ids):
            choices.append(choice := self._next_choice(row, left, choices, given[place] if given else None))
            left[choice.action], chance = False, given[place][1] if given else choice.probability
            name = self._actions.names[choice.action]
            decisions.append(Decision(id or f"{self._prefix}{choice.number}", name, chance))
        return choices, decisions

    def _logged_offer(self, offer: Any) -> Any:
        return offer

"""A hosted agent's decisions, from their making until they leave its memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from onebit.agents.actions import Name
from onebit.agents.decisions import Decision, new_prefix
from onebit.agents.hosts.base import HostedBase
from onebit.agents.hosts.cost import Veto

Offered = list[Name] | dict[Name, Any] | None
"""The names that are allowed, or a recommender's candidates with their features, or None for all actions."""


class Made(NamedTuple):
    """A decision as JSON. One that is yet to be recorded may have no id."""

    id: Any
    action: Any
    probability: Any
    estimate: Any = None


class HostedDecisions(HostedBase):
    """`veto` is asked before a context makes the model grow."""

    def choose(self, context: Any, offered: Offered, id: str | None, veto: Veto) -> list[Made]:
        return self._hold(
            [self._vetoed(veto, self._agent.choose, context, **offer_arguments(offered), id=id)], id
        )

    def rank(self, context: Any, k: int, offered: Offered, id: str | None, veto: Veto) -> list[Made]:
        return self._hold(
            self._vetoed(veto, self._agent.rank, context, k, **offer_arguments(offered), id=id), id
        )

    def record(self, context: Any, offered: Offered, made: Sequence[Made], veto: Veto | None) -> list[Made]:
        """The decisions of one request, as they were made. It draws nothing."""
        given = [each[:3] for each in made]
        return self._hold(
            self._vetoed(veto, self._agent._record_ranking, context, given, **offer_arguments(offered)),
            made[0].id,
        )

    def record_baseline(
        self, context: Any, offered: Offered, made: Made, veto: Veto | None
    ) -> tuple[Made, Any]:
        """Also gives the probability that `choose` had of the same action, or of each of its tags."""
        self._agent._own_chances = own = list[float]()
        try:
            with self._spending_nothing():
                (made,) = self.record(context, offered, [made], veto)
        finally:
            self._agent._own_chances = None
        return made, own if isinstance(made.action, list) else own[0]

    def charged(self, id: str) -> float | None:
        """What a decision in memory has taken from the budget on costs."""
        return self._agent._charged(self._pending.find(id))  # type: ignore[no-any-return]

    def refund(self, charged: float) -> None:
        self._agent._refund(charged)

    def overdue(self, grace_seconds: float) -> Iterator[str]:
        """The oldest id, for as long as it has waited too long. The host must settle each."""
        return self._pending.overdue(grace_seconds)  # type: ignore[no-any-return]

    def excess(self) -> Iterator[str]:
        """The oldest id that is not pinned, for as long as too many wait. The host must spill each."""
        for _ in self._pending.excess():
            if not self._spillable:
                return
            yield next(iter(self._spillable))

    def cancel(self, id: str) -> None:
        self._agent.cancel(id)
        self._release(id)

    @property
    def keeps_places(self) -> bool:
        """Whether it learns in the order of its decisions, spilled ones included."""
        return getattr(self._agent.policy, "learns_in_order", False)

    def spill(self, id: str, *, keep_place: bool = False) -> None:
        """Let a decision leave memory, to wait in the host's store. If it keeps its place, `resume` it."""
        (self._agent._set_aside if keep_place else self._agent._spill)(id)
        self._release(id)

    def resume(self, id: str, number: int, action: Name) -> bool:
        """Let a spilled decision wait in memory again, to be ended at once. False if it has no place."""
        return self.keeps_places and action in self.actions and bool(self._agent._resume(id, number, action))

    def spill_all(self) -> None:
        for id in list(self.pending):
            self.spill(id)

    def await_only_pending(self) -> None:
        """A model file lacks the decisions that waited in another host's store."""
        self._agent._await_only_pending()

    @contextmanager
    def _spending_nothing(self) -> Iterator[None]:
        self._agent._spends = False
        try:
            yield
        finally:
            self._agent._spends = True

    def _hold(self, decisions: list[Decision[Any, Any]], given_id: str | None) -> list[Made]:
        if given_id and given_id.startswith(self._agent._prefix):  # Or the agent might come to issue it too.
            self._agent._prefix = new_prefix()
        made = []
        for each in decisions:
            self._spillable[each.id] = None
            figures = each.action, each.probability, each.estimate
            made.append(Made(each.id, *(map(_listed, figures) if type(each.action) is tuple else figures)))
        return made

    def _release(self, id: str) -> None:
        self._spillable.pop(id, None)
        self.pinned.discard(id)


def offer_arguments(offered: Offered) -> dict[str, Any]:
    return {"allowed": None, "candidates": offered} if isinstance(offered, dict) else {"allowed": offered}


def _listed(value: Any) -> Any:
    return list(value) if type(value) is tuple else value

"""An agent in a host's hands: the host's clock, and its veto on growth."""

import secrets
from collections import OrderedDict, deque
from collections.abc import Callable, Collection
from typing import Any

from onebit.agents.actions import Name
from onebit.agents.hosts.cost import Veto
from onebit.encoding.embedder import Embedder

MAX_PENDING_BYTES = 2**28


class Clock:
    """The host sets it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def __call__(self) -> float:
        return self.seconds


class HostedBase:
    def __init__(self, agent: Any, seconds: float, pinned: Collection[str] | None = None) -> None:
        """`pinned` are the pending decisions that the host's store lacks: by default, all of them."""
        self._agent, self._pending, self.clock = agent, agent._pending, Clock(seconds)
        self.kind: str = agent.kind
        self.takes_answers: bool = agent._takes_answers
        self.has_descriptions = self.has("teach")
        self.has_features = self.has("update_action")
        self.embedder: Embedder | None = agent._encoder.embedder if self.has("predict") else None
        """If it has one, each context must come `with_vector`, or this thread would embed it."""
        agent._is_hosted, agent._lineage = True, agent._lineage or secrets.token_hex(8)
        self._pending.most_bytes = MAX_PENDING_BYTES
        self._pending.restart(self._pending.ages(), agent.wait_seconds, self.clock)
        # A bounded queue would lose decisions that a replica restored later still watches.
        if unanswered := getattr(agent, "_unanswered", None):
            unanswered._queue = deque(unanswered._queue)
        self._slots_when_capped = 0
        self._vetted: object = None
        self.pinned = set(self.pending if pinned is None else pinned)
        self._spillable = OrderedDict.fromkeys(id for id in self.pending if id not in self.pinned)

    @property
    def actions(self) -> Collection[Name]:
        return self._agent._actions.slots.keys()  # type: ignore[no-any-return]

    @property
    def wait_seconds(self) -> float | None:
        return self._pending.wait_seconds  # type: ignore[no-any-return]

    @property
    def default_reward(self) -> Any:
        return self._agent.default_reward

    @property
    def rounds(self) -> int:
        """The number of the latest decision."""
        return int(self._agent._learner.rounds)

    @property
    def pending(self) -> Collection[str]:
        """The ids of the decisions that wait in memory."""
        return self._pending.choices  # type: ignore[no-any-return]

    def has(self, verb: str) -> bool:
        return hasattr(self._agent, verb)

    def _vetoed(self, veto: Veto | None, verb: Callable[..., Any], *given: Any, **named: Any) -> Any:
        # Such a model grows only by getting new arrays.
        if veto and (state := self._agent._learner.state) is not self._vetted:
            if cost := self._agent._stored_cost():
                veto(cost)
            self._vetted = state
        return self._asked(veto, verb, *given, **named)

    def _asked(self, veto: Veto | None, verb: Callable[..., Any], *given: Any, **named: Any) -> Any:
        """Even a question needs room in the model, if it brings candidates."""
        agent = self._agent
        agent._veto = veto
        try:
            return verb(*given, **named)
        finally:
            agent._veto = None

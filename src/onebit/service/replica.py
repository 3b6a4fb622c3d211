"""One server's copy of an agent: its snapshot, with the later events applied in order."""

import json
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any, Self

from onebit.agents.hosts.hosted import Feedback, HostedAgent, Made, Past
from onebit.service.embedders import Embedders, embedded, embedded_item, unpacked
from onebit.service.events import (
    ADD,
    CANCEL,
    DECISIONS,
    LATE,
    REMOVE,
    REWARDS,
    SETTLED,
    TEACH,
    TIMEOUT,
    UPDATE,
    Body,
    Event,
    feedback_in,
)
from onebit.service.offers import offer_in
from onebit.service.stats import Stats
from onebit.service.store.queries import AgentRow, Snapshot
from onebit.service.waiting import WaitingClock


@dataclass(eq=False)
class Replica:
    """Only one thread may change it. A refused change raises before anything has changed."""

    agent: HostedAgent
    time: float
    stats: Stats
    id: int = 0
    seq: int = 0
    """The number of the last event applied."""
    saved: int = 0
    """The number of the last event that the stored snapshot holds."""
    spilled: int = 0
    """How many decisions wait in the store alone."""
    replay_seconds: float = 0.0
    """What the events since the last snapshot took to apply."""
    snapshot_seconds: float = 0.0
    saving: Future[None] | None = None
    clock: WaitingClock = field(default_factory=WaitingClock)

    @classmethod
    def restore(cls, row: AgentRow, snapshot: Snapshot, settings: Body, embedders: Embedders) -> Self:
        state, source = json.loads(zlib.decompress(snapshot.service_state)), f"The snapshot of {row.name}"
        # Store format 1 kept the clients' ids and the settings of waiting outside the model file.
        older = state["format_1"] | {"waiting": settings} if "format_1" in state else {}
        agent = HostedAgent.from_file(
            snapshot.model, source, embedders.locate, state["clock"], pinned=state["pinned"], **older
        )
        stats = Stats.from_json(state["tallies"])
        return cls(agent, state["time"], stats, row.id, snapshot.seq, snapshot.seq, state["spilled"])

    def snapshot(self) -> Callable[[], Snapshot]:
        """Copy the state quickly. Any thread may call the result, which does the slow encoding."""
        agent, seq, encode_model = self.agent, self.seq, self.agent.draft()
        state = {"time": self.time, "clock": agent.clock.seconds, "tallies": self.stats.to_json()}
        text = json.dumps(state | {"spilled": self.spilled, "pinned": list(agent.pinned)})
        return lambda: Snapshot(seq, encode_model(), zlib.compress(text.encode(), 1))

    @property
    def is_saving(self) -> bool:
        return self.saving is not None and not self.saving.done()

    @property
    def pending(self) -> int:
        return len(self.agent.pending) + self.spilled

    def replay(self, event: Event) -> None:
        body, agent = json.loads(event.body), self.agent
        agent.clock.seconds = event.time if event.clock is None else event.clock
        if event.kind in DECISIONS:
            for id, _, _ in body["decisions"]:
                if id in agent.pending:  # Store format 1 had dropped it, with no event to say so.
                    agent.cancel(id)
                    self.stats.dropped += 1
            made = [Made(*each) for each in body["decisions"]]
            self.count(agent.record(_context_in(body), offer_in(body), made, None))
            if "names_cap" in body:
                agent.set_names_cap(body["names_cap"])
            self.spill(body.get("spilled", ()))
        else:
            self.apply(event.kind, event.key or "", event.time, body)
        self.seq, self.time = event.seq, event.time

    def count(self, made: list[Made]) -> None:
        for each in made:
            self.stats.add_decision(each.action)

    def spill(self, ids: Iterable[str]) -> list[str]:
        """Drop these decisions from memory, to wait in the store alone."""
        spilled = []
        for id in ids:
            self.agent.spill(id)
            spilled.append(id)
        self.spilled += len(spilled)
        return spilled

    def apply(self, kind: str, id: str, time: float, body: Body) -> None:
        """Apply any event but a decision."""
        if kind == LATE:
            self.agent.count_late(id, feedback_in(body))
            self.stats.late += 1
        elif kind == SETTLED:
            self.agent.close_implied(id)
            self.spilled -= "spilled" in body
            self.stats.add_reward(time, float(body["reward"]), timeout=False)
        elif kind in REWARDS:
            self._reward(id, time, body, timeout=kind == TIMEOUT)
        elif kind == CANCEL:
            if id in self.agent.pending:
                self.agent.cancel(id)
            else:
                self.spilled -= 1
            self.stats.cancel(body.get("action"), known="action" in body)
        elif kind == ADD and self.agent.has_features:
            self.agent.add_item(body["action"], _features_in(body), body.get("cost"))
        elif kind == ADD:
            vectors = unpacked(body["embedding"]) if "embedding" in body else None
            self.agent.add_action(body["action"], body.get("features"), vectors)
        elif kind == UPDATE:
            self.agent.update_item(body["action"], _features_in(body))
        elif kind == REMOVE:
            self.agent.remove_action(body["action"])
        elif kind == TEACH:
            self.agent.teach(_context_in(body), body["answer"], None)

    def _reward(self, id: str, time: float, body: Body, *, timeout: bool) -> None:
        feedback = Feedback(feedback_in(body), body.get("cost"), timeout)
        if spilled := body.get("spilled"):
            made = Made(id, spilled["action"], spilled["probability"])
            item = unpacked(body["item"]) if "item" in body else None
            past = Past(_context_in(spilled), offer_in(spilled), spilled["excluded"], made, item)
            score = self.agent.learn_spilled(past, feedback)
            self.spilled -= 1
        else:
            score = self.agent.learn(id, feedback)
        self.stats.add_reward(time, score, timeout=timeout)


def _context_in(body: Body) -> Any:
    return embedded(body["context"], body.get("embedding"))


def _features_in(body: Body) -> Any:
    return embedded_item(body.get("features"), body.get("embedding"))

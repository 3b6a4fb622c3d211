"""One server's copy of an agent: its snapshot, with the later events applied in order."""

import json
from collections.abc import Iterable

from onebit.agents.hosting import HostedAgent, Made, Spilled
from onebit.service.events import ADD, CANCEL, DECISIONS, LATE, REMOVE, REWARDS, TIMEOUT, Body, Event
from onebit.service.tallies import Tallies


class Replica:
    """A refused change raises before anything has changed. Only one thread may use it."""

    def __init__(self, agent: HostedAgent, time: float) -> None:
        self.agent, self.seq, self.time = agent, 0, time
        self.tallies = Tallies(decisions=len(agent.pending))
        self.spilled = 0
        """How many decisions wait in the store alone."""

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
                    self.tallies.dropped += 1
            self.decided(agent.record(body["context"], body["allowed"], body["decisions"], None))
            self.spill(body.get("spilled", ()))
        else:
            self.apply(event.kind, event.key or "", event.time, body)
        self.seq, self.time = event.seq, event.time

    def decided(self, made: list[Made]) -> None:
        for _, action, _ in made:
            self.tallies.decided(action)

    def spill(self, ids: Iterable[str]) -> list[str]:
        """Leave these decisions to the store."""
        spilled = []
        for id in ids:
            self.agent.cancel(id)
            spilled.append(id)
        self.spilled += len(spilled)
        return spilled

    def apply(self, kind: str, id: str, time: float, body: Body) -> None:
        """Any event but a decision."""
        if kind == LATE:
            self.agent.count_late(id, body["reward"])
            self.tallies.late += 1
        elif kind in REWARDS:
            self._reward(id, time, body, timeout=kind == TIMEOUT)
        elif kind == CANCEL:
            if id in self.agent.pending:
                self.agent.cancel(id)
            else:
                self.spilled -= 1
            self.tallies.withdrawn(body.get("action"))
        elif kind == ADD:
            self.agent.add_action(body["action"], body.get("features"))
        elif kind == REMOVE:
            self.agent.remove_action(body["action"])
        else:
            self.agent.teach(body["context"], body["answer"], None)

    def _reward(self, id: str, time: float, body: Body, *, timeout: bool) -> None:
        if "spilled" in body:
            score = self.agent.learn_spilled(id, Spilled(**body["spilled"]), body["reward"], timeout=timeout)
            self.spilled -= 1
        else:
            score = self.agent.learn(id, body["reward"], timeout=timeout)
        self.tallies.rewarded(time, score, timeout=timeout)

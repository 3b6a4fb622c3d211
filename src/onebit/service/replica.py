"""One server's copy of an agent: its snapshot, with the later events applied in order."""

import json
import math
import secrets
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple, Self

from onebit.agents.hosts.decisions import Made
from onebit.agents.hosts.hosted import HostedAgent
from onebit.agents.hosts.rewards import Feedback, Past
from onebit.service.catalogue import change_action
from onebit.service.embedders import Embedders, embedded, unpacked
from onebit.service.events import (
    CANCEL,
    CHANGES,
    CONFIRM,
    DECISIONS,
    ENDINGS,
    ERASE,
    LATE,
    REFUSED,
    REWARDS,
    SETTINGS,
    SETTLED,
    SWAP,
    TEACH,
    TIMEOUT,
    Body,
    Event,
    arm_in,
    feedback_in,
)
from onebit.service.lift import Arm, Lift
from onebit.service.offers import offer_in
from onebit.service.splitting import outcome
from onebit.service.stats import Stats
from onebit.service.store.queries import AgentRow, Definition, Snapshot
from onebit.service.waiting import WaitingClock


class Superseded(Exception):
    """An event cannot be replayed. A later snapshot holds it."""


@dataclass
class Version:
    version: int
    time: float
    policy: str
    restored_from: int | None = None


class Overview(NamedTuple):
    """What the dashboard shows of an agent. A snapshot has it too, so that a look need not load the agent."""

    status: Body
    result: Body | None
    as_of: float | None = None
    """The time of its last event, if there have been others since."""

    @classmethod
    def stored(cls, service_state: bytes, *, is_latest: bool) -> Self | None:
        """Older snapshots have none."""
        if "overview" not in (state := _decoded(service_state)):
            return None
        status, result, _ = state["overview"]
        return cls(status, result, None if is_latest else state["time"])


@dataclass(eq=False)
class Replica:
    """Only one thread may change it. A refused change raises before anything has changed."""

    agent: HostedAgent
    time: float
    stats: Stats
    versions: list[Version]
    """Those that are kept, of which the last is live."""
    share: float | None = None
    lift: Lift = field(default_factory=Lift)
    salt: int = field(default_factory=lambda: secrets.randbits(64))
    """For the draws between the agent and a baseline."""
    first_start: Body | None = None
    """What the log's start says of the first version, once that has been replaced."""
    unconfirmed: dict[str, float] = field(default_factory=dict)
    """The decisions that may not have reached their clients, each with the clock's reading at its making."""
    asked_at: float = -math.inf
    """When a client last asked this server about it."""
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
    def restore(cls, row: AgentRow, snapshot: Snapshot, definition: Definition, embedders: Embedders) -> Self:
        state, source = _decoded(snapshot.service_state), f"The snapshot of {row.name}"
        # Store format 1 kept the clients' ids and the settings of waiting outside the model file.
        older = state["format_1"] | {"waiting": definition.settings} if "format_1" in state else {}
        agent = HostedAgent.from_file(
            snapshot.model, source, embedders.locate, state["clock"], pinned=state["pinned"], **older
        )
        replica = cls(agent, state["time"], Stats.from_json(state["tallies"]), [], state.get("share"))
        replica.id, replica.spilled = row.id, state["spilled"]
        replica.seq, replica.unconfirmed = snapshot.seq, state.get("unconfirmed", {})
        replica.saved = snapshot.seq
        if "versions" in state:
            replica.versions = [Version(**each) for each in state["versions"]]
            replica.lift = Lift.from_json(state["lift"])
            replica.first_start = state["first_start"]
        else:  # Before store format 4.
            replica.versions = [Version(1, definition.time, agent.policy)]
        if (seed := definition.settings.get("seed")) is not None:
            replica.salt = seed
        return replica

    def snapshot(self) -> Callable[[], Snapshot]:
        """Copy the state quickly. Any thread may call the result, which does the slow encoding."""
        agent, seq, encode_model = self.agent, self.seq, self.agent.draft()
        state = {"time": self.time, "clock": agent.clock.seconds, "tallies": self.stats.to_json()}
        state |= {
            "versions": list(map(vars, self.versions)),
            "share": self.share,
            "lift": self.lift.to_json(),
        }
        state |= {
            "first_start": self.first_start,
            "unconfirmed": self.unconfirmed,
            "overview": self.overview(),
        }
        text = json.dumps(state | {"spilled": self.spilled, "pinned": list(agent.pinned)})
        return lambda: Snapshot(seq, encode_model(), zlib.compress(text.encode(), 1))

    def status(self) -> Body:
        about = self.agent.describe()
        lift = partial(self.lift.report, amounts=about["rewards"] == "amount")
        versions = [vars(each) | {"lift": lift(each.version)} for each in self.versions]
        about |= {"version": self.version, "versions": versions, "share": self.share, "lift": lift()}
        return about | {"pending": self.pending} | self.stats.report()

    def overview(self) -> Overview:
        return Overview(self.status(), self.agent.result() if self.agent.has("result") else None)

    @property
    def is_saving(self) -> bool:
        return self.saving is not None and not self.saving.done()

    @property
    def version(self) -> int:
        return self.versions[-1].version

    @property
    def pending(self) -> int:
        return len(self.agent.pending) + self.spilled

    @property
    def is_timed(self) -> bool:
        return bool(self.agent.wait_seconds and self.pending)

    def replay(self, event: Event) -> None:
        body, agent = json.loads(event.body), self.agent
        if event.kind == SWAP or "erased" in body:
            raise Superseded
        agent.clock.seconds = event.time if event.clock is None else event.clock
        if event.kind in DECISIONS:
            for id, _, _ in body["decisions"]:
                if id in agent.pending:  # Store format 1 had dropped it, with no event to say so.
                    agent.cancel(id)
                    self.stats.dropped += 1
            made = [Made(*each) for each in body["decisions"]]
            if "split" in body and not body["split"]["by_agent"]:
                agent.record_baseline(_context_in(body), offer_in(body), made[0], None)
            else:
                agent.record(_context_in(body), offer_in(body), made, None)
            self.count(event.seq, body)
            if "names_cap" in body:
                agent.set_names_cap(body["names_cap"])
            self.spill(body.get("spilled", ()), keep_places="places_kept" in body)
        else:
            self.apply(event.kind, event.key or "", event.time, body)
        self.seq, self.time = event.seq, event.time

    def count(self, seq: int, body: Body) -> None:
        """Of an event among DECISIONS."""
        for id, action, _ in body["decisions"]:
            self.stats.add_decision(action)
            if "confirm" in body:
                self.unconfirmed[id] = self.agent.clock.seconds
        if arm := arm_in(seq, body):
            self.lift.open(arm, times_out=self.agent.wait_seconds is not None)

    def spill(self, ids: Iterable[str], *, keep_places: bool = False) -> list[str]:
        """Drop these decisions from memory, to wait in the store alone."""
        spilled = []
        for id in ids:
            self.agent.spill(id, keep_place=keep_places)
            spilled.append(id)
        self.spilled += len(spilled)
        return spilled

    def apply(self, kind: str, id: str, time: float, body: Body) -> None:
        """Apply any event but a decision."""
        if kind == LATE:
            self.agent.count_late(id, feedback_in(body), body.get("cost"))
            self.stats.add_late()
        elif kind == REFUSED:
            self.agent.mark_refused(id, body["reason"])
        elif kind == SETTLED:
            self.agent.close_implied(id)
            self.spilled -= "spilled" in body
            self.stats.add_reward(time, float(body["reward"]), timeout=False)
        elif "unconfirmed" in body or (kind == CANCEL and "timed_out" not in body):
            self._cancel(id, body)
        elif kind in REWARDS:
            self._reward(id, time, body, timeout=kind == TIMEOUT)
        elif kind == CONFIRM:
            for each in body["ids"]:
                self.unconfirmed.pop(each, None)
        elif kind == ERASE:
            self.spill(body["spilled"])
        elif kind == SETTINGS:
            self.agent.configure(body)
            self.share = body.get("share", self.share)
            if self.agent.wait_seconds is None:
                self.lift.stop_holding()
        elif kind in CHANGES:
            change_action(self.agent, kind, body)
        elif kind == TEACH:
            self.agent.teach(_context_in(body), body["answer"], None)
            self.stats.taught += 1
        if kind in ENDINGS:
            self.unconfirmed.pop(id, None)

    def _cancel(self, id: str, body: Body) -> None:
        self._resume(id, body)
        if id in self.agent.pending:
            self.agent.cancel(id)
        else:
            self.spilled -= 1
        if "refund" in body:
            self.agent.refund(body["refund"])
        if "arm" in body:
            self.lift.close(Arm(*body["arm"]), None)
        self.stats.cancel(body.get("action"), known="action" in body)

    def _resume(self, id: str, made: Body) -> bool:
        """Bring a spilled decision back to the place that an experiment has kept for it, if it has."""
        is_back = bool(made.get("number")) and self.agent.resume(id, made["number"], made["action"])
        self.spilled -= is_back
        return is_back

    def _reward(self, id: str, time: float, body: Body, *, timeout: bool) -> None:
        feedback = Feedback(feedback_in(body), body.get("cost"), timeout)
        if (spilled := body.get("spilled")) and spilled.get("number") and self.agent.keeps_places:
            self.agent.check_reward(feedback.reward)
            spilled = None if self._resume(id, spilled) else spilled
        if spilled and spilled.get("erased"):
            self.agent.check_reward(feedback.reward)
            self.spilled, score = self.spilled - 1, None
        elif spilled:
            made = Made(id, spilled["action"], spilled["probability"])
            item = unpacked(body["item"]) if "item" in body else None
            offered, charged = offer_in(spilled), spilled.get("charged")
            past = Past(_context_in(spilled), offered, spilled["excluded"], made, item, charged)
            score = self.agent.learn_spilled(past, feedback)
            self.spilled -= 1
        else:
            score = self.agent.learn(id, feedback)
        self.stats.add_reward(time, score, timeout=timeout, weight=body.get("tags") or 1)
        if "arm" in body:
            self.lift.close(Arm(*body["arm"]), outcome(body["action"], body))


def _context_in(body: Body) -> Any:
    return embedded(body["context"], body.get("embedding"))


def _decoded(service_state: bytes) -> Any:
    return json.loads(zlib.decompress(service_state))

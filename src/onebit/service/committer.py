"""Serves each agent's requests in order, in one thread at a time, and replies once they are committed."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import Connection

from onebit.errors import Error
from onebit.service import limits
from onebit.service.calls import Call
from onebit.service.embedders import Vectors
from onebit.service.errors import NotFound, Unavailable
from onebit.service.journal import Journal
from onebit.service.replica import Replica
from onebit.service.replicas import Replicas
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import AgentRow
from onebit.service.transaction import AgentTransaction
from onebit.service.waiting import counted_until

_THREADS = 8
_LARGEST_GROUP = 1000
_GROUP_SECONDS = 0.5
"""Requests that a group has not reached by then are left for the next."""
_SLOW_SECONDS, _TURNS_TO_REJOIN = 0.02, 100
"""An agent whose group takes this much processor time has its turns to itself, until so many are quick."""
_TICK_SECONDS = 0.25
_TICKS = ""
"""Stands for the thread that ticks, since no agent has this name."""

_log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Request:
    """One call on the agent `name`, and once it is served its result or error."""

    name: str
    call: Call[Any]
    vectors: Vectors | None = None
    batcher: Any = None
    """None if it is the server's own."""
    abandoned: bool = False
    """Whether its client has been told that the store is not answering."""
    done: bool = False
    result: Any = None
    error: BaseException | None = None


Groups = dict[str, list[Request]]


class _Change(NamedTuple):
    replica: Replica
    journal: Journal
    row: AgentRow
    """As it is to be."""


class Committer:
    def __init__(self, database: Database, replicas: Replicas, limits: limits.Limits) -> None:
        self.failing = False
        """Whether the store has refused a write, or a read, and has taken no write since."""
        self._database, self._replicas, self._limits = database, replicas, limits
        self._threads = ThreadPoolExecutor(_THREADS, "onebit-commit")
        self._queues: dict[str, deque[Request]] = {}
        """An agent has one while it is being served or loaded, or awaits a thread."""
        self._changed = threading.Condition()
        self._busy_since: dict[str, float] = {}
        self._slow: dict[str, int] = {}
        self._contended: set[str] = set()
        """The agents that another server has been seen to write."""
        self._closed = threading.Event()
        self.awaiting_load: set[str] = set()
        """The agents for whose loading a client's write is waiting."""
        self.draining = False
        """Whether the server has stopped taking requests, and only finishes those that it has."""

    def start(self, reply: Callable[[list[Request]], None], tick: Callable[[], None]) -> None:
        """Its threads call `reply` with finished requests, and `tick` now and then."""
        self._reply, self.tick = reply, tick
        self._ticker = threading.Thread(target=self._keep_ticking, name="onebit-tick", daemon=True)
        self._ticker.start()

    def stop(self) -> None:
        with self._changed:
            self._closed.set()
        self._ticker.join()
        self._replicas.cancel_loads()
        self.wait_until_idle()
        self._threads.shutdown()

    def wait_until_idle(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._queues)

    def stuck(self) -> set[str]:
        """The agents that have got nowhere for so long that the store must have frozen."""
        limit = time.monotonic() - limits.STUCK_SECONDS
        return {name for name, since in self._busy_since.copy().items() if since < limit}

    def submit(self, requests: Iterable[Request]) -> list[Request]:
        """Queue the requests. Gives those that cannot be served just now."""
        refused, woken, stuck = [], [], self.stuck()
        with self._changed:
            for request in requests:
                if self._closed.is_set() or request.name in stuck:
                    refused.append(request)
                elif request.name in self._queues:
                    self._queues[request.name].append(request)
                    if request.name not in self._busy_since and request.name not in woken:
                        self._note_wait_for_load([request])
                else:
                    self._queues[request.name] = deque([request])
                    woken.append(request.name)
            self._schedule(woken)
        return refused

    def note_fault(self, error: Unavailable) -> None:
        if not self.failing:
            _log.error("The store %s has failed: %s", self._database.name, error.__cause__)
        self.failing = True
        for replica in self._replicas.loaded.copy().values():
            replica.clock.interrupt()

    def note_write(self) -> None:
        if self.failing:
            _log.warning("The store %s works again.", self._database.name)
        self.failing = False

    def _keep_ticking(self) -> None:
        while not self._closed.is_set():
            self._busy_since[_TICKS] = time.monotonic()
            try:
                self.tick()
            except Unavailable as error:
                self.note_fault(error)
            except Exception:
                _log.exception("Maintenance failed.")
            del self._busy_since[_TICKS]
            self._closed.wait(_TICK_SECONDS)

    # Turns. After each, its agents go to the back, so that busy ones leave threads for the others.

    def _schedule(self, names: Iterable[str]) -> None:
        """Quick agents share a turn, and so a commit. Any other gets its own."""
        with self._changed:
            together = []
            for name in names:
                if not (queue := self._queues[name]):
                    del self._queues[name]
                    self._busy_since.pop(name, None)
                    self._changed.notify_all()
                    continue
                self._busy_since[name] = time.monotonic()
                if name in self._slow or name in self._contended or queue[0].call.alone:
                    self._threads.submit(self._take_turn, [name])
                else:
                    together.append(name)
            if together:
                self._threads.submit(self._take_turn, together)

    def _take_turn(self, names: list[str]) -> None:
        groups = {name: _next_group(self._queues[name]) for name in names}
        try:
            served = self._commit(groups)
        except Exception as error:
            served = self._fail(groups, error)
        self._finish([request for name, count in served.items() for request in groups[name][:count]])
        for name, group in groups.items():
            self._queues[name].extendleft(reversed(group[served.get(name, 0) :]))
            if name not in served:
                self._load(name)
            elif replica := self._replicas.loaded.get(name):
                try:
                    self._replicas.save_if_due(replica)
                except Exception:
                    _log.exception("Cannot take a snapshot of %s.", name)
        self._schedule(served)

    def _fail(self, groups: Groups, error: Exception) -> dict[str, int]:
        """A defect that one request has met must not fail the others, so each is tried alone."""
        requests = [request for group in groups.values() for request in group]
        if isinstance(error, Unavailable):
            self.note_fault(error)
        for request in requests:
            request.error, request.call.alone = error, True
        is_final = isinstance(error, Unavailable) or len(requests) == 1
        return {name: len(group) * is_final for name, group in groups.items()}

    def _load(self, name: str) -> None:
        with self._changed:
            del self._busy_since[name]
            self._note_wait_for_load(self._queues[name])
        self._replicas.load(name).add_done_callback(partial(self._resume, name))

    def _note_wait_for_load(self, requests: Iterable[Request]) -> None:
        self.awaiting_load |= {each.name for each in requests if each.batcher and each.call.writes}

    def _resume(self, name: str, load: Future[None]) -> None:
        is_stopping = load.cancelled() or self._closed.is_set()
        error = Unavailable("The server is stopping.") if is_stopping else load.exception()
        with self._changed:
            self.awaiting_load.discard(name)
            queue = self._queues[name]
            failed = [queue.popleft() for _ in range(len(queue) if error else 0)]
            for request in failed:
                request.error = error
            self._finish(failed)
            self._schedule([name])

    def _finish(self, requests: list[Request]) -> None:
        for request in requests:
            request.done = True
        self._reply(requests)

    # One transaction.

    def _commit(self, groups: Groups) -> dict[str, int]:
        """How many of each group it has served. An agent that has to be loaded is left out.

        SQLite has one lock for all agents. So it is taken only to write, unless another server interferes.
        """
        writes = any(each.call.writes for group in groups.values() for each in group)
        locks = writes and not (self._database.is_sqlite and self._contended.isdisjoint(groups))
        served, changes = dict[str, int](), dict[str, _Change]()
        try:
            with self._database.transaction(write=locks) as connection:
                rows = queries.find(connection, groups, lock=locks)
                for name, group in groups.items():
                    started = time.thread_time()
                    if (row := rows.get(name)) is None:
                        served[name] = len(group)
                        for request in group:
                            request.error = NotFound.agent(name)
                    elif replica := self._replicas.current(connection, row):
                        served[name], journal, after = self._serve(connection, row, replica, group)
                        self._note_cost(name, seconds := time.thread_time() - started)
                        replica.replay_seconds += bool(journal.events) * seconds
                        if after != row:
                            changes[name] = _Change(replica, journal, after)
                for change in changes.values() if locks else ():
                    change.journal.write(connection, change.row)
            for name in self._write_unless_overtaken(changes) if changes and not locks else ():
                self._contended.add(name)
                del served[name], changes[name]
        except Exception as error:
            # Memory is ahead of the store, or may be. The store is the truth, so these are loaded afresh.
            for name in groups if writes or not isinstance(error, Unavailable) else ():
                self._replicas.loaded.pop(name, None)
            raise
        for name in groups.keys() - served.keys():
            self._replicas.loaded.pop(name, None)
        for replica, journal, _ in changes.values():
            if journal.events:
                self.note_write()
            if journal.snapshot:
                replica.saved, replica.replay_seconds = journal.snapshot.seq, 0.0
        return served

    def _write_unless_overtaken(self, changes: dict[str, _Change]) -> list[str]:
        """Gives the agents that another server has changed since they were read."""
        overtaken = []
        with self._database.transaction(write=True) as connection:
            rows = queries.find(connection, changes, lock=True)
            for name, (_, journal, after) in changes.items():
                now, read = rows.get(name), journal.row
                if now and (now.id, now.head, now.clock) == (read.id, read.head, read.clock):
                    journal.write(connection, after._replace(pruned=now.pruned))
                else:
                    overtaken.append(name)
        return overtaken

    def _note_cost(self, name: str, seconds: float) -> None:
        if seconds > _SLOW_SECONDS:
            self._slow[name] = _TURNS_TO_REJOIN
        elif (turns := self._slow.pop(name, 0)) > 1:
            self._slow[name] = turns - 1

    def _serve(
        self, connection: Connection, row: AgentRow, replica: Replica, group: list[Request]
    ) -> tuple[int, Journal, AgentRow]:
        """How many it has served, what they have added, and the agent's row as they leave it."""
        agent, now, calls = replica.agent, time.time(), [each.call for each in group]
        ending = {each.decision for each in calls if each.decision}
        keys = {key for each in calls for key in each.keys} | {id for id in ending if id not in agent.pending}
        waiting = (ending if replica.lift.waiting else set()) | (keys if replica.spilled else set())
        journal = Journal(connection, row, keys, waiting)
        agent.clock.seconds = max(agent.clock.seconds, row.clock)
        writes, accepting = any(each.writes for each in calls), not (self.failing or self.draining)
        if clock_runs := agent.wait_seconds and accepting and writes:
            agent.clock.seconds = replica.clock.advance(
                agent.clock.seconds, row.clock_time, now, replica.pending
            )
        if any(each.batcher and each.call.keeps_loaded for each in group):
            replica.asked_at = time.monotonic()
        served = _serve_each(AgentTransaction(replica, journal, self._limits, now), group)
        if writes:
            row = row._replace(head=replica.seq, timed=replica.is_timed)
        if clock_runs or journal.events:
            row = row._replace(
                clock=replica.agent.clock.seconds, clock_time=counted_until(row.clock_time, now)
            )
        return served, journal, row


def _next_group(queue: deque[Request]) -> list[Request]:
    group = [queue.popleft()]
    while queue and len(group) < _LARGEST_GROUP and not (group[0].call.alone or queue[0].call.alone):
        group.append(queue.popleft())
    return group


def _serve_each(transaction: AgentTransaction, group: list[Request]) -> int:
    deadline = time.perf_counter() + _GROUP_SECONDS
    for served, request in enumerate(group, 1):
        request.result = request.error = None
        try:
            request.result = None if request.abandoned else request.call.serve(transaction, request.vectors)
        except Error as error:
            # Its frames lead back to the request, a cycle that would keep large bodies in memory.
            request.error, error.__context__ = error.with_traceback(None), None
        if time.perf_counter() > deadline:
            return served
    return len(group)

"""The one thread that serves all agents. It commits whatever requests are waiting together, then replies."""

import logging
import queue
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from sqlalchemy import Connection

from onebit.errors import Error
from onebit.service import limits
from onebit.service.errors import NotFound, Unavailable
from onebit.service.journal import Journal
from onebit.service.replica import Replica
from onebit.service.replicas import Replicas
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import AgentRow
from onebit.service.transaction import AgentTransaction
from onebit.service.waiting import counted_until

_LARGEST_GROUP = 256
_TICK_SECONDS = 0.25

_log = logging.getLogger(__name__)


@dataclass(slots=True, eq=False)
class Request:
    """One call on the agent `name`, and once it is served its result or error."""

    name: str
    serve: Callable[[AgentTransaction], Any]
    writes: bool
    keys: Sequence[str] = ()
    """The ids whose stored events it needs."""
    decision: str | None = None
    """The id of the decision that it ends, whose events it needs only if that is not waiting in memory."""
    batcher: Any = None
    abandoned: bool = False
    """Whether its client has been told that the store is not answering."""
    result: Any = None
    error: BaseException | None = None


class Committer:
    def __init__(self, database: Database, replicas: Replicas, limits: limits.Limits) -> None:
        self.failing = False
        """Whether the store has refused a write, or a read, and has taken no write since."""
        self._database, self._replicas, self._limits = database, replicas, limits
        self._queue: queue.SimpleQueue[list[Request]] = queue.SimpleQueue()
        self._busy_since: float | None = None
        self._closed = False
        self.awaiting_load: set[str] = set()
        """The agents for whose loading a write is waiting."""
        self.draining = False
        """Whether the server has stopped taking requests, and only finishes those that it has."""

    def start(self, reply: Callable[[list[Request]], None], tick: Callable[[], None]) -> None:
        """Start the thread, which calls `reply` with finished requests and `tick` now and then."""
        self._reply, self.tick = reply, tick
        self._thread = threading.Thread(target=self._run, name="onebit-commit", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._closed = True
        self._queue.put([])
        self._thread.join()

    @property
    def stuck(self) -> bool:
        since = self._busy_since
        return since is not None and time.monotonic() - since > limits.STUCK_SECONDS

    def submit(self, requests: list[Request]) -> bool:
        """Queue the requests. False if they cannot be served just now."""
        if self._closed or self.stuck:
            return False
        self._queue.put(requests)
        return True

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

    def _run(self) -> None:
        due = 0.0
        while True:
            requests = self._gather(max(due - time.monotonic(), 0.0))
            self._busy_since = time.monotonic()
            if requests:
                self.serve(requests)
            if self._closed and self._queue.empty():
                return
            if time.monotonic() >= due:
                try:
                    self.tick()
                except Unavailable as error:
                    self.note_fault(error)
                except Exception:
                    _log.exception("Maintenance failed.")
                due = time.monotonic() + _TICK_SECONDS
            self._busy_since = None

    def _gather(self, seconds: float) -> list[Request]:
        try:
            group = list(self._queue.get(timeout=seconds))
        except queue.Empty:
            return []
        while len(group) < _LARGEST_GROUP and not self._queue.empty():
            group += self._queue.get()
        return group

    def serve(self, requests: list[Request]) -> None:
        by_name: defaultdict[str, list[Request]] = defaultdict(list)
        for request in requests:
            request.result = request.error = None
            by_name[request.name].append(request)
        changed, unloaded = list[str](), list[str]()
        try:
            self._transact(by_name, any(request.writes for request in requests), changed, unloaded)
        except Exception as error:
            # Memory is ahead of the store, or may be. The store is the truth, so these are loaded afresh.
            for name in changed:
                self._replicas.loaded.pop(name, None)
            if isinstance(error, Unavailable):
                self.note_fault(error)
            elif len(requests) > 1:  # A defect that one request has met must not fail the others.
                for request in requests:
                    self.serve([request])
                return
            self._fail(requests, error)
            return
        for name in unloaded:
            if any(request.writes for request in by_name[name]):
                self.awaiting_load.add(name)
            self._replicas.load(name).add_done_callback(partial(self._resume, by_name.pop(name)))
        self._reply([request for served in by_name.values() for request in served])

    def _transact(
        self, by_name: dict[str, list[Request]], write: bool, changed: list[str], unloaded: list[str]
    ) -> None:
        wrote = False
        with self._database.transaction(write=write) as connection:
            rows = queries.find(connection, by_name, lock=write)
            for name, requests in by_name.items():
                if name not in rows:
                    for request in requests:
                        request.error = NotFound.agent(name)
                    continue
                changed.append(name)
                replica = self._replicas.current(connection, rows[name])
                if replica is None:
                    unloaded.append(name)
                if replica and self._serve_agent(connection, rows[name], replica, requests):
                    wrote = True
                else:
                    changed.pop()
        if wrote:
            self.note_write()

    def _serve_agent(
        self, connection: Connection, row: AgentRow, replica: Replica, requests: list[Request]
    ) -> bool:
        """Serve one agent's requests, and say whether they added events."""
        agent, now = replica.agent, time.time()
        keys = {key for request in requests for key in request.keys}
        keys |= {each.decision for each in requests if each.decision and each.decision not in agent.pending}
        waiting = {each.decision for each in requests if each.decision and replica.lift.waiting}
        journal = Journal(connection, row, keys, waiting | keys if replica.spilled else waiting)
        agent.clock.seconds = max(agent.clock.seconds, row.clock)
        accepting = not (self.failing or self.draining)
        if clock_runs := agent.wait_seconds and accepting and any(each.writes for each in requests):
            agent.clock.seconds = replica.clock.advance(
                agent.clock.seconds, row.clock_time, now, replica.pending
            )
        transaction = AgentTransaction(replica, journal, self._limits, now)
        for request in requests:
            if request.abandoned:
                continue
            started, seq = time.perf_counter(), replica.seq
            try:
                request.result = request.serve(transaction)
            except Error as error:
                # Its frames lead back to the request, a cycle that would keep large bodies in memory.
                request.error, error.__context__ = error.with_traceback(None), None
            else:
                replica.replay_seconds += (replica.seq > seq) * (time.perf_counter() - started)
        journal.write()
        if clock_runs or journal.events:
            clock_time = counted_until(row.clock_time, now)
            queries.advance(connection, row.id, replica.seq, agent.clock.seconds, clock_time)
        return bool(journal.events)

    def _resume(self, requests: list[Request], load: Any) -> None:
        self.awaiting_load.discard(requests[0].name)
        error = (
            Unavailable("The server is stopping.") if load.cancelled() or self._closed else load.exception()
        )
        if error is None:
            self._queue.put(requests)
        else:
            self._fail(requests, error)

    def _fail(self, requests: list[Request], error: BaseException) -> None:
        for request in requests:
            request.error = error
        self._reply(requests)

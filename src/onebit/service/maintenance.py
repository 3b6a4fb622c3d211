"""Periodic work: follow other servers, time decisions out, take snapshots and delete old events."""

import math
import time

from onebit.service import calls
from onebit.service.committer import Committer, Request
from onebit.service.replicas import Replicas
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import AgentRow
from onebit.service.transaction import AgentTransaction
from onebit.service.waiting import HOLD_SECONDS, STALL_SECONDS

FOLLOW_SECONDS = 60.0
"""For this long after its last request here, an agent that another server writes is kept in memory."""
_RETRY_SECONDS = 5.0
_PRUNE_SECONDS = 60.0


class Maintenance:
    """It has a thread of its own, and changes agents only through the committer."""

    def __init__(
        self, database: Database, replicas: Replicas, committer: Committer, retention: float | None
    ) -> None:
        self._database, self._replicas, self._committer = database, replicas, committer
        self.retention = retention
        self._latest: dict[int, tuple[Request, float]] = {}
        """By an agent's id, the last request for it and when that was made."""
        self._due: list[Request] = []
        self._next_prune: dict[int, float] = {}

    def tick(self) -> None:
        if self._committer.failing:
            with self._database.transaction(write=True) as connection:
                queries.probe(connection)
            self._committer.note_write()
        for name in self._committer.awaiting_load.copy():
            with self._database.transaction(write=True) as connection:
                queries.hold_clock(connection, name, time.time() + HOLD_SECONDS)
        loaded = set(self._replicas.loaded)
        with self._database.transaction(write=False) as connection:
            rows, deleted = queries.all_agents(connection), queries.deleted_with_events(connection)
        for name in loaded - {row.name for row in rows}:
            self._replicas.loaded.pop(name, None)
        for id in (self._latest.keys() | self._next_prune.keys()) - {row.id for row in rows}:
            self._latest.pop(id, None)
            self._next_prune.pop(id, None)
        try:
            for row in rows:
                if self.retention is not None:
                    self._prune(row, self.retention)
                self._tend(row)
        finally:
            due, self._due = self._due, []
            for refused in self._committer.submit(due):  # Together, so that they share a commit.
                refused.done = True
        if deleted is not None:
            with self._database.transaction(write=True) as connection:
                queries.sweep(connection, deleted)

    def _tend(self, row: AgentRow) -> None:
        replica, serving = self._replicas.loaded.get(row.name), not self._committer.draining
        if replica is None:
            if serving and row.timed and time.time() - row.clock_time > STALL_SECONDS:  # No server has it.
                self._ask(row, calls.plain(AgentTransaction.expire_overdue))
        elif row.head > replica.seq and time.monotonic() - replica.asked_at > FOLLOW_SECONDS:
            self._replicas.loaded.pop(row.name, None)
        elif serving and replica.is_timed:
            self._ask(row, calls.plain(AgentTransaction.expire_overdue))
        elif row.head != replica.seq or self._replicas.is_due(replica):
            self._ask(row, calls.plain(_catch_up, writes=False))

    def _ask(self, row: AgentRow, call: calls.Call[None]) -> None:
        """One at a time, and seldom for an agent that cannot be loaded."""
        if latest := self._latest.get(row.id):
            request, when = latest
            cannot_load = request.error and row.name not in self._replicas.loaded
            if not request.done or (cannot_load and time.monotonic() - when < _RETRY_SECONDS):
                return
        self._due.append(request := Request(row.name, call))
        self._latest[row.id] = request, time.monotonic()

    def _prune(self, row: AgentRow, retention: float) -> None:
        if time.monotonic() < self._next_prune.get(row.id, 0.0):
            return
        with self._database.transaction(write=False) as connection:
            through = queries.last_before(connection, row, time.time() - retention)
        # Only what a snapshot holds may go. The rest waits for the next.
        if unsaved := through > row.saved:
            self._ask(row, calls.plain(_save_soon, writes=False))
        if (through := min(through, row.saved)) > row.pruned:
            with self._database.transaction(write=True) as connection:
                queries.prune(connection, row, through)
        if through - row.pruned < queries.MOST_PRUNED:
            pause = min(_RETRY_SECONDS if unsaved else _PRUNE_SECONDS, retention / 4)
            self._next_prune[row.id] = time.monotonic() + pause


def _catch_up(_: AgentTransaction) -> None:
    """Nothing more to do: the committer brings an agent up to date first, and saves it after if due."""


def _save_soon(transaction: AgentTransaction) -> None:
    transaction.replica.replay_seconds = math.inf

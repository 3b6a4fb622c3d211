"""Periodic work: follow other servers, time decisions out, take snapshots and delete old events."""

import time

from onebit.service.committer import Committer, Request
from onebit.service.replica import Replica
from onebit.service.replicas import Replicas
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import AgentRow
from onebit.service.transaction import AgentTransaction
from onebit.service.waiting import HOLD_SECONDS

_RETRY_SECONDS = 5.0
_PRUNE_SECONDS = 60.0


class Maintenance:
    """It runs on the committer's thread."""

    def __init__(
        self, database: Database, replicas: Replicas, committer: Committer, retention: float | None
    ) -> None:
        self._database, self._replicas, self._committer = database, replicas, committer
        self.retention = retention
        self._next_load = 0.0
        self._next_prune: dict[int, float] = {}

    def tick(self) -> None:
        if self._committer.failing:
            with self._database.transaction(write=True) as connection:
                queries.probe(connection)
            self._committer.note_write()
        for name in self._committer.awaiting_load.copy():
            with self._database.transaction(write=True) as connection:
                queries.hold_clock(connection, name, time.time() + HOLD_SECONDS)
        with self._database.transaction(write=False) as connection:
            rows = {row.name: row for row in queries.all_agents(connection)}
            deleted = queries.deleted_with_events(connection)
        loaded, serving = self._replicas.loaded, not self._committer.draining
        for name in loaded.copy().keys() - rows.keys():
            self._next_prune.pop(loaded.pop(name).id, None)
        if time.monotonic() >= self._next_load and (absent := rows.keys() - loaded.copy().keys()):
            self._next_load = time.monotonic() + _RETRY_SECONDS
            for name in absent:
                self._replicas.load(name)
        due = [
            Request(name, AgentTransaction.expire_overdue if timed else _catch_up, writes=timed)
            for name, each in loaded.copy().items()
            if (timed := serving and bool(each.agent.wait_seconds and each.pending))
            or (name in rows and rows[name].head != each.seq)
        ]
        if due:
            self._committer.serve(due)
        for name, each in loaded.copy().items():
            self._replicas.save_if_due(each)
            if self.retention is not None and name in rows and rows[name].id == each.id:
                self._prune(rows[name], each, self.retention)
        if deleted is not None:
            with self._database.transaction(write=True) as connection:
                queries.sweep(connection, deleted)

    def _prune(self, row: AgentRow, replica: Replica, retention: float) -> None:
        if time.monotonic() < self._next_prune.get(row.id, 0.0):
            return
        with self._database.transaction(write=False) as connection:
            through = min(queries.last_before(connection, row, time.time() - retention), replica.seq)
        # Only what a snapshot holds may go. The rest waits for the next.
        if unsaved := through > replica.saved:
            self._replicas.save_if_due(replica, force=True)
        if (through := min(through, replica.saved)) > row.pruned:
            with self._database.transaction(write=True) as connection:
                queries.prune(connection, row, through)
        if through - row.pruned < queries.MOST_PRUNED:
            pause = min(_RETRY_SECONDS if unsaved else _PRUNE_SECONDS, retention / 4)
            self._next_prune[row.id] = time.monotonic() + pause


def _catch_up(_: AgentTransaction) -> None:
    """Nothing more to do: the committer brings an agent up to date before any request."""

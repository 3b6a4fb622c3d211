"""What the service does unasked: follow other servers, time decisions out, take snapshots and tidy up."""

import time

from onebit.service import store
from onebit.service.committer import Committer, Request
from onebit.service.database import Database
from onebit.service.replicas import Held, Replicas
from onebit.service.store import AgentRow
from onebit.service.turn import Turn
from onebit.service.waiting import HOLD_SECONDS

_RETRY_SECONDS = 5.0
_PRUNE_SECONDS = 60.0


class Upkeep:
    """It runs on the committer's thread."""

    def __init__(
        self, database: Database, replicas: Replicas, committer: Committer, retention: float | None
    ) -> None:
        self._database, self._replicas, self._committer = database, replicas, committer
        self._retention = retention
        self._next_load = 0.0
        self._next_prune: dict[int, float] = {}

    def tick(self) -> None:
        if self._committer.failing:
            with store.transaction(self._database, write=True) as connection:
                store.probe(connection)
            self._committer.note_write()
        for name in self._committer.held_up.copy():
            with store.transaction(self._database, write=True) as connection:
                store.hold_clock(connection, name, time.time() + HOLD_SECONDS)
        with store.transaction(self._database, write=False) as connection:
            rows = {row.name: row for row in store.all_agents(connection)}
            deleted = store.deleted_with_events(connection)
        held, serving = self._replicas.held, not self._committer.draining
        for name in held.copy().keys() - rows.keys():
            self._next_prune.pop(held.pop(name).id, None)
        if time.monotonic() >= self._next_load and (absent := rows.keys() - held.copy().keys()):
            self._next_load = time.monotonic() + _RETRY_SECONDS
            for name in absent:
                self._replicas.load(name)
        due = [
            Request(name, Turn.expire_overdue if timed else _nothing, writes=timed)
            for name, each in held.copy().items()
            if (timed := serving and bool(each.replica.agent.wait_seconds and each.replica.pending))
            or (name in rows and rows[name].head != each.replica.seq)
        ]
        if due:
            self._committer.serve(due)
        for name, each in held.copy().items():
            if each.snapshot_due:
                self._replicas.save_soon(each)
            if self._retention is not None and name in rows and rows[name].id == each.id:
                self._prune(rows[name], each, self._retention)
        if deleted is not None:
            with store.transaction(self._database, write=True) as connection:
                store.sweep(connection, deleted)

    def save_all(self) -> None:
        """So that the next start, perhaps of another version, has nothing to replay."""
        for held in self._replicas.held.copy().values():
            if held.replica.seq > held.saved:
                self._replicas.save(held)

    def _prune(self, row: AgentRow, held: Held, retention: float) -> None:
        if time.monotonic() < self._next_prune.get(row.id, 0.0):
            return
        with store.transaction(self._database, write=False) as connection:
            through = min(store.last_before(connection, row, time.time() - retention), held.replica.seq)
        # Only what a snapshot holds may go. The rest waits for the next.
        if (unsaved := through > held.saved) and not held.is_saving:
            self._replicas.save_soon(held)
        if (through := min(through, held.saved)) > row.pruned:
            with store.transaction(self._database, write=True) as connection:
                store.prune(connection, row, through)
        if through - row.pruned < store.MOST_PRUNED:
            pause = min(_RETRY_SECONDS if unsaved else _PRUNE_SECONDS, retention / 4)
            self._next_prune[row.id] = time.monotonic() + pause


def _nothing(turn: Turn) -> None:
    """A turn begins by catching up with the store."""

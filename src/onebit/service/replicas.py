"""The agents that this server holds in memory, and how they follow the store."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from sqlalchemy import Connection

from onebit.service import snapshots, store
from onebit.service.database import Database
from onebit.service.refusals import Unavailable
from onebit.service.replica import Replica
from onebit.service.store import AgentRow
from onebit.service.waiting import WaitingClock

REPLAY_SECONDS = 2.0
"""A snapshot is due once the events since the last took this long to apply, which bounds a restart."""
_WORK_A_SNAPSHOT = 5
"""For a large model the bound is instead this many times what a snapshot takes."""
_FAR_BEHIND = 20_000

_log = logging.getLogger(__name__)


@dataclass
class Held:
    id: int
    replica: Replica
    saved: int
    work_seconds: float = 0.0
    snapshot_seconds: float = 0.0
    saving: Future[None] | None = None
    clock: WaitingClock = field(default_factory=WaitingClock)

    @property
    def is_saving(self) -> bool:
        return self.saving is not None and not self.saving.done()

    @property
    def snapshot_due(self) -> bool:
        if self.is_saving:
            return False
        return self.work_seconds >= max(REPLAY_SECONDS, _WORK_A_SNAPSHOT * self.snapshot_seconds)


class Replicas:
    """Loading and saving are slow, and have threads of their own. All else is for the thread that serves."""

    def __init__(self, database: Database) -> None:
        self.held: dict[str, Held] = {}
        self._database = database
        self._loaders = ThreadPoolExecutor(2, "onebit-load")
        self._saver = ThreadPoolExecutor(1, "onebit-save")
        self._loads: dict[str, Future[None]] = {}
        self._warm: set[tuple[str, str]] = set()

    def close(self) -> None:
        self._loaders.shutdown(cancel_futures=True)
        self._saver.shutdown(cancel_futures=True)

    def current(self, connection: Connection, row: AgentRow) -> Held | None:
        """The agent with every event that the store has, or None if it has to be loaded."""
        held = self.held.get(row.name)
        if held is None:
            return None
        # A head behind ours means that the database was put back to an earlier state.
        near = held.id == row.id and row.saved - _FAR_BEHIND <= held.replica.seq <= row.head
        if not (near and self._follow(connection, row, held)):
            del self.held[row.name]
            return None
        if row.saved > held.saved and not held.is_saving:  # Another server has saved it.
            held.saved, held.work_seconds = row.saved, 0.0
        return held

    def load(self, name: str) -> Future[None]:
        self._loads = {other: load for other, load in self._loads.items() if not load.done()}
        if name not in self._loads:
            self._loads[name] = self._loaders.submit(self._load, name)
        return self._loads[name]

    def save(self, held: Held) -> None:
        self._store(held, self._draft(held))

    def save_soon(self, held: Held) -> None:
        held.saving = self._saver.submit(self._store, held, self._draft(held))
        held.saving.add_done_callback(_report)

    @staticmethod
    def _draft(held: Held) -> snapshots.Draft:
        held.work_seconds = 0.0  # Also if it fails, or a full disk would be tried at every turn.
        started, draft = time.thread_time(), snapshots.Draft(held.replica)
        held.snapshot_seconds = time.thread_time() - started
        return draft

    def _store(self, held: Held, draft: snapshots.Draft) -> None:
        started, saved = time.thread_time(), draft.finish()
        with store.transaction(self._database, write=True) as connection:
            store.save(connection, held.id, saved)
        held.saved = max(held.saved, saved.seq)
        held.snapshot_seconds += time.thread_time() - started

    def _load(self, name: str) -> None:
        if name in self.held:
            return
        with store.transaction(self._database, write=False) as connection:
            row = store.find(connection, [name], lock=False).get(name)
            if row is None:
                return
            origin, saved = store.origin(connection, row.id), store.snapshot(connection, row.id)
        if origin is None or saved is None:
            return
        try:
            held = Held(row.id, snapshots.resume(name, saved, origin.settings), saved.seq)
            if (code := (held.replica.agent.kind, held.replica.agent.policy)) not in self._warm:
                held.replica.agent.warm_up()
                self._warm.add(code)
            with store.transaction(self._database, write=False) as connection:
                if self._follow(connection, row, held):
                    self.held[name] = held
                elif (now := store.find(connection, [name], lock=False).get(name)) and _same_history(
                    now, row
                ):
                    raise LookupError(f"event {held.replica.seq + 1} is missing")
        except Unavailable:
            raise
        except Exception as error:
            _log.error("Cannot load the agent %s: %r", name, error)
            raise Unavailable(
                f"The agent {name} cannot be loaded from the store. The server's log says why."
            ) from error

    @staticmethod
    def _follow(connection: Connection, row: AgentRow, held: Held) -> bool:
        """False if an event that it needs has been pruned."""
        replica = held.replica
        while replica.seq < row.head:
            page, started = store.after(connection, row.id, replica.seq), time.perf_counter()
            if not page or page[-1].seq != replica.seq + len(page):
                return False
            for event in page:
                replica.replay(event)
            held.work_seconds += time.perf_counter() - started
        return True


def _same_history(first: AgentRow, second: AgentRow) -> bool:
    return first._replace(clock=second.clock, clock_time=second.clock_time) == second


def _report(saving: Future[None]) -> None:
    if not saving.cancelled() and (error := saving.exception()):
        _log.warning("A snapshot failed, so a restart would replay more: %s", error.__cause__ or error)

"""The agents that this server has in memory: loading them, keeping them current and taking snapshots."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from sqlalchemy import Connection

from onebit.service.embedders import Embedders, NotOffered
from onebit.service.errors import NotFound, Unavailable
from onebit.service.replica import Replica, Superseded
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import AgentRow

REPLAY_SECONDS = 1.0
"""A snapshot is due once the events since the last took this long to apply, which bounds a restart."""
REPLAY_TO_SNAPSHOT_RATIO = 5
"""For a large model the bound is instead this many times what a snapshot takes."""
_FAR_BEHIND = 20_000

_log = logging.getLogger(__name__)


class Replicas:
    """Loading and saving are slow, and have threads of their own. All else is for an agent's own turn."""

    def __init__(self, database: Database, embedders: Embedders) -> None:
        self.loaded: dict[str, Replica] = {}
        self._database, self._embedders = database, embedders
        self._unserved: dict[int, str] = {}
        """By id, why an agent's embedder is not offered. Only a restart can change that."""
        self._loaders = ThreadPoolExecutor(4, "onebit-load")
        self._saver = ThreadPoolExecutor(1, "onebit-save")
        self._warm: set[object] = set()

    def cancel_loads(self) -> None:
        self._loaders.shutdown(cancel_futures=True)

    def close(self) -> None:
        self._saver.shutdown(cancel_futures=True)

    def current(self, connection: Connection, row: AgentRow) -> Replica | None:
        """The agent with every event that the store has, or None if it has to be loaded."""
        replica = self.loaded.get(row.name)
        if replica is None:
            return None
        # A head behind ours means that the database was put back to an earlier state.
        near = replica.id == row.id and row.saved - _FAR_BEHIND <= replica.seq <= row.head
        if not (near and _catch_up(connection, row, replica)):
            self.loaded.pop(row.name, None)
            return None
        if row.saved > replica.saved and not replica.is_saving:  # Another server has saved it.
            replica.saved, replica.replay_seconds = row.saved, 0.0
        return replica

    def load(self, name: str) -> Future[None]:
        try:
            return self._loaders.submit(self._load, name)
        except RuntimeError:  # The server is stopping.
            (cancelled := Future[None]()).cancel()
            return cancelled

    def save_all(self) -> None:
        """Take snapshots now, so that the next start has nothing to replay."""
        for replica in self.loaded.copy().values():
            if replica.seq > replica.saved:
                self._prepare_save(replica)()

    def is_due(self, replica: Replica) -> bool:
        bound = max(REPLAY_SECONDS, REPLAY_TO_SNAPSHOT_RATIO * replica.snapshot_seconds)
        return not replica.is_saving and replica.replay_seconds >= bound

    def save_if_due(self, replica: Replica) -> None:
        """Start a snapshot in the background, unless one is under way."""
        if self.is_due(replica):
            replica.saving = self._saver.submit(self._prepare_save(replica))
            replica.saving.add_done_callback(_report)

    def _prepare_save(self, replica: Replica) -> Callable[[], None]:
        replica.replay_seconds = 0.0  # Also if it fails, or a full disk would be tried at every tick.
        started, encode = time.thread_time(), replica.snapshot()
        replica.snapshot_seconds = time.thread_time() - started

        def save() -> None:
            started, snapshot = time.thread_time(), encode()
            with self._database.transaction(write=True) as connection:
                queries.save(connection, replica.id, snapshot)
            replica.saved = max(replica.saved, snapshot.seq)
            replica.snapshot_seconds += time.thread_time() - started

        return save

    def _load(self, name: str) -> None:
        try:
            with self._database.transaction(write=False) as connection:
                row = queries.get(connection, name)
                if row.id in self._unserved:
                    raise Unavailable(self._unserved[row.id])
                definition, snapshot = queries.definition(connection, row), queries.snapshot(connection, row)
            replica = Replica.restore(row, snapshot, definition, self._embedders)
            agent = replica.agent
            if (code := agent.compiled_as) not in self._warm:
                agent.warm_up()
                self._warm.add(code)
            with self._database.transaction(write=False) as connection:
                if _catch_up(connection, row, replica):
                    self.loaded[name] = replica
                elif (
                    queries.get(connection, name)._replace(clock=row.clock, clock_time=row.clock_time) == row
                ):
                    raise LookupError(f"event {replica.seq + 1} is missing")
        except NotFound:
            return  # It was deleted meanwhile.
        except Unavailable:
            raise
        except NotOffered as error:
            _log.error("Cannot serve the agent %s. %s", name, error)
            self._unserved[row.id] = str(error)
            raise Unavailable(str(error)) from None
        except Exception as error:
            _log.error("Cannot load the agent %s: %r", name, error)
            raise Unavailable(
                f"The agent {name} cannot be loaded from the store. The server's log says why."
            ) from error


def _catch_up(connection: Connection, row: AgentRow, replica: Replica) -> bool:
    """Replay the events that it lacks. False if one of them has been pruned, or needs a later snapshot."""
    while replica.seq < row.head:
        page, started = queries.after(connection, row.id, replica.seq), time.perf_counter()
        if not page or page[-1].seq != replica.seq + len(page):
            return False
        try:
            for event in page:
                replica.replay(event)
        except Superseded:
            return False
        replica.replay_seconds += time.perf_counter() - started
    return True


def _report(saving: Future[None]) -> None:
    if not saving.cancelled() and (error := saving.exception()):
        _log.warning("A snapshot failed, so a restart would replay more: %s", error.__cause__ or error)

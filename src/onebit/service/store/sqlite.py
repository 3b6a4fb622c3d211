"""An SQLite store: private, durable, and watched in case its files go."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from sqlalchemy import Connection, QueuePool, create_engine

from onebit.errors import InputError
from onebit.files.private import create_private
from onebit.service.limits import CONNECTIONS


class SQLite:
    def __init__(self, location: str, wait_seconds: float) -> None:
        if location in ("", ":memory:") or "\0" in location:
            raise InputError("An SQLite store needs a file, as in: --store onebit.db")
        self.name, self._wait_seconds = os.path.realpath(location), wait_seconds
        with suppress(OSError):  # It exists, or else SQLite will say what is wrong.
            create_private(Path(self.name))  # The -wal and -shm files take its mode.
        self._keeper: sqlite3.Connection | None = None
        """Open throughout, so that SQLite itself never deletes the -wal and -shm files."""
        self._files: dict[str, os.stat_result] = {}
        self._is_lost = False
        self.engine = create_engine(
            "sqlite://",
            creator=self._connect,
            poolclass=QueuePool,
            pool_size=CONNECTIONS,
            pool_timeout=wait_seconds,
        )

    def prepare(self) -> None:
        self._keeper = self._connect()
        self._keeper.execute("PRAGMA schema_version")  # The first read makes the other two files.
        self._files = {path: Path(path).stat() for path in (self.name + end for end in ("", "-wal", "-shm"))}

    def begin(self, connection: Connection, write: bool) -> None:
        if self._is_lost:
            self.confirm()
        connection.exec_driver_sql("BEGIN IMMEDIATE" if write else "BEGIN")

    def confirm(self) -> None:
        """SQLite goes on committing to files that have no name any more."""
        lost = [path for path, opened in self._files.items() if not _is_still(path, opened)]
        was_lost, self._is_lost = self._is_lost, bool(lost)
        if not lost:
            return
        if self._keeper and not was_lost:
            # Empty the log into its own database, or the next start would apply it to a replacement.
            self._keeper.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        raise sqlite3.OperationalError(f"{lost[0]} was deleted, moved or replaced. Restart the server.")

    def purge(self) -> bool:
        """The write-ahead log has the pages as they were."""
        with closing(self._connect()) as connection:
            connection.execute("PRAGMA busy_timeout = 100")
            return not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self.confirm()
        self.engine.dispose()
        if self._keeper:
            self._keeper.close()

    def _connect(self) -> sqlite3.Connection:
        self.confirm()
        connection = sqlite3.connect(
            f"{Path(self.name).as_uri()}?mode=rw",
            uri=True,
            timeout=self._wait_seconds,
            isolation_level=None,  # The driver then leaves BEGIN to us.
            check_same_thread=False,
        )
        try:
            self._use_write_ahead_log(connection)
            connection.execute("PRAGMA synchronous = FULL")
            connection.execute("PRAGMA fullfsync = ON")
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute(f"PRAGMA journal_size_limit = {2**26}")
        except sqlite3.Error:
            connection.close()
            raise
        return connection

    def _use_write_ahead_log(self, connection: sqlite3.Connection) -> None:
        """The switch does not wait its turn, as other statements do, when two servers meet a new file."""
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _is_still(path: str, opened: os.stat_result) -> bool:
    try:
        return os.path.samestat(Path(path).stat(), opened)
    except OSError:
        return False

"""Opens and migrates the store, and gives durable transactions on SQLite or PostgreSQL."""

import re
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from sqlalchemy import Connection, Engine, exc, func, inspect, make_url, select, update

from onebit.errors import InputError, quote
from onebit.service import limits
from onebit.service.errors import Unavailable
from onebit.service.events import VERSION
from onebit.service.store.schema import FORMAT, writer
from onebit.service.store.sqlite import SQLite

_WRITER = f"{VERSION} (store format {FORMAT})"
_READ_WRITER = f"SELECT version FROM {writer.name}"
_VERSION_TABLE = "onebit_version"
_CATALOGUE_LOCK = 0x6F6E65626974
_FOR_LIBPQ = re.compile(r"postgres(ql)?(\+\w+)?://|\s*\w+\s*=")
_ADDRESS = re.compile(r"://|^postgres(ql)?:|password=|^[^/\\:]+:[^/\\]*@")
"""Even a mistyped one must not become a file's name."""
_TRY_AGAIN = "The store cannot be used just now. Try again shortly."


class Backend(Protocol):
    """What differs between SQLite and PostgreSQL."""

    name: str
    """Fit to be shown: it has no password."""
    engine: Engine

    def prepare(self) -> None:
        """Before the first transaction. Raises InputError if the database will not do."""

    def begin(self, connection: Connection, write: bool) -> None: ...

    def confirm(self) -> None:
        """After a commit. Raises the driver's error if a restart would not find it."""

    def purge(self) -> bool:
        """Overwrite what has been deleted, as far as the database can. False if a reader is in the way."""

    def close(self) -> None: ...


class Database:
    def __init__(self, location: str) -> None:
        """`location` is a path, a sqlite: URL, or what libpq takes. The tables are brought up to date."""
        self._backend = _backend(location)
        self.name, self.is_sqlite = self._backend.name, isinstance(self._backend, SQLite)
        # SQLite's own wait is by polling, at which one of our threads could starve another.
        self._writing = threading.Lock()
        try:
            with _faults_as_unavailable():
                self._backend.prepare()
            self._migrate()
            self._claim()
        except (Unavailable, InputError) as error:
            self.close()
            raise InputError(f"Cannot use the store {self.name}: {error.__cause__ or error}") from None

    def close(self) -> None:
        self._backend.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Connection]:
        """Commits on leaving. Raises Unavailable on a fault, or if another version has the store."""
        with self._transaction(write=write) as connection:
            if (other := connection.exec_driver_sql(_READ_WRITER).scalar()) != _WRITER:
                message = f"onebit {other} has taken the store over, and this server is {_WRITER}. Stop it."
                raise Unavailable(message) from Exception(message)
            yield connection

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[Connection]:
        with self._turn(write=write), self._backend.engine.connect() as connection:
            self._backend.begin(connection, write)
            yield connection
            connection.commit()
            self._backend.confirm()

    def purge(self) -> None:
        """Leave no copy of what has been erased. It holds up writers only briefly, and tries again."""
        deadline = time.monotonic() + limits.WAIT_SECONDS
        while True:
            with self._turn(write=True):
                if self._backend.purge():
                    return
            if time.monotonic() > deadline:
                raise Unavailable(
                    "The context is erased, but a reader keeps a copy in use. Try again shortly."
                )
            time.sleep(0.02)

    @contextmanager
    def _turn(self, *, write: bool) -> Iterator[None]:
        if (queued := write and self.is_sqlite) and not self._writing.acquire(timeout=limits.WAIT_SECONDS):
            raise Unavailable(_TRY_AGAIN) from Exception("database is locked")
        try:
            with _faults_as_unavailable():
                yield
        finally:
            if queued:
                self._writing.release()

    def lock_catalogue(self, connection: Connection) -> None:
        """Keep other servers from adding agents or tables until the transaction ends."""
        if not self.is_sqlite:
            connection.execute(select(func.pg_advisory_xact_lock(_CATALOGUE_LOCK)))

    def _migrate(self) -> None:
        with self._transaction(write=True) as connection:
            self.lock_catalogue(connection)
            found = None
            if inspect(connection).has_table(_VERSION_TABLE):
                found = connection.exec_driver_sql(f"SELECT version_num FROM {_VERSION_TABLE}").scalar()
            if found not in (None, *map(str, range(1, FORMAT + 1))):
                raise InputError(f"it is in the newer format {found}. Upgrade onebit.")
            if found != str(FORMAT):
                _upgrade(connection)

    def _claim(self) -> None:
        """Take the store over from any other version, once the transactions that it has open have ended."""
        with self._transaction(write=True) as connection:
            self.lock_catalogue(connection)
            if connection.exec_driver_sql(_READ_WRITER).scalar() != _WRITER:
                if not self.is_sqlite:
                    connection.exec_driver_sql(f"LOCK TABLE {writer.name}")
                connection.execute(update(writer).values(version=_WRITER))


def _upgrade(connection: Connection) -> None:
    from alembic import command  # It is slow to import, and seldom needed.
    from alembic.config import Config

    config = Config(attributes={"connection": connection, "version_table": _VERSION_TABLE})
    config.set_main_option("script_location", "onebit.service.store:migrations")
    command.upgrade(config, "head")


@contextmanager
def _faults_as_unavailable() -> Iterator[None]:
    try:
        yield
    except (exc.DBAPIError, exc.TimeoutError, sqlite3.Error) as error:
        # The driver's own words only: SQLAlchemy's would quote users' data.
        cause = Exception(str(getattr(error, "orig", error)).strip().partition("\n")[0])
        raise Unavailable(_TRY_AGAIN) from cause


def _backend(location: str) -> Backend:
    """Errors do not quote the location, since it may hold a password."""
    if _FOR_LIBPQ.match(location):
        try:
            from onebit.service.store.postgres import Postgres
        except ImportError:
            raise InputError(
                "A PostgreSQL store needs onebit's extra postgres: pip install '.[postgres]'"
            ) from None
        return Postgres(location, limits.WAIT_SECONDS)
    if not _ADDRESS.search(location):
        return SQLite(location, limits.WAIT_SECONDS)
    try:
        url = make_url(location)
    except (exc.ArgumentError, ValueError):
        raise InputError("The store's URL should read as postgresql://user:password@host/database.") from None
    if url.get_backend_name() != "sqlite":
        raise InputError(f"The store is an SQLite file or a postgresql:// URL, not {quote(url.drivername)}.")
    return SQLite(url.database or "", limits.WAIT_SECONDS)

"""A PostgreSQL store. It keeps no state in a session, which a pooler may swap between transactions."""

import re
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy import Connection, create_engine

from onebit.errors import InputError
from onebit.service.limits import CONNECTIONS

_SETTINGS = (
    "SELECT set_config('lock_timeout', '10s', true),"
    # A server that freezes must not hold an agent for ever.
    " set_config('idle_in_transaction_session_timeout', '60s', true),"
    " set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)"
)
_TIMEOUTS = {"connect_timeout": 3, "tcp_user_timeout": 10_000, "keepalives_idle": 10}
_ENCODINGS = ("UTF8", "SQL_ASCII")
"""Those that hold any text. The second stores our UTF-8 as it comes."""
_SHOWN = ("service", "host", "hostaddr", "port", "dbname", "user")
_DRIVER = re.compile(r"^(postgres(?:ql)?)\+\w+(?=://)")
_STRAY_AT = re.compile(r"\w+://([^@/]*@|[^?]*/)[^?]*@")
_MISREAD = (
    "The store should read as postgresql://user:password@host/database or as 'host=... dbname=...'. "
    "In a URL, write a password's @ as %40, / as %2F and % as %25. "
    "If it is a file, start its path with ./"
)


class _BinaryCursor(psycopg.Cursor[Any]):
    """As text a snapshot doubles in size, and PostgreSQL sends no row over 1 GB."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.format = psycopg.pq.Format.BINARY


class Postgres:
    def __init__(self, location: str, wait_seconds: float) -> None:
        given = _parameters(_DRIVER.sub(r"\1", location))
        self.name = make_conninfo(**{key: given[key] for key in _SHOWN if key in given}) or "postgresql://"
        fixed = {"client_encoding": "UTF8", "prepare_threshold": None, "cursor_factory": _BinaryCursor}
        self.engine = create_engine(
            "postgresql+psycopg://",
            connect_args=_TIMEOUTS | given | fixed,
            isolation_level="READ COMMITTED",
            pool_size=CONNECTIONS,
            pool_timeout=wait_seconds,
        )

    def prepare(self) -> None:
        with self.engine.connect() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar()
        if encoding not in _ENCODINGS:
            raise InputError(
                f"its encoding, {encoding}, cannot hold all text. "
                "Use a database made with: createdb --encoding UTF8 --template template0"
            )

    def begin(self, connection: Connection, write: bool) -> None:
        connection.exec_driver_sql(_SETTINGS)

    def confirm(self) -> None:
        """A commit that PostgreSQL has acknowledged needs no second look."""

    def purge(self) -> bool:
        """Old rows are left to PostgreSQL's vacuum."""
        return True

    def close(self) -> None:
        self.engine.dispose()


def _parameters(location: str) -> dict[str, Any]:
    """As libpq reads them, unless a slip has put a password where an error would show it."""
    try:
        given = conninfo_to_dict(location)
    except (psycopg.Error, UnicodeError):  # Not quoted, since it may hold the password.
        raise InputError(_MISREAD) from None
    public = (str(value) for key, value in given.items() if not key.endswith("password"))
    if (
        _STRAY_AT.match(location)
        or not re.fullmatch(r"[\d,\s]*", str(given.get("port", "")))
        or any("password=" in value.lower() for value in public)
    ):
        raise InputError(_MISREAD)
    return given

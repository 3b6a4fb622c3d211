"""The store's tables, as the latest migration leaves them."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    text,
    true,
)

from onebit.service.events import UPDATE, VERSION

FORMAT = 5

metadata = MetaData()
IS_UPDATE = text(f"kind = '{UPDATE}'")
"""Spelled out, since a partial index does not serve a query with a parameter in its place."""

# One row: the only version of onebit that may use the store.
writer = Table("onebit_writer", metadata, Column("version", String, nullable=False))

agents = Table(
    "onebit_catalogue",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("origin", Text, key="definition", nullable=False),
    # The numbers of the last event, the last that the snapshot holds, and the last that was pruned.
    Column("head", BigInteger, nullable=False),
    Column("saved", BigInteger, nullable=False),
    Column("pruned", BigInteger, nullable=False),
    # The waiting clock, and the time of day up to which it has been moved or held.
    Column("clock", Double, nullable=False, server_default="0"),
    Column("clock_time", Double, nullable=False, server_default="0"),
    # Whether some of its decisions may time out, so that a server must load it unasked.
    Column("timed", Boolean, nullable=False, server_default=true()),
    sqlite_autoincrement=True,  # An id must never come back, or a server would take a new agent for the old.
)

snapshots = Table(
    "onebit_snapshots",
    metadata,
    Column("agent", Integer, primary_key=True, autoincrement=False),
    Column("seq", BigInteger, nullable=False),
    Column("model", LargeBinary, nullable=False),
    Column("ledger", LargeBinary, key="service_state", nullable=False),
    Column("version", String, default=VERSION, onupdate=VERSION),
)

# The versions that have been replaced, as model files.
models = Table(
    "onebit_models",
    metadata,
    Column("agent", Integer, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("model", LargeBinary, nullable=False),
)

events = Table(
    "onebit_events",
    metadata,
    Column("agent", Integer, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("kind", String, nullable=False),
    Column("time", Double, nullable=False),
    Column("key", String),
    Column("body", Text, nullable=False),
    Column("clock", Double),
    Column("version", String),
    Index("onebit_events_by_key", "agent", "key"),
    Index("onebit_updates", "agent", "key", "seq", sqlite_where=IS_UPDATE, postgresql_where=IS_UPDATE),
)

# Each decision that waits, in memory or not, with the number of the event that made it.
pending = Table(
    "onebit_pending",
    metadata,
    Column("agent", Integer, primary_key=True),
    Column("key", String, primary_key=True),
    Column("seq", BigInteger, nullable=False),
    Index("onebit_pending_by_seq", "agent", "seq"),
    sqlite_with_rowid=False,
)

"""Agents, their snapshots and their events."""

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, String, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "onebit_agents",
        Column("id", Integer, primary_key=True),
        Column("name", String, nullable=False, unique=True),
        Column("origin", Text, nullable=False),
        Column("head", BigInteger, nullable=False),
        Column("saved", BigInteger, nullable=False),
        Column("pruned", BigInteger, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "onebit_snapshots",
        Column("agent", Integer, primary_key=True, autoincrement=False),
        Column("seq", BigInteger, nullable=False),
        Column("model", LargeBinary, nullable=False),
        Column("ledger", LargeBinary, nullable=False),
    )
    op.create_table(
        "onebit_events",
        Column("agent", Integer, primary_key=True),
        Column("seq", BigInteger, primary_key=True),
        Column("kind", String, nullable=False),
        Column("time", Double, nullable=False),
        Column("key", String),
        Column("body", Text, nullable=False),
    )
    op.create_index("onebit_events_by_key", "onebit_events", ["agent", "key"])

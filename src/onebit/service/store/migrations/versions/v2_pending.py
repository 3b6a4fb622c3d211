"""The waiting clock, the decisions that wait, and the version that writes."""

import json
import secrets
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Connection, Double, Integer, String, Table, text

revision = "2"
down_revision = "1"

_PAGE = 2000


def upgrade() -> None:
    # A server of format 1 that is still running checks no version, but can do nothing without this table.
    op.rename_table("onebit_agents", "onebit_catalogue")
    for name in "clock", "clock_time":
        op.add_column("onebit_catalogue", Column(name, Double, nullable=False, server_default="0"))
    op.add_column("onebit_events", Column("clock", Double))
    for name in "onebit_events", "onebit_snapshots":
        op.add_column(name, Column("version", String))
    writer = op.create_table("onebit_writer", Column("version", String, nullable=False))
    op.bulk_insert(writer, [{"version": ""}])
    pending = op.create_table(
        "onebit_pending",
        Column("agent", Integer, primary_key=True),
        Column("key", String, primary_key=True),
        Column("seq", BigInteger, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("onebit_pending_by_seq", "onebit_pending", ["agent", "seq"])
    connection = op.get_bind()
    for agent, saved in connection.execute(text("SELECT agent, seq FROM onebit_snapshots")).all():
        with suppress(zlib.error):  # A damaged snapshot takes down only its own agent, when that is loaded.
            _upgrade_agent(connection, pending, agent, saved)


def _upgrade_agent(connection: Connection, pending: Table, agent: int, saved: int) -> None:
    """The old ledger's later lines go from a client's id to the agent's own, and the decision's time."""
    packed = connection.scalar(text("SELECT ledger FROM onebit_snapshots WHERE agent = :a"), {"a": agent})
    ledger, *parts = map(json.loads, zlib.decompress(packed).splitlines())
    known = {key: entry for part in parts for key, entry in part.items()}
    unstored, waiting = set(known), dict[str, int]()
    for seq, kind, key, body in _events(connection, agent):
        if kind in ("feedback", "timeout"):
            waiting.pop(key, None)
        elif kind in ("choose", "rank"):
            for id in [key] if kind == "choose" else [made[0] for made in json.loads(body)["decisions"]]:
                if seq > saved or id in known:  # Others were answered or dropped before the snapshot.
                    waiting[id] = seq
                if seq <= saved:
                    unstored.discard(id)
    if waiting:
        rows = [{"agent": agent, "key": key, "seq": seq} for key, seq in waiting.items()]
        connection.execute(pending.insert(), rows)
    renamed = {own: [key, time] for key, (own, time) in known.items()}
    ledger |= {"clock": ledger["time"], "spilled": 0, "pinned": sorted(unstored)}
    ledger["format_1"] = {"renamed": renamed, "lineage": secrets.token_hex(8)}
    connection.execute(
        text("UPDATE onebit_snapshots SET ledger = :ledger WHERE agent = :a"),
        {"ledger": zlib.compress(json.dumps(ledger).encode(), 1), "a": agent},
    )


def _events(connection: Connection, agent: int) -> Iterator[Any]:
    """Only a ranking's ids are not in the key, so only its body is read."""
    query = text(
        "SELECT seq, kind, key, CASE WHEN kind = 'rank' THEN body END FROM onebit_events "
        f"WHERE agent = :a AND seq > :seq ORDER BY seq LIMIT {_PAGE}"
    )
    seq = 0
    while page := connection.execute(query, {"a": agent, "seq": seq}).all():
        yield from page
        seq = page[-1].seq

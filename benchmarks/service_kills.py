"""100 rounds of kill -9 under load: one server on SQLite, and one of two on PostgreSQL.

32 clients retry what got no answer, send some feedback twice, and leave some decisions to time out. Far
more decisions wait than max_pending. Every fifth round has all servers down for longer than wait_seconds, and
every fifth a store that is full for as long.
PostgreSQL is the one that ONEBIT_TEST_POSTGRES names, where a schema is made and dropped.
"""

import os
import tempfile
import uuid
from pathlib import Path

from sqlalchemy import create_engine, make_url
from support.kills import survive
from support.load import TEAMS
from support.measure import command

ROUNDS = 100


def check(what: str, store: object, servers: int, folder: Path) -> None:
    seen = survive(store, servers, ROUNDS, folder)
    command("evaluate", folder / "log.jsonl", "--policy", TEAMS[0])
    print(
        f"  {what}: {len(seen.decisions):,} decisions and {len(seen.rewards):,} rewards acknowledged, "
        f"{seen.spilled:,} of those for decisions that had left memory,\n"
        f"      {seen.retries:,} cut off, {seen.timeouts:,} timeouts, {len(seen.late):,} late rewards\n"
        "      None lost, none learned twice, no on-time reward replaced; the model is the log's replay.",
        flush=True,
    )


def check_postgres(given: str, folder: Path) -> None:
    url, schema = make_url(given), f"kills_{uuid.uuid4().hex}"
    engine = create_engine(url.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    store = url.update_query_dict({"options": f"-csearch_path={schema}"})
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE SCHEMA {schema}")
        try:
            check("PostgreSQL", store.render_as_string(hide_password=False), 2, folder)
        finally:
            connection.exec_driver_sql(f"DROP SCHEMA {schema} CASCADE")


if __name__ == "__main__":
    print(__doc__)
    with tempfile.TemporaryDirectory() as scratch:
        check("SQLite", Path(scratch, "store.db"), 1, Path(scratch))
        if postgres := os.environ.get("ONEBIT_TEST_POSTGRES"):
            check_postgres(postgres, Path(scratch))
        else:
            print("  PostgreSQL: not run, since ONEBIT_TEST_POSTGRES is not set.")

"""What a store needs of its files, its address and its server."""

import os
import shutil
import socket
import sqlite3
import stat
import sys
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import quote

import psycopg
import pytest

from onebit import InputError
from onebit.service.errors import Unavailable
from onebit.service.store.database import Database

on_posix = pytest.mark.skipif(os.name != "posix", reason="needs file modes, and to delete open files")
ENDS = ["", "-wal", "-shm"]


@pytest.fixture
def opened():
    with ExitStack() as stack:
        yield lambda location: stack.enter_context(closing(Database(str(location))))


def run(database, statement, *values, write=True):
    with database.transaction(write=write) as connection:
        result = connection.exec_driver_sql(statement, values)
        return result.scalars().all() if result.returns_rows else None


def with_a_note(database):
    run(database, "CREATE TABLE notes (note text)")
    run(database, "INSERT INTO notes VALUES ('first')")
    return database


def notes(database):
    return run(database, "SELECT note FROM notes", write=False)


def modes(folder):
    return [stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()]


@on_posix
def test_a_new_store_is_its_owners_alone_and_an_old_one_keeps_its_mode(tmp_path, opened):
    before = os.umask(0o022)
    try:
        with closing(Database(str(tmp_path / "store.db"))):
            assert modes(tmp_path) == [0o600] * 3
        (tmp_path / "store.db").chmod(0o660)
        opened(tmp_path / "store.db")
        assert modes(tmp_path) == [0o660] * 3
    finally:
        os.umask(before)


@on_posix
@pytest.mark.parametrize("name", ["a b?c#d%20.db", "./year=2024.db", "склад.db", "link"])
def test_any_file_name_will_do(tmp_path, monkeypatch, opened, name):
    monkeypatch.chdir(tmp_path)
    Path("link").symlink_to("target.db")
    assert notes(with_a_note(opened(name))) == ["first"]
    assert stat.S_IMODE(Path(name).stat().st_mode) == 0o600


@on_posix
@pytest.mark.parametrize("ends", [ENDS, *([end] for end in ENDS)], ids=["all", "db", "wal", "shm"])
def test_nothing_is_acknowledged_once_a_file_is_deleted(tmp_path, opened, ends):
    database = with_a_note(opened(tmp_path / "store.db"))
    for end in ends:
        (tmp_path / f"store.db{end}").unlink()
    left = set(tmp_path.iterdir())
    for write in True, True, False:
        with pytest.raises(Unavailable) as refusal:
            run(database, "INSERT INTO notes VALUES ('lost')" if write else "SELECT 1", write=write)
        assert "deleted, moved or replaced" in str(refusal.value.__cause__)
    assert set(tmp_path.iterdir()) == left
    database.close()
    if "" not in ends:
        assert "first" in notes(opened(tmp_path / "store.db"))


@on_posix
@pytest.mark.parametrize("noticed", [True, False], ids=["noticed", "closed-first"])
def test_a_backup_moved_into_place_is_neither_written_to_nor_mixed_with_the_old_log(
    tmp_path, opened, noticed
):
    database = with_a_note(opened(path := tmp_path / "store.db"))
    with closing(sqlite3.connect(path)) as live, closing(sqlite3.connect(tmp_path / "backup.db")) as backup:
        live.backup(backup)
    run(database, "INSERT INTO notes VALUES ('second')")
    shutil.move(path, tmp_path / "old.db")
    shutil.move(tmp_path / "backup.db", path)
    for _ in range(2 * noticed):
        with pytest.raises(Unavailable):
            run(database, "INSERT INTO notes VALUES ('refused')")
    database.close()
    assert notes(opened(path)) == ["first"]
    assert notes(opened(tmp_path / "old.db"))[:2] == ["first", "second"]


@on_posix
def test_a_file_that_is_moved_back_works_again(tmp_path, opened):
    database = with_a_note(opened(path := tmp_path / "store.db"))
    path.rename(tmp_path / "away")
    with pytest.raises(Unavailable):
        notes(database)
    (tmp_path / "away").rename(path)
    run(database, "INSERT INTO notes VALUES ('second')")
    assert notes(opened(path)) == ["first", "second"]


def spelled(url):
    return url.render_as_string(hide_password=False)


def test_text_of_any_script_comes_back_from_sql_ascii(postgres_url, new_database, opened):
    database = with_a_note(opened(spelled(postgres_url.set(database=new_database("SQL_ASCII")))))
    run(database, "UPDATE notes SET note = %s", "заказ 🙂")
    assert notes(database) == ["заказ 🙂"]


def test_an_encoding_that_lacks_characters_is_refused_at_the_start(postgres_url, new_database):
    with pytest.raises(InputError, match=r"LATIN1.*UTF8"):
        Database(spelled(postgres_url.set(database=new_database("LATIN1"))))


def test_a_clients_own_encoding_is_overruled(postgres, opened, monkeypatch):
    monkeypatch.setenv("PGCLIENTENCODING", "LATIN1")
    assert run(opened(postgres), "SELECT %s::text", "заказ") == ["заказ"]


def test_results_come_in_binary_since_a_large_snapshot_would_not_fit_as_hex(postgres, opened):
    with opened(postgres).transaction(write=False) as connection:
        result = connection.exec_driver_sql("SELECT %s::bytea", (b"model",))
        assert result.cursor.pgresult.get_value(0, 0) == b"model"


def test_behind_pgbouncer_every_transaction_has_its_settings_and_leaves_nothing(
    pgbouncer_url, new_database, opened
):
    location = spelled(pgbouncer_url.set(database=new_database()))
    database, sessions = with_a_note(opened(location)), set()
    names = ["synchronous_commit", "lock_timeout", "idle_in_transaction_session_timeout"]
    settings = f"SELECT {', '.join(f'current_setting({name!r})' for name in names)}"
    with ExitStack() as others:
        for _ in range(3):
            for _ in range(8):  # psycopg would prepare a statement at its sixth use.
                with database.transaction(write=True) as connection:
                    assert connection.exec_driver_sql(settings).one() == ("on", "10s", "1min")
                    sessions.add(connection.exec_driver_sql("SELECT pg_backend_pid()").scalar())
                    connection.exec_driver_sql("INSERT INTO notes VALUES (%s)", ("more",))
            # Another client takes the session, and keeps it by leaving its transaction open.
            other = others.enter_context(psycopg.connect(location))
            assert other.execute(settings).fetchone() == ("off", "0", "0")
            assert not other.execute("SELECT * FROM pg_prepared_statements").fetchall()
    assert len(sessions) > 1, "PgBouncer must be in transaction mode"
    assert len(notes(database)) == 25


@pytest.fixture
def deaf_port():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        yield deaf.getsockname()[1]


@pytest.mark.parametrize(
    "form",
    [
        "host={host} port={port} dbname={dbname} user={user} password='{password}' options={options}",
        "postgresql://{user}:{password}@127.0.0.1:{deaf},{host}:{port}/{dbname}?options={quoted}",
        "postgres://{user}:{password}@/{dbname}?host={host}&port={port}&options={quoted}",
        "postgresql+psycopg2://{user}:{password}@{host}:{port}/{dbname}?options={quoted}",
        "postgresql://{user}:{password}@{folder}:{port}/{dbname}?options={quoted}",
    ],
    ids=["keywords", "two-hosts", "query", "driver", "socket"],
)
def test_an_address_is_read_as_libpq_reads_it(postgres, opened, deaf_port, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    first = with_a_note(opened(postgres))
    parts = {"port": 5432, "password": "hunter2"} | psycopg.conninfo.conninfo_to_dict(postgres)
    folder = run(first, "SHOW unix_socket_directories")[0].partition(",")[0]
    if "{folder}" in form and not os.access(f"{folder}/.s.PGSQL.{parts['port']}", os.W_OK):
        pytest.skip("needs the PostgreSQL's socket")
    more = {"deaf": deaf_port, "quoted": quote(parts["options"]), "folder": quote(folder, safe="")}
    database = opened(form.format(**parts, **more))
    assert notes(database) == ["first"]
    assert "password" not in database.name
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "form",
    [
        "host=127.0.0.1 port={} password=hunter2",
        "host=127.0.0.1 port={} password='hunter2",
        "host=127.0.0.1 port={} password=a hunter2",
        "host=127.0.0.1 port={} user= password=hunter2",
        "host=127.0.0.1 port={} dbname=db;Password=hunter2",
        "postgresql://me:hunter2%zz@127.0.0.1:{}/db",
        "postgresql://me:hunter2%ff@127.0.0.1:{}/db",
        "postgresql://127.0.0.1:{}/hunter2@127.0.0.1/db",
        "postgresql://me:a?b@hunter2@127.0.0.1:{}/db",
        "postgresql://127.0.0.1:hunter2/db",
        "postgresql://127.0.0.1:{}/db?sslpassword=hunter2",
        "mysql://me:hunter2@127.0.0.1:{}/db",
    ],
)
def test_no_slip_in_an_address_shows_the_password_or_makes_a_file(deaf_port, tmp_path, monkeypatch, form):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as refusal:
        Database(form.format(deaf_port))
    assert "hunter2" not in str(refusal.value)
    assert not list(tmp_path.iterdir())


def test_without_the_driver_the_extra_is_named(monkeypatch, deaf_port):
    monkeypatch.delitem(sys.modules, "onebit.service.store.postgres", raising=False)
    monkeypatch.setitem(sys.modules, "psycopg", None)
    with pytest.raises(InputError, match="extra postgres"):
        Database(f"host=127.0.0.1 port={deaf_port}")

"""A store that fails gives Unavailable and changes nothing, and the service recovers by itself."""

import asyncio
import select
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest
from inspection import file_bytes
from polling import scalar, until
from sqlalchemy import Connection, exc, func, make_url

import onebit
from onebit.agents.agent import restore
from onebit.service import limits, replicas
from onebit.service.errors import Unavailable
from onebit.service.store import queries, schema
from onebit.service.store.database import Database

SIMPLE = {"kind": "classifier", "actions": ["a", "b"], "policy": "bpa:epsilon=0.3", "seed": 1}
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def ride_out(server, outage):
    """Every change is refused during the outage. After it, the run goes on as if none had been tried."""
    waiting = server.choose("x", {"plan": "pro"})["id"]
    before, service = server.model("x"), server.service
    with outage():
        refused = server.together(
            service.feedback("x", waiting, True),
            service.choose("x", {"plan": "new"}, None, "retried"),
            service.teach("x", "text", "a"),
            service.add_action("x", "c"),
        )
        refused += server.together(service.create("y", SIMPLE), service.delete("x"))
        assert [type(each) for each in refused] == [Unavailable] * 6
        assert not server.healthy
    until(lambda: server.healthy)
    assert (server.names(), server.model("x")) == (["x"], before)
    server.feedback("x", waiting, True)
    server.choose("x", {"plan": "new"}, None, "retried")
    twin = restore(before, "twin")
    twin.learn(waiting, True)
    twin.choose({"plan": "new"}, id="retried")
    assert server.model("x") == file_bytes(twin)


@on_sqlite
def test_a_locked_file(start, location, monkeypatch):
    @contextmanager
    def locked():
        with closing(sqlite3.connect(location, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            yield

    monkeypatch.setattr(limits, "WAIT_SECONDS", 0.2)
    ride_out(start(SIMPLE), locked)


class Relay:
    """Passes TCP between loopback and the tests' PostgreSQL, and can fail in several ways."""

    def __init__(self, target):
        self.state, self.lose_commit = "up", False
        self._target, self._peers = target, {}
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._thread = threading.Thread(target=self._run)
        self._thread.start()

    def close(self):
        self.state = "closed"
        self._thread.join()
        for each in self._listener, *self._peers:
            each.close()

    @contextmanager
    def being(self, state):
        self.state = state
        try:
            yield
        finally:
            self.state = "up"

    def _run(self):
        while self.state != "closed":
            for source in select.select([self._listener, *self._peers], [], [], 0.02)[0]:
                if self.state == "frozen":
                    time.sleep(0.01)
                elif source is self._listener:
                    near, far = source.accept()[0], socket.create_connection(self._target)
                    self._peers |= {near: far, far: near}
                elif source in self._peers and not self._forward(source):
                    for each in source, self._peers[source]:
                        self._peers.pop(each).close()

    def _forward(self, source):
        with suppress(OSError):
            data = source.recv(2**16)
            if self.lose_commit is True and b"INSERT 0" in data:
                self.lose_commit = source
            if self.lose_commit is source and b"COMMIT" in data:  # The database's word that it is done.
                self.lose_commit = False
            elif data and self.state != "down":
                self._peers[source].sendall(data)
                return True
        return False


class TestPostgresBehindARelay:
    @pytest.fixture
    def relay(self, postgres):
        url = make_url(postgres)
        with closing(Relay((url.host, url.port or 5432))) as relay:
            yield relay

    @pytest.fixture
    def location(self, postgres, relay):
        url = make_url(postgres).set(host="127.0.0.1", port=relay.port)
        return url.update_query_dict({"sslmode": "disable"}).render_as_string(hide_password=False)

    def test_a_database_that_goes_away_and_comes_back(self, start, relay):
        ride_out(start(SIMPLE), lambda: relay.being("down"))

    def test_a_database_that_freezes_keeps_no_client_waiting(self, start, relay, monkeypatch):
        monkeypatch.setattr(limits, "WATCH_SECONDS", 0.05)
        server = start(SIMPLE)
        before = server.model("x")
        with relay.being("frozen"), monkeypatch.context() as patch:
            patch.setattr(limits, "STUCK_SECONDS", 0.3)
            for _ in range(2):
                with pytest.raises(Unavailable):
                    server.choose("x")
            assert not server.healthy
        until(lambda: server.healthy)
        assert server.model("x") == before

    def test_a_commit_whose_answer_is_lost_is_learned_once(self, start, relay):
        server = start(SIMPLE)
        id = server.choose("x", "text")["id"]
        twin, relay.lose_commit = restore(server.model("x"), "twin"), True
        with pytest.raises(Unavailable):
            server.feedback("x", id, True)
        assert scalar(server, schema.agents.c.head) == 2
        server.feedback("x", id, True)
        twin.learn(id, True)
        assert server.model("x") == file_bytes(twin)


@pytest.mark.parametrize("committed", [True, False], ids=["committed", "rolled-back"])
def test_whatever_came_of_a_failed_commit_a_retry_is_served_once(start, monkeypatch, committed):
    server, append, commit = start(SIMPLE), queries.append, Connection.commit
    twin, doomed = restore(server.model("x"), "twin"), []

    def failing(connection):
        if committed or connection not in doomed:
            commit(connection)
        if connection in doomed:
            raise exc.OperationalError("COMMIT", None, OSError("disk I/O error"))

    for call in lambda: server.choose("x", "text", None, "one"), lambda: server.feedback("x", "one", True):
        with monkeypatch.context() as patch:
            patch.setattr(queries, "append", lambda *given: (append(*given), doomed.append(given[0])))
            patch.setattr(Connection, "commit", failing)
            with pytest.raises(Unavailable):
                call()
        call()
    twin.learn(twin.choose("text"), True)
    assert server.model("x") == start().model("x") == file_bytes(twin)


@on_sqlite
def test_a_snapshot_that_fails_loses_nothing_and_is_taken_later(start, monkeypatch, caplog):
    def refuse(*_):
        raise exc.OperationalError("UPDATE", None, OSError("database or disk is full"))

    server = start(SIMPLE)
    monkeypatch.setattr(replicas, "REPLAY_SECONDS", 1e-9)
    monkeypatch.setattr(replicas, "REPLAY_TO_SNAPSHOT_RATIO", 0)
    with monkeypatch.context() as patch:
        patch.setattr(queries, "save", refuse)
        server.choose("x")
        until(lambda: "A snapshot failed" in caplog.text)
    server.choose("x")
    until(lambda: scalar(server, schema.agents.c.saved) == 2)
    assert start().model("x") == server.model("x")


def test_a_deleted_history_is_swept_in_pieces(start, monkeypatch):
    monkeypatch.setattr(queries, "MOST_PRUNED", 4)
    server = start()
    for name in "xyz":
        server.create(name, SIMPLE)
        server.together(*(server.service.choose(name) for _ in range(10)))
    server.delete("y")
    server.crash()
    server = start()
    until(lambda: scalar(server, func.count(schema.events.c.seq)) == 20)
    assert [server.status(name)["decisions"] for name in "xz"] == [10, 10]


def test_a_client_that_hangs_up_does_not_disturb_its_group(start):
    async def impatient():
        task = asyncio.ensure_future(server.service.choose("x", None, None, "gone"))
        await asyncio.sleep(0)
        task.cancel()
        return await server.service.choose("x", None, None, "gone")

    server = start(SIMPLE)
    assert (server.together(impatient())[0]["id"], server.status("x")["decisions"]) == ("gone", 1)


@pytest.mark.parametrize(
    "content", [b"action,reward\n" * 500, b"SQLite format 3\0" + b"\xff" * 5000], ids=["csv", "damaged"]
)
def test_a_file_that_is_no_database_is_refused_and_left_alone(tmp_path, content):
    (path := tmp_path / "store.db").write_bytes(content)
    with pytest.raises(onebit.InputError, match=r"store\.db: file is not a database"):
        Database(str(path))
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (content, [path])


@pytest.mark.parametrize("place", [".", "missing/store.db"], ids=["folder", "no-folder"])
def test_a_place_that_cannot_hold_a_file_is_refused(tmp_path, place):
    with pytest.raises(onebit.InputError, match="unable to open"):
        Database(str(tmp_path / place))


def test_first_starts_at_once_all_succeed(location):
    def open_store(_):
        together.wait()
        with closing(Database(location)) as opened, opened.transaction(write=False) as connection:
            return queries.all_agents(connection)

    together = threading.Barrier(6)
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(open_store, range(6))) == [[]] * 6

"""An erased context is in no event, log, snapshot or file of the store."""

import json
from pathlib import Path

import pytest
from inspection import file_bytes
from sqlalchemy import select

import onebit
from onebit.agents.agent import restore
from onebit.errors import InputError
from onebit.service.errors import NotFound
from onebit.service.store import queries, schema

SIMPLE = {"kind": "classifier", "actions": ["a", "b", "c"], "policy": "bpa", "seed": 0}
SECRET = {"salary": 918273645}
"""A number, since the model's vocabulary would keep a word."""


def stored(server, location):
    with server.database.transaction(write=False) as connection:
        bodies = "".join(connection.scalars(select(schema.events.c.body)))
        snapshot = queries.snapshot(connection, queries.get(connection, "x"))
    files = [] if "://" in location else Path(location).parent.glob("store.db*")
    return b"".join([bodies.encode(), *server.log("x"), *map(Path.read_bytes, files)]), snapshot


@pytest.mark.parametrize("max_pending", [3, 100])
@pytest.mark.parametrize("state", ["waiting", "answered", "corrected", "ranked", "taught", "saved"])
def test_nothing_is_left_and_every_server_agrees(start, location, state, max_pending):
    server, behind = start(SIMPLE | {"max_pending": max_pending}), start()
    behind.status("x")
    behind.committer.tick = lambda: None
    if state == "ranked":
        server.rank("x", SECRET, 2, None, "page")
    elif state == "taught":
        server.teach("x", SECRET, "a", "page:2")
    else:
        server.choose("x", SECRET, None, "page:2")
    for _ in range(3):
        server.choose("x", {"salary": 1234567})
    if state in ("answered", "corrected", "saved"):
        server.feedback("x", "page:2", False)
    if state == "corrected":
        server.teach("x", None, "a", "page:2")
    if state == "saved":
        server.stop()
        server = start()
    before = server.status("x")
    assert b"918273645" in stored(server, location)[0]
    for _ in range(2):
        server.erase("x", "page:2")
    content, snapshot = stored(server, location)
    assert (b"918273645" in content, b"1234567" in content) == (False, True)
    assert b"page:" not in snapshot.model
    assert server.status("x") == before
    if state in ("waiting", "ranked"):
        model = server.model("x")
        server.feedback("x", "page:2", True)
        assert (server.status("x")["pending"], server.model("x")) == (3, model)
    assert server.model("x") == behind.model("x") == start().model("x")


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_the_log_marks_it_and_readers_leave_it_out(start, tmp_path, location):
    server = start({"kind": "recommender", "actions": ["a", "b"], "policy": "ucb1"})
    for id, context in ("gone", SECRET), ("kept", None):
        server.feedback("x", server.choose("x", context, None, id)["id"], 1)
    server.erase("x", "gone")
    (log := tmp_path / "log.jsonl").write_bytes(b"".join(server.log("x")))
    gone = json.loads(log.read_text().splitlines()[1])
    assert gone.items() >= {"id": "gone", "context": None, "erased": True, "reward": 1}.items()
    assert onebit.Recommender(["a", "b"], policy="ucb1").learn_from(log) == 1
    with pytest.raises(NotFound, match=r"^id"):
        server.erase("x", "never")


@pytest.mark.parametrize("location", ["sqlite"], indirect=True)
def test_a_decision_from_a_model_file_loses_its_row(start):
    server, agent = start(), onebit.Classifier(["a", "b"], policy="bpa")
    agent.choose(SECRET, id="own")
    server.create("x", {}, file_bytes(agent))
    server.erase("x", "own")
    assert restore(start().model("x"), "x").pending == 0
    with pytest.raises(InputError, match=r"^reward"):
        server.feedback("x", "own", 7)
    server.feedback("x", "own", True)
    assert start().status("x").items() >= {"pending": 0, "feedback": 1}.items()

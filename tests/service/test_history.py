"""The model is its snapshot and the events after it, on any server, and equals the library's."""

import json
import time

import numpy as np
import pytest
from inspection import file_bytes, learner_of, pending_action
from polling import scalar, until
from sqlalchemy import create_engine, func, update

import onebit
from onebit.agents.agent import restore
from onebit.service import replicas
from onebit.service.errors import Conflict, NotFound, Unavailable
from onebit.service.store import schema
from onebit.service.store.database import Database

NAMES = ["a", "b", "c", 4]
SETTINGS = {
    "classifier": {"actions": NAMES},
    "tagger": {"actions": NAMES},
    "recommender": {"actions": {"a": ["red"], "b": ["blue"], "c": ["red"], "d": None}, "half_life": 500},
    "experiment": {"actions": NAMES, "objectives": {"x": "max", "y": {"direction": "min", "sigma": 2}}},
}
SIMPLE = {"kind": "classifier", "actions": NAMES, "policy": "bpa:epsilon=0.3", "seed": 1}


def reward_for(kind, action, draw):
    if kind == "tagger":
        return [name for name in action if name == "a"]
    return {"x": draw, "y": 5 * draw} if kind == "experiment" else bool(draw < 0.4)


def play(servers, twin, kind, generator, waiting, rounds):
    """The same calls to some servers and to a plain agent. Only the servers are also asked to predict."""
    for _ in range(rounds):
        server, draw = servers[generator.integers(len(servers))], generator.random()
        context = None if kind == "experiment" else {"word": f"w{generator.integers(9)}", "size": draw}
        if draw < 0.5 or not waiting:
            decision = server.choose("x", context)
            own = twin.choose(context, id=decision["id"])
            assert json.loads(json.dumps([own.id, own.action, own.probability, own.estimate])) == [
                decision[key] for key in ("id", "action", "probability", "estimate")
            ]
            waiting.append(own)
        elif draw < 0.9:
            own = waiting.pop(generator.integers(len(waiting)) if draw < 0.7 else -1)
            reward = reward_for(kind, own.action, generator.random())
            server.feedback("x", own.id, reward)
            twin.learn(own.id, reward)
        elif draw < 0.95 and kind != "experiment":
            server.predict("x", {"word": "unseen"})
        elif kind in ("classifier", "tagger"):
            server.teach("x", context, answer := "b" if kind == "classifier" else ["b"])
            twin.teach(context, answer)
        elif kind == "recommender":
            waiting += twin.rank(context, 2, id=str(draw))
            ranked = server.rank("x", context, 2, None, str(draw))
            assert [each["id"] for each in ranked] == [each.id for each in waiting[-2:]]


@pytest.mark.parametrize("kind", SETTINGS)
def test_two_servers_crashes_and_restarts_all_give_the_librarys_model(kind, start):
    first, second = start(), start()
    assert first.create("x", {"kind": kind, "seed": 0, **SETTINGS[kind]})
    twin, generator, waiting = restore(second.model("x"), "twin"), np.random.default_rng(0), []
    play([first, second], twin, kind, generator, waiting, 60)
    first.add_action("x", "new")
    twin.add_action("new")
    second.remove_action("x", "c")
    twin.remove_action("c")
    first.crash()
    play([first := start(), second], twin, kind, generator, waiting, 40)
    second.stop()
    play([first, second := start()], twin, kind, generator, waiting, 40)
    assert first.model("x") == second.model("x") == start().model("x") == file_bytes(twin)
    assert first.status("x") == second.status("x")
    assert first.status("x")["pending"] == twin.pending


def test_requests_that_race_on_two_servers_are_each_learned_once(start):
    servers = start(), start()
    first = servers[0]
    assert sorted(first.together(*(each.service.create("x", SIMPLE) for each in servers))) == [False, True]
    ids = [f"order-{number}" for number in range(100)]
    decisions = first.together(
        *(each.service.choose("x", {"id": id}, None, id) for id in ids for each in servers)
    )
    assert decisions[::2] == decisions[1::2]
    replies = first.together(
        *(each.service.feedback("x", id, n) for id in ids for n, each in enumerate(servers))
    )
    assert [type(reply) for reply in replies].count(Conflict) == replies.count(None) == 100
    assert first.model("x") == servers[1].model("x")
    assert learner_of(restore(first.model("x"), "x")).updates == first.status("x")["decisions"] == 100


def test_a_restart_replays_only_what_came_after_the_snapshot(start, monkeypatch):
    server = start(SIMPLE)
    server.together(*(server.service.choose("x") for _ in range(300)))
    monkeypatch.setattr(replicas, "REPLAY_SECONDS", 1e-9)
    until(lambda: scalar(server, schema.agents.c.saved) == 300)
    monkeypatch.undo()
    server.choose("x")
    server.crash()
    replayed, replay = [], replicas.Replica.replay
    monkeypatch.setattr(replicas.Replica, "replay", lambda *both: replayed.append(replay(*both)))
    assert (start().status("x")["decisions"], len(replayed)) == (301, 1)


@pytest.mark.parametrize("kind", SETTINGS)
def test_feedback_goes_to_the_action_given_out_even_if_a_replay_would_choose_another(kind, start):
    server = start({"kind": kind, "seed": 0, **SETTINGS[kind]})
    decision = server.choose("x")
    other = "a" if decision["action"] != "a" else "b"
    made = [decision["id"], *([[other], [0.5]] if kind == "tagger" else [other, 0.5])]
    body = json.dumps({"context": None, "allowed": None, "decisions": [made]})
    with server.database.transaction(write=True) as connection:
        connection.execute(update(schema.events).values(body=body))
    server.crash()
    assert pending_action(restore(start().model("x"), "x"), decision["id"]) == other


def test_pruning_keeps_the_model_the_waiting_decisions_and_a_usable_log(start, monkeypatch):
    server, behind, now = start(SIMPLE, retention_seconds=1), start(), time.time
    behind.status("x")
    behind.service.committer.tick = lambda: None
    server.add_action("x", "new")
    late, answered = server.choose("x")["id"], server.choose("x")["id"]
    server.feedback("x", answered, 1)
    monkeypatch.setattr(time, "time", lambda: now() + 2)
    until(lambda: scalar(server, func.count(schema.events.c.seq)) == 2)
    monkeypatch.setattr(time, "time", now)
    behind.feedback("x", late, 1)
    assert scalar(server, func.min(schema.events.c.seq).filter(schema.events.c.kind == "choose")) is None
    server.feedback("x", server.choose("x", None, ["new", "a"])["id"], 0)
    assert server.model("x") == behind.model("x") == start().model("x")
    assert b"".join(server.log("x")).count(b'"probability"') == 1


def test_the_exported_log_is_joined_and_goes_into_evaluate(start, tmp_path):
    items = {"a": ["red"], "b": ["blue"]}
    server = start({"kind": "recommender", "actions": items, "policy": "epsilon-greedy", "seed": 0})
    decisions = [server.choose("x", {"n": n}) for n in range(9)]
    server.add_action("x", "c", ["red"])
    decisions += server.rank("x", "text", 3, None, "page")
    for decision in decisions[:0:-1]:
        server.feedback("x", decision["id"], decision["action"] == "a")
    (path := tmp_path / "log.jsonl").write_bytes(b"".join(server.log("x")))
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert lines[0].keys() >= {"job", "agent", "settings", "items"}
    assert [(each["number"], each["action"]) for each in lines if "id" in each] == [
        (number, decision["action"]) for number, decision in enumerate(decisions, 1)
    ]
    clicks = [decision["action"] == "a" for decision in decisions[1:]]
    assert onebit.evaluate(path, "a", default_reward=0).logged.value == pytest.approx(sum(clicks) / 12)


def test_an_agent_comes_from_a_model_file_with_its_waiting_decisions(start, learned):
    agent, server = onebit.Classifier(NAMES, policy="bpa"), start()
    decision = agent.choose({"plan": "pro"})
    assert [server.create("x", {}, file_bytes(agent)) for _ in range(2)] == [True, False]
    for _ in range(2):
        server.feedback("x", decision.id, True)
    agent.learn(decision, True)
    assert learned(server.model("x")) == learned(file_bytes(agent))


def test_a_name_that_is_deleted_and_used_again_is_a_new_agent_on_every_server(start):
    second, first = start(), start(SIMPLE)
    old = second.choose("x")
    first.delete("x")
    first.create("x", SIMPLE | {"actions": ["other"]})
    first.choose("x", id="first")
    assert second.choose("x")["action"] == "other"
    with pytest.raises(NotFound):
        second.feedback("x", old["id"], 1)


def test_a_damaged_snapshot_takes_down_only_its_own_agent(start):
    server = start()
    server.create("broken", SIMPLE)
    with server.database.transaction(write=True) as connection:
        connection.execute(update(schema.snapshots).values(model=b"nonsense"))
    server.create("x", SIMPLE)
    server.stop()
    server = start()
    with pytest.raises(Unavailable, match="cannot be loaded"):
        server.choose("broken")
    server.delete("broken")
    assert (server.names(), server.choose("x")["action"] in NAMES) == (["x"], True)


def test_the_migrations_give_the_schema_and_a_newer_store_is_refused(location):
    from alembic.autogenerate import compare_metadata
    from alembic.runtime.migration import MigrationContext

    Database(location).close()
    # An engine of its own, since SQLAlchemy cannot reflect indexes through the store's binary cursors.
    url = (
        location.replace("postgresql:", "postgresql+psycopg:")
        if "://" in location
        else f"sqlite:///{location}"
    )
    with (engine := create_engine(url)).begin() as connection:
        context = MigrationContext.configure(connection, opts={"version_table": "onebit_version"})
        assert compare_metadata(context, schema.metadata) == []
        connection.exec_driver_sql("UPDATE onebit_version SET version_num = '999'")
    engine.dispose()
    with pytest.raises(onebit.InputError, match="newer format 999"):
        Database(location)


def test_an_export_breaks_off_if_its_agent_is_deleted_meanwhile(start):
    server = start(SIMPLE)
    server.choose("x")
    pieces = server.log("x")
    server.delete("x")
    with pytest.raises(NotFound):
        list(pieces)

"""Another model goes live, or an earlier one comes back, and all else carries on."""

import asyncio
import json

import pytest
from inspection import file_bytes
from polling import scalar
from sqlalchemy import func

import onebit
from onebit.errors import InputError
from onebit.service import versions
from onebit.service.errors import Conflict, NotFound
from onebit.service.store import schema

NAMES = ["a", "b", "c"]
SIMPLE = {"kind": "classifier", "actions": NAMES, "policy": "bpa", "seed": 0}
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def trained(answer, names=NAMES, context="text"):
    agent = onebit.Classifier(names, policy="bpa", seed=0)
    for _ in range(5):
        agent.teach(context, answer)
    return agent


def lines(server):
    return list(map(json.loads, b"".join(server.log("x")).splitlines()))


def test_waiting_decisions_settings_and_the_log_carry_on_through_a_swap_and_back(start, learned, tmp_path):
    server, other = start(SIMPLE | {"default_reward": False, "wait_seconds": 600, "share": 1}), start()
    server.teach("x", "text", "a")
    old = [other.choose("x", "text", None, id) for id in ("answered", "expired", "cancelled")]
    twin = trained("d", ["a", "b", "d"])
    assert server.swap("x", file_bytes(twin)) == 2
    assert (other.predict("x", "text"), other.choose("x", None, None, "answered")) == ("d", old[0])
    other.feedback("x", "answered", True)
    twin.learn(twin.record("text", old[0]["action"], old[0]["probability"]), True)
    assert learned(server.model("x"))[1] == learned(file_bytes(twin))[1]
    server.expire("x", "expired")
    server.cancel("x", "cancelled")
    assert server.choose("x", "text", ["d"], "new")["version"] == 2
    assert [other.restore("x", version) for version in (1, 3)] == [3, 3]
    server.crash()
    (server := start()).feedback("x", "new", True)
    assert server.predict("x", "text") == "a"
    status = server.status("x")
    assert (status, server.model("x")) == (other.status("x"), other.model("x"))
    kept = {"version": 3, "wait_seconds": 600, "share": 1, "decisions": 3, "pending": 0, "timeouts": 1}
    assert status.items() >= kept.items()
    assert [each["restored_from"] for each in status["versions"]] == [None, None, 1]
    log = lines(server)
    assert [each["version"] for each in log if "probability" in each] == [1, 1, 1, 2]
    assert [each["actions"][-1] for each in log if each.get("event") == "start"] == ["c", "d", "c"]
    assert log[0]["agent"] == [each for each in log if "agent" in each][-1]["agent"]
    (path := tmp_path / "log.jsonl").write_bytes(b"".join(server.log("x")))
    assert onebit.Classifier(NAMES, policy="bpa").learn_from(path) >= 3


def test_no_request_fails_while_two_servers_swap_and_restore(start):
    servers, model = [start(SIMPLE).service, (second := start()).service], file_bytes(trained("b"))

    async def client(first, other):
        for _ in range(15):
            await other.feedback("x", (await first.choose("x", "text"))["id"], True)

    async def operator():
        for service in servers:
            await service.restore("x", await service.swap("x", model) - 1)
            await service.configure("x", {"max_pending": 2})
            await asyncio.sleep(0)

    clients = [client(*servers[::step]) for step in (1, -1) * 3]
    assert second.together(operator(), *clients) == [None] * 7
    assert second.status("x").items() >= {"version": 5, "feedback": 90, "pending": 0}.items()
    assert start().model("x") == second.model("x")


@on_sqlite
def test_a_model_of_the_wrong_job_is_refused_with_the_reason(start):
    server = start({"kind": "recommender", "actions": NAMES, "policy": "ucb1", "default_reward": 0})
    before = server.status("x")
    for reason, agent in [
        ("kind is 'tagger', and this agent's is 'recommender'", onebit.Tagger(NAMES, policy="bpas")),
        ("kind of reward is 'amount'", onebit.Recommender(NAMES, rewards="amount")),
    ]:
        with pytest.raises(Conflict, match=reason):
            server.swap("x", file_bytes(agent))
    with pytest.raises(InputError, match="not a onebit model file"):
        server.swap("x", b"nonsense")
    assert server.status("x") == before
    server.create("y", {"kind": "classifier", "actions": NAMES, "max_error": 0.1})
    with pytest.raises(Conflict, match=r"max_error.*bpa"):
        server.swap("y", file_bytes(trained("a")))


def test_only_the_latest_versions_are_kept(start, monkeypatch):
    monkeypatch.setattr(versions, "MOST_VERSIONS", 3)
    server = start(SIMPLE)
    for name in "abca":
        server.swap("x", file_bytes(trained(name)))
    assert [each["version"] for each in server.status("x")["versions"]] == [3, 4, 5]
    with pytest.raises(NotFound, match="3 to 5"):
        server.restore("x", 2)
    assert (server.restore("x", 3), server.predict("x", "text")) == (6, "b")
    assert scalar(server, func.count(schema.models.c.version)) == 2
    server.delete("x")
    assert scalar(server, func.count(schema.models.c.version)) == 0


@on_sqlite
def test_decisions_that_the_new_model_cannot_learn_still_end(start):
    server, uploaded = start(), trained("a", context=[1.0, 2.0])
    for id in "file-1", "file-2":
        uploaded.choose([1.0, 2.0], id=id)
    server.create("x", {}, file_bytes(uploaded))
    server.choose("x", [1.0, 2.0], None, "narrow")
    (successor := trained("b", context=[1.0, 2.0, 3.0])).choose([1.0, 2.0, 3.0], id="not taken over")
    server.swap("x", file_bytes(successor))
    assert server.status("x")["pending"] == 3
    for id in ["file-1", "narrow"] * 2:
        server.feedback("x", id, True)
    server.cancel("x", "file-2")
    assert start().status("x").items() >= {"pending": 0, "feedback": 2, "handed_over": 0}.items()
    assert [each["id"] for each in lines(server) if "probability" in each] == ["narrow"]


@on_sqlite
@pytest.mark.parametrize("kind", ["tagger", "recommender", "experiment"])
def test_every_job_takes_its_own_model_back(start, kind):
    own = {"tagger": {"policy": "bpas"}, "recommender": {"policy": "ucb1"}}
    trial = {"policy": "uniform", "objectives": {"x": "max"}, "budget": 9}
    server = start({"kind": kind, "actions": NAMES, **own.get(kind, trial)})
    id = server.choose("x")["id"]
    server.swap("x", server.model("x"))
    server.feedback("x", id, [] if kind == "tagger" else 1)
    assert start().status("x").items() >= {"version": 2, "pending": 0, "feedback": 1}.items()


def test_a_restored_version_keeps_the_later_changes_of_actions(start):
    server = start(SIMPLE)
    server.add_action("x", "earlier")
    server.swap("x", file_bytes(trained("a", ["a", "b", "c", "its own"])))
    for name in "b", "c":
        server.remove_action("x", name)
    server.add_action("x", "new")
    server.swap("x", file_bytes(trained("a", ["a", "c", "new"])))
    server.restore("x", 1)
    assert set(start().status("x")["actions"]) == {"a", "c", "earlier", "new"}
    assert set(lines(server)[-1]["actions"]) == {"a", "c", "earlier", "new"}


@on_sqlite
def test_a_restored_recommender_has_its_items_latest_features(start):
    items = {"hat": {"price": 1}, "boots": {"price": 9}}
    server = start({"kind": "recommender", "actions": items, "policy": "linucb", "seed": 0})
    server.swap("x", server.model("x"))
    server.update_action("x", "hat", {"price": 30})
    server.add_action("x", "scarf", {"price": 4})
    before = server.explain("x")
    server.restore("x", 1)
    assert server.explain("x") == before


@on_sqlite
def test_a_version_with_only_removed_actions_is_not_restored(start):
    server = start(SIMPLE | {"actions": ["a"]})
    server.swap("x", file_bytes(trained("a")))
    server.remove_action("x", "a")
    with pytest.raises(Conflict, match="'a' has been removed since"):
        server.restore("x", 1)
    assert server.status("x").items() >= {"version": 2, "actions": ["b", "c"]}.items()


@on_sqlite
def test_a_restored_experiment_does_not_wait_for_decisions_that_have_ended(start):
    waits = {"wait_seconds": 600, "default_reward": 0}
    server = start({"kind": "experiment", "actions": ["a", "b"], "objectives": {"x": "max"}, **waits})
    id = server.choose("x")["id"]
    server.swap("x", server.model("x"))
    server.feedback("x", id, 1)
    server.restore("x", 1)
    assert server.result("x")["outstanding"] == 0

"""An agent beside the caller's rule: who decides, with what probability, and what is charged."""

import json
import random
from collections import defaultdict

import pytest

import onebit
from onebit.errors import InputError

NAMES = ["a", "b", "c"]
on_sqlite = pytest.mark.parametrize("location", ["sqlite"], indirect=True)


def settings(kind="classifier", policy="bpa:epsilon=0.3", **more):
    return {"kind": kind, "actions": NAMES, "policy": policy, "seed": 0, **more}


def choose_many(server, count, baseline, context=None):
    return server.together(*(server.service.choose("x", context, None, None, baseline) for _ in range(count)))


def test_at_share_0_it_learns_and_changes_nothing_and_above_it_the_lift_shows(start, tmp_path):
    server, generator = start(settings("recommender", "ucb1", share=0, max_pending=20)), random.Random(0)
    chances = {"a": 0.2, "b": 0.8, "c": 0.2}

    def play(baseline):
        made = choose_many(server, 100, baseline)
        rewards = {each["id"]: generator.random() < chances[each["action"]] for each in made}
        assert not any(server.together(*(server.service.feedback("x", *pair) for pair in rewards.items())))
        return made

    for name in NAMES:
        assert {(each["action"], each["probability"], each["by"]) for each in play(name)} == {
            (name, 1.0, "baseline")
        }
    assert (server.predict("x"), server.status("x")["lift"]) == ("b", None)
    server.configure("x", {"share": 0.3})
    made = [each for _ in range(8) for each in play("a")]
    assert sum(each["by"] == "agent" for each in made) == pytest.approx(240, abs=45)
    server.cancel("x", choose_many(server, 1, "a")[0]["id"])
    status = server.status("x")
    assert 0.3 < status["lift"]["low"] < 0.6 < status["lift"]["high"]
    assert status["versions"][0]["lift"] == status["lift"]
    other = start()
    assert (other.status("x"), other.model("x")) == (status, server.model("x"))
    server.stop()
    assert start().status("x") == status
    (log := tmp_path / "log.jsonl").write_bytes(b"".join(other.log("x")))
    logged = {line.get("id"): line for line in map(json.loads, log.read_text().splitlines())}
    assert all(logged[each["id"]]["probability"] == each["probability"] for each in made)
    assert onebit.Recommender(NAMES).learn_from(log) == 1100


@on_sqlite
@pytest.mark.parametrize(
    ("agent", "baseline"),
    [
        (settings(), "b"),
        (settings(policy="auto", max_error=0.3), "b"),
        (settings("recommender", "thompson"), "b"),
        (settings("recommender", "ucb1"), "b"),
        (settings("tagger", "bpas"), ["b"]),
    ],
    ids=["classifier", "handover", "thompson", "ucb1", "tagger"],
)
def test_the_probabilities_are_true(start, agent, baseline):
    """Then the inverses of an action's add up to the number of requests, whoever played it."""
    server, inverses = start(agent | {"share": 0.6}), defaultdict(float)
    for each in choose_many(server, 3000, baseline):
        listed = isinstance(baseline, list)
        played = [each[key] if listed else [each[key]] for key in ("action", "probability")]
        for action, probability in zip(*played, strict=True):
            inverses[action] += 1 / probability / 3000
    assert inverses["b"] == pytest.approx(1, abs=0.06)
    assert all(total < 1.2 for total in inverses.values())


@on_sqlite
def test_a_baseline_and_a_share_go_together(start):
    server = start(settings())
    with pytest.raises(InputError, match=r"^baseline.*needs the agent's share"):
        server.choose("x", None, None, None, "a")
    server.configure("x", {"share": 0.5})
    before = server.model("x")
    for allowed, baseline in [(None, None), (None, "z"), (["b"], "a"), (None, ["a"])]:
        with pytest.raises(InputError, match=r"^baseline"):
            server.choose("x", "text", allowed, None, baseline)
    with pytest.raises(InputError, match=r"^baseline"):
        server.rank("x", "text", 2)
    assert server.model("x") == before
    first = server.choose("x", None, None, "own", "a")
    assert server.choose("x", None, None, "own") == first
    server.configure("x", {"share": 1})
    assert "by" not in server.choose("x")


@on_sqlite
def test_the_budget_is_charged_for_the_agents_own_decisions_and_refunded_from_the_store(start):
    costs = {"costs": {"a": 0.1, "b": 0.1, "c": 1}, "max_mean_cost": 0.5}
    server = start(settings("recommender", "auto", share=0, max_pending=1, **costs))
    for each in choose_many(server, 3, "c"):
        server.feedback("x", each["id"], 1, None, 1.0)
    assert server.status("x")["mean_cost"] is None
    server.configure("x", {"share": None})
    dear, reported, _ = (server.choose("x", None, [name])["id"] for name in "cab")
    assert server.status("x")["mean_cost"] == pytest.approx(0.4)
    server.cancel("x", dear)
    assert server.status("x")["mean_cost"] == pytest.approx(0.1)
    server.feedback("x", reported, 1, None, 0.3)
    assert start().status("x")["mean_cost"] == pytest.approx(0.2)
    assert (
        server.configure("x", {"max_mean_cost": 0.2}).items()
        >= {"max_mean_cost": 0.2, "mean_cost": None}.items()
    )
    for limit in 0.01, None:
        with pytest.raises(InputError, match=r"^max_mean_cost"):
            server.configure("x", {"max_mean_cost": limit})


def test_settings_change_in_place_or_not_at_all(start):
    server = start(settings())
    waiting, before = server.choose("x", "text")["id"], server.status("x")
    for refused in {"wait_seconds": 5}, {"default_reward": 7}, {"max_error": 0.1}, {"max_mean_cost": 1}:
        with pytest.raises(InputError, match=next(iter(refused))):
            server.configure("x", {"max_pending": 1, "share": 0.5} | refused)
    assert server.status("x") == before
    changes = {"wait_seconds": 600, "default_reward": False, "max_pending": 1}
    assert server.configure("x", changes) == before | changes
    server.choose("x")
    server.expire("x", waiting)
    assert start().status("x") == server.status("x")
    assert server.configure("x", {"wait_seconds": None})["wait_seconds"] is None

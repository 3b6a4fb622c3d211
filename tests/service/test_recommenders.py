"""A served Recommender with candidates, updates, amounts, costs and an embedder equals the library's."""

import json
import threading
import time

import numpy as np
import pytest
from embedders import tiny_embedder

import onebit
from onebit.agents.agent import restore
from onebit.encoding import embedder as embedding
from onebit.service.embedders import Embedders
from onebit.service.errors import Conflict, NotFound, TooLarge
from onebit.service.limits import Limits
from onebit.service.store import queries
from onebit.training.train import train

EMPTY = {"kind": "recommender", "seed": 0}
SHOP = EMPTY | {"actions": {"hat": {"price": 1, "about": "a warm hat"}, "cap": {"price": 9}}}
COSTS = {"hat": 1, "cap": 3, "c0": 1, "c1": 2, "c2": 3, "c3": 4}
PROBE = {"c0": {"price": 2, "about": "red wool socks"}, "c1": {"price": 7}}


def play(servers, twin, random, waiting, rounds):
    for _ in range(rounds):
        server, draw, context = servers[random.integers(len(servers))], random.random(), {"text": "hi there"}
        items = {
            f"c{n}": {"price": random.random(), "about": f"item of kind {n}"} for n in random.choice(4, 3)
        }
        offer = items if draw < 0.3 or not twin.actions else None
        if draw < 0.45 or not waiting:
            served = server.choose("x", context, offer)
            waiting.append(own := twin.choose(context, candidates=offer, id=served["id"]))
            assert [own.id, own.action, own.probability, own.estimate] == [
                served[key] for key in ("id", "action", "probability", "estimate")
            ]
        elif draw < 0.8:
            own, cost = waiting.pop(random.integers(len(waiting))), twin.costs and 3 * random.random()
            reward = (draw < 0.6) * (random.normal(20, 30) if twin.rewards == "amount" else 1)
            server.feedback("x", own.id, reward, None, cost)
            twin.learn(own, reward, cost=cost)
        elif draw < 0.87 and twin.actions:
            server.update_action("x", "cap", features := {"price": draw, "about": "a cap on sale"})
            twin.update_action("cap", features)
        elif draw < 0.94:
            waiting += twin.rank(context, 2, candidates=PROBE, id=str(draw))
            assert [each["action"] for each in server.rank("x", context, 2, PROBE, str(draw))] == [
                each.action for each in waiting[-2:]
            ]
        else:
            assert server.predict("x", context, items) == twin.predict(context, candidates=items)


def estimates(server):
    return {each["action"]: each["estimate"] for each in server.estimate("x", None, PROBE)}


@pytest.mark.parametrize(
    "settings",
    [EMPTY, SHOP | {"rewards": "amount", "costs": COSTS, "max_mean_cost": 2}, SHOP | {"embedder": True}],
    ids=["empty", "money", "embedder"],
)
def test_two_servers_restarts_and_the_log_all_give_the_librarys_model(settings, start, tmp_path, monkeypatch):
    options, threads, embed = {}, set(), embedding.Embedder.embed
    if "embedder" in settings:
        settings = settings | {"embedder": str(tiny_embedder(tmp_path / "tiny"))}
        options = {"embedders": Embedders([settings["embedder"]])}
        monkeypatch.setattr(
            embedding.Embedder,
            "embed",
            lambda *each: threads.add(threading.current_thread().name) or embed(*each),
        )
    first, second = start(settings, **options), start(**options)
    twin, random, waiting = restore(second.model("x"), "twin"), np.random.default_rng(0), []
    play([first, second], twin, random, waiting, 80)
    first.add_action("x", "cap" if settings is EMPTY else "new", PROBE["c0"], None, twin.costs and 2.0)
    twin.add_action("cap" if settings is EMPTY else "new", PROBE["c0"], cost=twin.costs and 2.0)
    first.crash()
    play([first := start(**options), second], twin, random, waiting, 60)
    second.stop()
    play([first, second := start(**options)], twin, random, waiting, 40)
    assert estimates(first) == estimates(second) == twin.estimate(candidates=PROBE)
    assert not any(name.startswith("onebit-commit") for name in threads)
    (tmp_path / "log").write_bytes(b"".join(first.log("x")))
    rebuilt = train(str(tmp_path / "log"), "auto", seed=0, label=None).agent
    assert rebuilt.estimate(candidates=PROBE) == pytest.approx(estimates(first), rel=1e-4)
    assert (rebuilt.costs, rebuilt.rewards) == (twin.costs, first.status("x")["rewards"])


@pytest.mark.parametrize("as_candidates", [False, True])
def test_a_spilled_decision_learns_with_the_features_that_it_had(as_candidates, start):
    server = start(EMPTY | {"actions": {"p": {"price": 1}, "q": {"price": 9}}, "max_pending": 1})
    for turn in range(120):  # Each is the cheap one when it pays, and the dear one when its feedback comes.
        prices = dict(zip("pq", [1, 9] if turn % 2 else [9, 1], strict=True))
        items = {name: {"price": price} for name, price in prices.items()}
        for name in () if as_candidates else items:
            server.update_action("x", name, items[name])
        for name in items:
            server.record("x", None, name, 0.5, items if as_candidates else None, f"{turn}{name}")
        for name in items if turn else ():
            server.feedback("x", f"{turn - 1}{name}", prices[name] == 9)
    live = estimates(server)
    assert live["c0"] > 0.6 > 0.4 > live["c1"]
    server.crash()
    assert estimates(start()) == live


def test_a_refusal_changes_nothing(start):
    server = start(EMPTY | {"costs": COSTS, "max_mean_cost": 2}, limits=Limits(actions=3, model_bytes=2**22))
    decision = server.choose("x", {"a": 1}, PROBE)
    server.feedback("x", decision["id"], 1, None, 0.5)
    server.feedback("x", decision["id"], 1, None, 0.5)
    before, other = server.model("x"), {"c2": {"size": 3}, "c3": {"colour": "red"}}
    for error, field, call in [
        (TooLarge, "candidates", lambda: server.choose("x", None, PROBE | other)),
        (TooLarge, "candidates", lambda: server.choose("x", None, {"c2": {"v": [1.0] * 200_000}})),
        (onebit.InputError, "allowed", lambda: server.choose("x")),
        (onebit.InputError, "candidates", lambda: server.choose("x", None, {})),
        (onebit.InputError, "candidates", lambda: server.choose("x", None, other | {"unpriced": None})),
        (onebit.InputError, "context", lambda: server.choose("x", [1.0], other)),
        (onebit.InputError, "k or candidates", lambda: server.rank("x", None, 3, other)),
        (onebit.InputError, "action or candidates", lambda: server.record("x", None, "c0", 1.0, other)),
        (onebit.InputError, "reward: a number", lambda: server.feedback("x", decision["id"], 1e200)),
        (onebit.InputError, "cost", lambda: server.add_action("x", "unpriced")),
        (Conflict, "cost", lambda: server.feedback("x", decision["id"], 1, None, 0.6)),
        (NotFound, "action", lambda: server.update_action("x", "c0", {})),
    ]:
        with pytest.raises(error, match=f"^{field}"):
            call()
        assert server.model("x") == before, field


def test_new_words_stay_within_the_limit_once_candidates_have_taken_room(start):
    server = start(EMPTY, limits=Limits(model_bytes=2**22))
    server.choose("x", None, {str(name): {"price": name} for name in range(400)})
    for turn in range(40):
        words = {"tags": [f"w{turn}x{place}" for place in range(100)]}
        server.feedback("x", server.choose("x", words, {"1": {"price": 1}})["id"], turn % 2)
    live = server.estimate("x", words, PROBE)
    server.crash()
    assert start().estimate("x", words, PROBE) == live


def test_a_no_that_comes_after_its_decision_left_memory_counts_once(start):
    server, due = start(EMPTY | {"actions": ["a"], "max_pending": 20}), {}
    for turn in range(800):
        is_yes = turn % 4 == 0
        due.setdefault(turn + (2 if is_yes else 100), []).append((server.choose("x")["id"], is_yes))
        for id, reward in due.pop(turn, ()):
            server.feedback("x", id, reward)
    assert server.estimate("x")[0]["estimate"] == pytest.approx(0.25, abs=0.04)


def test_pruning_keeps_an_actions_last_update(start):
    server = start(SHOP)
    for price in range(6):
        server.update_action("x", "hat" if price == 1 else "cap", {"price": price})
        if price % 2:
            with server.database.transaction(write=True) as connection:
                row = queries.get(connection, "x")
                queries.prune(connection, row, queries.last_before(connection, row, time.time() + 1))
    updates = [json.loads(line) for line in b"".join(server.log("x")).splitlines()[1:]]
    assert [(each["action"], each["features"]["price"]) for each in updates] == [("hat", 1), ("cap", 5)]

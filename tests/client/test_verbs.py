"""A connection answers as the local agent does that was uploaded for it."""

import datetime as dt
import gc
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from http_server import create, serving
from problems import without_id

import onebit

TICKETS = [
    ({"text": "charged twice", "at": dt.datetime(2026, 1, 5, 9), "tags": {"vip"}}, "billing"),
    ({"text": "it crashes", "at": dt.date(2026, 1, 6), "seats": np.int8(3)}, 7),
]


@pytest.fixture
def twins(upload, connect):
    return lambda local: (local, connect(upload(local)))


def test_a_classifier(twins):
    def program(agent):
        seen = []
        for context, answer in TICKETS * 5:
            seen.append(without_id(decision := agent.choose(context)))
            agent.learn(decision, answer=answer)
        agent.add_action("sales/é?#%2F", "quotes and prices")
        agent.teach("a quote please", "sales/é?#%2F")
        ranking = agent.rank("a quote", 2, id="page")
        agent.learn("page:1", True)
        frame = pl.DataFrame({"text": ["charged twice", "it crashes"]})
        seen += [ranking, list(agent.estimate(TICKETS[0][0]).items()), str(agent.explain("it crashes"))]
        seen += [agent.predict_many(frame), agent.estimate_many(frame).to_dicts(), agent.max_error]
        agent.remove_action("sales/é?#%2F")
        return [*seen, agent.actions, agent.pending, agent.counts, agent.kind]

    local, remote = twins(onebit.Classifier(["billing", 7], seed=0))
    assert program(remote) == program(local)


def test_a_tagger(twins):
    def program(agent):
        made = [agent.choose("a tax law") for _ in range(5)] + [agent.record("golf", ("sport",), [0.5])]
        for decision in made:
            agent.learn(decision, {"tax", "law"} & set(decision.action))
        return list(map(without_id, made)), agent.predict("a tax law")

    local, remote = twins(onebit.Tagger(["tax", "law", "sport"], policy="bpas", seed=0))
    assert program(remote) == program(local)


def test_a_recommender_with_candidates_named_by_integers(twins):
    def program(agent):
        agent.add_action("hat", {"price": 15})
        agent.update_action("hat", {"price": 12})
        made = agent.rank(None, 3, candidates={1: {"price": 2}, 2: {"price": 5}, 3: {"price": 4}})
        made += [agent.record(None, each, 1.0, candidates={each: {"price": 2}}) for each in (1, 3)]
        for decision in made:
            agent.learn(decision, np.float32(0.5))
        offer = {1: {"price": 2}, 4: {"price": 9}}
        why = agent.explain({"city": "Oslo"}, candidates=offer)
        return list(map(without_id, made)), agent.predict(candidates=offer), why.scores, agent.counts

    local, remote = twins(onebit.Recommender({3: {"price": 4}}, policy="linucb", seed=0))
    assert program(remote) == program(local)


def test_an_experiment(twins):
    def program(agent):
        while not agent.done:
            agent.learn(decision := agent.choose(), {"paid": decision.action == "new"})
        return agent.result()

    local, remote = twins(onebit.Experiment(["old", "new"], {"paid": "max"}, budget=20, seed=0))
    assert program(remote) == program(local)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda agent: agent.learn("nobody", True), onebit.UnknownDecision, "nobody"),
        (lambda agent: agent.learn("done", False), onebit.UnknownDecision, "already has"),
        (lambda agent: agent.cancel("done"), onebit.UnknownDecision, "already has"),
        (lambda agent: agent.learn("open", "yes"), onebit.InputError, "reward"),
        (lambda agent: agent.learn("open", np.nan), onebit.InputError, "reward cannot be nan"),
        (lambda agent: agent.learn("open"), onebit.InputError, "Give feedback"),
        (lambda agent: agent.record(None, "z"), onebit.InputError, "no action 'z'"),
        (lambda agent: agent.record(None, "a", id="open"), onebit.InputError, "another decision"),
        (lambda agent: agent.choose(allowed=["z"], fallback="z"), onebit.InputError, "no action 'z'"),
        (lambda agent: agent.choose(allowed=["a"], fallback="b"), onebit.InputError, "fallback"),
        (lambda agent: agent.rank(None, 2, fallback=["a", "a"]), onebit.InputError, "distinct"),
        (lambda agent: agent.remove_action("../../other"), onebit.InputError, "only dots"),
        (lambda agent: agent.result(), onebit.InputError, "experiment"),
    ],
)
def test_a_refusal_changes_nothing(twins, call, error, message):
    _, agent = twins(onebit.Classifier(["a", "b"], policy="bpa"))
    agent.learn(agent.choose(id="done"), True)
    agent.choose(id="open")
    before = agent.status()
    with pytest.raises(error, match=message):
        call(agent)
    assert (agent.status(), agent.held) == (before, 0)


@pytest.mark.parametrize(
    "wrong",
    [
        {"url": "localhost:8000"},
        {"name": "../x"},
        {"token": "secret\nHost: x"},
        {"timeout": 0},
        {"max_held": 0},
    ],
    ids=lambda wrong: next(iter(wrong)),
)
def test_a_bad_argument_is_named_and_no_secret_is_shown(wrong):
    with pytest.raises(onebit.InputError, match=f"^{next(iter(wrong))} must") as raised:
        onebit.connect(**{"url": "http://127.0.0.1:8000", "name": "x"} | wrong)
    assert "secret" not in str(raised.value)


def test_a_fallback_does_not_hide_a_wrong_token_or_name(tmp_path):
    with serving(tmp_path, token="secret") as http:
        http.headers["Authorization"] = "Bearer secret"
        create(http, "router")
        for name, token, message in ("router", "wrong", "token"), ("rooter", "secret", "no agent"):
            agent = onebit.connect(str(http.base_url), name, token=token, timeout=60)
            with agent, pytest.raises(onebit.InputError, match=message):
                agent.choose(fallback="a")
        with onebit.connect(str(http.base_url), "router", token="secret", timeout=60) as agent:
            assert agent.choose().action in agent.actions
            assert "secret" not in repr(agent)


def test_deciding_imports_neither_numba_nor_the_server(http):
    create(http, "light")
    program = f"""
import sys, onebit
agent = onebit.connect("{http.base_url}", "light", timeout=60)
agent.learn(agent.choose({{"text": "hello"}}), True)
print(agent.counts.feedback, *{{"numba", "polars", "scipy", "fastapi"}} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["1"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_has_its_own_sockets_and_ids(twins):
    _, agent = twins(onebit.Classifier(["a", "b"], policy="bpa"))
    agent.choose()
    with warnings.catch_warnings(action="ignore"):
        child = os.fork()
    try:
        for _ in range(20):
            agent.learn(agent.choose(), True)
    finally:
        if child == 0:
            os._exit(0)
    os.waitpid(child, 0)
    assert (agent.counts.decisions, agent.counts.feedback) == (41, 40)


def test_the_manual_runs(http, monkeypatch):
    page = (Path(__file__).parents[2] / "docs/reference/client.md").read_text()
    create(http, "router", actions=["billing", "bugs", "sales"])
    monkeypatch.setenv("ONEBIT_APP_TOKEN", "secret")
    names = {}
    for block in re.findall(r"```py\n(.*?)```", page, re.DOTALL):
        exec(block.replace("http://127.0.0.1:8000", str(http.base_url)), names)
    gc.collect()  # The connection that was never closed must not warn of its socket.
    assert http.get("/v1/agents/router").json()["feedback"] == 2

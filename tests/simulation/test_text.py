"""Simulations on text: the actions' names, and embedders."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from embedders import tiny_embedder

import onebit
from onebit.encoding.embedder import Embedder
from onebit.simulation.arguments import Prepared, Scenario
from onebit.simulation.comparison import play_all


@pytest.fixture(scope="module")
def tickets():
    random, teams = np.random.default_rng(0), ["app_crash", "card_arrival", "refund_request"]
    words = ["crashing", "cards", "refunds", "my", "the", "please", "again", "today", "is", "help"]
    labels = random.integers(3, size=150)
    texts = [" ".join([words[label], *random.choice(words, 3)]) for label in labels]
    return pl.DataFrame({"text": texts, "seats": random.normal(size=150), "label": np.array(teams)[labels]})


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return tiny_embedder(tmp_path_factory.mktemp("tiny"))


@pytest.mark.parametrize("policy", ["auto", "bpa"])
@pytest.mark.parametrize("embedded", [False, True])
def test_in_row_order_it_plays_what_an_agent_plays(tickets, tiny, policy, embedded):
    embedder, played = tiny if embedded else None, []
    agent = onebit.Classifier(sorted(set(tickets["label"])), policy=policy, seed=3, embedder=embedder)
    for row in tickets.to_dicts():
        label = row.pop("label")
        played.append(decision := agent.choose(row))
        agent.learn(decision, decision.action == label)
    result = onebit.simulate(tickets, policy, seed=3, shuffle=False, embedder=embedder)
    assert result.actions == [decision.action for decision in played]
    assert result.to_frame()["probability"].to_list() == pytest.approx(
        [each.probability for each in played], abs=1e-3
    )


def test_each_text_is_embedded_once_for_all_runs(tickets, tiny, monkeypatch):
    embed, texts = Embedder.embed, []
    monkeypatch.setattr(Embedder, "embed", lambda self, given: texts.extend(given) or embed(self, given))
    assert "embedded with" in str(onebit.compare(tickets, ["bpa", "auto"], seeds=2, embedder=tiny))
    assert len(texts) == len(tickets) + 3


def test_a_cluster_is_sent_the_embedded_rows(tickets, tiny):
    task = Scenario(tickets, embedder=tiny).task()
    sent = pickle.loads(pickle.dumps(Prepared(task), pickle.HIGHEST_PROTOCOL)).task()
    here, there = (
        play_all(each, ["auto"], [0])[1][0].estimate(task.problem.metrics[0]) for each in (task, sent)
    )
    assert here[0] == there[0]
    assert not sent.rows.values.flags.writeable  # Or a worker would compile again.


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("bernoulli:0.5,0.4", "An environment has no text"),
        ((np.eye(4), [0, 1, 0, 1]), "has no text to embed"),
        (pl.DataFrame({"plan": ["pro", "free"], "label": ["a", "b"]}), "has no text to embed"),
    ],
)
def test_what_has_no_text_takes_no_embedder(data, message, tiny):
    with pytest.raises(onebit.InputError, match=message):
        onebit.simulate(data, embedder=tiny)


def test_a_sweep_s_results_belong_to_their_embedder_wherever_it_is(tickets, tiny, tmp_path):
    def sweep(name, embedder):
        onebit.sweep(tickets, "bpa", {"C": [1]}, seeds=1, results=tmp_path / name, embedder=embedder)
        return (tmp_path / name).read_text()

    assert "embedder" not in json.loads(sweep("plain", None).splitlines()[0])
    assert sweep("embedded", tiny) == sweep("embedded", tiny_embedder(tmp_path / "copy"))
    other = tiny_embedder(tmp_path / "other", seed=1)
    for name, embedder, which in (
        ("plain", tiny, "no"),
        ("embedded", None, "an"),
        ("embedded", other, "another"),
    ):
        with pytest.raises(onebit.InputError, match=f"holds results with {which} embedder"):
            sweep(name, embedder)

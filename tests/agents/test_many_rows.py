"""`predict_many` and `estimate_many` give just what a loop gives, and change nothing."""

import threading

import numpy as np
import polars as pl
import pytest
from inspection import saved_bytes
from problems import overlapping

import onebit
from onebit.engine.assessing import on_all_cores

ROWS = 3000
AGENTS = {
    "bpa": lambda: onebit.Classifier(range(4), policy="bpa", seed=0),
    "auto": lambda: onebit.Classifier(range(4), seed=0),
    "tagger": lambda: onebit.Tagger(range(4), seed=0),
    "recommender": lambda: onebit.Recommender(range(4), seed=0),
    "budget": lambda: onebit.Recommender(range(4), costs={k: k for k in range(4)}, max_mean_cost=1, seed=0),
}


@pytest.fixture(autouse=True)
def always_in_threads(monkeypatch):
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 3)
    monkeypatch.setattr("onebit.engine.assessing._LEAST_SECONDS", 1e-12)


def trained(name, contexts, labels):
    agent = AGENTS[name]()
    for context, label in zip(contexts[:400], labels, strict=False):
        decision = agent.choose(context)
        agent.learn(decision, {label} & {*decision.action} if name == "tagger" else decision.action == label)
    return agent


@pytest.mark.parametrize("by_name", [False, True], ids=["by-position", "by-name"])
@pytest.mark.parametrize("name", AGENTS)
def test_every_form_of_rows_gets_the_answers_of_a_loop(name, by_name):
    matrix, labels = overlapping(ROWS)
    frame = pl.from_numpy(matrix)
    contexts = frame.to_dicts() if by_name else list(matrix)
    agent = trained(name, contexts, labels)
    agent.remove_action(1)
    before, looped = saved_bytes(agent), list(map(agent.predict, contexts))
    assert len(set(looped)) > 1
    matrix.flags.writeable = False
    for rows in (frame, contexts) if by_name else (frame, contexts, matrix, matrix.tolist()):
        assert agent.predict_many(rows) == looped
    odd = {"column_0": None, "other": "text"} if by_name else {}
    assert agent.predict_many([*contexts[:99], odd]) == [*looped[:99], agent.predict(odd)]
    if name != "bpa":
        estimates = [tuple(map(agent.estimate(each).get, agent.actions)) for each in contexts]
        assert agent.estimate_many(contexts).rows() == estimates
    assert saved_bytes(agent) == before


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_row_is_named_in_every_form(bad):
    matrix, labels = overlapping(ROWS)
    agent = trained("bpa", matrix, labels)
    matrix[2500, 3] = bad
    for rows in matrix, list(matrix), pl.from_numpy(matrix):
        with pytest.raises(onebit.InputError, match="row 2,501"):
            agent.predict_many(rows)


def test_an_interruption_stops_the_other_threads():
    interrupted, done = threading.Event(), []

    def work(numbers):
        if numbers[0] > 0:
            interrupted.set()
            raise KeyboardInterrupt

    def help_slowly(numbers):
        interrupted.wait()
        done.append(len(numbers))

    with pytest.raises(KeyboardInterrupt):
        on_all_cores(np.arange(10_000), work, lambda: help_slowly)
    assert sum(done) < 5000

import datetime
import json
import os
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from logged import chosen, offered
from problems import without_id
from scipy import sparse

import onebit
from onebit.encoding.batches import any_width
from onebit.encoding.contexts import parse
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary
from onebit.logs.reading import as_log
from onebit.logs.writer import described
from onebit.recommender.candidates import parse_features

TEAMS = ["billing", "bugs", 7]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "decisions.jsonl"


def play(agent, rounds):
    decisions = [agent.choose({"text": f"ticket {number}"}) for number in range(rounds)]
    for decision in reversed(decisions):
        agent.learn(decision, decision.action == "bugs")
    return decisions


@pytest.mark.parametrize("kind", [onebit.Classifier, onebit.Recommender])
def test_the_log_holds_each_decision_in_order_and_does_not_change_the_run(kind, path):
    decisions = play(kind(TEAMS, seed=0, log=path), 30)
    assert list(map(without_id, decisions)) == list(map(without_id, play(kind(TEAMS, seed=0), 30)))
    log = as_log(path)
    assert chosen(log) == [decision.action for decision in decisions]
    assert log.probabilities.tolist() == [decision.probability for decision in decisions]
    assert log.rewards.tolist() == [decision.action == "bugs" for decision in decisions]
    assert (log.contexts[3], log.job, list(log.notes)) == ({"text": "ticket 3"}, kind.__name__.lower(), [])


def test_what_was_on_offer_follows_allowed_rankings_and_the_catalogue(path):
    agent = onebit.Recommender({"a": ["red"], "b": {"price": 3}, "c": None}, seed=0, log=path)
    decisions = [agent.choose(), agent.choose(allowed=iter(["a", "c"]))]
    agent.add_action("d", ["blue"])
    agent.remove_action("a")
    decisions += agent.rank(None, 2)
    for decision in decisions:
        agent.learn(decision, 0.25)
    log, rest = as_log(path), {"b", "c", "d"}
    assert offered(log) == [{"a", "b", "c"}, {"a", "c"}, rest, rest - {decisions[2].action}]
    for name, features in {"a": ["red"], "b": {"price": 3}, "d": ["blue"]}.items():
        assert parse_features(name, log.items[name]) == parse_features(name, features)


@pytest.mark.parametrize(
    "context",
    [
        None,
        "error:500 a|b\n\u2028\ud800",
        {
            "when": datetime.datetime(2026, 1, 2, 3),
            "for": datetime.timedelta(1),
            "day": np.datetime64("2026-01-02"),
        },
        {"tags": {"b", "a"}, 5: Decimal("1.5"), "gone": [np.nan, pd.NA, pd.NaT, None], "flag": np.True_},
        {"deep": {"vector": np.arange(3, dtype=np.float32), "mixed": ("x", 2, [True])}},
        pd.Series({"plan": "pro", "seats": 12}),
        pl.DataFrame({"plan": ["pro"], "seats": [12]}),
        np.array([1.5, 0, -2]),
        [True, False],
        sparse.csr_array([[0, 0, 2.5, 0]]),
    ],
    ids=range(10),
)
def test_a_context_reads_back_as_the_same_row(context, path):
    agent = onebit.Classifier(TEAMS, policy="bpa", log=path)
    agent.learn(agent.choose(context), True)
    contexts = as_log(path).contexts
    assert encoded(None if contexts is None else contexts[0]) == encoded(context)


def encoded(context):
    encoder = Encoder(Vocabulary())
    indices, values, _ = encoder.row(parse(context), any_width)
    columns = encoder.vocabulary.arrays()["digests"][indices] if encoder.fields else indices
    return dict(zip(columns.tolist(), values.tolist(), strict=True))


VALUES = st.recursive(
    st.none() | st.booleans() | st.floats(allow_infinity=False) | st.text(max_size=4) | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.text(max_size=2), VALUES, max_size=3))
def test_any_dict_keeps_its_fields_through_json(context):
    assert encoded(json.loads(json.dumps(described(context), allow_nan=False))["context"]) == encoded(context)


def test_a_crash_at_any_byte_loses_at_most_the_torn_line_and_the_next_run_appends(path):
    agent = onebit.Classifier(TEAMS, policy="bpa", seed=0, log=path)
    for _ in range(3):
        agent.learn(agent.choose({"n": 1}), True)
    whole = path.read_bytes()
    for end in range(1, len(whole), 7):
        path.write_bytes(whole[:end])
        answered = whole[:end].count(b'"reward":1.0}')
        torn = not whole[:end].endswith((b"\n", b"}")) or whole[end : end + 1] == b","
        play(onebit.Classifier(TEAMS, policy="bpa", seed=1, log=path), 2)
        log = as_log(path)
        assert log.rewarded.sum() == answered + 2
        assert any("torn" in note for note in log.notes) == torn


def test_damage_in_the_middle_and_a_newer_format_are_refused(path):
    play(onebit.Classifier(TEAMS, policy="bpa", log=path), 3)
    lines = path.read_bytes().splitlines(keepends=True)
    for second, message in [
        (lines[1][:20] + b"\n", "line 2 is damaged"),
        (lines[1].replace(b'"onebit":4', b'"onebit":5'), "newer format 5"),
        (lines[1].replace(b'"probability"', b'"p"'), "line 2: the record lacks 'probability'"),
        (b"[1]\n", "line 2 is no record"),
    ]:
        path.write_bytes(b"".join([lines[0], second, *lines[2:]]))
        with pytest.raises(onebit.InputError, match=message):
            as_log(path)


def test_decisions_without_feedback_are_left_out_or_given_the_default(path):
    agent = onebit.Recommender(TEAMS, policy="ucb1", log=path)
    decisions = [agent.choose() for _ in range(5)]
    with pytest.raises(onebit.InputError, match="default reward"):
        as_log(path)
    agent.learn(decisions[1], True)
    assert "Left out 4 decisions" in as_log(path).to_learn().notes[-1]
    assert as_log(path, default_reward=0.0).rewards.tolist() == [0, 1, 0, 0, 0]


def test_a_loaded_agent_goes_on_with_the_log_only_when_told_to(path, tmp_path):
    agent = onebit.Classifier(TEAMS, policy="bpa", seed=0, log=path)
    decision = agent.choose()
    agent.save(tmp_path / "model")
    size = path.stat().st_size
    pickle.loads(pickle.dumps(agent)).learn(decision, False)
    assert path.stat().st_size == size
    onebit.load(tmp_path / "model", log=path).learn(decision, True)
    assert as_log(path).rewards.tolist() == [1]


def test_a_rotated_log_starts_whole(path, tmp_path):
    agent = onebit.Classifier(TEAMS, policy="bpa", log=path)
    path.rename(tmp_path / "old")
    play(agent, 1)
    assert offered(as_log(path))[0] == set(TEAMS)


def test_another_file_is_never_appended_to(path, tmp_path):
    path.write_text("name,age\n")
    for bad in path, tmp_path, tmp_path / "no" / "folder", 5:
        with pytest.raises(onebit.InputError, match="log"):
            onebit.Classifier(TEAMS, policy="bpa", log=bad)
    assert path.read_text() == "name,age\n"


def test_a_full_disk_refuses_the_call_and_the_log_recovers(path, monkeypatch):
    agent = onebit.Classifier(TEAMS, policy="bpa", log=path)
    decision, write = agent.choose(), os.write

    def write_a_little(file, content):
        write(file, content[:9])
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "write", write_a_little)
        for call in agent.choose, lambda: agent.learn(decision, True):
            with pytest.raises(onebit.Error, match="No space"):
                call()
        agent.add_action("new")
    assert agent.pending == 1
    agent.learn(decision, True)
    play(agent, 1)
    assert (len(as_log(path)), offered(as_log(path))[1]) == (2, {*TEAMS, "new"})

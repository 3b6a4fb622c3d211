"""The forms that a context may take."""

import collections
import datetime
import types

import numpy as np
import pandas as pd
import polars as pl
import pytest
from inspection import saved_bytes
from problems import accuracy, patchy, play
from scipy import sparse

import onebit

NAMES = list("abcde")
Record = collections.namedtuple("Record", NAMES)


def named(row):
    return dict(zip(NAMES, row.tolist(), strict=True))


def read_only(row):
    row = row.copy()
    row.flags.writeable = False
    return row


def split_and_unsorted(row):
    """Each column listed twice, backwards, with half of its value each time."""
    return sparse.csr_array((np.tile(row[::-1] / 2, 2), np.tile(np.arange(5)[::-1], 2), [0, 10]), (1, 5))


FORMS = {
    "list": np.ndarray.tolist,
    "tuple": tuple,
    "float32": lambda row: row.astype(np.float32),
    "integers": lambda row: row.astype(np.int16),
    "big-endian": lambda row: row.astype(">f8"),
    "objects": lambda row: row.astype(object),
    "strided": lambda row: np.repeat(row, 2)[::2],
    "read-only": read_only,
    "one-row-matrix": lambda row: row[None],
    "csr-matrix": lambda row: sparse.csr_matrix(row),
    "csc": lambda row: sparse.csc_array(row[None]),
    "one-dimensional-coo": sparse.coo_array,
    "sparse-with-repeats": split_and_unsorted,
    "mapping": lambda row: types.MappingProxyType(named(row)),
    "dict-of-numpy-numbers": lambda row: dict(zip(NAMES, row.astype(np.int64), strict=True)),
    "nested-dict": lambda row: {"outer": {"inner": named(row)}},
    "dict-of-array": lambda row: {"embedding": row},
    "named-tuple": lambda row: Record(*row),
    "pandas-series": lambda row: pd.Series(named(row)),
    "pandas-series-by-position": pd.Series,
    "pandas-frame": lambda row: pd.DataFrame([named(row)]),
    "pandas-itertuples": lambda row: next(pd.DataFrame([named(row)], index=[row.sum()]).itertuples()),
    "polars-frame": lambda row: pl.DataFrame([named(row)]),
    "polars-series": pl.Series,
}


def smooth_agent():
    """Its probabilities move with every change in a row."""
    return onebit.Classifier(range(4), policy="policy-gradient", seed=0)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_numeric_row_plays_alike(form):
    contexts, labels = patchy(25)
    contexts = np.round(10 * contexts)
    assert play(smooth_agent(), map(FORMS[form], contexts), labels) == play(smooth_agent(), contexts, labels)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("charged twice", "app crashes"),
        ({"text": "请退款"}, {"text": "程序崩溃"}),
        ({"grade": "A+"}, {"grade": "A-"}),
        ({"paid": True}, {"paid": False}),
        ({"seats": 1001}, {"seats": 1002}),
        ({"seats": 3}, {"seats": None}),
        ({"tags": ["red", "big"]}, {"tags": ["red"]}),
        ({"user": {"plan": "pro"}}, {"team": {"plan": "pro"}}),
        ({"day": datetime.date(2024, 6, 1)}, {"day": datetime.date(2024, 6, 3)}),
        ({"word": "here"}, None),
    ],
    ids=str,
)
def test_contexts_that_differ_are_told_apart(first, second):
    agent = onebit.Classifier(["first", "second"], seed=0)
    play(agent, [first, second] * 60, ["first", "second"] * 60)
    assert accuracy(agent, [first, second], ["first", "second"]) == 1


def test_with_no_context_it_learns_the_usual_answer():
    agent = onebit.Classifier(["a", "b", "c"], seed=0)
    play(agent, [None] * 30, ["c"] * 30)
    assert agent.predict() == "c"


@pytest.mark.parametrize("missing", [None, np.nan, np.float32("nan"), pd.NA, pd.NaT], ids=repr)
def test_a_missing_value_is_the_same_as_no_field(missing):
    contexts, labels = patchy(40)
    without = [named(row) for row in contexts]
    for context in without[5::3]:
        del context["e"]
    marked = [context | {"e": context.get("e", missing)} for context in without]
    assert play(smooth_agent(), marked, labels) == play(smooth_agent(), without, labels)


def test_the_order_of_a_dicts_keys_does_not_matter():
    agent, (contexts, labels) = smooth_agent(), patchy(60)
    play(agent, map(named, contexts), labels)
    for context in map(named, contexts):
        assert agent.predict(dict(reversed(context.items()))) == agent.predict(context)


def test_predict_does_not_remember_new_words_or_a_width():
    agent = smooth_agent()
    before = saved_bytes(agent)
    agent.predict({"text": "never seen", "seats": 4})
    agent.predict(np.ones(1000))
    assert saved_bytes(agent) == before


@pytest.mark.parametrize("scale", [True, False])
def test_a_buffer_may_be_reused_before_feedback_comes(scale):
    reusing, careful = (onebit.Classifier(range(4), seed=0, scale=scale) for _ in range(2))
    buffer = np.array([1.0, 2.0, 3.0])
    decisions = reusing.choose(buffer), careful.choose(buffer.copy())
    buffer[:] = -9
    reusing.learn(decisions[0], True)
    careful.learn(decisions[1], True)
    assert saved_bytes(reusing) == saved_bytes(careful)


def test_a_sparse_row_with_repeats_is_not_tidied_in_place():
    row = split_and_unsorted(np.arange(5.0))
    smooth_agent().choose(row)
    assert row.indices.tolist() == [4, 3, 2, 1, 0] * 2

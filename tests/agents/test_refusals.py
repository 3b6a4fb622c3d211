"""Bad input gets a clear error, and leaves the agent as it was."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from inspection import saved_bytes
from scipy.sparse import csr_array

import onebit
from onebit import limits


def circular():
    context = {"new": 1.0}
    context["self"] = context
    return context


def sparse_row(width):
    return csr_array(([1.0], [width - 1], [0, 1]), shape=(1, width))


def edited_out_of_range():
    row = sparse_row(3)
    row.indices[0] = 7
    return row


def assert_refused(agent, call, message, error=onebit.InputError):
    before = saved_bytes(agent)
    with pytest.raises(error, match=message):
        call()
    assert saved_bytes(agent) == before


@pytest.fixture
def agent():
    return onebit.Classifier(["billing", "bugs", 1], seed=0)


@pytest.mark.parametrize(
    ("context", "message"),
    [
        (3.5, "A context is"),
        (b"bytes", "A context is"),
        (object(), "A context is"),
        ([1, "two"], "A context is"),
        (["1", "2"], "A context is"),
        ([[1, 2], [3]], "A context is"),
        ([1j, 2], "A context is"),
        ([10**400], "A context is"),
        ([1.0, None], "Column 1 .* missing"),
        (np.ma.array([1.0, -999.0], mask=[False, True]), "Column 1 .* missing"),
        ([1.0, 2.0, np.inf], "Column 2 .* infinite"),
        (csr_array([[0, 0, np.nan]]), "Column 2 .* missing"),
        (np.ones((2, 3)), "one row"),
        (csr_array(np.ones((2, 3))), "one row"),
        (pd.DataFrame({"a": [1, 2]}), "one row"),
        (edited_out_of_range(), "outside"),
        (sparse_row(limits.MAX_FEATURES + 1), "limit"),
        ({"new": "word", "price": np.inf}, "'price' is infinite"),
        ({"new": "word", "price": 10**400}, "'price' is infinite or too large"),
        ({"new": "word", "user": {"photo": b"bytes"}}, "'user.photo' holds a bytes"),
        (circular(), "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_a_bad_context(agent, context, message):
    assert_refused(agent, lambda: agent.choose(context), message)
    assert_refused(agent, lambda: agent.predict(context), message)
    assert_refused(agent, lambda: agent.teach(context, "bugs"), message)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([1, 2], {"a": 1}),
        ([1, 2], "text"),
        ({"a": 1}, [1]),
        ([1, 2], sparse_row(3)),
        ([1], [1, 2]),
        ([1], []),
    ],
    ids=lambda context: type(context).__name__,
)
def test_a_context_unlike_the_earlier_ones(agent, first, second):
    agent.choose(first)
    assert_refused(agent, lambda: agent.choose(second), "earlier ones")
    assert_refused(agent, lambda: agent.predict(second), "earlier ones")


@pytest.mark.parametrize(
    ("allowed", "message"),
    [([], "empty"), (["biling"], "Did you mean 'billing'"), ("bugs", "list"), (1, "list"), ([True], "name")],
    ids=str,
)
def test_bad_allowed_actions(agent, allowed, message):
    assert_refused(agent, lambda: agent.choose({"new": "word"}, allowed=allowed), message)


@pytest.mark.parametrize("feedback", [0.5, -1, 2, np.nan, None, "yes", "1", [True], np.ones(2)], ids=repr)
def test_bad_feedback_leaves_the_decision_waiting(agent, feedback):
    decision = agent.choose("text")
    assert_refused(agent, lambda: agent.learn(decision, feedback), "True or False")
    agent.learn(decision, True)


@pytest.mark.parametrize("id", ["", "1", 1, None, ["1"]], ids=repr)
def test_an_unknown_id(agent, id):
    agent.choose("text")
    assert_refused(agent, lambda: agent.learn(id, True), "No decision", onebit.UnknownDecision)


def test_an_unknown_answer(agent):
    assert_refused(agent, lambda: agent.teach({"new": "word"}, "bgus"), "Did you mean 'bugs'")
    assert_refused(agent, lambda: agent.teach({"new": "word"}, 1.0), "string or an integer")


def test_bad_changes_of_actions(agent):
    assert_refused(agent, lambda: agent.add_action("bugs"), "already")
    assert_refused(agent, lambda: agent.add_action(None), "string or an integer")
    assert_refused(agent, lambda: agent.remove_action("sales"), "no action 'sales'")
    agent.remove_action("bugs")
    agent.remove_action(1)
    assert_refused(agent, lambda: agent.remove_action("billing"), "last action")
    assert_refused(agent, lambda: agent.choose(allowed=["bugs"]), "no action 'bugs'")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"actions": []}, "empty"),
        ({"actions": "ab"}, "list of names"),
        ({"actions": 3}, "list of names"),
        ({"actions": ["a", "a"]}, "already"),
        ({"actions": [0.5]}, "string or an integer"),
        ({"actions": [True, False]}, "string or an integer"),
        ({"actions": range(10**12)}, "limit"),
        ({"seed": -1}, "seed"),
        ({"seed": 1.5}, "seed"),
        ({"max_pending": 0}, "max_pending"),
        ({"max_pending": None}, "max_pending"),
        ({"scale": "no"}, "scale"),
    ],
    ids=str,
)
def test_bad_arguments_to_the_constructor(arguments, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.Classifier(**{"actions": ["a", "b"]} | arguments)


def test_full_confidit_on_wide_rows_says_what_it_would_need_without_trying():
    full, row = onebit.Classifier(range(52), policy="confidit"), sparse_row(47_236)
    tracemalloc.start()
    try:
        assert_refused(full, lambda: full.choose(row), r"864\.\d GiB for 47,236 features.*diagonal=true")
        assert tracemalloc.get_traced_memory()[1] < 2**24
    finally:
        tracemalloc.stop()
    diagonal = onebit.Classifier(range(52), policy="confidit:diagonal=true")
    assert diagonal.choose(row).probability == pytest.approx(1 / 52)


def test_the_errors_are_of_the_promised_kinds():
    assert issubclass(onebit.InputError, ValueError)
    for error in (onebit.InputError, onebit.UnknownDecision, onebit.ModelFileError):
        assert issubclass(error, onebit.Error)

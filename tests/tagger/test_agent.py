"""What a Tagger adds to an agent: sets of names in and out, and `max_tags`."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from inspection import saved_bytes

import onebit
from onebit.agents.saving import model_file


@pytest.fixture
def tagger():
    """It is blank, so it proposes every allowed tag."""
    return onebit.Tagger(["a", "b", "c"], policy="bpas:epsilon=0", seed=0)


def test_a_decision_holds_names_best_first_with_a_probability_each(tagger):
    tagger.teach("x", ["c"])
    tagger.add_action("d")
    decision = tagger.choose("x")
    assert (decision.action, decision.probability) == (("c", "d"), (1, 1))
    assert list(tagger.explain("x").scores)[:2] == ["c", "d"]


def test_a_long_set_is_in_order_too():
    tagger = onebit.Tagger(range(300), policy="binary-relevance:learner=perceptron", scale=False)
    evidence = np.random.default_rng(0).random((300, 8)) < 0.7
    for x, flags in zip(np.eye(8), evidence.T, strict=True):
        tagger.teach(x, np.flatnonzero(flags))
    votes = (2 * evidence - 1).sum(axis=1)
    assert list(tagger.predict(np.ones(8))) == sorted(np.flatnonzero(votes > 0), key=lambda tag: -votes[tag])


@pytest.mark.parametrize(
    ("feedback", "message"),
    [
        (["a", "c"], r"'c' was not proposed.*teach\("),
        (["z"], "'z' was not proposed"),
        ("a", "list of names"),
        (True, "list of names"),
        ({"a": False}, "not the mapping"),
        ([["a"]], "string or an integer"),
    ],
    ids=str,
)
def test_feedback_must_name_proposed_tags(tagger, feedback, message):
    decision = tagger.choose("x", allowed=["a", "b"])
    before = saved_bytes(tagger)
    with pytest.raises(onebit.InputError, match=message):
        tagger.learn(decision, feedback)
    assert saved_bytes(tagger) == before
    tagger.learn(decision, (name for name in "aa"))
    assert tagger.predict("x") == ("a", "c")


@pytest.mark.parametrize("answer", [["a", "z"], "a", {"a": False}, None], ids=str)
def test_a_bad_answer_changes_nothing(tagger, answer):
    before = saved_bytes(tagger)
    with pytest.raises(onebit.InputError):
        tagger.teach("new words", answer)
    assert saved_bytes(tagger) == before


def test_an_empty_set_is_a_decision_like_any_other(tagger):
    tagger.teach("x", [])
    decision = tagger.choose("x")
    assert decision.action == decision.probability == ()
    pickle.loads(pickle.dumps(tagger)).learn(decision.id, [])


def test_late_feedback_counts_for_the_tags_that_remain(tagger, tmp_path):
    decision = tagger.choose("x")
    tagger.remove_action("a")
    tagger.add_action("d")
    tagger.add_action("e")
    tagger.save(tmp_path / "tagger.onebit")
    tagger = onebit.load(tmp_path / "tagger.onebit")
    with pytest.raises(onebit.InputError, match="'d' was not proposed"):
        tagger.learn(decision.id, ["d"])
    tagger.learn(decision.id, ["a", "c"])
    assert tagger.explain("x").scores == pytest.approx({"b": -1, "c": 1, "d": 0, "e": 0}, abs=1e-5)


def test_max_tags_is_short_for_the_parameter():
    for policy in ("bpas:C=2", "bpas:C=2,max_tags=3"):
        assert onebit.Tagger([0], policy=policy, max_tags=3).policy == onebit.policies.BPAs(C=2, max_tags=3)


@pytest.mark.parametrize(
    ("policy", "max_tags", "message"),
    [
        ("binary-relevance", 2, "has no max_tags.*bpas"),
        ("bpas:max_tags=3", 2, "Give it once"),
        ("bpas", 0, "max_tags must be"),
        ("bpas", True, "max_tags must be"),
        (onebit.policies.BPA(), None, "for a classifier"),
    ],
    ids=str,
)
def test_an_unusable_cap_or_policy_is_refused(policy, max_tags, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.Tagger([0, 1], policy=policy, max_tags=max_tags)


@pytest.mark.parametrize(("name", "value"), [("tags", 3), ("tags", -1), ("tags", 1), ("probabilities", 0)])
def test_a_file_whose_pending_set_does_not_fit_is_refused(tagger, tmp_path, name, value):
    path = tmp_path / "tagger.onebit"
    tagger.choose("x")
    tagger.save(path)
    snapshot = model_file.decode(path.read_bytes(), "")
    snapshot.arrays[f"pending.{name}"][0] = value
    path.write_bytes(model_file.encode(snapshot))
    with pytest.raises(onebit.ModelFileError, match="does not fit"):
        onebit.load(path)


def test_threads_share_a_tagger():
    tagger = onebit.Tagger(["a", "b", "c"], policy="bpas", seed=0)

    def work(tag):
        for number in range(200):
            decision = tagger.choose({"topic": tag, "user": f"{tag}{number}"})
            tagger.learn(decision, {tag}.intersection(decision.action))
            yield decision.id

    with ThreadPoolExecutor(3) as pool:
        ids = {id for ids in pool.map(list, map(work, "abc")) for id in ids}
    assert (len(ids), tagger.pending) == (600, 0)
    # What was learned depends on how the threads took turns, but each decision took a number of its own.
    assert sorted(int(id.partition("-")[2]) for id in ids) == list(range(1, 601))

"""Estimates, handing over to a person, answers and rankings."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from inspection import saved_bytes, scores
from intents import NAMES, errors, messages
from scipy import sparse

import onebit

TEXTS = [text for text, _ in messages(30, seed=9)]


@pytest.fixture
def router():
    agent = onebit.Classifier(NAMES, seed=0)
    errors(agent, messages(200))
    return agent


def test_estimates_match_how_often_it_is_right():
    agent, seen = onebit.Classifier(NAMES, seed=0), []
    for text, label in messages(4000):
        decision = agent.choose(text)
        seen.append((decision.estimate, decision.action == label))
        agent.learn(decision, seen[-1][1])
    tenths = np.array([each.mean(axis=0) for each in np.array_split(np.array(sorted(seen[500:])), 10)])
    assert abs(tenths[:, 0] - tenths[:, 1]).mean() < 0.05
    assert tenths[0, 1] < 0.55 < 0.95 < tenths[-1, 1]


def test_an_estimate_is_the_softmax_of_the_scores_best_first(router):
    before, estimates = saved_bytes(router), router.estimate(TEXTS[0])
    odds = np.exp(scores(router, TEXTS[:1])[0])
    assert estimates == pytest.approx(dict(zip(NAMES, odds / odds.sum(), strict=True)), abs=1e-4)
    assert list(estimates.values()) == sorted(estimates.values(), reverse=True)
    assert next(iter(estimates)) == router.predict(TEXTS[0])
    assert sum(router.estimate(TEXTS[0], allowed=NAMES[:2]).values()) == pytest.approx(1)
    assert saved_bytes(router) == before
    assert router.record(TEXTS[0], NAMES[3]).estimate == pytest.approx(estimates[NAMES[3]], abs=0.02)


@pytest.mark.parametrize(
    "form", [list, iter, pd.Series, lambda x: pl.DataFrame({"text": x}), lambda x: pd.DataFrame({"text": x})]
)
def test_many_rows_give_what_each_gives(router, form):
    assert router.predict_many(form(TEXTS)) == list(map(router.predict, TEXTS))
    frame = router.estimate_many(form(TEXTS))
    assert frame.columns == NAMES
    assert frame.to_dicts() == [pytest.approx(router.estimate(text)) for text in TEXTS]


@pytest.mark.parametrize("form", [np.array, np.ndarray.tolist, sparse.csr_array, pd.DataFrame, pl.DataFrame])
def test_many_rows_of_numbers_give_what_each_gives(form):
    rows, agent = np.random.default_rng(0).normal(size=(40, 3)), onebit.Classifier(range(3), seed=0)
    for row in rows:
        agent.teach(row, int(row.argmax()))
    assert agent.predict_many(form(rows)) == list(map(agent.predict, rows))
    rows[6, 1] = np.inf
    with pytest.raises(onebit.InputError, match="row 7: Column 1"):
        agent.predict_many(form(rows))


def test_no_rows_give_none_and_one_context_is_refused(router):
    assert (router.predict_many([]), router.estimate_many([]).shape) == ([], (0, 6))
    for context in "a text", {"text": "a text"}, None:
        with pytest.raises(onebit.InputError, match="a list of contexts"):
            router.predict_many(context)


def test_a_policy_with_no_estimates_says_so():
    agent = onebit.Classifier(NAMES, policy="bpa")
    assert agent.choose("text").estimate is None
    for call in (
        agent.estimate,
        agent.estimate_many,
        lambda _: onebit.Classifier(NAMES, policy="bpa", max_error=0.1),
    ):
        with pytest.raises(onebit.InputError, match="bpa does not give"):
            call([])


def hand_over(agent, stream, delay=0):
    """For each message, whether it was decided, and whether wrongly."""
    waiting, seen = [], []
    for text, label in stream:
        waiting.append((decision := agent.choose(text), label))
        seen.append((decision.action is not None, decision.action not in (None, label)))
        if len(waiting) > delay:
            decision, label = waiting.pop(0)
            if decision.action is None:
                agent.learn(decision, answer=label)
            else:
                agent.learn(decision, decision.action == label)
    return np.array(seen)


@pytest.mark.parametrize(
    ("max_error", "delay", "least_decided"), [(0.05, 0, 0.5), (0.1, 300, 0.55), (0.5, 0, 0.97)]
)
def test_the_error_of_what_it_decides_stays_at_max_error(max_error, delay, least_decided):
    agent = onebit.Classifier(NAMES, seed=0, max_error=max_error)
    decided, wrong = hand_over(agent, messages(3000), delay).T
    assert wrong.sum() / decided.sum() < 1.1 * max_error
    assert decided.mean() > least_decided


def test_when_the_answers_change_it_hands_over_and_then_decides_again():
    agent, moved = (
        onebit.Classifier(NAMES, seed=0, max_error=0.05),
        dict(zip(NAMES, NAMES[::-1], strict=True)),
    )
    hand_over(agent, messages(1500, noise=0))
    decided, wrong = hand_over(agent, ((text, moved[label]) for text, label in messages(2000, 1, noise=0))).T
    assert wrong.sum() < 0.055 * decided.sum()
    assert decided[:100].mean() < 0.7 < 0.9 < decided[-500:].mean()


def test_with_full_feedback_it_hands_over_only_the_unsure():
    agent = onebit.Classifier(NAMES, seed=0, max_error=0.05)
    assert hand_over(agent, messages(600, noise=0))[300:, 0].all()


def test_a_handed_over_decision_takes_only_an_answer():
    agent = onebit.Classifier(NAMES, seed=0, max_error=0.01, default_reward=True)
    first, second = agent.choose("hello"), agent.choose("hello")
    assert (first.action, first.probability, first.estimate) == (None, pytest.approx(1), None)
    before = saved_bytes(agent)
    for feedback, message in [
        ({"feedback": True}, "takes answer="),
        ({"answer": "refnd"}, "'refund'"),
        ({"feedback": True, "answer": "refund"}, "not both"),
        ({}, "True or False"),
    ]:
        with pytest.raises(onebit.InputError, match=message):
            agent.learn(first, **feedback)
    assert saved_bytes(agent) == before
    unlearned = scores(agent, ["hello"])
    agent.expire(second)
    assert np.array_equal(scores(agent, ["hello"]), unlearned)
    agent = pickle.loads(pickle.dumps(agent))
    agent.learn(first.id, answer="top_up")
    assert (agent.predict("hello"), agent.max_error, agent.pending) == ("top_up", 0.01, 0)


@pytest.mark.parametrize("bad", [0, 1, 5, True, "0.05", float("nan")])
def test_max_error_is_a_rate(bad):
    with pytest.raises(onebit.InputError, match="max_error must be"):
        onebit.Classifier(NAMES, max_error=bad)


@pytest.mark.parametrize("policy", ["auto", "bpa", "pa", "kbpa"])
def test_an_answer_teaches_what_teach_does(policy):
    answered, taught = (onebit.Classifier(NAMES, policy=policy, seed=0) for _ in range(2))
    for agent in answered, taught:  # After this, neither goes through its first examples again.
        agent.learn(agent.choose(TEXTS[0]), answer=NAMES[0])
    for text, label in messages(50):
        answered.learn(answered.choose(text), answer=label)
        taught.teach(text, label)
    assert scores(answered, TEXTS) == pytest.approx(scores(taught, TEXTS), abs=1e-4)


def test_an_answer_may_name_an_action_that_was_not_on_offer(router):
    decision = router.choose("my wallet is gone", allowed=NAMES[:2])
    router.add_action(7)
    router.learn(decision, answer=7)
    assert router.predict("my wallet is gone") == 7


def test_a_ranking_has_the_best_few_with_their_estimates(router):
    estimates, ranked = router.estimate(TEXTS[1]), router.rank(TEXTS[1], 6, id="page")
    assert [each.id for each in ranked[:2]] == ["page:1", "page:2"]
    assert ranked[0].action == next(iter(estimates))
    assert {each.action: each.estimate for each in ranked} == pytest.approx(estimates, abs=0.02)


@pytest.mark.parametrize("by_answer", [False, True])
def test_a_yes_or_an_answer_settles_the_rest_of_its_ranking(tmp_path, by_answer):
    agent = onebit.Classifier(NAMES, seed=0, log=(log := tmp_path / "log.jsonl"))
    other, ranked = agent.choose("hello"), agent.rank("hello there", 4)
    agent.learn(ranked[0], False)
    assert agent.pending == 4
    agent.save(tmp_path / "model")
    agent = onebit.load(tmp_path / "model", log=log)
    if by_answer:
        agent.learn(ranked[3], answer=ranked[2].action)
    else:
        agent.learn(ranked[2], True)
    assert (agent.pending, agent.counts.feedback, agent.predict("hello there")) == (1, 4, ranked[2].action)
    with pytest.raises(onebit.UnknownDecision):
        agent.learn(ranked[1], False)
    rewards = {
        line["id"]: line["reward"]
        for line in map(json.loads, log.read_text().splitlines())
        if "reward" in line
    }
    assert [rewards[each.id] for each in ranked[:3]] == [0, 0, 1]
    agent.cancel(other)


@pytest.mark.parametrize("policy", ["auto", "bpa", "banditron"])
def test_suggestions_teach_faster_than_single_guesses(policy):
    single, suggesting = (onebit.Classifier(range(6), policy=policy, seed=0) for _ in range(2))
    errors(single, messages(300), {name: k for k, name in enumerate(NAMES)})
    for text, label in messages(300):
        for decision in suggesting.rank(text, 3):
            suggesting.learn(decision, right := NAMES[decision.action] == label)
            if right:
                break
    texts, labels = zip(*messages(1000, seed=1), strict=True)
    right = [np.mean(np.take(NAMES, each.predict_many(texts)) == labels) for each in (single, suggesting)]
    assert right[1] > right[0]


def test_its_log_rebuilds_an_agent_that_handed_over_and_ranked(tmp_path):
    agent = onebit.Classifier(NAMES, seed=0, max_error=0.1, log=(log := tmp_path / "log.jsonl"))
    hand_over(agent, messages(200), delay=5)
    for text, label in messages(20, seed=1):
        agent.learn(agent.rank(text, 3)[1], answer=label)
    rebuilt = onebit.Classifier(NAMES, seed=0)
    rebuilt.learn_from(log)
    assert scores(rebuilt, TEXTS) == pytest.approx(scores(agent, TEXTS), abs=1e-4)

"""Timeouts, and feedback of only one kind."""

import pickle

import numpy as np
import pytest
from inspection import saved_bytes, scores
from intents import NAMES, messages

import onebit
from onebit.agents.waiting.silence import Silence

NUMBERED = {name: k for k, name in enumerate(NAMES)}
TEXTS, LABELS = zip(*messages(1000, seed=9, noise=0), strict=True)


def accuracy(agent):
    return np.mean(np.equal(agent.predict_many(TEXTS), [NUMBERED[label] for label in LABELS]))


def play(agent, rounds, of_wrong, of_right, seed=0):
    """Feedback comes at these rates. The other decisions time out if they can."""
    luck = np.random.default_rng(seed)
    for text, label in messages(rounds, seed, noise=0.1):
        decision = agent.choose(text)
        right = decision.action == NUMBERED[label]
        if luck.random() < (of_right if right else of_wrong):
            agent.learn(decision, right)
        elif agent.default_reward is not None:
            agent.expire(decision)
    return agent


@pytest.mark.parametrize(("of_wrong", "of_right"), [(0.5, 0), (0.1, 0), (0, 0.7), (0.3, 0.3), (0.9, 0.2)])
def test_it_weighs_silence_by_the_true_rates_of_reporting(of_wrong, of_right):
    luck, silence, supports = np.random.default_rng(0), Silence(), []
    for estimate in luck.random(8000).tolist():
        right = bool(luck.random() < estimate)
        if luck.random() < (of_right if right else of_wrong):
            silence.count(estimate)
            silence.hear(estimate, right)
        else:
            supports.append(silence.weigh(estimate, of_wrong > of_right))
    assert np.mean(supports[-2000:]) == pytest.approx((1 - of_right) / (2 - of_right - of_wrong), abs=0.025)
    assert silence.one_sided() is (None if of_wrong and of_right else not of_right)


@pytest.mark.parametrize(
    ("of_wrong", "of_right", "default"),
    [
        (0.5, 0, True),
        (1, 0, True),
        (0, 0.5, False),
        (0.3, 0.3, True),
        (0.3, 0.3, False),
        (0.5, 0, None),
        (1, 0, None),
        (0, 0.5, None),
        (0, 1, None),
    ],
)
def test_it_learns_from_partial_feedback_with_no_names_to_help(of_wrong, of_right, default):
    agent = onebit.Classifier(range(6), seed=0, default_reward=default)
    assert accuracy(play(agent, 2500, of_wrong, of_right)) > 0.9


@pytest.mark.parametrize(
    ("of_wrong", "of_right", "default"),
    [(1, 1, False), (1, 1, None), (0, 1, False), (0, 1, None), (0.5, 0, True)],
)
def test_an_outage_of_feedback_does_not_undo_what_it_knew(of_wrong, of_right, default):
    agent = play(onebit.Classifier(range(6), seed=0, default_reward=default), 2000, of_wrong, of_right)
    before = accuracy(agent)
    assert accuracy(play(agent, 3000, 0, 0, seed=1)) > before - 0.05


def test_it_follows_a_change_of_all_answers_that_leaves_it_hearing_nothing(monkeypatch):
    agent = play(onebit.Classifier(range(6), seed=0, default_reward=False), 2000, 0, 1)
    for name, number in list(NUMBERED.items()):
        monkeypatch.setitem(NUMBERED, name, (number + 1) % 6)
    assert accuracy(play(agent, 1500, 0, 1, seed=1)) > 0.9


def test_feedback_that_is_only_late_is_not_taken_for_silence():
    agents = [onebit.Classifier(range(6), seed=0, default_reward=default) for default in (None, True)]
    for agent in agents:  # With a default reward it waits for timeouts, and so assumes nothing.
        waiting, luck = [], np.random.default_rng(0)
        for text, label in messages(600):
            decision = agent.choose(text)
            waiting.append((decision, decision.action == NUMBERED[label]))
            if len(waiting) > 40:
                agent.learn(*waiting.pop(luck.integers(40)))
    assert np.array_equal(*(scores(agent, TEXTS[:20]) for agent in agents))


def test_an_unanswered_decision_still_takes_its_feedback_and_a_saved_run_resumes():
    whole = onebit.Classifier(range(6), seed=0)
    first = whole.choose("an early message")
    resumed = pickle.loads(pickle.dumps(play(whole, 300, 0.5, 0)))
    for agent in whole, resumed:
        play(agent, 200, 0.5, 0, seed=1).learn(first.id, False)
    assert saved_bytes(whole) == saved_bytes(resumed)


@pytest.mark.parametrize("default", [True, None])
def test_its_log_rebuilds_what_silence_taught_and_its_rates(tmp_path, default):
    agent = onebit.Classifier(range(6), seed=0, default_reward=default, log=(log := tmp_path / "log.jsonl"))
    play(agent, 300, 0.5, 0)
    rebuilt = onebit.Classifier(range(6), seed=0, default_reward=default)
    rebuilt.learn_from(log)
    if default:
        agent, rebuilt = (play(each, 50, 0.5, 0, seed=1) for each in (agent, rebuilt))
    assert scores(rebuilt, TEXTS[:20]) == pytest.approx(scores(agent, TEXTS[:20]), abs=1e-4)


def test_max_error_holds_when_only_some_mistakes_are_reported():
    agent, luck, wrong = (
        onebit.Classifier(NAMES, seed=0, max_error=0.05, default_reward=True),
        np.random.default_rng(0),
        [],
    )
    for text, label in messages(4000):
        decision = agent.choose(text)
        if decision.action is None:
            agent.learn(decision, answer=label)
            continue
        wrong.append(decision.action != label)
        if wrong[-1] and luck.random() < 0.3:
            agent.learn(decision, False)
        else:
            agent.expire(decision)
    assert np.mean(wrong) < 0.06
    assert len(wrong) > 1500

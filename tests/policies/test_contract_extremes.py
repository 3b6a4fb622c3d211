"""Every policy refuses bad numbers, and survives huge ones and long runs."""

import numpy as np
import pytest
from inspection import assess, limit_names, saved_bytes
from problems import WIDTH, agent_for, blobs, has_sound_probabilities, play
from variants import DEFAULTS

import onebit


def assert_sound(agent, context):
    scores, probabilities = assess(agent, context)
    assert np.isfinite(scores).all()
    assert probabilities.min() >= 0
    assert probabilities.max() <= 1
    assert isinstance(agent, onebit.Tagger) or probabilities.sum() == pytest.approx(1)


def test_bad_rows_and_rewards_are_refused_and_change_nothing(trained):
    decision = trained.choose(np.ones(WIDTH))
    before = saved_bytes(trained)
    for context in ([np.nan, 0, 0, 0, 0], [0, 0, 0, 0, -np.inf], np.ones(1), np.ones(4), np.ones(6)):
        for call in (trained.choose, trained.predict, lambda context: trained.teach(context, 0)):
            with pytest.raises(onebit.InputError):
                call(context)
    for reward in (np.nan, np.inf, 100):
        with pytest.raises(onebit.InputError, match="feedback"):
            trained.learn(decision, reward)
    assert saved_bytes(trained) == before


def with_huge_values(contexts):
    contexts[[0, 40, 41], [0, 1, 1]] = 1e200, 1e200, -1e200
    return contexts


def with_one_column_a_million_times_the_others(contexts):
    return contexts * [1, 1, 1, 1, 1e6]


def with_a_constant_column(contexts):
    contexts[:, 4] = 1e6
    return contexts


@pytest.mark.parametrize(
    "distort", [with_huge_values, with_one_column_a_million_times_the_others, with_a_constant_column]
)
def test_learning_goes_on_despite_an_awkward_column(spec, distort):
    contexts, labels = blobs(1500)
    rounds = onebit.simulate((distort(contexts), labels), spec, shuffle=False).to_frame()
    assert rounds["probability"].is_between(0, 1, closed="right").all()
    assert (rounds["greedy_action"] == rounds["label"]).tail(300).mean() > 0.85


@pytest.mark.parametrize("size", [1e-200, 1e-11, 1e4, 1e9, 1e200])
def test_unscaled_rows_of_any_size_keep_scores_and_probabilities_finite(any_policy, size):
    agent, (contexts, labels) = agent_for(any_policy, range(3), seed=0, scale=False), blobs(90)
    contexts[::3] *= size
    assert all(map(has_sound_probabilities, play(agent, contexts, labels)))
    assert_sound(agent, contexts[0])
    assert_sound(agent, contexts[1])


@pytest.mark.parametrize("name", DEFAULTS)
def test_a_million_rounds_on_two_actions_of_which_one_is_always_right(name):
    always = onebit.Dataset(np.ones((100_000, 1)), np.ones(100_000, np.int32), (0, 1))
    rounds = onebit.simulate(always, name, rounds=1_000_000, shuffle=False).to_frame()
    assert rounds["probability"].is_between(0, 1, closed="right").all()
    assert rounds["greedy_action"].tail(100_000).mean() > 0.9


def test_memory_is_bounded_under_endless_words_and_decisions(any_policy, monkeypatch):
    limit_names(monkeypatch, 32)
    agent, sizes = agent_for(any_policy, range(3), seed=0, max_pending=10), []
    for number in range(240):
        agent.choose({"text": f"w{number} x{number}", "user": f"u{number}"})
        if number in (39, 239):
            sizes.append(len(saved_bytes(agent)))
    assert agent.pending == 10
    assert sizes[1] < 1.1 * sizes[0]
    assert_sound(agent, {"text": "yet more words"})

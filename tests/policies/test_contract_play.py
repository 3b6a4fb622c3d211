"""Every policy: its probabilities are valid and truthful, and every way to run it plays alike."""

import copy

import numpy as np
import pytest
from inspection import assess, saved_bytes
from problems import agent_for, blobs, overlapping, patchy, play
from scipy.sparse import csr_array

import onebit
from onebit.engine.registry import resolve

either_scaling = pytest.mark.parametrize("scale", [True, False], ids=["scaled", "unscaled"])


def plays(policy, contexts, labels, *, seed=3, scale=True):
    agent = agent_for(policy, sorted(set(labels)), seed=seed, scale=scale)
    return [(decision.action, decision.probability) for decision in play(agent, contexts, labels)]


def test_the_seed_decides_the_run(spec):
    data = overlapping(30, classes=10)
    policy = resolve(spec, "classifier")
    first = plays(policy, *data, seed=1)
    assert plays(policy, *data, seed=1) == first
    assert any(plays(policy, *data, seed=seed) != first for seed in (2, 3, 4))


def test_one_policy_object_serves_many_agents(any_policy):
    data, from_spec = overlapping(30), resolve(str(any_policy), any_policy.job)
    assert plays(any_policy, *data) == plays(any_policy, *data) == plays(from_spec, *data)


@pytest.mark.parametrize(
    ("rounds", "allowed"), [(0, None), (0, [1, 2, 4]), (3, None), (60, [0, 3, 4])], ids=str
)
def test_actions_come_as_often_as_their_probabilities_say(spec, rounds, allowed):
    """With no rounds all actions tie, and after three some still do."""
    agent, (contexts, labels) = onebit.Classifier(range(5), policy=spec, seed=0), overlapping(61, classes=5)
    play(agent, contexts[:rounds], labels[:rounds])
    agent.choose(contexts[60])
    stated, drawn = np.empty((300, 5)), np.zeros((300, 5))
    for draw in range(300):
        stated[draw] = assess(agent, contexts[60], allowed).probabilities
        decision = agent.choose(contexts[60], allowed=allowed)
        assert decision.probability == stated[draw, decision.action] > 0
        drawn[draw, decision.action] = 1
    assert stated.min() >= 0
    assert np.allclose(stated[:, allowed or range(5)].sum(axis=1), 1, rtol=0, atol=1e-12)
    assert np.allclose(stated.sum(axis=1), 1, rtol=0, atol=1e-12)
    deviation = np.sqrt((stated * (1 - stated)).sum(axis=0))
    assert (abs((drawn - stated).sum(axis=0)) <= 4.5 * deviation + 2).all()


def test_a_new_agent_favours_no_action(spec):
    decision = onebit.Classifier(range(5), policy=spec, seed=0).choose([1.0, 2.0], allowed=[0, 2, 3])
    assert decision.probability == pytest.approx(1 / 3)


@pytest.mark.parametrize("allowed", [None, [0, 2]], ids=str)
def test_auto_gives_every_allowed_action_a_chance(allowed):
    agent = onebit.Classifier(range(3), seed=0)
    play(agent, *blobs(2000))
    for context in [*blobs(20, seed=1)[0], np.full(5, 1e200), np.zeros(5)]:
        assert assess(agent, context, allowed).probabilities[allowed or range(3)].min() > 0


@either_scaling
def test_sparse_rows_and_numeric_dicts_play_as_arrays_do(any_policy, scale):
    contexts, labels = patchy(60)
    expected = plays(any_policy, contexts, labels, scale=scale)
    dicts = [dict(zip("abcde", row, strict=True)) for row in contexts.tolist()]
    assert plays(any_policy, map(csr_array, contexts[:, None]), labels, scale=scale) == expected
    assert plays(any_policy, dicts, labels, scale=scale) == expected


@either_scaling
def test_simulate_plays_as_an_agent_does(spec, scale):
    contexts, labels = patchy(400, classes=9)
    names = [f"class {8 - label}" for label in labels]
    expected = plays(resolve(spec, "classifier"), contexts, names, scale=scale)
    for matrix in (contexts, csr_array(contexts)):
        rounds = onebit.simulate((matrix, names), spec, seed=3, shuffle=False, scale=scale).to_frame()
        assert rounds["action"].to_list() == [action for action, _ in expected]
        assert np.allclose(rounds["probability"], [probability for _, probability in expected], rtol=1e-4)


def test_inputs_are_left_untouched(any_policy):
    contexts, labels = patchy(20)
    matrix, dicts = csr_array(contexts), [{"x": row, "tags": ["b", "a"]} for row in contexts.tolist()]
    answers = [{label, 4} for label in labels] if any_policy.job == "tagger" else labels
    before = copy.deepcopy((contexts.tolist(), matrix.data.tolist(), dicts, answers))
    plays(any_policy, contexts, labels)
    plays(any_policy, dicts, labels)
    onebit.simulate((contexts, answers), any_policy)
    onebit.simulate((matrix, answers), any_policy)
    assert (contexts.tolist(), matrix.data.tolist(), dicts, answers) == before


def test_predict_gives_the_top_score_and_changes_nothing(trained):
    before = saved_bytes(trained)
    for context in overlapping(10)[0]:
        scores = assess(trained, context).scores
        assert scores[trained.predict(context)] == scores.max()
    assert saved_bytes(trained) == before

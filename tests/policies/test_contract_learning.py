"""Every policy learns: from feedback, from answers, late, and as its actions change."""

import numpy as np
import pytest
from inspection import saved_bytes, scores
from problems import accuracy, blobs, give_feedback, play
from variants import DEFAULTS

import onebit

UNSEEN = blobs(60, seed=1)


def test_it_learns_from_its_feedback(trained):
    assert accuracy(trained, *UNSEEN) > 0.85


@pytest.fixture(scope="module")
def digits():
    return onebit.read("digits")


@pytest.mark.parametrize("name", DEFAULTS)
def test_defaults_learn_real_data(name, digits):
    last_pass = onebit.simulate(digits, name, rounds=3 * len(digits)).to_frame().tail(len(digits))
    assert (last_pass["greedy_action"] != last_pass["label"]).mean() < 0.5  # Guessing gets 0.9.


def test_teach_alone_teaches(spec):
    agent = onebit.Classifier(range(3), policy=spec, seed=0)
    for context, label in zip(*blobs(150), strict=True):
        agent.teach(context, label)
    assert accuracy(agent, *UNSEEN) > 0.85
    assert agent.pending == 0


def test_it_learns_from_feedback_that_is_late_and_out_of_order(spec):
    agent, random = onebit.Classifier(range(3), policy=spec, seed=0), np.random.default_rng(0)
    waiting = []
    for context, label in zip(*blobs(700), strict=True):
        waiting.append((agent.choose(context), context, label))
        if len(waiting) > 30:
            give_feedback(agent, *waiting.pop(random.integers(len(waiting))))
    assert accuracy(agent, *UNSEEN) > 0.85


def test_feedback_counts_once_and_only_for_a_known_decision(trained):
    decision = trained.choose(UNSEEN[0][0])
    if not trained.policy.full_label:
        trained.learn(decision.id, False)
    before = saved_bytes(trained)
    with pytest.raises(onebit.InputError if trained.policy.full_label else onebit.UnknownDecision):
        trained.learn(decision.id, False)
    with pytest.raises(onebit.UnknownDecision):
        trained.learn("never issued", True)
    assert saved_bytes(trained) == before


def test_a_new_action_is_tried_and_learned_and_the_others_keep_what_they_knew(trained):
    before = scores(trained, UNSEEN[0])
    trained.add_action(3)
    assert np.allclose(scores(trained, UNSEEN[0], allowed=[0, 1, 2])[:, :3], before, atol=1e-5)
    play(trained, *blobs(1200, classes=4, seed=2))
    contexts, labels = blobs(120, classes=4, seed=3)
    for label in range(4):
        own = contexts[np.equal(labels, label)]
        assert accuracy(trained, own, [label] * len(own)) > 0.6, f"action {label}"


def test_an_action_in_a_freed_place_starts_as_blank_as_one_in_a_new_place(spec):
    reused, extended = (onebit.Classifier(range(3), policy=spec, seed=0) for _ in range(2))
    for agent in (reused, extended):
        play(agent, *blobs(50))
    reused.remove_action(1)
    reused.add_action(3)
    extended.add_action(3)
    extended.remove_action(1)
    for agent in (reused, extended):
        agent.teach(UNSEEN[0][0], 3)
    assert np.allclose(scores(reused, UNSEEN[0][:5]), scores(extended, UNSEEN[0][:5]), atol=1e-5)


@pytest.mark.parametrize("comes_back", [False, True], ids=["removed", "removed-and-added-again"])
def test_late_feedback_on_a_removed_action_is_harmless(trained, comes_back):
    context = UNSEEN[0][UNSEEN[1].index(1)]
    decisions = [trained.choose(context, allowed=[1]) for _ in range(2)]
    trained.remove_action(1)
    if comes_back:
        trained.add_action(1)
    else:
        assert {trained.choose(context).action for _ in range(30)} <= {0, 2}
        assert trained.predict(context) != 1
    before = scores(trained, UNSEEN[0][:5])
    if not trained.policy.full_label:
        trained.learn(decisions[0], True)
        trained.learn(decisions[1], False)
    assert np.array_equal(scores(trained, UNSEEN[0][:5]), before)


def test_one_allowed_action_has_probability_one_and_none_is_an_error(trained):
    for context, label in zip(*blobs(10, seed=4), strict=True):
        decision = trained.choose(context, allowed=[2])
        assert (decision.action, decision.probability) == (2, 1)
        give_feedback(trained, decision, context, label)
    assert np.isfinite(scores(trained, UNSEEN[0][:5])).all()
    with pytest.raises(onebit.InputError, match="allowed is empty"):
        trained.choose(UNSEEN[0][0], allowed=[])


def test_a_single_action_can_be_joined_by_others(spec):
    agent = onebit.Classifier([0], policy=spec, seed=0)
    assert {decision.probability for decision in play(agent, *blobs(10, classes=1))} == {1}
    agent.add_action(1)
    play(agent, *blobs(300, classes=2))
    assert accuracy(agent, *blobs(40, classes=2, seed=1)) > 0.85

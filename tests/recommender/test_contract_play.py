"""Every recommending policy is repeatable, honest about its chances, and the same in a loop as in steps."""

import pickle
from collections import Counter, defaultdict

import numpy as np
import pytest
from inspection import saved_bytes
from offers import ITEMS, POLICIES, SAMPLERS, play, recommender, redrawn, scores, visitors

import onebit
from onebit.engine.registry import resolve


def test_the_seed_settles_the_run_and_a_policy_object_can_be_shared(name, items):
    policy = resolve(name, "recommender")
    first, other_shape = recommender(policy, items), recommender(policy, not items)
    play(other_shape, visitors(20))
    assert play(first, visitors(60)) == play(recommender(name, items), visitors(60))
    assert first.policy == policy


@pytest.mark.parametrize("rounds", [0, 30])
@pytest.mark.parametrize("allowed", [None, [0, 1, 3]])
def test_an_action_comes_as_often_as_its_probability_says(name, items, rounds, allowed):
    agent, draws = recommender(name, items), 600
    play(agent, rounds)
    stated = defaultdict(list)
    for decision in redrawn(agent, lambda: agent.choose(allowed=allowed), draws):
        assert 0 < decision.probability <= 1
        stated[decision.action].append(decision.probability)
    assert stated.keys() <= set(allowed or range(4))
    for probabilities in stated.values():
        chance, slack = np.mean(probabilities), 0.03 if name in SAMPLERS else 1 / draws
        assert name in SAMPLERS or len(set(probabilities)) == 1
        assert abs(len(probabilities) / draws - chance) <= 4 * np.sqrt(chance * (1 - chance) / draws) + slack
    assert name in SAMPLERS or sum(each[0] for each in stated.values()) <= 1 + 1e-9


def test_one_allowed_action_has_probability_one(name, items):
    agent = recommender(name, items)
    play(agent, 30)
    for action in range(4):
        decision = agent.choose(allowed=[action])
        assert (decision.action, decision.probability) == (action, pytest.approx(1, abs=1e-12))
        assert decision.probability <= 1
        assert agent.predict(allowed=[action]) == action


def test_a_ranking_is_a_run_of_choices_from_what_is_left(name, items):
    agent = recommender(name, items)
    play(agent, 30)
    twin, left = pickle.loads(pickle.dumps(agent)), [0, 2, 3]
    for decision in agent.rank(None, 3, allowed=left):
        assert decision == twin.choose(allowed=left, id=decision.id)
        left.remove(decision.action)


def test_ties_are_broken_evenly(name):
    firsts = Counter(recommender(name, seed=seed).choose().action for seed in range(60))
    assert min(firsts[action] for action in range(4)) >= 5


def test_steps_play_what_the_loop_plays(name):
    rewards = np.random.default_rng(0).random((300, 4)) * [0.6, 1, 0.8, 0.3]
    agent, played = recommender(name, seed=3), []
    for row in rewards:
        decision = agent.choose()
        agent.learn(decision, row[decision.action])
        played.append(decision.action)
    assert list(onebit.simulate(onebit.envs.Adversarial(rewards), name, seed=3).actions) == played


def test_steps_play_what_the_loop_plays_among_items(name):
    weights = np.array([0.5, -0.4, 0.1])
    agent = recommender(name, items=True, seed=3, scale=False)
    played = [decision.action for decision in play(agent, 300, ITEMS @ weights > 0)]
    world = onebit.envs.Logistic(ITEMS, weights, link="sign")
    assert list(onebit.simulate(world, name, seed=3, rounds=300).actions) == played


def test_looking_changes_nothing(name, items):
    agent, twin = recommender(name, items), recommender(name, items)
    for context in visitors(30):
        decision = agent.choose(context)
        before = saved_bytes(agent)
        stranger = {"age": 99, "text": "w0 unseen"}
        assert agent.predict(stranger) == next(iter(scores(agent, stranger)))
        assert saved_bytes(agent) == before
        assert twin.choose(context, id=decision.id) == decision
        for each in agent, twin:
            each.learn(decision.id, decision.action % 2)
    assert scores(agent, context) == scores(twin, context)


def test_inputs_are_neither_changed_nor_kept(name):
    features, contexts = ITEMS.copy(), np.random.default_rng(0).normal(size=(30, 2))
    agent, twin = onebit.Recommender(dict(enumerate(features)), policy=name, seed=0), recommender(name, True)
    assert np.array_equal(features, ITEMS)
    features[:] = 7
    for context in contexts:
        passed = context.copy()
        decision = agent.choose(passed)
        assert np.array_equal(passed, context)
        passed[:] = 7
        assert twin.choose(context, id=decision.id) == decision
        for each in agent, twin:
            each.learn(decision.id, decision.action % 2)
    assert saved_bytes(agent) == saved_bytes(twin)


@pytest.mark.parametrize("policy", POLICIES)
def test_a_policy_is_exported_and_described(policy):
    assert policy.name == "auto" or getattr(onebit.policies, policy.__name__) is policy
    assert policy.summary()
    with pytest.raises(onebit.InputError, match=f"Did you mean '{policy.name}'"):
        recommender(policy.name + policy.name[-1])
    for parameter, declared in policy.parameters().items():
        assert declared.help
        with pytest.raises(onebit.InputError, match=f"{parameter} must be"):
            policy(**{parameter: "nonsense"})

"""Each policy without features against its twin, through all that may happen to an agent."""

import arm_twins
import numpy as np
import pytest

import onebit
from onebit.engine.registry import resolve

FORGETFUL = [
    "epsilon-greedy:epsilon=0",
    "epsilon-greedy:epsilon=0.3",
    "epsilon-greedy:epsilon=0.9,decay=0.5",
    "epsilon-greedy:gap=0.5,c=2",
    "vdbe",
    "vdbe:sigma=0.3,eta=0.2",
    "softmax",
    "softmax:tau=20,decay=1",
    "softmax:tau=1,log_decay=1",
    "exp3:epsilon=0.4",
    "exp3:horizon=300",
    "ucb1",
]
UNFORGETFUL = ["improved-ucb:horizon=50", "gittins:discount=0.7"]
MEANS = {"a": 0.05, "b": 0.6, "c": 0.9, "d": 0.4, "e": 0.95, "f": 0.3}


def chances_beside_twin(spec, half_life, *, rounds, fractions=False):
    """The agent's and the twin's chance of each action that the agent plays."""
    policy, random, waiting, pairs = resolve(spec, "recommender"), np.random.default_rng(0), [], []
    agent = onebit.Recommender(list("abcd"), policy=policy, half_life=half_life, seed=1)
    twin = getattr(arm_twins, type(policy).__name__)("abcd", half_life, **vars(policy))
    for t in range(rounds):
        if t == rounds // 3:
            agent.add_action("e")
            twin.add("e")
        if t == rounds // 2:
            agent.remove_action("c")
            twin.remove("c")
        if t == 2 * rounds // 3:
            agent.add_action("f")  # In the place that c left.
            twin.add("f")
        allowed = [arm for arm in twin.heard if random.random() < 0.8] or ["a"]
        decision, chances = agent.choose(allowed=allowed), twin.chances(allowed)
        pairs.append((decision.probability, chances.get(decision.action, 0.0)))
        waiting.append((decision, len(allowed)))
        while waiting and random.random() < 0.6:
            decision, offered = waiting.pop(random.integers(len(waiting)))
            mean = MEANS[decision.action]
            reward = (
                random.beta(mean, 1 - mean) * 0.9 + 0.05 * random.random()
                if fractions
                else float(random.random() < mean)
            )
            agent.learn(decision, reward)
            if decision.action in twin.heard:
                twin.learn(decision.action, reward, decision.probability, offered)
    return np.array(pairs).T


@pytest.mark.parametrize("half_life", [None, 30])
@pytest.mark.parametrize("spec", FORGETFUL)
def test_probabilities_are_the_twins(spec, half_life):
    np.testing.assert_allclose(*chances_beside_twin(spec, half_life, rounds=150, fractions=True), rtol=1e-8)


@pytest.mark.parametrize("spec", UNFORGETFUL)
def test_probabilities_are_the_twins_without_forgetting(spec):
    pairs = chances_beside_twin(spec, None, rounds=240, fractions=spec.startswith("improved"))
    np.testing.assert_allclose(*pairs, rtol=1e-8)


@pytest.mark.parametrize("half_life", [None, 10])
@pytest.mark.parametrize("name", ["thompson", "optimistic-thompson"])
def test_estimated_probabilities_are_near_the_integrals(name, half_life):
    pairs = chances_beside_twin(f"{name}:samples=4000", half_life, rounds=60)
    np.testing.assert_allclose(*pairs, atol=0.035)

"""What the randomised updates average to, found by trying every play from one state."""

from copy import deepcopy

import numpy as np
import pytest
from inspection import weights
from numpy.testing import assert_allclose
from problems import WIDTH, overlapping, play

import onebit

CLASSES = 4
X = np.array([0.5, -0.3, 0.2, 0.7, -0.4])
ONE_HOT = np.eye(CLASSES)

each_label = pytest.mark.parametrize("y", range(CLASSES))


def warmed_up(spec):
    """Taught, so that policies which differ only in their bandit rule get the same weights."""
    agent = onebit.Classifier(range(CLASSES), policy=spec, seed=0, scale=False)
    for context, label in zip(*overlapping(12), strict=True):
        agent.teach(context, label)
    return agent


def every_update(agent, y):
    """For each action: its probability, and the change in the weights if it is played."""
    decisions = {decision.action: decision for decision in (agent.choose(X) for _ in range(150))}
    changes = []
    for action in range(CLASSES):
        clone = deepcopy(agent)
        clone.learn(decisions[action], action == y)
        changes.append(weights(clone, WIDTH) - weights(agent, WIDTH))
    return np.array([decisions[action].probability for action in range(CLASSES)]), np.array(changes)


def mean_update(agent, y):
    return np.tensordot(*every_update(agent, y), 1)


@each_label
def test_banditron_averages_to_the_perceptron(y):
    agent = warmed_up("banditron:epsilon=0.6,decay=0")
    assert_allclose(mean_update(agent, y), np.outer(ONE_HOT[y] - ONE_HOT[agent.predict(X)], X), atol=1e-5)


@each_label
def test_policy_gradient_averages_to_the_gradient_of_the_reward(y):
    agent = warmed_up("policy-gradient:eta=0.1,lam=0,reward=2,penalty=-0.5")
    pi = np.exp(weights(agent, WIDTH) @ X)
    pi /= pi.sum()
    assert_allclose(mean_update(agent, y), 0.1 * 2.5 * pi[y] * np.outer(ONE_HOT[y] - pi, X), atol=1e-6)


@each_label
def test_simple_pab_averages_to_the_pa_ii_step_against_the_greedy_answer(y):
    agent = warmed_up("pab:epsilon=0.6,decay=0,C=0.1,rho=0")
    s, h = weights(agent, WIDTH) @ X, agent.predict(X)
    tau = (1 - s[y] + s[h]) / (2 * X @ X + 1 / 0.2)
    assert_allclose(mean_update(agent, y), tau * np.outer(ONE_HOT[y] - ONE_HOT[h], X), atol=1e-6)


@each_label
def test_second_term_of_pab_averages_to_zero_and_opposes_the_first(y):
    chances, first = every_update(warmed_up("pab:epsilon=0.6,decay=0,C=0.1,rho=0"), y)
    second = every_update(warmed_up("pab:epsilon=0.6,decay=0,C=0.1,rho=1"), y)[1] - first
    assert np.abs(second).max() > 0.01
    assert_allclose(np.tensordot(chances, second, 1), 0, atol=1e-6)
    assert chances @ (first * second).sum(axis=(1, 2)) <= 1e-9


def test_full_pab_tends_to_banditron_as_c_vanishes():
    pab, banditron = (
        onebit.Classifier(range(CLASSES), policy=spec, seed=0, scale=False)
        for spec in ("pab:epsilon=0.5,decay=0,C=1e-8,rho=1", "banditron:epsilon=0.5,decay=0")
    )
    play(pab, *overlapping(60))
    play(banditron, *overlapping(60))
    assert_allclose(weights(pab, WIDTH) / 2e-8, weights(banditron, WIDTH), atol=1e-3)


def test_decaying_epsilon_explores_as_often_as_its_schedule_sums_to():
    contexts, labels = overlapping(20_000)
    rounds = onebit.simulate((contexts, labels), "bpa:epsilon=1,decay=0.4").to_frame()
    expected = (np.arange(1, 20_001) ** -0.4).sum() * (CLASSES - 1) / CLASSES
    assert (rounds["action"] != rounds["greedy_action"]).sum() == pytest.approx(
        expected, abs=4 * expected**0.5
    )

"""Each environment pays, and counts regret, as its definition says."""

import math

import numpy as np
import pytest
from scipy import stats

import onebit
from onebit.envs import Adversarial, Bernoulli, Gaussian, Linear, Logistic
from onebit.simulation.arguments import Scenario

ARMS = np.array([[1.0, 0.0], [0.8, 0.6], [0.0, 1.0], [-0.6, 0.8]])
WEIGHTS = np.array([0.7, 0.0])
VALUES = ARMS @ WEIGHTS


def played(environment, policy="ucb1", **options):
    result = onebit.simulate(environment, policy, **options)
    return result, np.array(result.actions), result.to_frame()["reward"].to_numpy()


@pytest.mark.parametrize(
    ("environment", "values", "chances"),
    [
        (Bernoulli([0.6, 0.55, 0.5, 0]), np.array([0.6, 0.55, 0.5, 0]), [0.6, 0.55, 0.5, 0]),
        (Logistic(ARMS, WEIGHTS), VALUES, stats.logistic.cdf(VALUES)),
        (Logistic(ARMS, WEIGHTS, link="probit"), VALUES, stats.norm.cdf(VALUES)),
        (Logistic(ARMS, WEIGHTS, link="sign"), VALUES, [1, 1, 0.5, 0]),
    ],
    ids=["bernoulli", "logit", "probit", "sign"],
)
def test_a_yes_comes_with_its_chance_and_regret_sums_the_true_gaps(environment, values, chances):
    result, actions, rewards = played(environment, rounds=100_000)
    assert set(rewards) == {0, 1}
    for arm, chance in enumerate(chances):
        own = rewards[actions == arm]
        assert stats.binomtest(int(own.sum()), len(own), chance).pvalue > 1e-3
    regret = np.cumsum(values.max() - values[actions])
    assert result.regret == pytest.approx(regret[-1])
    np.testing.assert_allclose(result.to_frame()["regret"], regret)
    assert result.mean_reward == pytest.approx(rewards.mean())
    baseline = Scenario(environment, rounds=10).task().problem.baseline.values
    uniform = {"regret": 10 * (values.max() - values.mean()), "mean_reward": np.mean(chances)}
    assert baseline == pytest.approx(uniform)


@pytest.mark.parametrize(
    ("environment", "values", "sigmas"),
    [
        (Gaussian([-3, -3.1], [0.5, 2]), np.array([-3, -3.1]), [0.5, 2]),
        (Linear(ARMS, WEIGHTS, sigma=0.3), VALUES, [0.3] * 4),
    ],
    ids=["gaussian", "linear"],
)
def test_noise_is_normal_with_its_deviation(environment, values, sigmas):
    result, actions, rewards = played(environment, rounds=20_000)
    assert stats.kstest((rewards - values[actions]) / np.take(sigmas, actions), "norm").pvalue > 1e-3
    assert result.regret == pytest.approx(np.sum(values.max() - values[actions]))


@pytest.mark.parametrize("rounds", [None, 400, 1400])
def test_adversarial_regret_is_against_the_best_fixed_arm_of_the_rounds_played(rounds):
    table = np.repeat([[1, 0], [0, 0.9]], [300, 700], axis=0)
    result, actions, rewards = played(Adversarial(table), rounds=rounds)
    met = np.resize(table, (rounds or 1000, 2))
    np.testing.assert_array_equal(rewards, met[np.arange(len(met)), actions])
    assert result.regret == pytest.approx(met.sum(axis=0).max() - rewards.sum())
    assert result.regret < 0  # It switches when the table does.


def test_a_set_that_changes_is_shown_to_the_policy_and_has_its_own_best_arm():
    sets = np.random.default_rng(0).normal(size=(500, 6, 2)) / 2
    environment = Linear(sets, WEIGHTS, sigma=0)
    assert len(onebit.simulate(environment, "linucb").actions) == 500
    result, actions, rewards = played(environment, "linucb", rounds=1200)
    values = np.resize(sets @ WEIGHTS, (1200, 6))
    np.testing.assert_allclose(rewards, values[np.arange(1200), actions])
    assert result.regret == pytest.approx(values.max(axis=1).sum() - rewards.sum())
    assert result.regret < 0.1 * np.sum(values.max(axis=1) - values.mean(axis=1))


def test_on_the_unit_ball_the_actions_are_points():
    weights = np.array([0.3, -0.4, 1.2])
    result, points, rewards = played(Linear(None, weights, sigma=0), "linucb", rounds=500)
    np.testing.assert_allclose(np.linalg.norm(points, axis=1), 1, atol=1e-6)
    np.testing.assert_allclose(rewards, points @ weights, atol=1e-9)
    np.testing.assert_array_equal(result.to_frame()["action"].to_numpy(), points)
    assert result.regret == pytest.approx(500 * 1.3 - rewards.sum(), abs=1e-3)
    assert result.regret < 0.1 * 500 * 1.3
    with pytest.raises(onebit.InputError, match=r"unit ball\. Choose from .*ol2m"):
        onebit.simulate(Logistic(None, weights), "ucb1")


def test_the_lai_robbins_constant():
    assert Bernoulli([0.5, 0.4]).lai_robbins == pytest.approx(4.966, abs=5e-4)
    assert Bernoulli([0.5, 0, 0.5]).lai_robbins == pytest.approx(0.5 / math.log(2))
    assert Bernoulli([0.5, 0.5 - 1e-12]).lai_robbins == pytest.approx(0.5e12, rel=1e-3)
    assert [Bernoulli(means).lai_robbins for means in ([1, 0.5], [0, 0], [0.3])] == [0, 0, 0]


def test_an_environment_keeps_its_own_copy():
    means = np.array([0.1, 0.9])
    environment = Bernoulli(means)
    means[:] = 0.5
    assert onebit.simulate(environment, "ucb1", rounds=2).regret == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Bernoulli([0.5, 1.2]), r"means\[1\] is 1.2, but must be a probability"),
        (lambda: Bernoulli([0.5, math.nan]), r"means\[1\] is nan"),
        (lambda: Bernoulli([]), "one number for each arm"),
        (lambda: Bernoulli(0.5), "one number for each arm, not 0.5"),
        (lambda: Bernoulli(["0.5"]), "one number for each arm"),
        (lambda: Bernoulli(np.zeros(100_001)), "limit of 100,000"),
        (lambda: Bernoulli([[0.1, 0.2], [0.3, 4]]), r"means\[1, 1\] is 4.0"),
        (lambda: Bernoulli([[0.1, 0.2], [0.3, 0.4]]).lai_robbins, "for one objective"),
        (lambda: Gaussian([[1, 2], [3, 4]], [[1, 2, 3]]), "same shape, or a single row"),
        (lambda: Gaussian([[1, 2], [3, 4], [5, 6]], [1, 2]), "nest them"),
        (lambda: Gaussian([1, 2], -1), "sigma is -1.0"),
        (lambda: Gaussian([1, 2], [1, 2, 3]), "one for each arm"),
        (lambda: Gaussian([1e200, 0], 1), "at most 1e"),
        (lambda: Adversarial([1, 0]), "rounds x arms"),
        (lambda: Adversarial([[1, 0], [1]]), "differ in length"),
        (lambda: Adversarial([[1, 0], [math.inf, 0]]), r"rewards\[1, 0\] is inf"),
        (lambda: Linear(ARMS, [1, 2, 3]), "one weight for each feature"),
        (lambda: Linear([1, 2], [1, 2]), "arms x features"),
        (lambda: Logistic(ARMS, None), "weights must be"),
        (lambda: Logistic(ARMS, WEIGHTS, link="probbit"), "Did you mean 'probit'"),
    ],
)
def test_bad_input_is_refused_by_its_cause(make, message):
    with pytest.raises(onebit.InputError, match=message):
        make()

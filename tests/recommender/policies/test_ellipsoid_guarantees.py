"""The linear and logistic bandits in environments: changing sets, the unit ball, and the proven bounds."""

import numpy as np
import pytest
from ellipsoid_twins import twin_of
from inspection import model_of
from scipy.special import expit

import onebit
from onebit.envs import Logistic
from onebit.policies import OFUL, OL2M, ConfidenceBall, LinUCB


def unit(random, *shape):
    vectors = random.normal(size=shape)
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32).astype(float)


def history(arms, weights, policy, rounds):
    """The round, the set on offer, the vector played and its reward."""
    result = onebit.simulate(Logistic(arms, weights), policy, rounds=rounds, seed=0)
    for t, (action, reward) in enumerate(zip(result.actions, result.to_frame()["reward"], strict=True)):
        offered = arms if arms is None or arms.ndim == 2 else arms[t]
        yield t + 1, offered, np.array(action) if arms is None else offered[action], reward


def assert_best(twin, round, offered, x):
    rivals = [twin.best_point(round)] if offered is None else offered
    assert twin.index(x, round) == pytest.approx(max(twin.index(rival, round) for rival in rivals), rel=1e-6)


@pytest.mark.parametrize("shape", [(8, 4), (150, 8, 4)], ids=["fixed", "changing"])
def test_ol2m_plays_the_best_of_each_set(shape):
    random, twin = np.random.default_rng(0), twin_of(OL2M(), 4)
    for round, offered, x, reward in history(unit(random, *shape), unit(random, 4), OL2M(), 150):
        assert_best(twin, round, offered, x)
        twin.learn(x, reward)


@pytest.mark.parametrize(
    "policy",
    [OL2M(), OL2M(eta=0), LinUCB(), OFUL(), ConfidenceBall(eta=1e-3), ConfidenceBall(variant=1, eta=1e-3)],
    ids=str,
)
def test_it_plays_the_best_point_of_the_unit_ball(policy):
    twin = twin_of(policy, 5)
    for round, _, x, reward in history(None, unit(np.random.default_rng(1), 5), policy, 60):
        assert np.linalg.norm(x) == pytest.approx(1)
        assert_best(twin, round, None, x)
        twin.learn(x, reward)


@pytest.mark.parametrize("on_ball", [False, True])
def test_lazy_updating_chooses_only_when_the_determinant_has_grown(on_ball):
    random, policy = np.random.default_rng(2), OL2M(lazy=0.5, eta=1)
    arms, twin = None if on_ball else unit(random, 20, 4), twin_of(policy, 4)
    held, held_at, choices = None, -np.inf, 0
    for round, offered, x, reward in history(arms, unit(random, 4), policy, 600):
        if twin.log_det > held_at + np.log(1.5):
            assert_best(twin, round, offered, x)
            held, held_at, choices = x, twin.log_det, choices + 1
        np.testing.assert_array_equal(x, held)
        twin.learn(x, reward)
    assert 5 < choices <= 1 + twin.log_det / np.log(1.5)


def test_lazy_updating_tends_to_the_plain_rule():
    random = np.random.default_rng(3)
    world = Logistic(unit(random, 20, 4), unit(random, 4))
    plain, lazy = (onebit.simulate(world, OL2M(lazy=h), rounds=500).actions for h in (0, 1e-12))
    assert plain == lazy


def watch(policy, seed, rounds, chance):
    """After each round: |w - w*|_Z^2, the gamma that the next choice used, ln det, |w| and the gap."""
    random = np.random.default_rng(seed)
    arms, truth = np.abs(unit(random, 20, 3)), unit(random, 3)
    truth = truth if chance is expit else np.abs(truth) * 0.99
    agent = onebit.Recommender(dict(enumerate(arms)), policy=policy, scale=False, seed=seed)
    for _ in range(rounds):
        decision, model = agent.choose(), model_of(agent)
        w, value = model.weights.ravel(), arms[decision.action] @ truth
        error = (w - truth) @ np.linalg.solve(model.inverses.reshape(3, 3), w - truth)
        yield error, model.gammas[0], model.log_dets[0], np.linalg.norm(w), max(arms @ truth) - value
        agent.learn(decision, random.random() < chance(value))


def test_ofuls_ellipsoid_holds_the_truth_in_most_runs():
    runs = (watch(OFUL(delta=0.1), seed, 150, lambda value: value) for seed in range(20))
    assert sum(all(error <= gamma for error, gamma, *_ in run) for run in runs) >= 18


def test_ol2ms_theoretical_ellipsoid_holds_the_truth_and_bounds_the_regret():
    rounds, beta = 2000, 1 / (2 * (1 + np.e))
    errors, gammas, log_dets, norms, gaps = np.array(
        list(watch(OL2M(width="theoretical"), 0, rounds, expit))
    ).T
    assert np.all(errors <= gammas * (1 + 1e-6))
    assert np.max(errors[1:] / gammas[1:]) < 0.05
    assert gaps.sum() <= 4 * np.sqrt(gammas[-1] * rounds * log_dets[-1] / beta)
    assert norms.max() == pytest.approx(1, abs=1e-12)


def test_ol2ms_regret_has_the_expected_sizes():
    """The expected values are another program's means of only three runs, so they have a wide error."""
    expected = {"width=theoretical": 4900, "eta=1": 2900, "eta=0.1": 1400, "eta=0.01": 1200, "eta=0": 2700}
    generators = map(np.random.default_rng, range(12))
    worlds = [Logistic(unit(random, 100, 10), unit(random, 10)) for random in generators]
    means = []
    for setting, regret in expected.items():
        runs = [onebit.simulate(world, f"ol2m:{setting}", rounds=10_000).regret for world in worlds]
        means.append(np.mean(runs))
        assert abs(means[-1] - regret) < 2.5 * np.std(runs, ddof=1) * np.sqrt(1 / 3 + 1 / len(runs))
    assert means[0] > means[1] > means[2]

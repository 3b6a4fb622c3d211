"""The linear and logistic bandits, round by round beside their twins."""

import pickle

import numpy as np
import pytest
from ellipsoid_twins import spanner, twin_of
from inspection import model_of
from offers import play, share

import onebit
from onebit.policies import OFUL, OL2M, ConfidenceBall, LinUCB

POLICIES = [
    LinUCB(alpha=0.7, lam=0.5),
    OFUL(sigma=0.3, norm=2, lam=2, delta=0.1),
    ConfidenceBall(eta=1e-3),
    ConfidenceBall(variant=1, eta=1e-3),
    OL2M(),
    OL2M(width="theoretical", norm=0.7, lam=0.5),
]
FEATURES = {"items": (3, 0), "context": (0, 2), "both": (3, 2), "none": (0, 0)}
ARMS = 6


def draw(random, *shape):
    """Numbers that single precision holds exactly."""
    return random.uniform(-1, 1, shape).astype(np.float32).astype(float)


def recommender(policy, items, **options):
    actions = dict(enumerate(items)) if items.size else range(len(items))
    return onebit.Recommender(actions, policy=policy, scale=False, seed=0, **options)


def follow(policy, item_width, context_width, half_life=None):
    """Feedback comes late, and each round allows only some actions."""
    random = np.random.default_rng(1)
    items, d = draw(random, ARMS, item_width), max(item_width, 1) * (context_width + 1)
    agent = recommender(policy, items, half_life=half_life)
    twins = [twin_of(policy, d)] * ARMS if item_width else [twin_of(policy, d) for _ in range(ARMS)]
    if item_width and policy.name == "confidence-ball":
        twins[0].matrix[:item_width, :item_width] = spanner(items).T @ spanner(items)
    waiting, keep = [], 1.0
    for round in range(1, 81):
        context = draw(random, context_width)
        allowed = random.permutation(ARMS)[: 4 if round > 1 else ARMS].tolist()
        x = {k: np.kron([1, *context], items[k] if item_width else 1) for k in allowed}
        decision = agent.choose(context if context_width else None, allowed=allowed)
        indices = {k: twins[k].index(x[k], round) for k in allowed}
        assert indices[decision.action] == pytest.approx(max(indices.values()), abs=1e-8)
        ties = sum(index > max(indices.values()) - 1e-8 for index in indices.values())
        assert 1 / ties <= decision.probability <= 1
        waiting.append((decision, x[decision.action]))
        while waiting and random.random() < 0.6:
            decision, features = waiting.pop(random.integers(len(waiting)))
            reward = float(random.random() < 0.5 + 0.4 * features[-1])
            keep *= 0.5 ** (1 / (half_life or np.inf))
            if keep <= 0.95:
                for twin in set(twins):
                    twin.forget(keep)
                keep = 1.0
            agent.learn(decision, reward)
            twins[decision.action].learn(features, reward)
    model = model_of(agent)
    for weights, inverse, log_det, twin in zip(
        model.weights, model.inverses, model.log_dets, twins, strict=False
    ):
        np.testing.assert_allclose(weights.ravel()[:d], twin.w, atol=1e-9)
        inverse = inverse.reshape(weights.size, -1)[:d, :d]
        if twin.count:
            np.testing.assert_allclose(inverse @ twin.matrix, np.eye(d), atol=1e-9)
        if policy.name != "confidence-ball":
            assert log_det == pytest.approx(twin.log_det, abs=1e-9)


@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("policy", POLICIES, ids=str)
def test_it_plays_and_learns_as_its_twin(policy, features):
    follow(policy, *FEATURES[features])


@pytest.mark.parametrize("half_life", [2, 40])
@pytest.mark.parametrize("features", FEATURES)
@pytest.mark.parametrize("policy", [LinUCB(lam=0.5), OL2M()], ids=str)
def test_it_forgets_as_its_twin(policy, features, half_life):
    follow(policy, *FEATURES[features], half_life)


def test_the_weights_are_the_batch_ridge_fit_when_features_and_items_come_late():
    random = np.random.default_rng(2)
    items = {0: [1, 0, 0], 1: [0.5, 1, 0]}
    agent = onebit.Recommender({0: {"a": 1}, 1: {"a": 0.5, "b": 1}}, policy=LinUCB(), scale=False, seed=0)
    rows, rewards = [], []
    for round in range(90):
        if round == 30:
            agent.add_action(2, {"b": 0.25, "c": 1})
            items[2] = [0, 0.25, 1]
        age = draw(random, 1)[0] if round > 45 and round % 2 else 0.0
        decision = agent.choose({"age": age} if age else None)
        rows.append(np.kron([1, age], items[decision.action]))
        rewards.append(random.random())
        agent.learn(decision, rewards[-1])
    x = np.array(rows)
    fit = np.linalg.solve(np.eye(6) + x.T @ x, x.T @ rewards)
    assert np.all(fit != 0)
    np.testing.assert_allclose(model_of(agent).weights[0, :2, :3].ravel(), fit, atol=1e-10)


@pytest.mark.parametrize("rank", [2, 5])
def test_the_spanner_makes_every_item_with_small_coefficients(rank):
    random = np.random.default_rng(3)
    items = draw(random, 60, rank) * random.exponential(size=(60, 1)) @ draw(random, rank, 5)
    agent = recommender(ConfidenceBall(), items)
    agent.choose()
    inverse = model_of(agent).inverses[0, 0, :, 0]
    basis = spanner(items)
    assert np.abs(items @ np.linalg.inv(basis)).max() <= 2
    np.testing.assert_allclose(np.linalg.inv(inverse), basis.T @ basis, atol=1e-4)


@pytest.mark.parametrize("size", [0.0, 1e-12, 1e6, 1e200])
@pytest.mark.parametrize("policy", POLICIES, ids=str)
def test_extreme_features_leave_the_model_finite(policy, size):
    random = np.random.default_rng(4)
    agent = recommender(policy, draw(random, ARMS, 3) * [size, size, 1])
    for _ in range(200):
        decision = agent.choose(draw(random, 2) * [size, 1])
        assert 0 < decision.probability <= 1
        agent.learn(decision, random.random())
    model = model_of(pickle.loads(pickle.dumps(agent)))  # Loading refuses what is not finite.
    if policy.name == "ol2m":
        assert np.linalg.norm(model.weights) <= policy.norm + 1e-12


def test_a_lazy_ol2m_chooses_again_when_the_choice_is_a_different_one():
    agent = recommender(OL2M(lazy=1e6), np.eye(3) * [1, 0.5, 0.25])
    for _ in range(20):
        decision = agent.choose()
        assert (decision.action, decision.probability) == (0, 1)
        agent.learn(decision, False)
    assert agent.choose(allowed=[0, 2]).action == 2
    assert agent.choose().action == 1
    agent.remove_action(2)
    agent.add_action(3, np.array([-1.0, 0, 0]))
    assert agent.choose().action == 3


def test_ol2m_tries_a_forgotten_action_again():
    agent = onebit.Recommender(["a", "b"], policy=OL2M(), half_life=50, seed=0)
    for chances in ({"a": 0.7, "b": 0.0}, {"a": 0.7, "b": 1.0}):
        assert share(play(agent, 1000, chances, seed=5)[500:], max(chances, key=chances.get)) > 0.6

"""Confidit's fits and projection, checked against general solvers."""

import numpy as np
import pytest
from inspection import assess, weights
from numpy.testing import assert_allclose
from problems import WIDTH, overlapping, play
from scipy.optimize import minimize
from threadpoolctl import threadpool_limits

import onebit


def confidit(classes=4, **parameters):
    return onebit.Classifier(
        range(classes), policy=onebit.policies.Confidit(**parameters), seed=0, scale=False
    )


@pytest.mark.parametrize("batch", [1, 25])
def test_weights_are_the_ridge_fit_of_the_targets_however_late_they_come(batch):
    agent, (contexts, labels) = confidit(eta=1, alpha=1, projection=False), overlapping(200)
    plays = []
    for start in range(0, 200, batch):
        decisions = [agent.choose(x) for x in contexts[start : start + batch]]
        for decision, label in reversed(list(zip(decisions, labels[start:], strict=False))):
            agent.learn(decision, decision.action == label)
        plays += [decision.action for decision in decisions]
    for k, fitted in enumerate(weights(agent, WIDTH)):
        X, targets = contexts[np.equal(plays, k)], np.where(np.equal(labels, k), 1, -1)[np.equal(plays, k)]
        assert_allclose(fitted, np.linalg.solve(4 * np.eye(WIDTH) + X.T @ X, X.T @ targets), atol=1e-5)


@pytest.fixture
def _one_blas_thread():
    """On a busy machine, BLAS threads make these tiny problems a hundred times slower."""
    with threadpool_limits(1):
        yield


@pytest.mark.usefixtures("_one_blas_thread")
@pytest.mark.parametrize("alpha", [1, 0.4])
def test_projection_is_the_nearest_feasible_model(alpha):
    agent, (contexts, labels) = confidit(eta=1, alpha=alpha, projection=True), overlapping(25)
    W, A = np.zeros((4, WIDTH)), np.array([(1 + alpha) ** 2 * np.eye(WIDTH)] * 4)
    floors_met = 0
    for x, y in zip(2 * contexts, labels, strict=True):
        decision = agent.choose(x)
        z, W = assess(agent, x).scores, nearest_feasible(W, A, x, alpha)
        assert z.min() >= -alpha - 1e-6
        assert z.sum() == pytest.approx(1 + alpha - 4 * alpha, abs=1e-5)
        assert_allclose(z, W @ x, atol=1e-3)
        floors_met += z.min() < -alpha + 1e-6
        # Below alpha = 1 a wrong play's target is random, so there every play is called right.
        a, right = decision.action, decision.action == y or alpha < 1
        agent.learn(decision, right)
        A[a] += np.outer(x, x)
        W[a] += (2 * right - 1 - W[a] @ x) * np.linalg.solve(A[a], x)
    assert floors_met > 0


def nearest_feasible(W, A, x, alpha):
    def distance(flat):
        change = flat.reshape(W.shape) - W
        pull = np.einsum("kij,kj->ki", A, change)
        return (change * pull).sum(), 2 * pull.ravel()

    to_scores = np.kron(np.eye(len(W)), x)
    total = 1 + alpha - len(W) * alpha
    constraints = [
        {"type": "ineq", "fun": lambda w: to_scores @ w + alpha, "jac": lambda w: to_scores},
        {
            "type": "eq",
            "fun": lambda w: (to_scores @ w).sum() - total,
            "jac": lambda w: to_scores.sum(axis=0),
        },
    ]
    found = minimize(distance, W.ravel(), jac=True, method="SLSQP", constraints=constraints, tol=1e-12)
    return found.x.reshape(W.shape)


@pytest.mark.parametrize("width", [{"eta": 3}, {"norm": 2}], ids=["constant", "theoretical"])
def test_diagonal_equals_full_on_one_feature(width):
    contexts, labels = overlapping(200)
    full, diagonal = (confidit(alpha=0.7, diagonal=flag, **width) for flag in (False, True))
    assert [decision.action for decision in play(full, contexts[:, :1], labels)] == [
        decision.action for decision in play(diagonal, contexts[:, :1], labels)
    ]
    assert_allclose(weights(full, 1), weights(diagonal, 1), atol=1e-6)


@pytest.mark.parametrize("diagonal", [False, True])
def test_targets_of_wrong_plays_average_to_minus_alpha(diagonal):
    agent = confidit(classes=1, alpha=0.4, diagonal=diagonal)
    for _ in range(2000):
        agent.learn(agent.choose([1.0]), False)
    assert weights(agent, 1).item() == pytest.approx(-0.4, abs=0.08)

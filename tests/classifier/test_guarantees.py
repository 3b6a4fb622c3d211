"""The margins and mistake bounds that the Perceptrons and the passive-aggressive rules promise."""

import numpy as np
import pytest
from inspection import assess, scores, weights
from numpy.testing import assert_allclose
from problems import WIDTH, blobs, overlapping, play

import onebit


def unscaled(spec, classes=3):
    return onebit.Classifier(range(classes), policy=spec, seed=0, scale=False)


def argmax_separable():
    """Rows, labels, a U that puts each label ahead by 1, and the largest squared length of a row."""
    random = np.random.default_rng(0)
    U, contexts = random.normal(size=(3, WIDTH)), random.normal(size=(1500, WIDTH))
    contexts /= np.linalg.norm(contexts, axis=1, keepdims=True)
    U *= 4 / np.linalg.norm(U)
    ranked = np.sort(contexts @ U.T)
    contexts = contexts[ranked[:, -1] - ranked[:, -2] >= 1]
    return contexts, (contexts @ U.T).argmax(axis=1).tolist(), U, 1.0


def rows_that_moved_the_weights(agent, contexts, labels):
    """A Perceptron's mistakes. A tie is broken inside `teach`, so `predict` would not show them all."""
    moved = []
    for x, y in zip(contexts, labels, strict=True):
        before = assess(agent, x).scores
        agent.teach(x, y)
        if not np.array_equal(assess(agent, x).scores, before):
            moved.append(x)
    return np.array(moved)


def test_perceptron_keeps_its_mistake_bound():
    contexts, labels, U, R2 = argmax_separable()
    mistakes = rows_that_moved_the_weights(unscaled("perceptron"), contexts, labels)
    assert 0 < len(mistakes) <= 2 * R2 * (U**2).sum() < len(labels) / 10


def test_second_order_perceptron_keeps_its_mistake_bound():
    contexts, labels, U, _ = argmax_separable()
    mistakes = rows_that_moved_the_weights(unscaled("second-order-perceptron:lam=0.5"), contexts, labels)
    A = 0.5 * np.eye(WIDTH) + mistakes.T @ mistakes
    assert 0 < len(mistakes) <= np.sqrt(2 * np.trace(U @ A @ U.T) * np.linalg.slogdet(A / 0.5)[1])


def test_second_order_perceptron_with_a_huge_ridge_is_the_perceptron():
    plain, second_order = (
        [decision.action for decision in play(unscaled(spec, 4), *overlapping(200))]
        for spec in ("perceptron", "second-order-perceptron:lam=1e9")
    )
    assert plain == second_order


def test_hard_pa_restores_a_margin_of_one_and_keeps_its_loss_bound():
    contexts, labels, U, R2 = argmax_separable()
    agent, losses = unscaled("pa:C=inf"), []
    for x, y in zip(contexts, labels, strict=True):
        before = assess(agent, x).scores
        agent.teach(x, y)
        after = assess(agent, x).scores
        losses.append(max(0, 1 - before[y] + np.delete(before, y).max()))
        if losses[-1] > 1e-4:
            rival = (after - before).argmin()
            assert after[y] - after[rival] == pytest.approx(1, abs=1e-5)
    assert 0 < np.square(losses).sum() <= 2 * R2 * (U**2).sum()


def hard_bpa_run(contexts, labels, epsilon):
    """Each round's play, sign and loss, having checked that a step leaves a margin of exactly 1."""
    agent, rounds = unscaled(f"bpa:epsilon={epsilon},decay=0,C=inf"), []
    for x, y in zip(contexts, labels, strict=True):
        decision = agent.choose(x)
        a, b = decision.action, 1 if decision.action == y else -1
        loss = max(0, 1 - b * assess(agent, x).scores[a])
        agent.learn(decision, a == y)
        if loss > 0:
            assert b * assess(agent, x).scores[a] == pytest.approx(1, abs=1e-3)
        rounds.append((a, b, loss))
    return map(np.array, zip(*rounds, strict=True))


@pytest.mark.parametrize("epsilon", [0, 0.3, 1])
def test_hard_bpa_keeps_its_loss_bound_on_one_vs_all_separable_rows(epsilon):
    contexts, labels = blobs(400)
    U = 2 * np.eye(3, WIDTH) - [1, 1, 1, 0, 0]
    margin = ((2 * np.eye(3)[labels] - 1) * (contexts @ U.T)).min()
    assert margin > 0
    *_, losses = hard_bpa_run(contexts, labels, epsilon)
    assert 0 < (losses**2).sum() <= (contexts**2).sum(axis=1).max() * ((U / margin) ** 2).sum()


def test_hard_bpa_keeps_its_relative_bound_on_any_rows():
    contexts, labels = blobs(400)
    labels[::50] = [0] * 8
    contexts *= np.random.default_rng(0).uniform(0.5, 3, (400, 1))
    plays, signs, losses = hard_bpa_run(contexts, labels, 0.3)
    lengths = np.linalg.norm(contexts, axis=1)
    for size in (0, 1, 2, 4):
        U = size * (2 * np.eye(3, WIDTH) - [1, 1, 1, 0, 0])
        rival_losses = np.maximum(0, 1 - signs * (U[plays] * contexts).sum(axis=1))
        bound = np.linalg.norm(U) + 2 * np.linalg.norm(rival_losses / lengths)
        assert np.linalg.norm(losses / lengths) <= bound


@pytest.mark.parametrize("right", [True, False])
def test_bpa_corrects_an_error_once_however_many_decisions_shared_it(right):
    agent = unscaled("bpa:C=inf")
    for decision in [agent.choose([0.5, 2.0], allowed=[1]) for _ in range(20)]:
        agent.learn(decision, right)
    assert_allclose(assess(agent, [0.5, 2.0]).scores, [0, 1 if right else -1, 0], atol=1e-5)


@pytest.mark.parametrize("learner", ["perceptron", "pa"])
def test_both_reductions_are_the_binary_learner_for_two_classes(learner):
    one, pairs = (unscaled(f"{name}:learner={learner},C=inf", 2) for name in ("one-vs-all", "all-vs-all"))
    contexts, labels = overlapping(100, classes=2)
    w = np.zeros(WIDTH)
    for x, y in zip(contexts, labels, strict=True):
        sign = 2 * y - 1
        w += sign * x * (sign * w @ x <= 0 if learner == "perceptron" else max(0, 1 - sign * w @ x) / (x @ x))
        one.teach(x, y)
        pairs.teach(x, y)
    assert_allclose(weights(one, WIDTH), [-w, w], atol=1e-4)
    assert scores(pairs, contexts).argmax(axis=1).tolist() == (contexts @ w > 0).tolist()

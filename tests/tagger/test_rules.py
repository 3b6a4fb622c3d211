"""Each tagging policy follows its twin, and keeps the promises of its paper."""

import numpy as np
import pytest
import tagging_twins
from inspection import assess, weights
from problems import WIDTH, give_feedback, play, tagged

import onebit


def pair(spec, tags=4):
    agent = onebit.Tagger(range(tags), policy=spec, seed=0, scale=False)
    return agent, getattr(tagging_twins, type(agent.policy).__name__)(tags, WIDTH, **vars(agent.policy))


def noisy(rows, tags=4):
    """With an empty set and a full one now and then."""
    contexts, truths = tagged(rows, tags=tags, noise=0.5)
    truths[5::20], truths[15::20] = [set()] * (rows // 20), [set(range(tags))] * (rows // 20)
    return zip(contexts, truths, strict=True)


@pytest.mark.parametrize(
    "settings",
    ["", "C=inf,epsilon=0.5", "C=0.2,variant=II", "step=shared", "step=shared,C=0.1", "max_tags=2"],
)
def test_bpas_follows_its_twin(settings):
    agent, twin = pair(f"bpas:{settings}")
    for x, truth in noisy(80):
        assert agent.predict(x) == tuple(twin.greedy(x))
        assert np.allclose(assess(agent, x).probabilities, twin.probabilities(x), rtol=0, atol=1e-12)
        (decision,) = play(agent, [x], [truth])
        twin.learn(x, decision.action, truth)
    assert np.allclose(weights(agent, WIDTH), twin.W, atol=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        "",
        "a=1",
        "a=0.3,costs=falling",
        "costs=falling,max_tags=2,eta=0.3",
        "link=logistic,R=2",
        "diagonal=true,R=0.5",
        "diagonal=true,link=logistic,costs=falling",
    ],
)
def test_second_order_follows_its_twin_and_no_ordered_subset_is_cheaper(settings):
    agent, twin = pair(f"second-order-multilabel:{settings}", tags=5)
    for x, truth in noisy(40, tags=5):
        greedy, (decision,) = agent.predict(x), play(agent, [x], [truth])
        for tags, eta in [(greedy, 0), (decision.action, twin.eta)]:
            chances = twin.chances(x, eta).tolist()
            assert twin.cost(tags, chances) == pytest.approx(twin.least_cost(chances), abs=1e-5)
        twin.learn(x, decision.action, truth)
    assert np.allclose(weights(agent, WIDTH), twin.W, atol=1e-4)


@pytest.mark.parametrize(
    "spec",
    [
        "multilabel-pa:C=inf",
        "multilabel-pa:C=0.2,variant=II",
        "binary-relevance:C=0.3",
        "binary-relevance:learner=perceptron",
        "calibrated-ranking",
        "calibrated-ranking:learner=perceptron",
    ],
)
def test_a_baseline_follows_its_twin(spec):
    agent, twin = pair(spec)
    if spec.startswith("multilabel-pa"):  # The twin cannot break ties, so start where there are none.
        for x, truth in zip(*tagged(30, seed=1), strict=True):
            agent.teach(x, truth)
        twin.W = weights(agent, WIDTH)
    for x, truth in noisy(80):
        assert set(agent.predict(x)) == set(agent.choose(x).action) == set(twin.greedy(x))
        agent.teach(x, truth)
        twin.learn(x, None, truth)
    assert spec.startswith("calibrated") or np.allclose(weights(agent, WIDTH), twin.W, atol=1e-4)


@pytest.mark.parametrize("spec", ["calibrated-ranking:C=inf", "binary-relevance:C=inf"])
def test_perfect_base_learners_return_the_true_set(spec):
    truths = [{1, 4}, {2, 3, 4}, {1, 3}, {2, 4}, set(), {1, 2, 3, 4}]
    agent = onebit.Tagger([1, 2, 3, 4], policy=spec, scale=False)
    play(agent, np.eye(6), truths)
    assert [set(agent.predict(x)) for x in np.eye(6)] == truths


def test_a_hard_ranking_step_leaves_a_gap_of_one():
    agent, x = onebit.Tagger(range(4), policy="multilabel-pa:C=inf", seed=0, scale=False), np.arange(5.0)
    play(agent, *tagged(20))
    before = assess(agent, x).scores
    lowest, highest = before.argmin(), before.argmax()
    agent.teach(x, [lowest])
    after = assess(agent, x).scores
    assert after[lowest] - after[highest] == pytest.approx(1, abs=1e-5)


def test_second_order_without_clipping_is_a_ridge_fit_even_if_feedback_is_late():
    agent = onebit.Tagger(range(4), policy="second-order-multilabel:R=20", scale=False)
    (contexts, truths), decisions = tagged(60, noise=0.5), []
    for block in np.arange(60).reshape(6, 10):
        decisions += [agent.choose(contexts[t]) for t in block]
        for t in block[::-1]:
            give_feedback(agent, decisions[t], contexts[t], truths[t])
    for tag, fitted in enumerate(weights(agent, WIDTH)):
        seen = [tag in decision.action for decision in decisions]
        X, b = contexts[seen], np.array([1 if tag in truth else -1 for truth in truths])[seen]
        assert np.allclose(fitted, np.linalg.solve(np.eye(WIDTH) + X.T @ X, X.T @ b), atol=1e-5)


def proposed_losses(agent, contexts, truths):
    """Rounds x tags of hinge losses, with 0 for a tag that was not proposed."""
    losses = np.zeros((len(truths), len(agent.actions)))
    for t, (x, truth) in enumerate(zip(contexts, truths, strict=True)):
        hinge = np.maximum(0, 1 - tagging_twins.signs(truth, losses.shape[1]) * assess(agent, x).scores)
        played = list(play(agent, [x], [truth])[0].action)
        losses[t, played] = hinge[played]
    return losses


def test_own_hard_steps_keep_the_bound_on_separable_data():
    random = np.random.default_rng(0)
    U, contexts = random.normal(0, 2, (3, WIDTH)), random.normal(0, 1, (900, WIDTH))
    contexts = contexts[(abs(contexts @ U.T) >= 1).all(axis=1)]
    truths = [set(np.flatnonzero(U @ x > 0).tolist()) for x in contexts]
    agent = onebit.Tagger(range(3), policy="bpas:C=inf", seed=0, scale=False)
    losses, bound = proposed_losses(agent, contexts, truths), (contexts**2).sum(axis=1).max() * (U**2).sum()
    assert (losses**2).sum() <= bound
    assert (losses.sum(axis=1) ** 2).sum() <= 3 * bound


def test_own_hard_steps_keep_the_bound_for_any_rival_tag_by_tag():
    contexts, truths = tagged(200, noise=0.5)
    agent = onebit.Tagger(range(4), policy="bpas:C=inf", seed=0, scale=False)
    losses, lengths = proposed_losses(agent, contexts, truths), np.linalg.norm(contexts, axis=1)
    for tag, b in enumerate(np.transpose([tagging_twins.signs(truth, 4) for truth in truths])):
        U = np.linalg.lstsq(contexts, b, rcond=None)[0]
        rival = np.maximum(0, 1 - b * (contexts @ U)) * (losses[:, tag] > 0)
        assert np.linalg.norm(losses[:, tag] / lengths) <= np.linalg.norm(U) + 2 * np.linalg.norm(
            rival / lengths
        )


@pytest.mark.parametrize(("step", "expected"), [("own", 195), ("shared", 1104)])
def test_the_shared_step_breaks_the_bound_of_424(step, expected):
    agent = onebit.Tagger([0, 1], policy=f"bpas:C=inf,epsilon=1,step={step}", seed=0, scale=False)
    contexts = np.eye(102)[1:] + np.eye(102)[0]
    total = 0
    for t, x in enumerate(contexts, 1):
        truth = {tag for tag, present in enumerate([t < 101, t % 2]) if present}
        total += np.maximum(0, 1 - tagging_twins.signs(truth, 2) * assess(agent, x).scores).sum() ** 2
        while len((decision := agent.choose(x)).action) < 2:  # The example has both tags played.
            pass
        agent.learn(decision, truth)
    assert total == pytest.approx(expected, abs=1)


def test_bpas_proposes_as_many_tags_as_are_greedy_and_never_gives_up():
    agent, sizes = onebit.Tagger(range(4), policy="bpas:epsilon=0.3", seed=0, scale=False), set()
    for x, truth in noisy(100):
        sizes.add(size := len(agent.predict(x)))
        assert assess(agent, x).probabilities.sum() == pytest.approx(size or 0.3)
        play(agent, [x], [truth])
    assert sizes >= {0, 1, 2}


@pytest.mark.parametrize("step", ["own", "shared"])
def test_late_feedback_does_not_correct_one_error_many_times(step):
    agent, x = onebit.Tagger([0, 1], policy=f"bpas:C=inf,step={step}", scale=False), np.ones(2)
    for decision in [agent.choose(x) for _ in range(10)]:
        agent.learn(decision, [0])
    assert np.allclose(assess(agent, x).scores, [1, -1])

"""The parts of the Recommender's `auto` against brute force, and what the whole learns."""

import numpy as np
import offers
import pytest
from inspection import learner_of
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit, logit

import onebit
from onebit.engine.rows import Row
from onebit.recommender.auto import exploration, hierarchy, interactions, shared_weights
from onebit.recommender.auto import model as fields
from onebit.recommender.auto.likelihood import posterior_mode


def play(agent, rounds, chance, context=lambda generator: None, seed=0):
    """The mean chance of a yes over the last quarter."""
    generator, chances = np.random.default_rng(seed), []
    for _ in range(rounds):
        given = context(generator)
        decision = agent.choose(given)
        chances.append(chance(given, decision.action))
        agent.learn(decision, bool(generator.random() < chances[-1]))
    return np.mean(chances[-rounds // 4 :])


@pytest.mark.parametrize(
    ("mean", "variance", "pulls", "yeses"),
    [(0, 1, 1, 1), (-5, 50, 1, 1), (3, 9, 1e6, 0), (0, 0.1, 2000, 10), (8, 1e4, 1, 0), (1, 2, 0, 0)],
)
def test_the_mode_is_where_the_slope_vanishes(mean, variance, pulls, yeses):
    root = brentq(lambda x: yeses - pulls * expit(x) - (x - mean) / variance, -40, 40)
    assert posterior_mode(mean, variance, pulls, yeses, mean) == pytest.approx(root, abs=1e-4)


@pytest.mark.parametrize("actions", [2, 5, 300])
def test_probabilities_are_the_tails_at_the_bar(actions):
    generator = np.random.default_rng(actions)
    scores, sharpness = generator.normal(size=actions + 1), np.exp(generator.normal(size=actions + 1))
    scores[0], probabilities = -np.inf, np.empty(actions + 1)

    def tails(bar):
        z = (bar - scores[1:]) * sharpness[1:]
        return np.exp(-z * z / 2 - exploration.TAIL_DECAY * z)

    model = learner_of(onebit.Recommender(range(actions + 1))).model
    model.prospects[[fields.VALUE, fields.SHARPNESS], :actions] = scores[1:], sharpness[1:]
    exploration.share_plays(model, np.arange(1, actions + 1), 1.0, probabilities)
    bar = brentq(lambda bar: tails(bar).sum() - 1, scores.max(), 1000)
    assert probabilities[1:] == pytest.approx(0.99 * tails(bar) + 0.01 / actions, abs=0.02)
    assert probabilities[0] == 0
    assert probabilities[1:].min() >= 0.01 / actions
    assert probabilities.sum() == pytest.approx(1, abs=1e-12)


@pytest.mark.parametrize(("width", "half_life"), [(0, None), (3, None), (3, 50)])
def test_the_main_effect_is_the_joint_posterior_of_the_sites(width, half_life):
    features = np.random.default_rng(0).normal(size=(7, width))
    agent = onebit.Recommender(dict(enumerate(features)) if width else range(7), seed=0, half_life=half_life)
    play(agent, 333, lambda _, action: 0.2 + 0.05 * action)
    model = learner_of(agent).model
    design = np.column_stack([np.ones(7), model.traits, np.eye(7)])
    prior = [shared_weights.INTERCEPT_VARIANCE]
    prior += [model.totals[fields.WEIGHT_VARIANCE]] * model.traits.shape[1]
    prior += [model.totals[fields.OFFSET_VARIANCE]] * 7
    precision = np.diag(1 / np.array(prior)) + design.T * model.records[fields.CURVATURE] @ design
    covariance = design @ np.linalg.solve(precision, design.T)
    means, own, shared = np.transpose([hierarchy.main_effect(model, k) for k in range(7)])
    assert means == pytest.approx(covariance @ model.records[fields.SHIFT], abs=1e-6)
    assert own + shared == pytest.approx(np.diag(covariance), abs=1e-6)
    # The sites in turn put that mean at the mode of the true posterior.
    slopes = model.records[fields.YESES] - model.records[fields.PULLS] * expit(means)
    assert means == pytest.approx(design * prior @ design.T @ slopes, abs=0.05)


def test_a_diagonal_step_keeps_the_marginals_of_a_full_kalman_step():
    generator = np.random.default_rng(0)
    table, values, coefficients = (
        generator.random((3, 2, 5)),
        generator.normal(size=2),
        generator.normal(size=3),
    )
    term = interactions.Term(table, Row(np.array([0, 2]), values), 2, coefficients, prior=1.5, unit=3.0)

    def moments():
        shifts, curvatures = table[[0, 2], 0, 2:].ravel(), table[[0, 2], 1, 2:].ravel()
        return shifts / (1.5 + curvatures), 3.0 / (1.5 + curvatures)

    x, (weights, variances) = np.outer(values, coefficients).ravel(), moments()
    mean, variance, derivative = interactions.assess(term)
    assert (mean, variance) == pytest.approx((x @ weights, x * x @ variances))
    wider = interactions.assess(term._replace(prior=1.5 * np.exp(-1e-6)))[0]
    assert derivative == pytest.approx((wider - mean) / 1e-6, rel=1e-4)
    columns = np.zeros((2, 5))
    interactions.add_columns(term, 2.0, *columns)
    assert (columns[0, 2:] @ coefficients, columns[1, 2:] @ coefficients**2) == pytest.approx(
        (2 * mean, variance)
    )
    interactions.absorb(term, 0.3, 0.2, variance)
    assert moments()[0] == pytest.approx(weights + 0.3 * variances * x)
    assert moments()[1] == pytest.approx(
        np.diag(np.linalg.inv(np.diag(1 / variances) + 0.2 * np.outer(x, x)))
    )


def test_it_finds_a_yes_that_comes_once_in_200():
    agent = onebit.Recommender(range(3), seed=0)
    assert play(agent, 20_000, lambda _, action: 0.005 if action == 1 else 0.0005) > 0.0045


def test_it_learns_from_text():
    words = ["refund invoice", "crash error", "price quote"]

    def text(generator):
        return f"{words[generator.integers(3)]} ticket{generator.integers(500)}"

    agent = onebit.Recommender(words, seed=0)
    assert play(agent, 600, lambda given, action: 0.8 if action in given else 0.1, text) > 0.75


def test_a_new_item_starts_from_what_its_kind_taught_about_each_user():
    agent = onebit.Recommender({f"{kind}{n}": [kind] for kind in "ab" for n in range(10)}, seed=0)
    play(
        agent,
        600,
        lambda user, item: 0.8 if item[0] == user else 0.2,
        lambda generator: "ab"[generator.integers(2)],
    )
    for kind in "ab":
        agent.add_action(f"new {kind}", [kind])
    assert [agent.predict(user, allowed=["new a", "new b"]) for user in "ab"] == ["new a", "new b"]


def test_an_item_can_depart_from_its_features():
    agents = [onebit.Recommender({n: {"size": n} for n in range(8)}, seed=seed) for seed in range(7)]
    earned = [
        play(agent, 3000, lambda _, item: 0.8 if item == 2 else 0.2 + 0.04 * item, seed=seed)
        for seed, agent in enumerate(agents)
    ]
    assert np.median(earned) > 0.75


def test_features_beyond_the_covariance_block_are_learned():
    features = np.zeros((40, fields.BLOCK + 10))
    features[::2, -1] = 1
    agent = onebit.Recommender(dict(enumerate(features[:38])), seed=0)
    play(agent, 300, lambda _, item: 0.2 if item % 2 else 0.8)
    for item in 39, 38:
        agent.add_action(item, features[item])
    assert agent.predict(allowed=[39, 38]) == 38


@pytest.mark.parametrize("half_life", [None, 100])
@pytest.mark.parametrize("users", ["", "ab"])
def test_it_recovers_from_a_change(users, half_life):
    agent = onebit.Recommender(["a", "b"], seed=0, half_life=half_life)
    context = (lambda generator: users[generator.integers(2)]) if users else (lambda _: None)
    play(agent, 4000, lambda user, item: 0.8 if item == (user or "a") else 0.4, context)
    assert play(agent, 600, lambda user, item: 0.3 if item == (user or "a") else 0.7, context) > 0.6


def test_it_learns_from_wide_sparse_rows():
    def row(generator):
        columns = [generator.integers(3), *(3 + generator.choice(46_997, 5, replace=False))]
        return sparse.csr_array((np.ones(6), ([0] * 6, columns)), shape=(1, 47_000))

    agent = onebit.Recommender(range(3), seed=0)
    assert play(agent, 600, lambda given, action: 0.8 if action == given.indices.min() else 0.1, row) > 0.7


def test_the_shortest_half_life_keeps_the_model_finite():
    agent = onebit.Recommender({n: {"size": 1e30**n} for n in range(4)}, seed=0, half_life=1)
    play(agent, 2500, lambda _, item: item == 0, lambda generator: generator.normal(size=3))
    assert all(np.isfinite(array).all() for array in learner_of(agent).saved_state().values())


@pytest.mark.parametrize("seed", range(3))
def test_a_newcomer_far_better_than_its_features_suggest_is_found(seed):
    agent = onebit.Recommender({"a": ["hats"], "b": ["shoes"], "c": ["shoes"]}, seed=seed)
    rates = {"a": 0.5, "b": 0.1, "c": 0.1, "new": 0.9}
    offers.play(agent, 5000, rates, seed)
    agent.add_action("new", ["shoes"])
    assert offers.share(offers.play(agent, 3000, rates, seed)[-500:], "new") > 0.8


def test_an_action_that_was_given_up_and_then_improves_is_taken_up_again():
    earned = []
    for seed in range(12):
        agent = onebit.Recommender(range(3), seed=seed)
        play(agent, 2000, lambda _, item: (0.5, 0.3, 0.05)[item], seed=seed)
        earned.append(play(agent, 3000, lambda _, item: (0.5, 0.3, 0.8)[item], seed=seed + 100))
    assert np.mean(earned) > 0.76


def test_a_swap_is_noticed_in_decisions_that_were_made_evenly():
    agent, generator = onebit.Recommender(range(2), seed=0), np.random.default_rng(0)
    for t in range(7000):
        agent.learn(agent.record(None, t % 2), generator.random() < (0.6 if t % 2 == (t > 6000) else 0.1))
    assert agent.estimate() == pytest.approx({0: 0.1, 1: 0.6}, abs=0.06)


def test_a_fall_in_every_rate_leaves_the_order_known():
    rates = np.linspace(0.1, 0.6, 30)
    agent = onebit.Recommender(range(30), seed=0)
    play(agent, 5000, lambda _, item: rates[item])
    assert play(agent, 1000, lambda _, item: rates[item] / 3) > 0.18
    assert learner_of(agent).model.totals[fields.CHANGED_AT] > 5000


@pytest.mark.parametrize("rate", [0.02, 0.5])
def test_steady_rates_raise_no_alarm(rate):
    agent = onebit.Recommender(range(5), seed=0)
    play(agent, 20_000, lambda _, item: rate * (1 + item / 10))
    assert learner_of(agent).model.totals[fields.CHANGED_AT] == 0


TASTES = {
    "a product": (lambda x: x[0] * x[1] > 0, lambda generator: generator.normal(size=4)),
    "a band": (lambda x: abs(x["age"] - 40) < 10, lambda generator: {"age": generator.uniform(20, 60)}),
    "two categories": (
        lambda x: x["plan"] == x["device"],
        lambda generator: {"plan": "ab"[generator.integers(2)], "device": "ab"[generator.integers(2)]},
    ),
}


@pytest.mark.parametrize("features", [False, True])
@pytest.mark.parametrize("taste", TASTES)
def test_it_learns_a_taste_that_no_line_separates(taste, features):
    best, context = TASTES[taste]
    agent = onebit.Recommender({0: ["x"], 1: ["y"]} if features else range(2), seed=0)
    assert play(agent, 3000, lambda given, item: 0.8 if item == best(given) else 0.2, context) > 0.72


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_estimates_are_calibrated(rate):
    generator, agent, seen = np.random.default_rng(0), onebit.Recommender(range(4), seed=0), []
    weights = generator.normal(0, 0.5, (4, 5))
    for context in generator.normal(size=(8000, 5)):
        assert next(iter(agent.estimate(context))) == agent.predict(context)
        decision = agent.choose(context)
        chance = expit(weights[decision.action] @ context + np.log(rate / (1 - rate)))
        agent.learn(decision, generator.random() < chance)
        seen.append((decision.estimate, chance))
    fifths = np.array(sorted(seen[3000:])).reshape(5, -1, 2).mean(axis=1)
    assert fifths[:, 0] == pytest.approx(fifths[:, 1], abs=0.04)


def test_estimates_with_a_context_settle_on_the_rates_seen():
    generator, agent = np.random.default_rng(0), onebit.Recommender(range(3), seed=0)
    rates, counts, distances = np.array([[0.05, 0.1, 0.25], [0.25, 0.1, 0.05]]), np.zeros((2, 2, 3)), []
    for t, (kind, action) in enumerate(generator.integers((2, 3), size=(16_000, 2)).tolist()):
        yes = bool(generator.random() < rates[kind, action])
        agent.learn(agent.record({"kind": "ab"[kind]}, action), yes)
        counts[int(yes), kind, action] += 1
        if t >= 8000 and t % 250 == 0:
            estimates = [[agent.estimate({"kind": each})[k] for k in range(3)] for each in "ab"]
            distances.append(logit(estimates) - np.log(counts[1] / counts[0]))
    assert np.std(distances, axis=0).max() < 0.08
    assert np.abs(distances).mean() < 0.05

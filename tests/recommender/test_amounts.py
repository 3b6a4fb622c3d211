"""Rewards that are amounts."""

from decimal import Decimal

import numpy as np
import pytest
from inspection import file_bytes, saved_bytes

import onebit
from onebit.agents.agent import restore

WORLDS = {
    "rare lognormal sales": lambda r, a: (r.random() < 0.1) * r.lognormal(3 + 0.4 * a, 1),
    "sales with refunds": lambda r, a: r.choice([0, 10, -30], p=[0.7, 0.25 - 0.02 * a, 0.05 + 0.02 * a]),
    "near a hundred": lambda r, a: r.normal(100 + a, 2),
    "losses only": lambda r, a: -r.exponential(3 - a),
    "around zero": lambda r, a: r.normal(a - 1, 1),
    "a lottery beside a sure thing": lambda r, a: r.choice([1, 100], p=[0.8, 0.2]) if a == 2 else 10 - 5 * a,
}


def show_evenly(agent, draw, rounds, seed=0):
    """Returns the amounts, as rounds x actions."""
    random = np.random.default_rng(seed)
    amounts = np.array([[draw(random, action) for action in range(3)] for _ in range(rounds)], float)
    for row in amounts:
        for action, amount in enumerate(row):
            agent.learn(agent.record(None, action), amount)
    return amounts


@pytest.mark.parametrize("world", WORLDS)
def test_estimates_are_the_means_whatever_the_distribution(world):
    agent = onebit.Recommender(range(3), rewards="amount", seed=0)
    amounts = show_evenly(agent, WORLDS[world], 2500)
    estimates = agent.estimate()
    assert [estimates[action] for action in range(3)] == pytest.approx(
        amounts.mean(axis=0), abs=4 * amounts.std(axis=0).max() / 50
    )
    assert agent.predict() == amounts.mean(axis=0).argmax()
    for action in np.flatnonzero(amounts.std(axis=0) == 0):
        assert estimates[action] == pytest.approx(amounts[0, action], rel=0.02)


@pytest.mark.parametrize("world", WORLDS)
def test_most_plays_go_to_the_best(world):
    draw, best, shares = WORLDS[world], 0 if world == "sales with refunds" else 2, []
    for seed in range(3):
        agent, random, played = (
            onebit.Recommender(range(3), rewards="amount", seed=seed),
            np.random.default_rng(seed),
            [],
        )
        for _ in range(3000):
            played.append((decision := agent.choose()).action)
            agent.learn(decision, draw(random, decision.action))
        shares.append(played[-1000:].count(best) / 1000)
    assert np.median(shares) > 0.8


@pytest.mark.parametrize("unit", [1e-90, 1e-3, 1e90])
def test_the_unit_does_not_matter(unit):
    draw, estimates = WORLDS["sales with refunds"], []
    for factor in 1, unit:
        agent = onebit.Recommender(range(3), rewards="amount", seed=0)
        show_evenly(agent, lambda r, a, factor=factor: factor * draw(r, a), 100)
        estimates.append([*(each / factor for each in agent.estimate().values()), agent.choose().probability])
    assert estimates[1] == pytest.approx(estimates[0], rel=1e-4)


def test_wild_amounts_leave_the_probabilities_sound():
    agent = onebit.Recommender(range(3), rewards="amount", seed=0)
    for amount in [1e-308, 1e308, -1e308, 0, 5, 5e-324, 1e308, -3] * 30:
        agent.learn(decision := agent.choose({"x": amount % 7}), amount)
        assert 0 < decision.probability <= 1
        assert np.isfinite(decision.estimate)
    assert restore(file_bytes(agent), "The agent").estimate() == agent.estimate()


def test_the_context_can_decide_the_size_alone_and_only_sales_need_be_sent():
    agent, random = onebit.Recommender(["a", "b"], rewards="amount", seed=0), np.random.default_rng(0)
    for t in range(6000):
        decision = agent.choose({"user": (user := "ab"[t % 2])})
        if random.random() < 0.1:
            agent.learn(decision, random.lognormal(4 if decision.action == user else 3, 0.5))
    for user in "ab":
        assert agent.predict({"user": user}) == user
        assert agent.estimate({"user": user})[user] == pytest.approx(0.1 * np.exp(4.125), rel=0.3)


def test_a_saved_agent_goes_on_as_it_would_have():
    show_evenly(whole := onebit.Recommender(range(3), rewards="amount", seed=0), WORLDS["around zero"], 50)
    resumed = restore(file_bytes(whole), "The agent")
    for agent in whole, resumed:
        agent.learn(agent.choose(), Decimal("19.99"))
    assert resumed.rewards == "amount"
    assert saved_bytes(resumed) == saved_bytes(whole)


def test_refusals_name_the_setting():
    with pytest.raises(onebit.InputError, match='rewards="amount"'):
        (agent := onebit.Recommender(["a"])).learn(agent.choose(), 19.99)
    with pytest.raises(onebit.InputError, match="finite number"):
        (agent := onebit.Recommender(["a"], rewards="amount")).learn(agent.choose(), float("nan"))
    with pytest.raises(onebit.InputError, match="Did you mean 'amount'"):
        onebit.Recommender(["a"], rewards="amounts")
    with pytest.raises(onebit.InputError, match="thompson needs rewards from 0 to 1"):
        onebit.Recommender(["a"], rewards="amount", policy="thompson")

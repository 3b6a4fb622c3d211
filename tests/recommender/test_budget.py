"""Costs and a limit on their mean, against a linear programme."""

import numpy as np
import pytest
from inspection import file_bytes, saved_bytes
from scipy.optimize import linprog

import onebit
from onebit.agents.agent import restore

COSTS = {"small": 1.0, "medium": 4.0, "large": 30.0}
QUALITY = np.array([[0.9, 0.91, 0.92], [0.4, 0.8, 0.85], [0.1, 0.3, 0.9]])
"""By the kind of request, and then the action."""


def router(limit, costs=COSTS, **options):
    return onebit.Recommender(list(costs), costs=costs, max_mean_cost=limit, seed=0, **options)


def route(agent, rounds, true_cost=None, unit=1.0):
    """Returns the chance of a yes, and the cost, of each decision."""
    random, seen = np.random.default_rng(0), []
    for kind in random.integers(3, size=rounds):
        decision = agent.choose({"kind": "abc"[kind]})
        chance = QUALITY[kind, list(COSTS).index(decision.action)]
        cost = true_cost and true_cost(random, decision.action)
        agent.learn(decision, unit * (random.random() < chance), cost=cost)
        seen.append((chance, cost or COSTS[decision.action]))
    return np.transpose(seen)


def best_quality(limit):
    costs, shares = np.tile(list(COSTS.values()), 3) / 3, np.kron(np.eye(3), np.ones(3))
    return -linprog(-QUALITY.ravel() / 3, A_ub=[costs], b_ub=[limit], A_eq=shares, b_eq=np.ones(3)).fun


def running_mean(costs):
    return (np.cumsum(costs) / np.arange(1, len(costs) + 1))[999:]


@pytest.mark.parametrize("limit", [1, 1.5, 3, 8, 100])
@pytest.mark.parametrize(("rewards", "unit"), [("chance", 1.0), ("amount", 250.0)])
def test_it_nears_the_best_quality_within_the_budget(limit, rewards, unit):
    chances, costs = route(router(limit, rewards=rewards), 5000, unit=unit)
    assert running_mean(costs).max() <= 1.02 * limit
    assert chances[2500:].mean() > best_quality(limit) - 0.03


def test_costs_that_prove_higher_than_was_said_are_learned_and_kept_to():
    agent = router(8)
    _, costs = route(agent, 3000, lambda random, action: 2 * COSTS[action] * random.uniform(0.5, 1.5))
    assert running_mean(costs).max() <= 1.02 * 8
    assert agent.costs == pytest.approx({name: 2 * cost for name, cost in COSTS.items()}, rel=0.15)


def test_each_place_of_a_ranking_is_charged_and_a_cancelled_one_is_not():
    agent, spent = router(3), []
    for _ in range(1000):
        agent.cancel(agent.record(None, "large"))
        for decision in agent.rank(None, 2):
            agent.learn(decision, decision.action == "large")
            spent.append(COSTS[decision.action])
    assert 2.7 < running_mean(spent)[-1] <= running_mean(spent).max() <= 3.06


def test_a_ranking_leaves_enough_for_its_later_places():
    costs = {n: 0.0 if n < 10 else 30.0 if n >= 100 else 1.0 for n in range(150)}
    agent, spent = router(1, costs), []
    for _ in range(20):
        for decision in agent.rank(None, 100):
            agent.learn(decision, decision.action >= 100)
            spent.append(costs[decision.action])
    assert running_mean(spent)[::100].max() <= 1.01
    assert max(spent) == 30


def test_a_ranking_that_is_too_dear_in_itself_is_paid_from_savings():
    agent = router(3)
    for _ in range(20):
        agent.choose(allowed=["small"])
    assert len(agent.rank(None, 3) + agent.rank(None, 3)) == 6
    before = saved_bytes(agent)
    with pytest.raises(onebit.InputError, match="cannot be kept with k=3"):
        agent.rank(None, 3)
    assert saved_bytes(agent) == before


@pytest.mark.parametrize("times_out", [False, True])
def test_the_first_late_reports_correct_the_charges_of_all_that_wait(times_out):
    agent, spent, due = router(8, default_reward=1), [], {}
    for t in range(3000):
        decision = agent.choose()
        spent.append(COSTS[decision.action] * (3 if decision.action == "large" else 1))
        if times_out:
            agent.expire(decision)
        due.setdefault(t + 300 if t % 10 == 0 else t + 2500, []).append((decision, spent[-1]))
        for each, cost in due.pop(t, ()):
            agent.learn(each, each.action == "large", cost=cost)
    # After so few reports, the first guess still holds the expected cost 3% low.
    assert running_mean(spent)[500:].max() <= 1.04 * 8


def test_predict_minds_the_price_and_estimate_does_not():
    route(agent := router(3), 3000)
    assert agent.predict({"kind": "a"}) == "small"
    assert next(iter(agent.estimate({"kind": "c"}))) == "large"


def test_what_was_overspent_on_the_only_action_allowed_is_made_up(caplog):
    agent = router(3)
    for _ in range(50):
        agent.choose(allowed=["large"])
    assert "over max_mean_cost=3" in caplog.text
    assert (50 * 30 + route(agent, 1000)[1].sum()) / 1050 <= 3.06


def test_a_saved_agent_goes_on_as_it_would_have():
    route(whole := router(5), 200)
    waiting = whole.choose()
    resumed = restore(file_bytes(whole), "The agent")
    for agent in whole, resumed:
        agent.learn(waiting.id, True, cost=2)
        route(agent, 200)
    assert saved_bytes(resumed) == saved_bytes(whole)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: router(0.5), "cannot be kept: the cheapest action would cost 1"),
        (lambda _: router(None), "costs needs max_mean_cost"),
        (lambda _: onebit.Recommender(["a"], max_mean_cost=1), "needs costs"),
        (lambda _: onebit.Recommender(["a", "b"], costs={"a": 1}, max_mean_cost=1), "no cost for 'b'"),
        (lambda _: router(2, {"a": -1}), "cost of 'a' must be"),
        (lambda _: router(2, policy="ucb1"), "ucb1 cannot keep to a budget"),
        (lambda _: onebit.Recommender(["a"]).learn("x", True, cost=1), "has costs and max_mean_cost"),
        (lambda agent: agent.remove_action("small"), "cheapest action would cost 4"),
        (lambda agent: agent.add_action("huge"), "needs a cost"),
        (lambda agent: agent.choose(candidates={"huge": None}), "no cost for 'huge'"),
        (lambda agent: agent.learn("waiting", True, cost=float("inf")), "cost must be"),
    ],
)
def test_what_cannot_be_kept_to_is_refused(call, message):
    (agent := router(2)).choose(id="waiting")
    before = saved_bytes(agent)
    with pytest.raises(onebit.InputError, match=message):
        call(agent)
    assert saved_bytes(agent) == before


def test_a_cost_that_is_reported_after_a_timeout_counts():
    agent, spent = router(3, default_reward=0), []
    for _ in range(1200):
        agent.expire(decision := agent.choose())
        spent.append(10 * COSTS[decision.action] if decision.action != "small" else 1)
        agent.learn(decision, True, cost=spent[-1])
    assert np.mean(spent) <= 3.06
    assert agent.costs["medium"] > 20


def test_one_wild_report_does_not_shut_the_cheapest_action_out():
    agent = router(2)
    agent.learn(agent.choose(allowed=["small"]), True, cost=12)
    assert route(agent, 3000, lambda _, action: COSTS[action])[1][2000:].mean() <= 2.04

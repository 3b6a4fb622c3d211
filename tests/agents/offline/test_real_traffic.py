"""Logs with candidates, changing features, amounts, costs and missing noes, against the live agent."""

import json

import numpy as np
import polars as pl
import pytest

import onebit
from onebit.logs.reading import as_log
from onebit.training.train import train

CHEAP, DEAR = {"price": 1}, {"price": 9}
BOTH_WAYS = [{"p": CHEAP, "q": DEAR}, {"p": DEAR, "q": CHEAP}]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "log"


def swapping(path, form, rows=600):
    """Two items swap their prices at random, a uniform logger plays, and the cheaper pays."""
    agent = None
    if form in ("candidates", "updates"):
        agent = onebit.Recommender(BOTH_WAYS[0] if form == "updates" else (), log=path)
    lines = []
    for way, chosen in np.random.default_rng(0).integers(2, size=(rows, 2)).tolist():
        items, reward = BOTH_WAYS[way], int(way == chosen)
        if form == "text":
            heads = [f"0:{-reward}:0.5 " * (place == chosen) for place in range(2)]
            pairs = zip(heads, items.items(), strict=True)
            lines += [*(f"{head}'{name} | price:{each['price']}" for head, (name, each) in pairs), ""]
        elif form == "dsjson":
            label = {"_label_cost": -reward, "_label_probability": 0.5, "_labelIndex": chosen}
            lines.append(json.dumps(label | {"c": {"_multi": [{"_tag": n} | x for n, x in items.items()]}}))
        else:
            for name in items if form == "updates" else ():
                agent.update_action(name, items[name])
            offer = {} if form == "updates" else {"candidates": items}
            agent.learn(agent.record(None, "pq"[chosen], 0.5, **offer), reward)
    if lines:
        path.write_text("\n".join(lines) + "\n")
    return path


@pytest.mark.parametrize("form", ["text", "dsjson", "candidates", "updates"])
def test_features_are_taken_as_they_were(form, path):
    log = swapping(path, form)
    result = onebit.evaluate(log, "auto")
    assert result.value > 0.9
    assert result.verdict == "better"
    agents = [onebit.Recommender(), onebit.Recommender(BOTH_WAYS[1] | {"r": DEAR})]
    assert [agent.learn_from(log) for agent in agents] == [600, 600]
    for agent in *agents, train(str(log), "auto", seed=0, label=None).agent:
        assert [agent.predict(candidates=items) for items in BOTH_WAYS] == ["p", "q"]
    assert (agents[0].actions, agents[1].predict()) == ((), "q")  # Each keeps its own catalogue.
    assert onebit.Recommender(["p", "q"]).learn_from(log) == onebit.Classifier(["p", "q"]).learn_from(log)


@pytest.mark.parametrize("form", ["text", "updates"])
def test_an_agent_is_judged_with_the_features_of_each_row(form, path):
    agent = onebit.Recommender(BOTH_WAYS[1], seed=0)
    for items in BOTH_WAYS * 200:
        decision = agent.choose(candidates=items)
        agent.learn(decision, items[decision.action] is CHEAP)
    before = agent.estimate()
    assert onebit.evaluate(swapping(path, form), agent).value > 0.95
    assert agent.estimate() == before


def test_candidates_that_never_return_are_evaluated(path):
    random, agent, cheapest = np.random.default_rng(0), onebit.Recommender(log=path), []
    for row in range(800):
        items = {f"{row}.{place}": {"price": price} for place, price in enumerate(random.random(4).tolist())}
        name = f"{row}.{random.integers(4)}"
        agent.learn(agent.record(None, name, 0.25, candidates=items), reward := 1 - items[name]["price"])
        cheapest += [reward] * (items[name]["price"] == min(each["price"] for each in items.values()))

    def thrifty(context, candidates):
        return min(candidates, key=lambda name: candidates[name]["price"])

    result = onebit.evaluate(path, thrifty)
    assert (result.value, result.verdict) == (pytest.approx(np.mean(cheapest)), "better")
    assert onebit.evaluate(path, "uniform").value == pytest.approx(result.logged.value)
    assert onebit.evaluate(path, "auto").value > 0.65


def test_a_log_rebuilds_an_agent_with_amounts_and_costs(path):
    random, costs = np.random.default_rng(0), {"a": 1.0, 7: 4.0, "guest": 2.0}
    live = onebit.Recommender(
        {"a": {"x": 1}, 7: {"x": 2}}, rewards="amount", costs=costs, max_mean_cost=2.5, seed=0, log=path
    )
    waiting = []
    for turn in range(300):
        if turn == 100:
            live.add_action("new", {"x": 5}, cost=3)
        if turn % 40 == 39:
            live.update_action(7, {"x": turn / 50})
        offer = {"candidates": {"guest": {"x": random.random()}, "a": {"x": 3}}} if turn % 3 == 0 else {}
        waiting += live.rank({"u": turn % 2}, 1 + (turn % 7 == 0), **offer)
        while len(waiting) > (turn < 299) * 5:
            amount = (random.random() < 0.3) * random.normal(40, 50)
            live.learn(waiting.pop(0), amount, cost=random.uniform(0, 4) if turn % 2 else None)
    rebuilt = train(str(path), "auto", seed=0, label=None).agent
    assert (rebuilt.rewards, rebuilt.max_mean_cost, rebuilt.costs) == ("amount", 2.5, live.costs)
    assert rebuilt.estimate({"u": 1}) == pytest.approx(live.estimate({"u": 1}), rel=1e-4)
    assert as_log(path).amounts
    assert "assume" in onebit.evaluate(path, "auto").notes[-1]
    with pytest.raises(onebit.InputError, match=r'line .*rewards="amount"'):
        onebit.Recommender(["a", 7]).learn_from(path)


def test_what_another_system_spent_is_not_held_against_a_budget(path, caplog):
    spender = onebit.Recommender(["cheap", "dear"], log=path)
    for name in ["dear", "dear", "dear", "cheap"] * 100:
        spender.learn(spender.record(None, name, 0.5), name == "dear")
    agent = onebit.Recommender(["cheap", "dear"], costs={"cheap": 0, "dear": 2}, max_mean_cost=1, seed=0)
    agent.learn_from(path)
    assert "dear" in [agent.choose().action for _ in range(10)]
    assert not caplog.records


def test_a_log_of_only_clicks_teaches_what_it_taught_the_agent(path):
    random, rates, due = np.random.default_rng(0), {"a": 0.05, "b": 0.2, "c": 0.1}, {}
    live = onebit.Recommender(list(rates), seed=0, log=path)
    for turn in range(3000):
        if random.random() < rates[(decision := live.choose()).action]:
            due.setdefault(turn + int(random.integers(20)), []).append(decision)
        for each in due.pop(turn, ()):
            live.learn(each, True)
    rebuilt, other = onebit.Recommender(list(rates)), onebit.Recommender([*rates, "d"])
    rebuilt.learn_from(path)
    other.learn_from(path)
    assert rebuilt.estimate() == pytest.approx(live.estimate(), rel=1e-4)
    assert other.estimate()["b"] == pytest.approx(0.2, abs=0.03)
    assert rebuilt.pending == 0


@pytest.mark.parametrize("actions", [(), ["a", "b"]])
def test_a_table_of_amounts_is_learned(actions):
    random = np.random.default_rng(0)
    names = random.choice(["a", "b"], 3000)
    paid = (random.random(3000) < np.where(names == "a", 0.2, 0.1)) * np.where(names == "a", 100.0, 900.0)
    table = pl.DataFrame({"action": names, "reward": paid * random.lognormal(0, 0.5, 3000)})
    agent = onebit.Recommender(actions, rewards="amount")
    assert agent.learn_from(table) == 3000
    means = dict(table.group_by("action").mean().iter_rows())
    assert agent.estimate(candidates=dict.fromkeys(means)) == pytest.approx(means, rel=0.2)
    with pytest.raises(onebit.InputError, match='rewards="amount"'):
        onebit.Recommender(actions).learn_from(table)


@pytest.mark.parametrize("keys", [["reward"], ["action"], ["action", "reward"], ["group", "reward"]])
def test_a_sorted_table_teaches_the_true_rates(keys):
    random, rates = np.random.default_rng(0), np.array([[0.1, 0.3, 0.2], [0.5, 0.2, 0.4]])
    groups, actions = random.integers(2, size=6000), random.integers(3, size=6000)
    rewards = random.random(6000) < rates[groups, actions]
    agent = onebit.Recommender(range(3))
    agent.learn_from(pl.DataFrame({"group": groups == 1, "action": actions, "reward": rewards}).sort(keys))
    learned = [[agent.estimate({"group": group})[action] for action in range(3)] for group in (False, True)]
    errors = np.abs(learned - rates)
    assert errors.mean() < 0.035
    assert errors.max() < 0.05


def test_a_change_within_a_table_is_followed():
    random = np.random.default_rng(0)
    actions = random.integers(2, size=8000)
    rewards = random.random(8000) < np.where(actions, 0.3, np.where(np.arange(8000) < 6000, 0.6, 0.1))
    agent = onebit.Recommender(range(2))
    agent.learn_from(pl.DataFrame({"action": actions, "reward": rewards}))
    assert agent.estimate() == pytest.approx({0: 0.1, 1: 0.3}, abs=0.05)


@pytest.mark.parametrize("form", ["text", "updates"])
def test_what_was_learned_from_another_log_is_in_the_agents_own(form, path, tmp_path):
    agent = onebit.Recommender(BOTH_WAYS[0], log=tmp_path / "own")
    agent.learn_from(swapping(path, form, 100))
    rebuilt = train(str(tmp_path / "own"), "auto", seed=0, label=None).agent
    assert rebuilt.estimate() == pytest.approx(agent.estimate(), rel=1e-4)

"""Items that come with the request, and items whose features change."""

import numpy as np
import pandas as pd
import pytest
from inspection import file_bytes, learner_of, model_of, saved_bytes, slots_of
from offers import FEATURED, ITEMS, play
from scipy.special import expit

import onebit
from onebit.agents.agent import restore
from onebit.recommender import learner
from onebit.recommender.auto import hierarchy, shared_weights
from onebit.recommender.auto import model as fields

WEIGHTS = np.array([1.5, -1.0, 0.0])
FORMS = {
    "arrays": lambda row: row,
    "lists": lambda row: row.tolist(),
    "dicts": lambda row: {"price": 1000 + 50 * row[0], "size": row[1], "kind": "ab"[int(row[2] > 0)]},
}


def shop_around(agent, rounds, form="arrays", late=10, seed=0, first=0):
    """Every item is new. Returns the share of the lift over the second half."""
    random, waiting, seen = np.random.default_rng(seed), [], []
    for t in range(first, first + rounds):
        chances = expit((rows := random.normal(size=(5, 3))) @ WEIGHTS)
        decision = agent.choose(candidates={5 * t + i: FORMS[form](row) for i, row in enumerate(rows)})
        seen.append((chances[decision.action % 5] - chances.mean(), chances.max() - chances.mean()))
        waiting.append((decision, bool(random.random() < chances[decision.action % 5])))
        if len(waiting) > late:
            agent.learn(*waiting.pop(0))
    return np.divide(*np.sum(seen[rounds // 2 :], axis=0))


@pytest.mark.parametrize("form", FORMS)
def test_late_feedback_is_learned_with_the_features_that_were_offered(form):
    assert shop_around(onebit.Recommender(seed=0), 600, form) > 0.9


@pytest.mark.parametrize("policy", FEATURED)
def test_every_policy_with_features_takes_candidates(policy):
    assert shop_around(onebit.Recommender(policy=policy, seed=0), 600) > 0.6


@pytest.mark.parametrize("policy", ["auto", "thompson", "ucb1"])
def test_a_name_that_returns_keeps_its_record(policy):
    agent, random = onebit.Recommender(policy=policy, seed=0), np.random.default_rng(0)
    for _ in range(600):
        decision = agent.choose(candidates=dict.fromkeys(random.choice(list("abcdef"), 3, replace=False)))
        agent.learn(decision, random.random() < (0.8 if decision.action == "d" else 0.2))
    assert agent.predict(candidates=dict.fromkeys("abcdef")) == "d"
    assert agent.actions == ()
    for name in "fed":
        agent.add_action(name)
    assert agent.predict() == "d"


@pytest.mark.parametrize("form", FORMS)
def test_a_question_about_very_many_candidates_does_not_grow_the_model(form):
    shop_around(agent := onebit.Recommender(seed=0), 100, form)
    slots = learner_of(agent).actions
    items = {
        f"new {n}": FORMS[form](row) for n, row in enumerate(np.random.default_rng(1).normal(size=(3000, 3)))
    }
    estimates = agent.estimate(candidates=items)
    assert agent.predict(candidates=items) == next(iter(estimates))
    assert list(agent.explain(candidates=items).scores)[:10] == list(estimates)[:10]
    assert learner_of(agent).actions < slots + 100
    assert list(estimates.values()) == sorted(estimates.values(), reverse=True)
    for name in list(items)[::300]:
        assert agent.estimate(candidates={name: items[name]}) == {name: pytest.approx(estimates[name])}


def test_the_price_is_minded_among_very_many_candidates():
    costs = {n: 0.0 if n == 5 else 1.0 for n in range(300)}
    agent = onebit.Recommender(costs=costs, max_mean_cost=0.1, seed=0)
    for _ in range(100):
        agent.learn(agent.record(None, 299, candidates={299: None}), True)
    assert agent.predict(candidates=dict.fromkeys(costs)) == 5


def test_candidates_are_explained():
    agent, tastes = onebit.Recommender(seed=0), {"ann": "horror", "bob": "comedy"}
    for t, viewer in enumerate(["ann", "bob"] * 100):
        decision = agent.choose(
            {"viewer": viewer}, candidates={f"{each} {t}": [each] for each in tastes.values()}
        )
        agent.learn(decision, decision.action.startswith(tastes[viewer]))
    found = agent.explain({"viewer": "ann"}, candidates={"Up": ["comedy"], "It": ["horror"]})
    assert list(found.scores) == ["It", "Up"]
    assert [(each.word, each.push > 0) for name in found.scores for each in found.reasons[name]] == [
        ("ann", True),
        ("ann", False),
    ]


def test_memory_is_bounded_and_forgotten_items_still_teach(monkeypatch):
    monkeypatch.setattr(learner, "REMEMBERED", (20, 20))
    agent = onebit.Recommender(seed=0)
    assert shop_around(agent, 800, late=60) > 0.9
    assert learner_of(agent).actions < 35


def test_candidates_stand_beside_a_catalogue_and_leave_it_as_it_was():
    agent = onebit.Recommender(dict(enumerate(ITEMS)), seed=0)
    play(agent, 300)
    before, rows = agent.estimate(), learner_of(agent).items[:4].copy()
    assert agent.estimate(candidates=dict(enumerate(ITEMS))) == pytest.approx(before)
    decisions = agent.rank(None, 2, candidates={0: ITEMS[2], "new": ITEMS[1]})
    assert {each.action for each in decisions} == {0, "new"}
    assert agent.estimate() == pytest.approx(before)
    for decision in decisions:
        agent.learn(decision, True)
    assert (learner_of(agent).items[:4, :4] == rows).all()
    assert {agent.choose().action for _ in range(200)} <= set(agent.actions) == {0, 1, 2, 3}


def test_questions_change_no_later_decision():
    asked, left_alone = onebit.Recommender(seed=0), onebit.Recommender(seed=0)
    shop_around(asked, 50, "dicts")
    shop_around(left_alone, 50, "dicts")
    asked.predict(candidates={f"x{n}": {"price": n, "colour": "red"} for n in range(300)})
    assert shop_around(asked, 100, "dicts", first=50) == shop_around(left_alone, 100, "dicts", first=50)


@pytest.mark.parametrize("rounds", [5, 200])
def test_a_saved_agent_goes_on_as_it_would_have(rounds):
    shop_around(whole := onebit.Recommender(seed=0), rounds, "dicts")
    resumed = restore(file_bytes(whole), "The agent")
    for agent in whole, resumed:
        shop_around(agent, 100, "dicts", seed=1, first=rounds - 3)
    assert saved_bytes(resumed) == saved_bytes(whole)


@pytest.mark.parametrize("late", [0, 7])
def test_the_cheaper_of_two_items_is_found_as_their_prices_swap(late):
    agent = onebit.Recommender({"a": {"price": 1}, "b": {"price": 9}}, seed=0)
    random, waiting, paid = np.random.default_rng(0), [], []
    for _ in range(400):
        prices = dict(zip("ab", random.permutation([1, 9]).tolist(), strict=True))
        for name, price in prices.items():
            agent.update_action(name, {"price": price})
        paid.append(prices[(decision := agent.choose()).action] == 1)
        waiting.append((decision, paid[-1]))
        if len(waiting) > late:
            agent.learn(*waiting.pop(0))
    assert np.mean(paid) > 0.95


def test_a_decision_made_before_the_first_update_keeps_its_features():
    agents = [onebit.Recommender({"a": [1.0], "b": [9.0], "c": [2.0]}, seed=0) for _ in range(2)]
    for agent, is_updated_first in zip(agents, (True, False), strict=True):
        agent.learn(agent.record(None, "b"), False)
        decision = agent.record(None, "a")
        if is_updated_first:
            agent.update_action("a", [8.0])
        agent.learn(decision, True)
        agent.update_action("a", [8.0])
    assert agents[0].estimate() == pytest.approx(agents[1].estimate())


def test_sites_at_changing_features_give_the_exact_posterior():
    """With Gaussian evidence, an anchor that moves loses nothing."""
    agent, random = onebit.Recommender(dict(enumerate(ITEMS)), seed=0), np.random.default_rng(0)
    agent.choose()
    model, design, curvatures, shifts = model_of(agent), [], random.random(30), random.normal(size=30)
    for curvature, shift in zip(curvatures, shifts, strict=True):
        item = random.integers(4)
        model.traits[item] = random.normal(size=4)
        design.append([1, *model.traits[item], *np.eye(4)[item]])
        hierarchy.count_moved(model, item, curvature, shift, np.ones(4, bool))
    variances = model.totals[[fields.WEIGHT_VARIANCE] * 4 + [fields.OFFSET_VARIANCE] * 4]
    design, prior = np.array(design), np.diag(1 / np.array([shared_weights.INTERCEPT_VARIANCE, *variances]))
    covariance = np.linalg.inv(prior + design.T * curvatures @ design)
    for item in range(4):
        row = np.array([1, *(traits := random.normal(size=4).astype(np.float32)), *np.eye(4)[item]])
        mean, own, shared = hierarchy.effect_at(model, item, traits)
        assert (mean, own + shared) == pytest.approx(
            (row @ covariance @ design.T @ shifts, row @ covariance @ row), abs=1e-4
        )


def test_adding_actions_seldom_copies_the_model():
    agent, copies = onebit.Recommender(range(200), seed=0), 0
    for name in range(200, 600):
        state = learner_of(agent).state
        agent.add_action(name)
        copies += learner_of(agent).state is not state
    assert copies <= 10
    assert sorted(slots_of(agent).values()) == list(range(600))


def test_the_slot_of_a_removed_action_is_used_again_once_nothing_waits_on_it():
    agent = onebit.Recommender({n: [n % 3] for n in range(5)}, seed=0)
    for name in range(5, 200):
        decision = agent.choose()
        agent.add_action(name, [name % 3])
        agent.remove_action(name - 5)
        agent.learn(decision, True)
    assert learner_of(agent).actions < 9


def test_a_series_of_features_is_a_mapping():
    series = pd.Series([["war"], ["drama"]], index=["a", "b"])
    assert onebit.Recommender(seed=0).choose(candidates=series).action in ("a", "b")


NEW = {"x": {"colour": "red"}, "y": {"price": 1e9}}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda agent: agent.choose(), "no actions. Give candidates"),
        (lambda agent: agent.explain(), "no actions"),
        (lambda agent: agent.choose(allowed=NEW), "use candidates"),
        (lambda agent: agent.choose(allowed=["x"], candidates=NEW), "not both"),
        (lambda agent: agent.choose(candidates=["x"]), "map each name"),
        (lambda agent: agent.choose(candidates={}), "from 1 to"),
        (lambda agent: agent.choose(candidates={1.5: None}), "string or an integer"),
        (lambda agent: agent.choose(candidates=NEW | {"z": {"when": object()}}), "features of 'z'"),
        (lambda agent: agent.choose(candidates=NEW | {"z": [1.0]}), "'z' are arrays of width 1"),
        (lambda agent: agent.predict(candidates={"z": [1.0]}), "'z' are arrays of width 1"),
        (lambda agent: agent.choose({"age": object()}, candidates=NEW), "'age'"),
        (lambda agent: agent.rank(None, 3, candidates=NEW), "number of candidates, 2"),
        (lambda agent: agent.record(None, "w", candidates=NEW), "'w' is not among the candidates"),
        (lambda agent: agent.update_action("x", {"price": 1}), "no action 'x'"),
    ],
)
@pytest.mark.parametrize("rounds", [3, 100])
def test_a_refused_request_changes_nothing(call, message, rounds):
    shop_around(agent := onebit.Recommender(seed=0), rounds, "dicts")
    before = saved_bytes(agent)
    with pytest.raises(onebit.InputError, match=message):
        call(agent)
    assert saved_bytes(agent) == before


def test_unscaled_candidates_may_be_of_any_size():
    assert shop_around(onebit.Recommender(seed=0, scale=False), 600, "dicts") > 0.8


def test_an_action_of_the_catalogue_that_comes_with_no_features_keeps_its_own():
    play(agent := onebit.Recommender(dict(enumerate(ITEMS)), seed=0), 100)
    assert agent.estimate(candidates=dict.fromkeys(range(4))) == pytest.approx(agent.estimate())


@pytest.mark.parametrize("prices_change", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_rare_clicks_on_many_items_keep_the_main_effect_near_the_rate(seed, prices_change):
    agent, random = onebit.Recommender(seed=seed), np.random.default_rng(seed)
    for t in range(3000):
        live = range(t // 50, t // 50 + 20)
        offers = {
            n: {"topic": f"t{n % 8}", "price": random.random() if prices_change else n % 3} for n in live
        }
        decision = agent.choose({"segment": f"s{t % 5}"}, candidates=offers)
        if random.random() < 0.04:
            agent.learn(decision, True)
    assert model_of(agent).weights[fields.INTERCEPT] == pytest.approx(np.log(0.04), abs=2)
    assert model_of(agent).totals[fields.WEIGHT_VARIANCE] < 2

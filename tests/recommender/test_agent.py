"""What a Recommender does whatever its policy: ranking, item features, refusals, memory and threads."""

import math
import pickle
import tracemalloc
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from inspection import saved_bytes
from offers import ITEMS, context_rows, item_rows, play, recommender, redrawn, scores

import onebit
from onebit.agents.saving import model_file
from onebit.limits import MAX_ITEM_NAMES


def catalogue(actions, **options):
    return onebit.Recommender(actions, policy="ucb1", seed=0, **options)


def rows(actions, **options):
    return np.array(list(item_rows(catalogue(actions, **options)).values()))


def test_a_ranking_comes_as_often_as_the_product_of_its_probabilities():
    agent, draws = recommender("epsilon-greedy:epsilon=0.6"), 3000
    play(agent, 40)
    rankings = redrawn(agent, lambda: agent.rank(None, 2), draws)
    seen = Counter((a.action, b.action, a.probability * b.probability) for a, b in rankings)
    assert len(seen) == 12
    assert sum(chance for _, _, chance in seen) == pytest.approx(1)
    for (_, _, chance), count in seen.items():
        assert abs(count - draws * chance) < 4 * math.sqrt(draws * chance)


def test_a_ranking_counts_its_context_once():
    ranking, choosing = recommender("ucb1"), recommender("ucb1")
    for context in np.random.default_rng(0).normal(5, 3, (20, 2)):
        decisions = ranking.rank(context, 3)
        assert len({decision.id for decision in decisions}) == 3
        assert context_rows(ranking, decisions) == 3 * context_rows(choosing, [choosing.choose(context)])


def test_the_same_features_in_any_form_give_the_same_rows():
    flags = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 0], [0, 0, 1], [0, 0, 0]])
    tags = [["war"], ("war", "drama"), {"drama", "war"}, ["comedy"], []]
    expected = rows(dict(enumerate(flags)))
    for forms in (
        flags.tolist(),
        flags.astype(bool),
        [scipy.sparse.csr_array(row[None]) for row in flags],
        tags,
        [np.array(sorted(each, reverse=True), object) for each in tags],
        [{"genres": each} for each in tags],
        ["war", *tags[1:4], None],
    ):
        assert np.array_equal(rows(dict(enumerate(forms))), expected)


def test_scaled_rows_do_not_depend_on_units_and_fit_the_unit_ball():
    random = np.random.default_rng(0)
    features = np.column_stack([random.normal(size=(50, 2)), random.random(50) < 0.2, np.ones(50)])
    plain = rows(dict(enumerate(features)))
    assert rows(dict(enumerate(features * [1e200, 10, 1e-200, 7] + [0, 2000, 0, 0]))) == pytest.approx(
        plain, abs=1e-6
    )
    assert np.linalg.norm(plain, axis=1).max() == pytest.approx(1)
    features[0, 0] = 1e200
    assert rows(dict(enumerate(features)))[1:, 1].std() > plain[1:, 1].std() / 2


def test_unscaled_rows_are_as_given():
    assert np.array_equal(rows(dict(enumerate(ITEMS)), scale=False), ITEMS.astype(np.float32))


def test_a_missing_number_counts_as_a_usual_one():
    found = rows({"a": {"year": 1990}, "b": {"year": 2000}, "c": {"year": 2010}, "d": {"year": None}})
    assert np.array_equal(found[3], found[1])


def test_the_scaling_follows_the_catalogue_until_the_first_feedback_and_then_stays():
    agent = catalogue({0: {"price": 1000}, 1: {"price": 1001}})
    for action in range(2, 40):
        agent.add_action(action, {"price": 1000 + 100 * action})
        agent = pickle.loads(pickle.dumps(agent))
    before = item_rows(agent)
    assert len({row[1] for row in before.values()}) > 30
    agent.learn(agent.choose(), True)
    for action in range(40, 80):
        agent.add_action(action, {"price": 1e9, "tags": ["new"]})
    after = item_rows(agent)
    assert all(np.array_equal(after[action], [*row, 0, 0]) for action, row in before.items())
    assert after[79][2:].min() > 0
    assert np.linalg.norm(after[79][:3]) <= 1 + 1e-6


def test_a_series_of_features_is_a_mapping_and_a_series_of_names_is_a_list():
    for features in (
        {"a": ["war"], "b": ["war", "drama"], "c": None},
        {7: {"price": 3}, 5: {"price": 9}},
        {0: np.array([1.0, 2.0]), 1: np.array([3.0, 5.0])},
    ):
        assert saved_bytes(catalogue(pd.Series(features))) == saved_bytes(catalogue(features))
    assert catalogue(pd.Series({"a": ["war"]}).reindex(["a", "b"])).actions == ("a", "b")
    assert catalogue(pd.Series(["x", "y"], index=["a", "b"])).actions == ("x", "y")
    assert catalogue(pd.Series([4, 2], index=[9, 9])).actions == (4, 2)


def test_endless_item_words_share_columns_and_spare_the_common_ones():
    found = rows({k: [f"title{k}", *["drama"] * (k >= 900)] for k in range(1000)})
    assert found.shape[1] == MAX_ITEM_NAMES + 1
    assert np.array_equal(np.flatnonzero(found[:, 1]), range(900, 1000))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        *(
            (lambda agent, bad=bad: agent.learn(agent.waiting, bad), "reward from 0 to 1")
            for bad in [100, -0.1, math.nan, math.inf, "1", None, [1], 1j, 10**400]
        ),
        *((lambda agent, k=k: agent.rank([1, 2], k), "k must be") for k in [0, -1, 1.0, True, None]),
        (lambda agent: agent.rank([1, 2], 5), "on offer, 4"),
        (lambda agent: agent.rank([1, 2], 2, allowed=[1, 1]), "on offer, 1"),
        (lambda agent: agent.rank([1, 2], 11), "max_pending"),
        (lambda agent: agent.rank([1, math.nan], 2), "NaN"),
        (lambda agent: agent.choose(np.array([1, math.inf])), "infinite"),
        (lambda agent: agent.choose([1]), "columns"),
        (lambda agent: agent.choose([1, 2], allowed=[]), "allowed is empty"),
        (lambda agent: agent.choose([1, 2], allowed=[9]), "no action 9"),
        (lambda agent: agent.add_action(0, [1, 2, 3]), "already"),
        (lambda agent: agent.add_action("new", [1]), "'new' are arrays of width 1, .* width 3"),
        (lambda agent: agent.add_action("new", ["drama"]), "'new' are dicts, text or tags"),
        (lambda agent: agent.add_action("new", [1, 2, math.nan]), "'new'.*NaN"),
    ],
)
def test_bad_input_is_refused_with_nothing_changed(call, message):
    agent = recommender("ucb1", items=True, max_pending=10)
    agent.waiting = agent.choose([1, 2])
    before = saved_bytes(agent)
    with pytest.raises(onebit.InputError, match=message):
        call(agent)
    assert saved_bytes(agent) == before


@pytest.mark.parametrize(
    ("actions", "options", "message"),
    [
        ({1.5: [1]}, {}, "string or an integer"),
        ({"a": 3}, {}, "features of 'a'"),
        ({"a": [1], "b": [1, 2]}, {}, "'b' are arrays of width 2"),
        ({"a": "drama", "b": [1, 2]}, {}, "earlier actions are dicts"),
        (pl.DataFrame({"a": [1]}), {}, "data frame"),
        (pd.Series([["war"], ["drama"]], index=["a", "a"]), {}, "index .* 'a' twice"),
        (dict.fromkeys(range(100), scipy.sparse.csr_array((1, 10**6))), {}, "limit"),
        ({"a": [1]}, {"scale": "no"}, "scale must be"),
        *((["a"], {"half_life": bad}, "half_life must be") for bad in [0, -1, math.nan, True, "9", 10**400]),
    ],
)
def test_a_bad_catalogue_is_refused(actions, options, message):
    with pytest.raises(onebit.InputError, match=message):
        catalogue(actions, **options)


def test_features_cannot_begin_mid_run():
    with pytest.raises(onebit.InputError, match="the other actions have none"):
        catalogue({"a": None, "b": []}).add_action("c", [1])


def test_a_feedback_counts_half_after_a_half_life():
    agent = catalogue(["a", "b"], half_life=10)
    for action, reward in [("a", 1), *[("b", 0)] * 9, ("a", 0)]:
        agent.learn(agent.choose(allowed=[action]), reward)
    assert scores(agent)["a"] == pytest.approx(0.5 / 1.5)
    assert pickle.loads(pickle.dumps(agent)).half_life == 10


@pytest.mark.parametrize(
    ("array", "damage"),
    [
        ("pending.action", lambda array: array + 4),
        ("pending.offered", lambda array: array * 0),
        ("workspace.items", lambda array: array[:, 1:].copy()),
        ("items.spreads", lambda array: array[1:]),
        ("items.raw", lambda array: array[1:]),
    ],
)
def test_a_file_that_does_not_hold_together_is_refused(tmp_path, array, damage):
    agent, path = recommender("ucb1", items=True), tmp_path / "shop.onebit"
    agent.choose()
    agent.save(path)
    snapshot = model_file.decode(path.read_bytes(), "")
    snapshot.arrays[array] = damage(snapshot.arrays[array])
    path.write_bytes(model_file.encode(snapshot))
    with pytest.raises(onebit.ModelFileError):
        onebit.load(path)


def test_waiting_decisions_are_small_and_bounded_among_many_actions():
    agent = catalogue(range(10_000), max_pending=100)
    first = agent.choose()
    tracemalloc.start()
    try:
        for _ in range(300):
            agent.choose()
        assert tracemalloc.get_traced_memory()[0] < 100 * 1500
    finally:
        tracemalloc.stop()
    with pytest.raises(onebit.UnknownDecision):
        agent.learn(first, True)


def test_threads_lose_no_feedback_while_actions_come_and_go():
    agent = catalogue({"a": ["x"], "b": ["y"]})

    def work(worker):
        ids = []
        for t in range(50):
            agent.add_action(worker, [f"tag{worker}{t % 5}"])
            for decision in agent.rank(f"word{t}", 2, allowed=["a", "b"]):
                agent.learn(decision, decision.action == "a" and t % 2)
                ids.append(decision.id)
            agent.remove_action(worker)
        return ids

    with ThreadPoolExecutor(4) as pool:
        assert len({id for ids in pool.map(work, range(4)) for id in ids}) == 400
    assert scores(agent) == pytest.approx({"a": 0.5, "b": 0})
    assert agent.pending == 0

"""A catalogue that outgrows the scaling which its first feedback fixed."""

import pickle

import numpy as np
import pytest
from inspection import saved_bytes
from offers import item_rows

import onebit
from onebit.agents.saving import model_file


def small_shop(policy="linucb", form=lambda price: {"price": price}):
    agent = onebit.Recommender({price: form(price) for price in (10, 11)}, policy=policy, seed=0)
    for _ in range(100):
        agent.learn(agent.choose(), 0.5)
    return agent


@pytest.mark.parametrize("policy", ["auto", "linucb", "ol2m"])
@pytest.mark.parametrize("dear_is_better", [False, True])
def test_a_price_far_beyond_the_first_ones_is_learned_from(policy, dear_is_better):
    agent, random = small_shop(policy), np.random.default_rng(0)
    chances = dict(
        zip((50, 500, 5000), (0.6, 0.75, 0.9) if dear_is_better else (0.4, 0.25, 0.1), strict=True)
    )
    for price in chances:
        agent.add_action(price, {"price": price})
    for price in 200 * list(chances):
        agent.learn(agent.choose(allowed=[price]), random.random() < chances[price])
    unseen = [80, 800, 8000]
    for price in unseen:
        agent.add_action(price, {"price": price})
    assert agent.predict(allowed=unseen) == (8000 if dear_is_better else 80)


@pytest.mark.parametrize("form", [lambda price: {"price": price}, lambda price: [price, 0]])
def test_later_values_keep_their_order_and_earlier_rows_stay(form):
    agent, prices = small_shop(form=form), [-1.7e308, -500, 1, 50, 500, 5000, 1.7e308]
    before = item_rows(agent)
    for action, price in enumerate(prices):
        agent.add_action(action, form(price))
    after = item_rows(agent)
    assert all(np.array_equal(after[action], [*row, 0]) for action, row in before.items())
    overflows = np.array([after[action][-1] for action in range(len(prices))])
    assert (np.diff(overflows) > 0).all()
    assert np.abs(overflows).max() <= 5


def test_columns_that_come_and_overflow_in_turn_keep_their_places_across_a_resume():
    kept, resumed = small_shop(), small_shop()
    later = [{"price": 900, "size": 1}, {"size": 70}, {"tags": ["new"]}, {"price": 900, "size": 1}, None]
    for action, features in enumerate(later):
        resumed = pickle.loads(pickle.dumps(resumed))
        for agent in (kept, resumed):
            agent.add_action(action, features)
            agent.learn(agent.choose(), action % 2)
    assert saved_bytes(kept) == saved_bytes(resumed)
    rows = item_rows(kept)
    assert np.array_equal(rows[0], rows[3])
    assert [np.flatnonzero(rows[action]).tolist() for action in range(3)] == [[0, 1, 2, 3], [0, 2, 4], [0, 5]]


@pytest.mark.parametrize("overflows", [[], [[1, 1]], [[-1, 1]], [[0, 2]]])
def test_a_file_with_wrong_overflow_columns_is_refused(tmp_path, overflows):
    agent, path = small_shop(), tmp_path / "shop.onebit"
    agent.add_action(500, {"price": 500})
    agent.save(path)
    snapshot = model_file.decode(path.read_bytes(), "")
    snapshot.description["items"]["overflows"] = overflows
    path.write_bytes(model_file.encode(snapshot))
    with pytest.raises(onebit.ModelFileError):
        onebit.load(path)

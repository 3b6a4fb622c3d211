"""Every recommending policy learns, copes with late feedback and extremes, and forgets when told to."""

import numpy as np
import pytest
from inspection import saved_bytes
from offers import FEATURED, FORGETFUL, ITEMS, NAMES, play, recommender, scores, share

import onebit


def test_the_best_action_is_found(name, items):
    agent = recommender(name, items)
    play(agent, 1000, [0.1, 0.2, 0.9, 0.1])
    assert agent.predict() == 2


def test_late_feedback_is_credited_to_its_own_decision_once(name, items):
    agent = recommender(name, items)
    waiting = [decision for _ in range(40) for decision in agent.rank(None, 4)]
    for place in np.random.default_rng(0).permutation(len(waiting)):
        agent.learn(waiting[place].id, waiting[place].action == 1)
    assert agent.predict() == 1
    before = saved_bytes(agent)
    with pytest.raises(onebit.UnknownDecision):
        agent.learn(waiting[0], True)
    assert saved_bytes(agent) == before


def test_an_added_action_is_tried_and_the_others_keep_what_they_knew(name, items):
    agent, chances = recommender(name, items), [0.1, 0.1, 0.4, 0.1, 1]
    play(agent, 300, chances)
    before = scores(agent)
    agent.add_action(4, [-0.4, -0.4, 0.7] if items else None)
    assert {action: scores(agent)[action] for action in before} == pytest.approx(before)
    play(agent, 1500, chances)
    assert agent.predict() == 4


def test_feedback_on_a_removed_action_teaches_only_the_features_that_it_shares(name, items):
    agent = recommender(name, items)
    play(agent, 20)
    gone, replaced = agent.choose(allowed=[1]), agent.choose(allowed=[1])
    agent.remove_action(1)
    agent.add_action("twin", ITEMS[1] if items else None)
    for decision in gone, replaced:
        before = scores(agent)
        agent.learn(decision, True)
        if items and name in FEATURED:
            assert scores(agent)["twin"] > before["twin"]
        elif name != "confidence-ball":
            assert scores(agent) == before
    agent.remove_action("twin")
    assert share(play(agent, 50), 1) == 0


@pytest.mark.parametrize("scale", [True, False])
def test_wild_features_leave_everything_finite(name, scale):
    wild = {0: [1e200, 1, 5], 1: [-1e308, 2e6, 5], 2: [1e-200, 3e6, 5], 3: [0, 0, 0]}
    for actions in wild, range(4):
        agent = onebit.Recommender(actions, policy=name, seed=0, scale=scale)
        contexts = [[1e200 if t % 17 == 3 else t % 3, 1e6 * (t % 5), 5] for t in range(100)]
        assert all(0 < decision.probability <= 1 for decision in play(agent, contexts))
        assert np.isfinite(list(scores(agent, contexts[3]).values())).all()


def test_a_long_run_in_which_one_action_always_pays_stays_sound(name):
    result = onebit.simulate(onebit.envs.Bernoulli([0, 1]), name, rounds=200_000)
    assert np.mean(result.actions[-1000:]) > 0.8


@pytest.mark.parametrize("name", FORGETFUL)
def test_a_half_life_recovers_from_a_change_where_none_does_not(name, items):
    def share_of_the_new_best(half_life):
        actions = {0: [1, 0], 1: [0, 1]} if items else [0, 1]
        agent = onebit.Recommender(actions, policy=name, seed=0, half_life=half_life)
        for t in range(1500):  # Both are shown, so that there is much to unlearn of each.
            for decision in agent.rank(None, 2):
                agent.learn(decision, (t % 10 == 0) == decision.action)
        return share(play(agent, 300, [0.1, 0.9])[150:], 1)

    assert share_of_the_new_best(25) > 0.6
    assert (share_of_the_new_best(None) < 0.3) == (name != "auto")


@pytest.mark.parametrize("name", FORGETFUL)
def test_forgetting_leaves_an_action_with_no_data_as_a_new_one_would_be(name):
    agent = recommender(name, half_life=1)
    for t in range(1500):  # Long enough for a weight to underflow.
        agent.learn(agent.choose(allowed=[0, 1] if t < 10 else [0]), t % 3 == 0)
    agent.add_action(4)
    assert scores(agent)[3] == pytest.approx(scores(agent)[4])
    assert all(0 < decision.probability <= 1 for decision in play(agent, 50, [0.5] * 5))
    assert np.isfinite(list(scores(agent).values())).all()


@pytest.mark.parametrize("name", [name for name in NAMES if name not in FORGETFUL])
def test_a_policy_that_cannot_forget_says_so(name):
    with pytest.raises(onebit.InputError, match=f"{name} cannot forget, so it takes no half_life"):
        recommender(name, half_life=100)


@pytest.mark.parametrize("name", FEATURED)
def test_the_context_decides(name, items):
    agent, liked = recommender(name, items), {"north": 0, "south": 3}
    for region in list(liked) * 600:
        decision = agent.choose({"region": region})
        agent.learn(decision, decision.action == liked[region])
    assert {region: agent.predict({"region": region}) for region in liked} == liked


@pytest.mark.parametrize("name", FEATURED)
@pytest.mark.parametrize("cheap_matters", [False, True])
def test_a_price_in_the_thousands_neither_drowns_a_genre_nor_is_lost(name, cheap_matters):
    random = np.random.default_rng(0)
    features = np.column_stack([random.uniform(1000, 9000, 60), random.random((60, 3)) < 0.3])
    chances = 0.9 - (features[:, 0] - 1000) / 10_000 if cheap_matters else 0.15 + 0.6 * features[:, 1]
    agent = onebit.Recommender(dict(enumerate(features)), policy=name, seed=0)
    play(agent, 1500, chances)
    agent.add_action("dear drama", [8000, 1, 0, 0])
    agent.add_action("cheap other", [2000, 0, 0, 0])
    assert (
        agent.predict(allowed=["dear drama", "cheap other"]) == ["dear drama", "cheap other"][cheap_matters]
    )

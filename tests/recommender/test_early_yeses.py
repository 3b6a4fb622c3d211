import pickle

import numpy as np
import pytest
from inspection import learner_of, saved_bytes

import onebit

USERS, ITEMS = 8, 5


def decide(agent, count, seed=0):
    """Decisions with their outcomes. Each user has one favourite item."""
    generator, outcomes = np.random.default_rng(seed), []
    for user in generator.integers(USERS, size=count):
        decision = agent.choose({"user": f"u{user}", "noise": generator.normal()})
        outcomes.append((decision, generator.random() < (0.6 if decision.action == user % ITEMS else 0.2)))
    return outcomes


def yeses_first(outcomes):
    return sorted(outcomes, key=lambda outcome: not outcome[1])


def favourites(agent):
    return [agent.predict({"user": f"u{user}"}) for user in range(USERS)]


@pytest.mark.parametrize("seed", range(3))
def test_tastes_are_learned_when_every_click_comes_before_the_timeouts(seed):
    agent = onebit.Recommender(range(ITEMS), seed=seed)
    for decision, yes in yeses_first(decide(agent, 4000, seed)):
        agent.learn(decision, yes)
    assert favourites(agent) == [user % ITEMS for user in range(USERS)]
    assert learner_of(agent).updates == 4000


def test_yeses_that_wait_are_saved_and_cannot_be_given_twice():
    agent = onebit.Recommender(range(ITEMS), seed=0)
    outcomes = yeses_first(decide(agent, 500))
    for decision, yes in outcomes[:100]:
        agent.learn(decision, yes)
    assert learner_of(agent).updates < 100
    resumed = pickle.loads(pickle.dumps(agent))
    for each in agent, resumed:
        with pytest.raises(onebit.UnknownDecision):
            each.learn(outcomes[99][0], True)
        for decision, yes in outcomes[100:]:
            each.learn(decision, yes)
    assert saved_bytes(resumed) == saved_bytes(agent)


def test_good_news_is_learned_at_once_though_some_feedback_never_comes():
    agent = onebit.Recommender(range(ITEMS), seed=0)
    for number, (decision, _) in enumerate(decide(agent, 200)):
        if number % 10:
            agent.learn(decision, True)
    assert learner_of(agent).updates == 180


def test_yeses_do_not_wait_for_decisions_that_were_dropped():
    agent = onebit.Recommender(range(ITEMS), seed=0, max_pending=30)
    for seed in range(200):
        agent.learn(decide(agent, 3, seed)[-1][0], True)
    assert learner_of(agent).updates >= 200 - 30

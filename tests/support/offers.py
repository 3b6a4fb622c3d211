"""Small seeded problems for a Recommender, and the policies that its contract tests run on."""

import numpy as np
from inspection import learner_of, row_seen, slots_of
from problems import without_id

import onebit
from onebit.engine.registry import catalogue, resolve
from onebit.recommender.rounds import Sampler

POLICIES = [policy for policy in catalogue() if policy.job == "recommender"]
NAMES = [policy.name for policy in POLICIES]
FORGETFUL = [name for name in NAMES if resolve(name, "recommender").recipe().forget]
SAMPLERS = [name for name in NAMES if isinstance(resolve(name, "recommender").recipe().explore, Sampler)]
FEATURED = ["auto", "linucb", "oful", "ol2m"]
"""Those that learn from features, and explore little enough for a short test to show it."""

ITEMS = np.array([[0.6, 0.1, -0.3], [-0.5, 0.4, 0.2], [0.1, -0.7, 0.3], [0.2, 0.5, 0.6]])
CHANCES = [0.3, 0.5, 0.7, 0.4]


def recommender(policy, items=False, **options):
    """On the actions 0 to 3."""
    actions = dict(enumerate(ITEMS)) if items else range(len(ITEMS))
    return onebit.Recommender(actions, policy=policy, **{"seed": 0} | options)


def visitors(rounds, first=0):
    """New words keep coming, so that the model has to grow."""
    return [{"age": 20 + t * 7 % 40, "text": f"w{t // 25}"} for t in range(first, first + rounds)]


def play(agent, contexts, chances=CHANCES, seed=0):
    """`contexts` may be a number of rounds with none."""
    random, decisions = np.random.default_rng(seed), []
    for context in [None] * contexts if isinstance(contexts, int) else contexts:
        decisions.append(agent.choose(context))
        agent.learn(decisions[-1], random.random() < chances[decisions[-1].action])
    return list(map(without_id, decisions))


def share(decisions, action):
    return np.mean([decision.action == action for decision in decisions])


def scores(agent, context=None):
    return agent.explain(context, top=0).scores


def redrawn(agent, call, times):
    """The results of `call`, each from the agent's present state but for its random numbers."""
    state, generator = learner_of(agent).state, learner_of(agent).generator
    before = {name: array.copy() for name, array in state.items() if array is not generator}
    results = []
    for _ in range(times):
        generator += np.uint64(1)
        results.append(call())
        assert learner_of(agent).state is state, "The model grew."
        for name, array in before.items():
            state[name][...] = array
    return results


def item_rows(agent):
    """What the policy sees of each action."""
    return {name: learner_of(agent).items[slot].copy() for name, slot in slots_of(agent).items()}


def context_rows(agent, decisions):
    return [list(row_seen(agent, decision).values()) for decision in decisions]

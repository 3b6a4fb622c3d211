"""The Recommender's `choose` among 10,000 items with 32 features, against Vowpal Wabbit from Python.

Then what 20 new candidates add to a round.
"""

import random
import time
from functools import partial
from itertools import count, cycle

import numpy as np
from support.measure import Timed, at_least, at_most, fastest, timed
from vowpalwabbit import Workspace

import onebit

ITEMS, FEATURES, CONTEXT, UPDATES, ROUNDS = 10_000, 32, 8, 20, 20


def ours(items: np.ndarray, contexts: list) -> Timed:
    """Only `choose` is timed, but each is followed by feedback, so that nothing can be reused."""
    agent, seconds = onebit.Recommender(dict(enumerate(items)), seed=0), []
    for context in contexts:
        started = time.perf_counter()
        decision = agent.choose(context)
        seconds.append(time.perf_counter() - started)
        agent.learn(decision.id, bool(items[decision.action, 0] > 0))
    return Timed(sum(seconds[UPDATES:]), 0.0)


def theirs(items: np.ndarray, contexts: list) -> Timed:
    """The items are parsed once and for all, which is VW at its best. Only the context is parsed anew."""
    draw, seconds = random.Random(0).choices, []
    with Workspace("--cb_explore_adf --squarecb -q sa --quiet") as workspace:
        lines = [f"|a i{number} {_text(item)}" for number, item in enumerate(items)]
        actions = [workspace.example(line) for line in lines]
        for context in contexts:
            line = None if context is None else f"shared |s {_text(context)}"
            started = time.perf_counter()
            shared = [workspace.example(line)] if line else []
            probabilities = workspace.predict(shared + actions)
            [action] = draw(range(ITEMS), probabilities)
            seconds.append(time.perf_counter() - started)
            actions[action].set_label_string(f"0:{-int(items[action, 0] > 0)}:{probabilities[action]}")
            workspace.learn(shared + actions)
            actions[action] = workspace.example(lines[action])  # Without the label.
    return Timed(sum(seconds[UPDATES:]), 0.0)


def _text(values: np.ndarray) -> str:
    return " ".join(f"x{column}:{value:g}" for column, value in enumerate(values))


def race(what: str, items: np.ndarray, contexts: list) -> None:
    own, peer = fastest(lambda: ours(items, contexts), lambda: theirs(items, contexts), repeats=2)
    detail = f"onebit {1e3 * own.seconds / ROUNDS:.2f} ms a choice; VW {1e3 * peer.seconds / ROUNDS:.1f} ms"
    at_least(what, peer.seconds / own.seconds, 100, "x", detail)


def candidates_cost(what: str, requests: list[list]) -> None:
    """Whole rounds, once the agent remembers all the candidates that it can."""
    plain, changing, numbers = onebit.Recommender(dict(enumerate(requests[0]))), onebit.Recommender(), count()

    def rounds(agent: onebit.Recommender, many: int = 2000) -> float:
        for t, features in zip(range(many), cycle(requests)):
            offer = dict(zip(numbers, features, strict=False)) if agent is changing else None
            agent.learn(agent.choose({"segment": "abc"[t % 3]}, candidates=offer), t % 5 == 0)
        return 0.0

    rounds(changing, 11_000)
    usual, own = fastest(*(partial(timed, partial(rounds, each)) for each in (plain, changing)), repeats=9)
    detail = f"{500 * own.seconds:.0f} us a round; {500 * usual.seconds:.0f} us with a catalogue of 20"
    at_most(what, own.seconds / usual.seconds, 5, "x", detail)


if __name__ == "__main__":
    print(__doc__)
    generator = np.random.default_rng(0)
    items = generator.normal(size=(ITEMS, FEATURES))
    race("No context", items, [None] * (UPDATES + ROUNDS))
    race(f"A context of {CONTEXT} numbers", items, list(generator.normal(size=(UPDATES + ROUNDS, CONTEXT))))
    candidates_cost("20 new arrays of 8", [list(each) for each in generator.normal(size=(100, 20, 8))])
    prices = generator.random((100, 20)).tolist()
    described = [[{"price": price, "topic": f"t{int(80 * price) % 8}"} for price in each] for each in prices]
    candidates_cost("20 new dicts of 2", described)

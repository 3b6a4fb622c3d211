"""The Recommender's `choose` among 10,000 items with 32 features, against Vowpal Wabbit from Python."""

import random
import time

import numpy as np
from support.measure import Timed, at_least, fastest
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
    at_least(what, peer.seconds / own.seconds, 10, "x", detail)


if __name__ == "__main__":
    print(__doc__)
    generator = np.random.default_rng(0)
    items = generator.normal(size=(ITEMS, FEATURES))
    race("No context", items, [None] * (UPDATES + ROUNDS))
    race(f"A context of {CONTEXT} numbers", items, list(generator.normal(size=(UPDATES + ROUNDS, CONTEXT))))

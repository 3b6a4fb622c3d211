"""An agent that never stops meeting new words stays small, and keeps working."""

import gc
import tracemalloc
from copy import deepcopy

from inspection import limit_names
from problems import accuracy, play

import onebit


def tickets(numbers):
    labels = [number % 2 for number in numbers]
    return [f"{('refund', 'crash')[number % 2]} order{number}" for number in numbers], labels


def test_known_words_still_decide_once_the_vocabulary_is_full(monkeypatch):
    limit_names(monkeypatch, 64)
    agent = onebit.Classifier([0, 1], seed=0)
    play(agent, *tickets(range(1000)))
    assert accuracy(agent, *tickets(range(1000, 1100))) > 0.95


def test_a_full_vocabulary_resumes_with_its_own_limit(monkeypatch):
    with monkeypatch.context() as patch:
        limit_names(patch, 64)
        agent = onebit.Classifier([0, 1], seed=0)
    play(agent, *tickets(range(100)))
    assert play(deepcopy(agent), *tickets(range(100, 200))) == play(agent, *tickets(range(100, 200)))


def test_the_heap_stops_growing_under_new_categories_and_no_feedback(monkeypatch):
    limit_names(monkeypatch, 64)
    agent = onebit.Classifier([0, 1], seed=0, max_pending=50)
    agent.choose({"user": "first"})

    def heap_after(numbers):
        for number in numbers:
            agent.choose({"user": f"u{number}"})
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        # The cache of short strings fills and empties, so it is the peaks that must level off.
        sizes = [heap_after(range(start, start + 1000)) for start in range(10_000, 22_000, 1000)]
    finally:
        tracemalloc.stop()
    assert max(sizes[5:]) < 1.25 * max(sizes[:5])

"""`predict_many` on a million rows of Pendigits, against a loop of `predict` on a part of them."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from support import data
from support.measure import at_least

import onebit

ROWS, LOOPED_ROWS = 1_000_000, 50_000


def trained(policy: str, contexts: Sequence[object], labels: Sequence[int]) -> onebit.Classifier:
    agent = onebit.Classifier(sorted(set(labels)), policy=policy, seed=0)
    for context, label in zip(contexts, labels, strict=True):
        decision = agent.choose(context)
        agent.learn(decision, decision.action == label)
    agent.predict_many(contexts[:10])  # Compiles.
    return agent


def race(title: str, agent: onebit.Classifier, rows: Any, contexts: Sequence[object]) -> None:
    started = time.perf_counter()
    looped = [agent.predict(context) for context in contexts[:LOOPED_ROWS]]
    halfway = time.perf_counter()
    many = agent.predict_many(rows)
    loop, ours = (halfway - started) / LOOPED_ROWS, (time.perf_counter() - halfway) / ROWS
    assert len(many) == ROWS
    assert many[:LOOPED_ROWS] == looped
    at_least(
        title, loop / ours, 10, "x", f"predict_many {1e6 * ours:.2f} us a row; the loop {1e6 * loop:.2f}"
    )


if __name__ == "__main__":
    print(__doc__)
    dataset = onebit.read(data.locate(data.PENDIGITS))
    labels, known = dataset.labels.tolist(), np.array(dataset.contexts, dtype=np.float64, order="C")
    matrix = np.resize(known, (ROWS, known.shape[1]))
    frame = pl.from_numpy(matrix)
    arrays, dicts = list(matrix), frame.to_dicts()
    for policy in "bpa", "auto":
        by_position, by_name = (trained(policy, each[: len(labels)], labels) for each in (arrays, dicts))
        race(f"{policy}, a 2-D array", by_position, matrix, arrays)
        race(f"{policy}, a list of arrays", by_position, arrays, arrays)
        race(f"{policy}, a frame", by_name, frame, dicts)
        race(f"{policy}, a list of dicts", by_name, dicts, dicts)

"""`choose` plus `learn` with BPA, against Vowpal Wabbit's Python loop, on Pendigits."""

from collections.abc import Sequence

import numpy as np
from support import data, vw
from support.measure import Timed, fastest, show_race, timed

import onebit


def python_loop(contexts: Sequence[object], labels: Sequence[int], actions: int) -> Timed:
    agent = onebit.Classifier(range(actions), policy="bpa", seed=0)

    def run() -> float:
        wrong = 0
        for context, label in zip(contexts, labels, strict=True):
            decision = agent.choose(context)
            right = decision.action == label
            agent.learn(decision.id, right)
            wrong += not right
        return wrong / len(labels)

    return timed(run)


if __name__ == "__main__":
    print(__doc__)
    dataset = onebit.read(data.locate(data.PENDIGITS))
    labels, actions = dataset.labels.tolist(), len(dataset.actions)
    arrays = list(np.array(dataset.contexts, dtype=np.float64, order="C"))
    dicts = [{f"x{column}": value for column, value in enumerate(row.tolist())} for row in arrays]
    lines = vw.feature_lines(dataset)
    with_arrays, with_dicts, theirs = fastest(
        lambda: python_loop(arrays, labels, actions),
        lambda: python_loop(dicts, labels, actions),
        lambda: vw.python_loop(lines, labels, actions),
    )
    show_race("An array context", with_arrays, theirs, rounds=len(labels), target=25)
    show_race("A dict of 16 fields", with_dicts, theirs, rounds=len(labels), target=15)

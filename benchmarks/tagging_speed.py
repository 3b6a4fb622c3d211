"""BPAs on RCV1's 101 topics, against a plain NumPy and SciPy loop of the same rule."""

import numpy as np
from support import data
from support.measure import Timed, at_least, at_most, command, fastest, timed

import onebit

POLICY = onebit.policies.BPAs()


def compiled_loop(dataset: onebit.Dataset) -> Timed:
    return timed(lambda: onebit.simulate(dataset, POLICY, shuffle=False, scale=False).hamming_loss)


def plain_loop(dataset: onebit.Dataset) -> Timed:
    contexts, truths, random = dataset.contexts, dataset.labels.toarray(), np.random.default_rng(0)
    rounds, tags = truths.shape

    def run() -> float:
        weights, errors = np.zeros((contexts.shape[1], tags)), 0
        for t in range(rounds):
            x = contexts[t : t + 1]
            scores = (x @ weights)[0]
            greedy = scores >= 0
            errors += np.count_nonzero(greedy != truths[t])
            chances = (1 - POLICY.epsilon) * greedy + POLICY.epsilon * max(greedy.sum(), 1) / tags
            played = np.flatnonzero(random.random(tags) < chances)
            if x.nnz:
                signs = np.where(truths[t, played], 1.0, -1.0)
                steps = np.minimum(POLICY.C, np.maximum(0, 1 - signs * scores[played]) / (x.data @ x.data))
                weights[np.ix_(x.indices, played)] += np.outer(x.data, signs * steps)
        return errors / truths.size

    return timed(run)


if __name__ == "__main__":
    print(__doc__)
    path = data.locate("rcv1/topics_multilabel.svm.gz")
    dataset = onebit.read(path)
    ours, plain = fastest(lambda: compiled_loop(dataset), lambda: plain_loop(dataset))
    sides = (
        f"{name} {1e6 * run.seconds / len(dataset):.2f} us a round, Hamming loss {run.error_rate:.4f}"
        for name, run in (("onebit", ours), ("plain", plain))
    )
    at_least("simulate, metrics included", plain.seconds / ours.seconds, 50, "x", "; ".join(sides))
    arguments = "simulate", path, "--policy", POLICY, "--seeds", 1
    command(*arguments)  # Compiling takes memory that later runs do not.
    at_most("Peak memory of the command", command(*arguments).peak_bytes / 1e6, 300, "MB")

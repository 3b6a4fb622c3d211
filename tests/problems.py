"""Small seeded problems, and the loop that plays them."""

import numpy as np

WIDTH = 5


def blobs(rows, *, classes=3, seed=0):
    """Easy for every policy: column k is near 1 in class k, and near 0 in the others."""
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=rows)
    return np.eye(WIDTH)[labels] + random.normal(0, 0.1, (rows, WIDTH)), labels.tolist()


def overlapping(rows, *, classes=4, seed=0):
    """Noisy enough to keep every policy updating, with rows of unequal length."""
    random = np.random.default_rng(seed)
    labels = random.permutation(np.arange(rows) % classes)
    centres = random.normal(0, 0.4, (classes, WIDTH))
    return centres[labels] + random.normal(0, 0.3, (rows, WIDTH)), labels.tolist()


def patchy(rows, *, classes=4, seed=0):
    """Columns from mostly zero to never zero, one that dies out, one that starts late, and empty rows."""
    contexts, labels = overlapping(rows, classes=classes, seed=seed)
    contexts *= np.random.default_rng(seed + 1).random(contexts.shape) < [0.1, 0.5, 1, 1, 1]
    contexts[rows // 6 :, 2] = contexts[: rows // 6, 3] = contexts[7::20] = 0
    return contexts, labels


def give_feedback(agent, decision, context, label):
    if agent.policy.full_label:
        agent.teach(context, label)
    else:
        agent.learn(decision, decision.action == label)


def play(agent, contexts, labels):
    decisions = []
    for context, label in zip(contexts, labels, strict=True):
        decisions.append(agent.choose(context))
        give_feedback(agent, decisions[-1], context, label)
    return decisions


def accuracy(agent, contexts, labels):
    return np.mean([agent.predict(context) == label for context, label in zip(contexts, labels, strict=True)])

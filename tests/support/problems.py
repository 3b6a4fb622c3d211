"""Small seeded problems, and the loop that plays them."""

import dataclasses

import numpy as np

import onebit

WIDTH = 5
AGENTS = {"classifier": onebit.Classifier, "tagger": onebit.Tagger}


def agent_for(policy, actions, **options):
    return AGENTS[policy.job](actions, policy=policy, **options)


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


def tagged(rows, *, tags=4, seed=0, noise=0.1):
    """Each row has one or two tags, and column k is near 1 if k is one of them."""
    random = np.random.default_rng(seed)
    flags = np.eye(WIDTH)[random.integers(tags, size=(2, rows))].max(axis=0)
    return flags + random.normal(0, noise, flags.shape), [set(np.flatnonzero(row).tolist()) for row in flags]


def give_feedback(agent, decision, context, label):
    """A tagger takes a set of labels, or a single one as a set of one."""
    if isinstance(agent, onebit.Tagger) and not isinstance(label, set):
        label = {label}
    if agent.policy.full_label:
        agent.teach(context, label)
    elif isinstance(agent, onebit.Tagger):
        agent.learn(decision, label.intersection(decision.action))
    else:
        agent.learn(decision, decision.action == label)


def without_id(decision):
    """What two agents that play alike have in common."""
    return dataclasses.replace(decision, id="")


def play(agent, contexts, labels):
    decisions = []
    for context, label in zip(contexts, labels, strict=True):
        decisions.append(agent.choose(context))
        give_feedback(agent, decisions[-1], context, label)
    return list(map(without_id, decisions))


def has_sound_probabilities(decision):
    return all(0 < probability <= 1 for probability in np.atleast_1d(decision.probability))


def accuracy(agent, contexts, labels):
    return np.mean([agent.predict(context) == label for context, label in zip(contexts, labels, strict=True)])

"""Looks inside an agent. No other test touches an agent's private state."""

from typing import NamedTuple

import numpy as np

from onebit.agents.saving import model_file
from onebit.encoding.contexts import parse


class Assessment(NamedTuple):
    scores: np.ndarray
    probabilities: np.ndarray


def assess(agent, context, allowed=None):
    """What the next `choose` would go by, in the order of `agent.actions`. It changes nothing."""
    learner = agent._learner
    learner.assess(agent._encoder.row(parse(context)), agent._actions.mask(allowed))
    slots = list(agent._actions.slots.values())
    return Assessment(learner.scores[slots].astype(float), learner.probabilities[slots])


def scores(agent, contexts, allowed=None):
    return np.array([assess(agent, context, allowed).scores for context in contexts])


def weights(agent, width):
    """Actions x features, of a linear policy that does not scale."""
    return scores(agent, np.eye(width)).T


def row_seen(agent, decision):
    """The scaled row of a pending decision, as a mapping from index to value."""
    choice = agent._pending.choices[decision.id]
    return dict(zip(choice.indices.tolist(), choice.values.tolist(), strict=True))


def saved_bytes(agent):
    """All lasting state, but for the ids and the lineage, which differ from one agent to the next."""
    description, arrays = model_file.decode(agent._encode(), "The agent")
    anonymous = {"ids": len(description["ids"]), "timed_out": len(description["timed_out"]), "lineage": None}
    return model_file.encode(model_file.Snapshot(description | anonymous, arrays))


def limit_names(monkeypatch, limit):
    """Let new agents' vocabularies fill up after this many names."""
    monkeypatch.setattr("onebit.agents.learner.MAX_NAMES", limit)


def model_of(agent):
    """The policy's arrays, as its kernels see them."""
    return agent._learner.model


def learner_of(agent):
    return agent._learner


def encoder_of(agent):
    return agent._encoder


def file_bytes(agent):
    """What `save` would write."""
    return agent._encode()


def lineage_of(agent):
    return agent._lineage


def pending_action(agent, id):
    """The name of the action, or of the first tag, that a pending decision's feedback will go to."""
    choice = agent._pending.choices[id]
    kind = agent.kind
    slot = choice.arm if kind == "experiment" else choice.tags[0] if kind == "tagger" else choice.action
    return agent._actions.names[slot]


def is_locked(agent):
    return agent._lock.locked()


def slots_of(agent):
    return agent._actions.slots

"""Whole datasets, tables and logs through an agent at once, for training and off-policy evaluation."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from onebit.agents.actions import Name
from onebit.agents.agent import Agent
from onebit.agents.contextual import ContextualAgent
from onebit.agents.offline.log_pass import LogPass
from onebit.datasets import Dataset
from onebit.encoding.batches import Contexts, batches
from onebit.encoding.encoder import Encoder
from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.logs.log import Log
from onebit.logs.marks import Marks

Prediction = Name | tuple[Name, ...]


def encoder_of(agent: ContextualAgent[Any, Any]) -> Encoder:
    """To ask which columns the model knows. The caller must not change it."""
    return agent._encoder


def teach_dataset(agent: ContextualAgent[Any, Any], dataset: Dataset, order: Longs) -> None:
    """Give a new Classifier or Tagger over `dataset.actions` each row's answer, in that order of rows."""
    contexts: Any = dataset.contexts
    labels: Any = dataset.labels
    agent._encoder.first_index = dataset.first_index
    ordered = Contexts(contexts[order], len(order), dataset.name, dataset.spellings)
    for rows, batch in batches(agent._encoder, ordered, agent._widen):
        for row, answer in zip(batch.rows(), _answers(labels[order[rows]]), strict=True):
            agent._learner.teach(row, agent._actions.live, answer)


def predict_rows(
    agent: ContextualAgent[Any, Any], contexts: Contexts, allowed: Iterator[list[Name] | None]
) -> Iterator[Prediction]:
    """What `predict` gives for each context, among the next of `allowed`."""
    learner, actions = agent._learner, agent._actions
    for _, batch in batches(agent._encoder, contexts, None):
        for row, mask in zip(batch.rows(), map(actions.mask, allowed), strict=False):
            if agent.kind == "tagger":
                yield tuple(actions.names[slot] for slot in learner.predict(row, mask).tolist())
            else:
                yield actions.names[agent._scores(row, mask).argmax()]


def probabilities_along(agent: ContextualAgent[Any, Any], log: Log, *, learn: bool) -> Iterator[Doubles]:
    """For consecutive chunks of rows, the agent's probability of choosing each of `log.names`.

    With `learn`, a copy of the agent learns each row after it is scored. The agent itself never changes.
    A row sums to less than 1 if the agent would play actions that the log never names, and to 0 if it has
    none of those allowed. Under posterior sampling the probabilities are unbiased estimates.
    """
    with agent._lock:
        return LogPass(agent, log, learn=learn).run(report=True)


def learned_rows(agent: Agent, log: Log) -> tuple[Flags, Marks]:
    """Which rows are the model's own past decisions, and its record of the logs that it learned from."""
    with agent._lock:
        lineage, rounds, marks = agent._lineage, agent._learner.rounds, Marks.unpacked(agent._marks)
    if lineage and log.sources:
        return (log.sources.agents == lineage) & (log.sources.numbers <= rounds), marks
    return np.zeros(len(log), np.bool_), marks


def _answers(labels: Any) -> Iterator[int | Flags]:
    if labels.ndim == 1:
        yield from labels.tolist()
        return
    for tags in np.split(labels.indices, labels.indptr[1:-1]):
        right = np.zeros(labels.shape[1], np.bool_)
        right[tags] = True
        yield right

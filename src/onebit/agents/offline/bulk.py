"""Whole datasets, tables and logs through an agent at once, for training and off-policy evaluation."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from onebit.agents.agent import Agent
from onebit.agents.contextual import ContextualAgent
from onebit.agents.offline.log_pass import LogPass
from onebit.datasets import Dataset
from onebit.encoding.batches import Contexts, batches
from onebit.encoding.contexts import prose_of
from onebit.encoding.encoder import Encoder
from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.errors import InputError
from onebit.logs.fingerprints import of_rows
from onebit.logs.log import Log
from onebit.logs.marks import Marks

WHAT_PROSE_IS = "Text is a string of three words or more, or any in a column named like text or message."


def encoder_of(agent: ContextualAgent[Any, Any]) -> Encoder:
    """To ask which columns the model knows. The caller must not change it."""
    return agent._encoder


def has_prose(contexts: Any) -> bool:
    """Whether any row of a frame, a matrix or a list of contexts has free text."""
    if isinstance(contexts, pl.DataFrame):
        contexts = contexts.select(~cs.numeric()).iter_rows(named=True)
    elif contexts is None or hasattr(contexts, "shape"):
        return False
    return any(isinstance(each, dict | str) and prose_of(each) for each in contexts)


def require_prose(contexts: Any, source: str) -> None:
    """Call it before an embedder is opened, which may download it."""
    if not has_prose(contexts):
        raise InputError(f"{source} has no text to embed. {WHAT_PROSE_IS}")


def teach_dataset(agent: ContextualAgent[Any, Any], dataset: Dataset, order: Longs) -> None:
    """Give a new Classifier or Tagger over `dataset.actions` each row's answer, in that order of rows."""
    contexts: Any = dataset.contexts
    labels: Any = dataset.labels
    agent._encoder.first_index = dataset.first_index
    ordered = Contexts(contexts[order], len(order), dataset.name, dataset.spellings)
    for rows, batch in batches(agent._encoder, ordered, agent._widen):
        agent._learner.follow_descriptions(agent._encoder)
        for row, answer in zip(batch.rows(), _answers(labels[order[rows]]), strict=True):
            agent._learner.teach(row, agent._actions.live, answer)
    if agent.kind == "classifier":
        taught = of_rows(contexts, len(dataset))
        agent._marks = Marks.unpacked(agent._marks).including_taught(taught).packed()


def require_estimates(agent: ContextualAgent[Any, Any], what: str) -> None:
    agent._need_estimates(what)


def probabilities_along(agent: ContextualAgent[Any, Any], log: Log, *, learn: bool) -> Iterator[Doubles]:
    """For consecutive chunks of rows, the agent's probability of choosing each of `log.names`.

    With `learn`, a copy of the agent learns each row after it is scored. The agent itself never changes.
    A row sums to less than 1 if the agent would play actions that the log never names, and to 0 if it has
    none of those allowed. Under posterior sampling the probabilities are unbiased estimates.
    """
    with agent._lock:
        reader = agent if learn else agent._reader(log.to_encode())
        return LogPass(reader, log, learn=learn).run(report=True)


def learned_rows(agent: Agent, log: Log) -> tuple[Flags, Marks]:
    """Which rows are the model's own past decisions, and its record of the logs that it learned from."""
    with agent._lock:
        lineage, rounds, marks = agent._lineage, agent._learner.rounds, Marks.unpacked(agent._all_marks())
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

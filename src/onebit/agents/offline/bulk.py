"""Whole datasets, tables and logs through an agent at once, for training and off-policy evaluation."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import polars.selectors as cs

from onebit.agents.actions import Name
from onebit.agents.agent import Agent
from onebit.agents.contextual import ContextualAgent
from onebit.agents.offline.log_pass import LogPass
from onebit.datasets import Dataset
from onebit.encoding.batches import Contexts, batches
from onebit.encoding.contexts import prose_of
from onebit.encoding.encoder import Encoder
from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, quote
from onebit.files.frames import frame_table, is_frame, is_sparse
from onebit.files.origin import Origin
from onebit.logs.log import Log
from onebit.logs.marks import Marks

Prediction = Name | tuple[Name, ...]
Best = list[tuple[Name, float]]
"""Actions with their chances, best first."""
WHAT_PROSE_IS = "Text is a string of three words or more, or any in a column named like text or message."


def encoder_of(agent: ContextualAgent[Any, Any]) -> Encoder:
    """To ask which columns the model knows. The caller must not change it."""
    return agent._encoder


def contexts_of(rows: Any, encoder: Encoder) -> Contexts:
    """For `predict_many`. Call it outside the agent's lock, since it may run the user's code."""
    if is_frame(rows):
        # As in `predict`, a pandas row is read by position if its columns have no names.
        if hasattr(rows, "iloc") and not any(isinstance(name, str) for name in rows.columns):
            return contexts_of(rows.to_numpy(), encoder)
        table = frame_table(rows, Origin("rows"))
        frame = pl.DataFrame(table.columns)
        return (
            Contexts(frame, len(table), "rows")
            if encoder.width is None
            else contexts_of(frame.to_numpy(), encoder)
        )
    if is_sparse(rows) and rows.ndim == 2:
        rows = rows.tocsr(copy=True)
    elif (
        isinstance(rows, str | bytes | Mapping)
        or not isinstance(rows, Iterable)
        or getattr(rows, "ndim", 1) == 0
    ):
        raise InputError(f"rows is a data frame, a 2-D array or a list of contexts, not {quote(rows)}.")
    elif not (type(rows) is np.ndarray and rows.ndim == 2):
        return Contexts(listed := list(rows), len(listed), "rows")
    values = rows.data if is_sparse(rows) else rows
    if values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        rows = [
            rows[at : at + 1] for at in range(rows.shape[0])
        ]  # Each is then checked, and named, as in `predict`.
        return Contexts(rows, len(rows), "rows")
    return Contexts(rows, rows.shape[0], "rows")


def frame_of(estimates: Iterator[Doubles], count: int, slots: Mapping[Name, int]) -> pl.DataFrame:
    """A column for each action, under its name as text."""
    titles, order = list(map(str, slots)), np.array(list(slots.values()))
    if len(set(titles)) < len(titles):
        raise InputError("Two actions, such as 7 and '7', would have the same column. Use estimate.")
    table = np.empty((count, len(slots)))
    for line, each in zip(table, estimates, strict=True):
        line[:] = each[order]
    return pl.from_numpy(table, titles, orient="row")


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


def predict_rows(
    agent: ContextualAgent[Any, Any], contexts: Contexts, allowed: Iterator[list[Name] | None]
) -> Iterator[Prediction]:
    """What `predict` gives for each context, among the next of `allowed`."""
    return agent._each_row(contexts, allowed, type(agent)._prediction)


def require_estimates(agent: ContextualAgent[Any, Any], what: str) -> None:
    agent._need_estimates(what)


def rank_rows(
    agent: ContextualAgent[Any, Any], contexts: Contexts, allowed: Iterator[list[Name] | None], top: int
) -> Iterator[tuple[Prediction, Best]]:
    """The same, each with the first `top` of what `estimate` gives."""

    def question(
        reader: ContextualAgent[Any, Any], row: PackedRawRow, mask: Flags
    ) -> tuple[Prediction, Best]:
        return reader._prediction(row, mask), list(islice(reader._ranked_estimates(row, mask).items(), top))

    return agent._each_row(contexts, allowed, question)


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

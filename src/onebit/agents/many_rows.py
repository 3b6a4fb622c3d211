"""`predict` and `estimate` for many rows: encoded a batch at a time, and scored in a compiled loop."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from onebit.agents.actions import Name
from onebit.agents.contextual import ContextualAgent
from onebit.encoding.batches import Contexts, batches, is_finite
from onebit.encoding.encoder import Encoder
from onebit.engine.arrays import Doubles, Longs
from onebit.engine.assessing import Assessments
from onebit.engine.rows import Rows
from onebit.errors import InputError, quote
from onebit.files.frames import frame_table, is_frame, is_sparse
from onebit.files.origin import Origin

Prediction = Name | tuple[Name, ...]
Best = list[tuple[Name, float]]
"""Actions with their chances, best first."""

_MOST_CELLS = 2**21
"""Rows x actions, in a batch."""


class Allowed(NamedTuple):
    """The different lists of allowed actions, and which of them each row has. -1 allows all."""

    lists: Sequence[list[Name]]
    of_rows: Longs


def contexts_of(rows: Any, encoder: Encoder) -> Contexts:
    """Call it outside the agent's lock, since it may run the user's code."""
    if is_frame(rows):
        # As in `predict`, a pandas row is read by position if its columns have no names.
        if hasattr(rows, "iloc") and not any(isinstance(name, str) for name in rows.columns):
            return contexts_of(rows.to_numpy(), encoder)
        table = frame_table(rows, Origin("rows"))
        frame = pl.DataFrame(table.columns)
        if encoder.width is None or (frame.width == encoder.width and all(map(_is_finite_column, frame))):
            return Contexts(frame, len(table), "rows")
        return contexts_of(frame.to_numpy(), encoder)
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
    if not is_finite(rows.data if is_sparse(rows) else rows):
        # Each is then checked, and named, as in `predict`.
        return Contexts([rows[at : at + 1] for at in range(rows.shape[0])], rows.shape[0], "rows")
    return Contexts(rows, rows.shape[0], "rows")


def predict_rows(
    agent: ContextualAgent[Any, Any], contexts: Contexts, allowed: Allowed | None = None
) -> list[Prediction]:
    answers: list[Prediction] = []
    for found in _assessed(agent, contexts, allowed, predicts=True, with_estimates=False):
        answers += agent._predictions(found)
    return answers


def estimate_rows(agent: ContextualAgent[Any, Any], contexts: Contexts) -> pl.DataFrame:
    slots = agent._actions.slots
    found = _assessed(agent, contexts, None, predicts=False, with_estimates=True)
    return frame_of((each.estimates[:, list(slots.values())] for each in found), contexts.count, slots)


def frame_of(blocks: Iterable[Doubles], count: int, actions: Collection[Name]) -> pl.DataFrame:
    """Blocks of rows, end to end, with a column for each action under its name as text."""
    if len({*map(str, actions)}) < len(actions):
        raise InputError("Two actions, such as 7 and '7', would have the same column. Use estimate.")
    columns, done = np.empty((len(actions), count)), 0
    for block in blocks:
        columns[:, done : done + len(block)] = block.T
        done += len(block)
    return pl.DataFrame(dict(zip(map(str, actions), columns, strict=True)))


def rank_rows(
    agent: ContextualAgent[Any, Any], contexts: Contexts, allowed: Allowed | None, top: int
) -> tuple[list[Prediction], list[Best]]:
    """The predictions, and for each row the first `top` of what `estimate` gives."""
    answers, best = list[Prediction](), list[Best]()
    for found in _assessed(agent, contexts, allowed, predicts=True, with_estimates=True):
        answers += agent._predictions(found)
        order = np.argsort(-found.scores, kind="stable")[:, :top]
        chances = np.take_along_axis(found.estimates, order, axis=1).ravel().tolist()
        pairs = list(zip(agent._actions.names_of(order.ravel()), chances, strict=True))
        counts = np.minimum((found.scores > -math.inf).sum(axis=1), top).tolist()
        starts = range(0, len(pairs), order.shape[1])
        best += [pairs[start : start + count] for start, count in zip(starts, counts, strict=True)]
    return answers, best


def _assessed(
    agent: ContextualAgent[Any, Any],
    contexts: Contexts,
    allowed: Allowed | None,
    *,
    predicts: bool,
    with_estimates: bool,
) -> Iterator[Assessments]:
    reader = agent._reader(contexts)
    learner = reader._learner
    most = max(_MOST_CELLS // (learner.actions + 1), 1)
    for part, batch in batches(reader._encoder, contexts, None, most):
        found = learner.new_assessments(len(batch.absent), with_estimates=with_estimates)
        for which, absent, numbers in _alike(allowed.of_rows[part] if allowed else -1, batch.absent):
            mask = agent._actions.mask(allowed.lists[which] if allowed and which >= 0 else None)
            if predicts:
                reader._before_predicting(mask)
            rows = Rows(batch.starts, batch.indices, batch.values, absent, 0)
            learner.assess_rows(rows, numbers, mask, found)
        yield found


def _alike(lists: Longs | int, absent: Any) -> Iterator[tuple[int, float, Longs]]:
    """The numbers of the rows that have the same list of actions, and the same value for unlisted columns."""
    kinds = 2 * lists + np.isnan(absent)
    order = np.argsort(kinds, kind="stable")
    for numbers in np.split(order, np.flatnonzero(np.diff(kinds[order])) + 1):
        yield int(kinds[numbers[0]]) // 2, float(absent[numbers[0]]), numbers


def _is_finite_column(column: pl.Series) -> bool:
    is_number = column.dtype.is_float() or column.dtype.is_integer()
    return is_number and not column.has_nulls() and column.is_finite().all()

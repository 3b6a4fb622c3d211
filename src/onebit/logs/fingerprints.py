"""Hashes of a log's rows. Rewards play no part."""

from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from onebit.logs.hashing import Fingerprints, Hashes, of_contexts, of_fields, of_numbers, of_path, of_text
from onebit.logs.history import History
from onebit.logs.log import Log


def of_log(log: Log) -> Fingerprints:
    return Fingerprints(of_rows(log.contexts, len(log)), _names(log.names)[log.actions], log.probabilities)


def of_history(history: History) -> Iterator[Fingerprints]:
    """The agent's own decisions, and apart from them those that it took from other logs."""
    for imported in False, True:
        if rows := [each for each in history.decisions() if each.imported == imported]:
            yield Fingerprints(
                of_contexts(each.context for each in rows),
                _names(each.action for each in rows),
                np.array([_chance(each.probability) for each in rows]),
            )


def _chance(logged: Any) -> float:
    return float(logged) if isinstance(logged, Real) and 0 < float(logged) <= 1 else np.nan


def _names(names: Iterable[object]) -> Hashes:
    return np.array([of_text(str(name)) for name in names], np.uint64)


def of_rows(contexts: Any, count: int) -> Hashes:
    """A context's hash is the sum of its fields', so their order does not matter."""
    total = np.zeros(count, np.uint64)
    if isinstance(contexts, pl.DataFrame):
        for column in contexts.iter_columns():
            total += _column(column)
    elif isinstance(contexts, np.ndarray) and contexts.ndim == 2:
        for place, numbers in enumerate(contexts.T):
            total += of_fields(np.uint64(place), of_numbers(numbers))
    elif hasattr(contexts, "indptr"):
        cells = of_fields(contexts.indices.astype(np.uint64), of_numbers(contexts.data))
        np.add.at(total, np.repeat(np.arange(count), np.diff(contexts.indptr)), cells)
    elif contexts is not None:
        total = of_contexts(contexts)
    return total


def _column(column: pl.Series) -> Hashes:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return of_fields(np.uint64(of_path(column.name)), of_numbers(column.cast(pl.Float64).to_numpy()))
    if column.dtype.is_nested() or column.dtype == pl.Object or column.null_count() == len(column):
        return of_contexts({column.name: cell} for cell in column.to_list())
    distinct = column.drop_nulls().unique()
    hashes = pl.Series(of_contexts({column.name: cell} for cell in distinct.to_list()))
    return column.replace_strict(distinct, hashes, default=0, return_dtype=pl.UInt64).to_numpy()

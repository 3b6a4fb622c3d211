"""Hashes of a log's rows that are the same in every format and process. Rewards play no part."""

import datetime as dt
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onebit.encoding.contexts import Numbers, Tag, leaves, parse
from onebit.encoding.fields import EPOCH
from onebit.encoding.literals import Amount, Moment, Spelling, in_utc, literal
from onebit.encoding.names import INSIDE
from onebit.engine.arrays import Doubles
from onebit.logs.history import History
from onebit.logs.log import Log

Hashes = NDArray[np.uint64]


class Fingerprints(NamedTuple):
    contexts: Hashes
    actions: Hashes
    probabilities: Doubles
    """NaN where there is none."""


def of_log(log: Log) -> Fingerprints:
    return Fingerprints(_contexts(log.contexts, len(log)), _names(log.names)[log.actions], log.probabilities)


def of_history(history: History) -> Iterator[Fingerprints]:
    """The agent's own decisions, and apart from them those that it took from other logs."""
    for imported in False, True:
        if rows := [each for each in history.decisions() if each.imported == imported]:
            yield Fingerprints(
                _each_row(each.context for each in rows),
                _names(each.action for each in rows),
                np.array([_chance(each.probability) for each in rows]),
            )


def mixed(values: Hashes) -> Hashes:
    """SplitMix64's finaliser."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def _chance(logged: Any) -> float:
    return float(logged) if isinstance(logged, Real) and 0 < float(logged) <= 1 else np.nan


def _names(names: Iterable[object]) -> Hashes:
    return np.array([_of_text(str(name)) for name in names], np.uint64)


def _contexts(contexts: Any, count: int) -> Hashes:
    """A context's hash is the sum of its fields', so their order does not matter."""
    total = np.zeros(count, np.uint64)
    if isinstance(contexts, pl.DataFrame):
        for column in contexts.iter_columns():
            total += _column(column)
    elif isinstance(contexts, np.ndarray) and contexts.ndim == 2:
        for place, numbers in enumerate(contexts.T):
            total += _fields(np.uint64(place), _of_numbers(numbers))
    elif contexts is not None:
        total = _each_row(contexts)
    return total


def _column(column: pl.Series) -> Hashes:
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return _fields(np.uint64(_of_path(column.name)), _of_numbers(column.cast(pl.Float64).to_numpy()))
    if column.dtype.is_nested() or column.dtype == pl.Object or column.null_count() == len(column):
        return _each_row({column.name: cell} for cell in column.to_list())
    distinct = column.drop_nulls().unique()
    hashes = pl.Series(_each_row({column.name: cell} for cell in distinct.to_list()))
    return column.replace_strict(distinct, hashes, default=0, return_dtype=pl.UInt64).to_numpy()


def _each_row(contexts: Iterable[Any]) -> Hashes:
    rows, paths, values, totals = [], [], [], list[int]()
    for row, context in enumerate(map(parse, contexts)):
        totals.append(0)
        for path, leaf in _leaves(context):
            if isinstance(leaf, Numbers):
                places = leaf.indices.astype(np.uint64) + np.uint64(_of_path(path) if path else 0)
                totals[row] = (totals[row] + int(_fields(places, _of_numbers(leaf.values)).sum())) % 2**64
            else:
                rows.append(row)
                paths.append(_of_path(path))
                values.append(_meaning(leaf.text if isinstance(leaf, Tag) else leaf))
    words = np.array([each if type(each) is int else 0 for each in values], np.uint64)
    numbers = _of_numbers(np.array([each if type(each) is float else 0.0 for each in values]))
    hashes = np.array(totals, np.uint64)
    np.add.at(hashes, np.array(rows, np.int64), _fields(np.array(paths, np.uint64), words | numbers))
    return hashes


def _leaves(context: Any) -> Iterator[tuple[str, Any]]:
    if not isinstance(context, dict):
        yield "text" if isinstance(context, str) else "", context
        return
    for key, value in context.items():
        if type(value) is str or type(value) is float:
            yield str(key), value
        else:
            yield from leaves(str(key), value)


@lru_cache(maxsize=2**12)
def _meaning(value: Any) -> float | int:
    """A number, or as an integer the hash of a text. One format spells what another holds typed."""
    if isinstance(value, str):
        value = literal(value)
        if isinstance(value, Amount | Moment):
            value = value.read(Spelling(".", None, False))
    if isinstance(value, dt.datetime):
        value = in_utc(value) - EPOCH
        return _of_text(str(value))
    return _of_text(value.strip()) if isinstance(value, str) else float(value or 0)


def _of_numbers(numbers: NDArray[Any]) -> Hashes:
    """In single precision, which some formats keep. 0 is as missing, since sparse formats leave it out."""
    with np.errstate(over="ignore"):
        singles = np.nan_to_num(numbers.astype(np.float32)) + np.float32(0)
    return singles.view(np.uint32).astype(np.uint64)


def _fields(paths: Hashes | np.uint64, values: Hashes) -> Hashes:
    return np.where(values != 0, mixed(mixed(values) + paths), np.uint64(0))


@lru_cache(maxsize=2**12)
def _of_path(path: str) -> int:
    """Without its namespace, which a table would not have."""
    return _of_text(path.rpartition(INSIDE)[2].casefold())


def _of_text(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), "little")

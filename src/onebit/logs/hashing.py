"""Hashes of contexts that are the same in every format and process."""

import datetime as dt
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onebit.encoding.contexts import Embedded, Numbers, Tag, leaves, parse
from onebit.encoding.fields import EPOCH
from onebit.encoding.literals import Amount, Moment, Spelling, in_utc, literal
from onebit.encoding.names import INSIDE
from onebit.engine.arrays import Doubles

Hashes = NDArray[np.uint64]


class Fingerprints(NamedTuple):
    contexts: Hashes
    actions: Hashes
    probabilities: Doubles
    """NaN where there is none."""


def mixed(values: Hashes) -> Hashes:
    """SplitMix64's finaliser."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def of_contexts(contexts: Iterable[Any]) -> Hashes:
    rows, paths, values, totals = [], [], [], list[int]()
    for row, context in enumerate(map(parse, contexts)):
        totals.append(0)
        for path, leaf in _leaves(context):
            if isinstance(leaf, Numbers):
                places = leaf.indices.astype(np.uint64) + np.uint64(of_path(path) if path else 0)
                totals[row] = (totals[row] + int(of_fields(places, of_numbers(leaf.values)).sum())) % 2**64
            else:
                rows.append(row)
                paths.append(of_path(path))
                values.append(_meaning(leaf.text if isinstance(leaf, Tag) else leaf))
    words = np.array([each if type(each) is int else 0 for each in values], np.uint64)
    numbers = of_numbers(np.array([each if type(each) is float else 0.0 for each in values]))
    hashes = np.array(totals, np.uint64)
    np.add.at(hashes, np.array(rows, np.int64), of_fields(np.array(paths, np.uint64), words | numbers))
    return hashes


def _leaves(context: Any) -> Iterator[tuple[str, Any]]:
    context = context.context if isinstance(context, Embedded) else context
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
        return of_text(str(value))
    return of_text(value.strip()) if isinstance(value, str) else float(value or 0)


def of_numbers(numbers: NDArray[Any]) -> Hashes:
    """In single precision, which some formats keep. 0 is as missing, since sparse formats leave it out."""
    with np.errstate(over="ignore"):
        singles = np.nan_to_num(numbers.astype(np.float32)) + np.float32(0)
    return singles.view(np.uint32).astype(np.uint64)


def of_fields(paths: Hashes | np.uint64, values: Hashes) -> Hashes:
    return np.where(values != 0, mixed(mixed(values) + paths), np.uint64(0))


@lru_cache(maxsize=2**12)
def of_path(path: str) -> int:
    """Without its namespace, which a table would not have."""
    return of_text(path.rpartition(INSIDE)[2].casefold())


def of_text(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest(), "little")

"""Numeric rows, and the operations on them that policies share.

A policy sees every row as indices and values, so each rule is written once for dense and sparse data.
Weights are laid out features x actions, which keeps the work for one feature contiguous.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.compiler import kernel
from onebit.engine.random import mix
from onebit.engine.simd import LANES, load, load_first, multiply_add, prefetch, spread, store, store_first


class Row(NamedTuple):
    """A row as a policy sees it: scaled, finite, no index twice."""

    indices: Indices
    values: Singles


class RawRow(NamedTuple):
    """A row before scaling. NaN is a missing value, and `absent` is the value of an unlisted column."""

    indices: Indices
    values: Doubles
    absent: float


PackedRawRow = tuple[Indices, Doubles, float]
"""The same in a plain tuple, which is quicker both to build and to pass to compiled code."""


class Rows(NamedTuple):
    """Many raw rows, in CSR form. Dense data has no `starts`, and one set of indices for all rows."""

    starts: Longs
    indices: Indices
    values: Doubles
    absent: float
    width: int


@kernel
def row_at(rows: Rows, number: int) -> RawRow:
    if len(rows.starts) == 0:
        start = number * rows.width
        return RawRow(rows.indices[:], rows.values[start : start + rows.width], rows.absent)
    start, end = rows.starts[number], rows.starts[number + 1]
    return RawRow(rows.indices[start:end], rows.values[start:end], rows.absent)


@kernel
def prefetch_row(rows: Rows, number: int) -> None:
    """In shuffled order the processor cannot guess which row comes next."""
    raw = row_at(rows, number)
    for i in range(0, min(len(raw.values) + 7, 128), 8):
        prefetch(raw.values, i)
        prefetch(raw.indices, i)


@kernel
def fingerprint(row: Row, salt: np.uint64) -> int:
    """32 bits that tell this row from others."""
    word, bits = salt, row.values.view(np.uint32)
    for i in range(len(bits)):
        word += mix(np.uint64(row.indices[i]) << np.uint64(32) | np.uint64(bits[i]))
    return int(np.int64(mix(word) >> np.uint64(32)))


@kernel
def fill(target: NDArray[Any], value: float) -> None:
    # Slice assignment takes Numba seconds to compile.
    for i in range(len(target)):
        target[i] = value


@kernel
def squared_norm(row: Row) -> float:
    total = 0.0
    for i in range(len(row.values)):
        total += float(row.values[i]) * float(row.values[i])
    return total


@kernel
def dot_all(weights: NDArray[Any], row: Row, scores: NDArray[Any]) -> None:
    """scores = row @ weights"""
    fill(scores, 0.0)
    for i in range(len(row.indices)):
        line, value = weights[row.indices[i]], row.values[i]
        for k in range(len(scores)):
            scores[k] += value * line[k]


@kernel
def dot_all_singles(weights: Singles, row: Row, scores: Singles) -> None:
    """`dot_all` with the sums held in registers, 32 at a time. Near the end the blocks overlap.

    On 64 features it measured 2 to 4 times as fast for up to 26 actions, and 1.4 times for 100.
    """
    last = len(scores) - LANES
    if last < 0:
        # A plain sum may be reordered differently in each caller, and a resumed run would then drift.
        # Three sums take turns, so that none waits for its own last addition.
        first = second = third = spread(0.0)
        for i in range(len(row.indices)):
            few = load_first(weights[np.uint32(row.indices[i])], len(scores))
            first, second, third = second, third, multiply_add(spread(row.values[i]), few, first)
        one = spread(1.0)
        store_first(scores, len(scores), multiply_add(one, first, multiply_add(one, second, third)))
        return
    for a in range(0, len(scores), 4 * LANES):
        a, b, c, d = min(a, last), min(a + LANES, last), min(a + 2 * LANES, last), min(a + 3 * LANES, last)
        sum_a = sum_b = sum_c = sum_d = spread(0.0)
        for i in range(len(row.indices)):
            line, value = weights[np.uint32(row.indices[i])], spread(row.values[i])
            prefetch(line, min(d + 3 * LANES, last + LANES - 1))  # For the next block.
            sum_a = multiply_add(value, load(line, a), sum_a)
            sum_b = multiply_add(value, load(line, b), sum_b)
            sum_c = multiply_add(value, load(line, c), sum_c)
            sum_d = multiply_add(value, load(line, d), sum_d)
        store(scores, a, sum_a)
        store(scores, b, sum_b)
        store(scores, c, sum_c)
        store(scores, d, sum_d)


@kernel
def dot(vector: NDArray[Any], row: Row) -> float:
    total = 0.0
    for i in range(len(row.indices)):
        total += vector[row.indices[i]] * float(row.values[i])
    return total


@kernel
def add_row(vector: NDArray[Any], step: float, row: Row) -> None:
    """vector += step * row"""
    if step != 0.0:
        for i in range(len(row.indices)):
            vector[row.indices[i]] += step * row.values[i]


@kernel
def add_vector(vector: NDArray[Any], step: float | np.float32, other: NDArray[Any]) -> None:
    """vector += step * other"""
    for j in range(len(vector)):
        vector[j] += step * other[j]


@kernel
def inner(first: NDArray[Any], second: NDArray[Any]) -> float:
    """The dot product of dense vectors. Like the others here, it takes its length from the first."""
    total = 0.0
    for j in range(len(first)):
        total += np.float64(first[j]) * second[j]
    return total


@kernel
def list_non_zero(values: NDArray[Any], places: Indices) -> int:
    """Returns how many there are. A vectorised look at each stretch skips those that have none."""
    count = 0
    for start in range(0, len(values), 128):
        stretch, found, rest = values[start : start + 128], 0, places[count:]
        for i in range(len(stretch)):
            found += stretch[i] != 0
        if found == len(stretch):
            for i in range(found):
                rest[i] = start + i
        elif found:
            found = 0
            for i in range(len(stretch)):
                rest[found] = start + i
                found += stretch[i] != 0
        count += found
    return count


@kernel
def length(vector: Doubles) -> float:
    return math.sqrt(inner(vector, vector))


@kernel
def assign(target: NDArray[Any], factor: float, source: NDArray[Any]) -> None:
    """target = factor * source"""
    for j in range(len(target)):
        target[j] = factor * source[j]


@kernel
def multiply(target: Doubles, matrix: Doubles, vector: Doubles) -> None:
    """target = matrix @ vector"""
    for i in range(len(target)):
        target[i] = inner(vector, matrix[i])

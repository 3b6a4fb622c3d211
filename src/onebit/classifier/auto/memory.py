"""The stored rows: the latest ones that taught something, kept whole so that they can be projected anew."""

from typing import Any

import numpy as np

from onebit.classifier.auto.model import (
    ACTION,
    BUDGET,
    DIMENSIONS,
    LENGTH,
    PLACE,
    RIGHT,
    START,
    STORED,
    WHITENED_COLUMNS,
    WRITTEN,
    AutoModel,
)
from onebit.classifier.auto.projection import add_to, choose_dimensions
from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import Row, fill
from onebit.engine.simd import prefetch

LONGEST_ROW = 4096
FAR = 1e36
"""The squared length of a point whose values later rows have overwritten."""


@kernel
def used(model: AutoModel) -> tuple[int, int]:
    return min(model.counts[STORED], BUDGET), min(model.counts[WRITTEN], model.pool)


@routine
def store(model: AutoModel, row: Row, action: int, right: bool) -> int:
    """Keep the row that was last scored, and return its place. `action` is -1 if its truth is unsure."""
    place, length = model.counts[STORED] % BUDGET, min(len(row.indices), LONGEST_ROW)
    point = model.points[place]
    point[START], point[LENGTH] = model.counts[WRITTEN], length
    point[ACTION], point[RIGHT] = action, right
    for i in range(length):  # Its end, which is where an embedding stands.
        entry, source = (point[START] + i) & (model.pool - 1), len(row.indices) - length + i
        model.pool_indices[entry], model.pool_values[entry] = row.indices[source], row.values[source]
    _put(model, place, model.query[0])
    model.counts[STORED] += 1
    model.counts[WRITTEN] += length
    return int(place)


@kernel
def prefetch_stored(model: AutoModel, place: int) -> None:
    start = model.points[place, START] & (model.pool - 1)
    for entry in range(start, start + min(model.points[place, LENGTH], 128) + 15, 16):
        prefetch(model.pool_indices, entry)
        prefetch(model.pool_values, entry)
    prefetch(model.coefficients[place], 0)


@routine
def cosine_with(model: AutoModel, place: int) -> float:
    """Of a stored row and the unit row in `spread_out`. It is 0 if the stored one has been overwritten."""
    start, length = model.points[place, START], model.points[place, LENGTH]
    if start < model.counts[WRITTEN] - model.pool:
        return 0.0
    indices, values, unit, wrap = model.pool_indices, model.pool_values, model.spread_out, model.pool - 1
    even = odd = even_squares = np.float32(0.0)
    odd_squares = np.float32(1e-30)
    for i in range(start, start + length - 1, 2):
        a, b = np.uint64(i & wrap), np.uint64((i + 1) & wrap)
        prefetch(
            values, (i & wrap) + 32
        )  # It also keeps LLVM from using gathers, which are several times slower.
        even += values[a] * unit[np.uint32(indices[a])]
        odd += values[b] * unit[np.uint32(indices[b])]
        even_squares += values[a] * values[a]
        odd_squares += values[b] * values[b]
    if length & 1:
        a = np.uint64((start + length - 1) & wrap)
        even += values[a] * unit[np.uint32(indices[a])]
        even_squares += values[a] * values[a]
    return float((even + odd) / np.sqrt(even_squares + odd_squares))


@routine
def project_again(model: AutoModel) -> None:
    choose_dimensions(model)
    position, mean = model.query[0], model.query[1]
    fill(mean, 0.0)
    live, scatter = 0, 0.0
    for place in range(used(model)[0]):
        point = model.points[place]
        fill(position, 0.0)
        if point[START] < model.counts[WRITTEN] - model.pool:
            _put(model, place, position)
            model.projected[DIMENSIONS, place] = FAR
        else:
            for i in range(point[START], point[START] + point[LENGTH]):
                entry = np.uint64(i & (model.pool - 1))
                add_to(model, model.pool_indices[entry], model.pool_values[entry], position)
            live += 1
            share, squares = np.float32(1.0 / live), 0.0
            for j in range(DIMENSIONS):
                gap = position[j] - mean[j]
                mean[j] += gap * share
                squares += np.float64(gap) * gap
            scatter += squares * (1.0 - 1.0 / live)
            _put(model, place, position)
    model.typical_distance[0] = 2.0 * scatter / max(live, 1)


@routine
def _put(model: AutoModel, place: int, position: Singles) -> None:
    length = 0.0
    for j in range(DIMENSIONS):
        model.projected[j, place] = position[j]
        length += float(position[j]) * position[j]
    model.projected[DIMENSIONS, place] = length


def check_memory(model: AutoModel) -> None:
    """Raise ValueError if any stored index is out of range."""
    start, length, action, _ = model.points.T
    ranges: list[tuple[Any, Any]] = [
        (model.counts, 2**62),
        (model.features[:, PLACE], DIMENSIONS - 1),
        (model.pool_indices, len(model.features) - 1),
        (action + 1, model.coefficients.shape[1]),
        (model.counts[WHITENED_COLUMNS], len(model.centre)),
        (length, LONGEST_ROW),
        (start, model.counts[WRITTEN] - length),
    ]
    if not all(np.all((values >= 0) & (values <= most)) for values, most in ranges):
        raise ValueError("a stored row is out of range")

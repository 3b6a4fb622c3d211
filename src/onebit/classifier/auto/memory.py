"""The stored rows: the latest ones that taught something, kept whole so that they can be embedded anew."""

from typing import Any

import numpy as np

from onebit.classifier.auto.embedding import add_to, choose_dimensions
from onebit.classifier.auto.model import (
    ACTION,
    BUDGET,
    DIMENSIONS,
    LENGTH,
    PLACE,
    POOL,
    RIGHT,
    START,
    STORED,
    WRITTEN,
    AutoModel,
)
from onebit.classifier.auto.posteriors import Feedback
from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import Row, fill

LONGEST_ROW = 4096
FAR = 1e36
"""The squared length of a point whose values later rows have overwritten."""


@kernel
def used(model: AutoModel) -> tuple[int, int]:
    return min(model.counts[STORED], BUDGET), min(model.counts[WRITTEN], POOL)


@routine
def store(model: AutoModel, row: Row, feedback: Feedback) -> int:
    """Keep the row that was last scored, and return its place."""
    place, length = model.counts[STORED] % BUDGET, min(len(row.indices), LONGEST_ROW)
    point = model.points[place]
    point[START], point[LENGTH] = model.counts[WRITTEN], length
    point[ACTION], point[RIGHT] = feedback.action, feedback.right
    for i in range(length):
        entry = (point[START] + i) % POOL
        model.pool_indices[entry], model.pool_values[entry] = row.indices[i], row.values[i]
    _put(model, place, model.query[0])
    model.counts[STORED] += 1
    model.counts[WRITTEN] += length
    return int(place)


@routine
def rebuild_embedding(model: AutoModel) -> None:
    choose_dimensions(model)
    position, mean = model.query[0], model.query[1]
    fill(mean, 0.0)
    live, scatter = 0, 0.0
    for place in range(used(model)[0]):
        point = model.points[place]
        fill(position, 0.0)
        if point[START] < model.counts[WRITTEN] - POOL:
            _put(model, place, position)
            model.embedded[DIMENSIONS, place] = FAR
        else:
            for i in range(point[START], point[START] + point[LENGTH]):
                add_to(model, model.pool_indices[i % POOL], model.pool_values[i % POOL], position)
            live += 1
            for j in range(DIMENSIONS):
                gap = float(position[j] - mean[j])
                mean[j] += gap / live
                scatter += gap * gap * (1.0 - 1.0 / live)
            _put(model, place, position)
    model.typical_distance[0] = 2.0 * scatter / max(live, 1)


@routine
def _put(model: AutoModel, place: int, position: Singles) -> None:
    length = 0.0
    for j in range(DIMENSIONS):
        model.embedded[j, place] = position[j]
        length += float(position[j]) * position[j]
    model.embedded[DIMENSIONS, place] = length


def check_memory(model: AutoModel) -> None:
    """Raise ValueError if any stored index is out of range."""
    start, length, action, _ = model.points.T
    ranges: list[tuple[Any, Any]] = [
        (model.counts, 2**62),
        (model.features[:, PLACE], DIMENSIONS - 1),
        (model.pool_indices, len(model.features) - 1),
        (action + 1, model.coefficients.shape[1]),
        (length, LONGEST_ROW),
        (start, model.counts[WRITTEN] - length),
    ]
    if not all(np.all((values >= 0) & (values <= most)) for values, most in ranges):
        raise ValueError("a stored row is out of range")

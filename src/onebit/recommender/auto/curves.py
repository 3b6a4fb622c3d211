"""Features that let a taste bend: the products of a context's numbers, and the cells that it lies near.

A cell is centred on one of the first contexts. Both kinds are made of a context's first columns, where the
fields that every context has are, and are left out when most of its length lies elsewhere, as in a text.
"""

import math

import numpy as np

from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import Row, fill, squared_norm
from onebit.recommender.auto.model import CELLS, NEAR_CELLS, PROTOTYPES, AutoRecommenderModel

LEAST_SHARE = 0.5
"""Of a context's squared length, in its first columns."""
SHARPNESS = 4.0
"""A cell's weight is exp(-SHARPNESS x its squared distance over that of the first cell left out)."""
LEAST_DISTANCE = 1e-3
"""Squared. A context that is nearer than this to a cell founds no other."""

# The lines of `curve_values`. The first two are also those of `curve_indices`.
_PAIRS, _CELLS, _POINT, _DISTANCES = range(4)


@routine
def curves_of(model: AutoRecommenderModel, row: Row, may_found: bool) -> tuple[Row, Row]:
    """The pairs and the cells of a context of length 1. With `may_found` it may become a cell itself."""
    indices, values, pairs, cells = model.curve_indices, model.curve_values, 0, 0
    point, length = values[_POINT, : len(model.prototypes)], 0.0
    fill(point, 0.0)
    for i in range(len(row.indices)):
        if row.indices[i] < len(point):
            point[row.indices[i]] = row.values[i]
            length += row.values[i] ** 2
    if length > LEAST_SHARE * squared_norm(row):
        cells = _weigh_cells(model, may_found)
        pairs = _multiply_pairs(model, cells > 0)
    return (
        Row(indices[_PAIRS, :pairs], values[_PAIRS, :pairs]),
        Row(indices[_CELLS, :cells], values[_CELLS, :cells]),
    )


@kernel
def _multiply_pairs(model: AutoRecommenderModel, with_squares: bool) -> int:
    """A few distinct contexts are categories, whose squares would only repeat them."""
    point, count = model.curve_values[_POINT], 0
    for j in range(len(model.prototypes)):
        for i in range(j + with_squares if point[j] != 0.0 else 0):
            if point[i] != 0.0:
                model.curve_indices[_PAIRS, count] = j * (j + 1) // 2 + i
                model.curve_values[_PAIRS, count] = point[i] * point[j] * (1.0 if i == j else math.sqrt(2.0))
                count += 1
    return count


@routine
def _weigh_cells(model: AutoRecommenderModel, may_found: bool) -> int:
    known, point = int(model.totals[PROTOTYPES]), model.curve_values[_POINT]
    nearest, weights = model.curve_indices[_CELLS], model.curve_values[_CELLS]
    distances = model.curve_values[_DISTANCES, :known]
    fill(distances, 0.0)
    for j in range(len(model.prototypes)):
        line, value = model.prototypes[j], point[j]
        for cell in range(known):
            distances[cell] += (line[cell] - value) * (line[cell] - value)
    count = 0
    for cell in range(known):  # An insertion sort that keeps one more than is used.
        if count <= NEAR_CELLS or distances[cell] < weights[NEAR_CELLS]:
            place = min(count, NEAR_CELLS)
            count = place + 1
            while place > 0 and weights[place - 1] > distances[cell]:
                nearest[place], weights[place] = nearest[place - 1], weights[place - 1]
                place -= 1
            nearest[place], weights[place] = cell, distances[cell]
    if may_found and known < CELLS and (count == 0 or weights[0] > LEAST_DISTANCE):
        for j in range(len(model.prototypes)):
            model.prototypes[j, known] = point[j]
        model.totals[PROTOTYPES] += 1.0
    if count <= NEAR_CELLS:  # So few contexts need no cells.
        return 0
    edge, squares = weights[NEAR_CELLS] + np.float32(1e-12), 0.0
    for i in range(NEAR_CELLS):
        weights[i] = math.exp(-SHARPNESS * weights[i] / edge)
        squares += weights[i] ** 2
    for i in range(NEAR_CELLS):
        weights[i] /= math.sqrt(squares)
    return NEAR_CELLS

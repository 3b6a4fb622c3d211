"""Products of a row's leading features, on which a linear learner can draw smooth curves."""

import math

import numpy as np

from onebit.classifier.auto.model import DIMENSIONS, FACTORS, PAIR_PLACES, RANK, AutoModel
from onebit.engine.compiler import routine
from onebit.engine.random import mix
from onebit.engine.rows import Row

CONSTANT = 2.0
"""The first factor. Its products are the features themselves."""


@routine
def multiply(model: AutoModel, row: Row) -> None:
    """Hash the products into PAIR_PLACES places, and give them length 1."""
    indices, values, squares = model.pair_indices, model.pair_values[0], model.pair_values[1]
    names, factors, count = model.nearby, model.query[1], 1
    names[0], factors[0] = -1, CONSTANT
    for low, high in ((0, FACTORS), (FACTORS, DIMENSIONS)):
        for i in range(len(row.indices)):
            if count <= FACTORS and low < model.features[row.indices[i], RANK] <= high:
                names[count], factors[count] = mix(np.uint64(row.indices[i])) >> np.uint64(40), row.values[i]
                count += 1
    # The products' squared length follows from these two sums.
    sum_of_squares = sum_of_fourths = 0.0
    for i in range(count):
        sum_of_squares += float(factors[i]) ** 2
        sum_of_fourths += float(factors[i]) ** 4
    shrink, length = 1.0 / math.sqrt((sum_of_squares**2 + sum_of_fourths) / 2.0), 0
    for i in range(count):
        name, factor = np.int64(names[i]), np.float32(shrink * factors[i])
        for j in range(i + 1):
            place = np.uint64(length + j)
            indices[place] = ((name * names[j] >> 12) + name + names[j]) & (PAIR_PLACES - 1)
            values[place] = factor * factors[j]
            squares[place] = values[place] * values[place]
        length += i + 1
    model.assessed[1] = length


@routine
def products(model: AutoModel) -> tuple[Row, Row]:
    """What `multiply` last made."""
    indices = model.pair_indices[: model.assessed[1]]
    return Row(indices, model.pair_values[0]), Row(indices, model.pair_values[1])

"""How each tag fared, against its usual rate, on the recent rows most like this one."""

import math

import numpy as np

from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.random import mix
from onebit.engine.rows import Row, add_vector, fill
from onebit.tagger.auto.model import BUDGET, DIMENSIONS, AutoTaggerModel

LEAST_COSINE, SHARPNESS = 0.2, 10.0
"""A row at cosine c counts exp(SHARPNESS (c - 1/2)), beside one made-up row that says nothing."""


@kernel
def used(model: AutoTaggerModel) -> tuple[int, int]:
    return min(model.stored[0], BUDGET), 0


@kernel
def sign_of(feature: int) -> float:
    return -1.0 if mix(np.uint64(feature)) >> np.uint64(63) else 1.0


@routine
def neighbour_signals(model: AutoTaggerModel, unit: Row, surprise: Singles) -> float:
    """Gives the cosine of the nearest stored row, if it is near."""
    sketch, cosines = model.sketch, model.cosines[: used(model)[0]]
    fill(sketch, 0.0)
    for i in range(len(unit.indices)):
        sketch[unit.indices[i] % DIMENSIONS] += sign_of(unit.indices[i]) * unit.values[i]
    fill(cosines, 0.0)
    for j in range(DIMENSIONS):
        if sketch[j] != 0.0:
            add_vector(cosines, sketch[j], model.sketches[j])
    fill(surprise, 0.0)
    total, nearest = 1.0, 0.0
    for place in range(len(cosines)):
        if cosines[place] > LEAST_COSINE:
            weight = math.exp(SHARPNESS * (min(cosines[place], 1.0) - 0.5))
            add_vector(surprise, np.float32(weight), model.surprises[place])
            total, nearest = total + weight, max(nearest, cosines[place])
    for k in range(len(surprise)):
        surprise[k] /= total
    return nearest


@routine
def store(model: AutoTaggerModel) -> int:
    """Keep the row that was last scored, in place of the oldest, and return its place."""
    place = model.stored[0] % BUDGET
    model.stored[0] += 1
    for j in range(DIMENSIONS):
        model.sketches[j, place] = model.sketch[j]
    fill(model.surprises[place], 0.0)
    return int(place)

"""The space in which rows are compared: features stretched by how well they tell the actions apart."""

import numpy as np

from onebit.classifier.auto.model import DIMENSIONS, MASS, PLACE, RANK, SEEN, SQUARES, STRETCH, AutoModel
from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.random import mix
from onebit.engine.rows import fill

RARE = 0.002
"""A feature in a smaller share of the rows is left to the linear learners."""
CHANCE = 0.84
SHARED, UNPROVEN = 0.42, 0.54
"""A feature may matter only together with others, so each gets this share of the mean relevance,
and this much more, divided by the number of rows."""
POWER = 0.72


@kernel
def add_to(model: AutoModel, feature: int, value: float, point: Singles) -> None:
    known = model.features[np.uint32(feature)]
    point[np.uint32(np.int32(known[PLACE]))] += known[STRETCH] * value


@routine
def choose_dimensions(model: AutoModel) -> None:
    """The widest features get a dimension each, and the rest share by hash."""
    _stretch(model)
    widths, leaders, count = model.query[0], model.nearby, 0
    fill(widths, 0.0)
    for j in range(len(model.features)):
        feature = model.features[j]
        if feature[STRETCH] > 0.0:
            # `_stretch` left the feature's variance where its place will go.
            width, hashed = np.float32(feature[PLACE] * feature[STRETCH] ** 2), mix(np.uint64(j))
            feature[PLACE] = hashed % np.uint64(DIMENSIONS)
            feature[STRETCH] *= -1.0 if hashed >> np.uint64(63) else 1.0
            if count < DIMENSIONS or width > widths[count - 1]:
                count = min(count + 1, DIMENSIONS)
                rank = count - 1
                while rank > 0 and width > widths[rank - 1]:
                    widths[rank], leaders[rank] = widths[rank - 1], leaders[rank - 1]
                    rank -= 1
                widths[rank], leaders[rank] = width, j
    for rank in range(count):
        model.features[leaders[rank], PLACE], model.features[leaders[rank], RANK] = rank, rank + 1


@routine
def _stretch(model: AutoModel) -> None:
    """Relevance is the share of a feature's variance that lies between the actions, less that of chance."""
    masses = model.tallies[MASS]
    rows, known = 1e-9, 0
    for k in range(len(masses)):
        rows += masses[k]
        known += masses[k] > 0.5
    explained, whole = 0.0, 1e-300
    for j in range(len(model.features)):
        feature = model.features[j]
        feature[PLACE] = feature[STRETCH] = feature[RANK] = 0.0
        if feature[SEEN] > RARE * rows:
            total = between = 0.0
            for k in range(len(masses)):
                total += model.sums[j, k]
                between += float(model.sums[j, k]) ** 2 / (masses[k] + 1e-9)
            variance = feature[SQUARES] - total * total / rows
            if variance > 1e-3 * feature[SQUARES]:
                relevance = (between - total * total / rows) / variance - CHANCE * max(known - 1, 0) / rows
                feature[PLACE], feature[STRETCH] = variance, min(max(relevance, 0.0), 1.0)
                explained += feature[STRETCH] * variance
                whole += variance
    least = SHARED * explained / whole + UNPROVEN / max(rows, 1.0)
    for j in range(len(model.features)):
        if model.features[j, PLACE] > 0.0:
            model.features[j, STRETCH] = (model.features[j, STRETCH] + least) ** POWER

"""Linear discriminant analysis of the leading columns: the cosine of a row and each action's mean,
once both are whitened by the covariance within actions."""

import math

import numpy as np

from onebit.classifier.auto import model as fields
from onebit.classifier.auto.model import (
    LEADING_MASS,
    WHITENED_COLUMNS,
    WHITENED_OVERLAP,
    WHITENED_SQUARES,
    AutoModel,
)
from onebit.encoding.scaling import EMBEDDING_SHARE
from onebit.engine.arrays import Singles
from onebit.engine.compiler import routine
from onebit.engine.rows import Row, add_vector, assign, dot_all_singles, fill, inner

RIDGE, RIDGE_A_ROW = 4.0, 0.02
"""The covariance is shrunk towards a sphere by this many rows times the root of its width, and this share."""
CENTRE_PRIOR = 36.0
"""The centre is shrunk towards 0 by this many rows."""
DESCRIPTION_MASS = 1.0
"""An embedded description counts as this much of an example."""


@routine
def discriminant_signal(model: AutoModel, row: Row, unit: Row) -> None:
    leading, whitened, overlaps = model.whitened[0], model.whitened[1], model.evidence[WHITENED_OVERLAP]
    values = unit.values if model.embedding_width else row.values
    fill(leading, 0.0)
    for i in range(len(row.indices)):
        if 0 < row.indices[i] <= len(leading):
            leading[row.indices[i] - 1] = values[i]
    columns = model.leading_columns[: model.counts[WHITENED_COLUMNS]]
    for i in range(len(columns)):
        columns[i], whitened[i] = i, leading[i] - model.centre[i]
    _solve(model.cholesky, whitened[: len(columns)])
    squares = 1e-30 + inner(whitened[: len(columns)], whitened)
    dot_all_singles(model.whitened_sums, Row(columns, whitened), overlaps)
    for k in range(len(overlaps)):
        cosine = overlaps[k] / math.sqrt(max(model.tallies[WHITENED_SQUARES, k], 1e-30) * squares)
        model.evidence[fields.DISCRIMINANT, k] = min(max(cosine, -1.0), 1.0)


@routine
def learn_discriminant(model: AutoModel, action: int, share: float) -> None:
    """Credit the row that was last scored."""
    leading, whitened = model.whitened[0], model.whitened[1, : model.counts[WHITENED_COLUMNS]]
    growth = 2.0 * model.evidence[WHITENED_OVERLAP, action] + share * inner(whitened, whitened)
    model.tallies[WHITENED_SQUARES, action] += share * growth
    model.tallies[LEADING_MASS, action] += share
    for i in range(len(whitened)):
        model.whitened_sums[i, action] += share * whitened[i]
    for i in range(len(leading)):
        if leading[i] != 0.0:
            model.leading_sums[i, action] += share * leading[i]
            add_vector(model.scatter[i, : i + 1], np.float32(share * leading[i]), leading)


@routine
def whiten_again(model: AutoModel, kept: float) -> None:
    """Factor the covariance as it now stands. `kept` is what fading has just left of the masses."""
    masses, width, trace, rows = model.tallies[LEADING_MASS], model.embedding_width, 0.0, 1e-9
    for i in range(len(model.scatter)):
        assign(model.scatter[i], kept, model.scatter[i])
        assign(model.leading_sums[i], kept, model.leading_sums[i])
        trace += model.scatter[i, i]
        width = max(width, i + 1) if model.scatter[i, i] > 0.0 else width
    for k in range(len(masses)):
        rows += masses[k]
    model.counts[WHITENED_COLUMNS] = width
    _factor(model, (RIDGE * math.sqrt(width) + RIDGE_A_ROW * rows) * (trace / max(width, 1) / rows + 1e-6))
    fill(model.tallies[WHITENED_SQUARES], 0.0)
    for i in range(width):
        sums, line, total = model.whitened_sums[i], model.cholesky[i], 0.0
        for k in range(len(sums)):
            total += model.leading_sums[i, k]
        model.centre[i] = total / (rows + CENTRE_PRIOR)
        for k in range(len(sums)):
            sums[k] = model.leading_sums[i, k] - masses[k] * model.centre[i]
            if i < model.embedding_width and model.described[1, k] != 0.0:
                sums[k] += DESCRIPTION_MASS * (EMBEDDING_SHARE * model.described[i + 1, k] - model.centre[i])
        for j in range(i):
            add_vector(sums, -line[j], model.whitened_sums[j])
        for k in range(len(sums)):
            sums[k] /= line[i]
            model.tallies[WHITENED_SQUARES, k] += float(sums[k]) ** 2


@routine
def _factor(model: AutoModel, ridge: float) -> None:
    """Cholesky's factor of the scatter within actions, plus the ridge. Cosines are free of its scale."""
    means = model.scores[0]
    for i in range(model.counts[WHITENED_COLUMNS]):
        line = model.cholesky[i]
        for k in range(len(means)):
            means[k] = model.leading_sums[i, k] / (model.tallies[LEADING_MASS, k] + 1e-9)
        for j in range(i + 1):
            rest = (
                model.scatter[i, j] - _dot(means, model.leading_sums[j]) - _dot(line[:j], model.cholesky[j])
            )
            line[j] = rest / model.cholesky[j, j] if j < i else math.sqrt(max(rest, 0.0) + ridge)


@routine
def _solve(lower: Singles, vector: Singles) -> None:
    """By forward substitution, in place. Rows go four at a time, since each waits for those before it."""
    whole = len(vector) // 4 * 4
    for i in range(0, whole, 4):
        first, second, third, fourth = lower[i], lower[i + 1], lower[i + 2], lower[i + 3]
        a, b, c, d = vector[i], vector[i + 1], vector[i + 2], vector[i + 3]
        for j in range(i):
            a, b = a - first[j] * vector[j], b - second[j] * vector[j]
            c, d = c - third[j] * vector[j], d - fourth[j] * vector[j]
        a /= first[i]
        b = (b - second[i] * a) / second[i + 1]
        c = (c - third[i] * a - third[i + 1] * b) / third[i + 2]
        d = (d - fourth[i] * a - fourth[i + 1] * b - fourth[i + 2] * c) / fourth[i + 3]
        vector[i], vector[i + 1], vector[i + 2], vector[i + 3] = a, b, c, d
    for i in range(whole, len(vector)):
        vector[i] = (vector[i] - _dot(lower[i, :i], vector)) / lower[i, i]


@routine
def _dot(first: Singles, second: Singles) -> float:
    """In single precision, which is twice as fast as `inner`."""
    total = np.float32(0.0)
    for j in range(len(first)):
        total += first[j] * second[j]
    return float(total)

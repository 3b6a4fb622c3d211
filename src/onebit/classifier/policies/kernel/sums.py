"""The kernel functions, and their sums over the stored points."""

import math

import numpy as np

from onebit.classifier.policies.kernel.bandwidth import mean_squared_distance, mean_squared_length
from onebit.classifier.policies.kernel.model import DROPPED, HEAD, STORED, STORED_ENTRIES, KernelModel
from onebit.engine.arrays import Flags, Singles
from onebit.engine.compiler import kernel
from onebit.engine.fastmath import exp_negative
from onebit.engine.rows import Row, fill, squared_norm

KERNELS = ("laplace", "gaussian", "polynomial", "linear")
LAPLACE, GAUSSIAN, POLYNOMIAL, LINEAR = range(4)

MAX_DEGREE = 8
LARGEST = 1e30
"""Kernels and scores are kept within this, and so stay finite in single precision."""
STRETCH = 2048
"""So many points at a time keep their running totals in the processor's first cache."""


@kernel
def kernel_scores(model: KernelModel, row: Row, allowed: Flags, scores: Singles) -> None:
    add_up(model, row)
    for k in range(len(scores)):
        scores[k] = model.sums[k]


@kernel
def add_up(model: KernelModel, row: Row) -> None:
    """Fill in `sums`: for each action, the sum over its points of coefficient * k(point, row)."""
    similarities = model.similarities[: model.counts[STORED]]
    _compare(model, row, similarities)
    _apply_kernel(model, similarities)
    fill(model.sums, 0.0)
    for point in range(len(similarities)):
        if model.actions[point] != DROPPED:
            model.sums[np.uint32(model.actions[point])] += model.coefficients[point] * similarities[point]
    for k in range(len(model.sums)):
        model.sums[k] = _clip(model.sums[k])


@kernel
def self_similarity(model: KernelModel, row: Row) -> float:
    """k(row, row)"""
    if model.kind == LINEAR:
        return squared_norm(row)
    if model.kind == POLYNOMIAL:
        return _polynomial(squared_norm(row), _inverse_squared_sigma(model), model.degree)
    return 1.0


@kernel
def _compare(model: KernelModel, row: Row, totals: Singles) -> None:
    """Each point's squared distance from the row, or its product with it, as the kernel needs."""
    by_distance, tail_norm = model.kind in (LAPLACE, GAUSSIAN), 0.0
    for i in range(len(row.indices)):
        model.query[row.indices[i]] = row.values[i]
        if row.indices[i] >= HEAD:
            tail_norm += np.float64(row.values[i]) * np.float64(row.values[i])
    if tail_norm > 0.0 or model.counts[STORED_ENTRIES] > 0:
        _compare_tails(model, by_distance, tail_norm, totals)
    else:
        fill(totals, 0.0)
    for start in range(0, len(totals), STRETCH):
        _compare_heads(model, by_distance, start, totals[start : start + STRETCH])
    for i in range(len(row.indices)):
        model.query[row.indices[i]] = 0.0


@kernel
def _compare_heads(model: KernelModel, by_distance: bool, start: int, totals: Singles) -> None:
    for j in range(len(model.heads)):
        line, value = model.heads[j][start:], model.query[j]
        if by_distance:
            # Not from products: in single precision, those lose the distance between near rows.
            for point in range(len(totals)):
                totals[point] += (line[point] - value) * (line[point] - value)
        elif value != 0.0:
            for point in range(len(totals)):
                totals[point] += line[point] * value


@kernel
def _compare_tails(model: KernelModel, by_distance: bool, tail_norm: float, totals: Singles) -> None:
    start = 0
    for point in range(len(totals)):
        end, product = model.tail_ends[point], 0.0
        indices, values = model.tail_indices[start:end], model.tail_values[start:end]
        for i in range(len(indices)):
            product += np.float64(values[i]) * np.float64(model.query[np.uint32(indices[i])])
        distance = max(model.tail_norms[point] + tail_norm - 2.0 * product, 0.0)
        totals[point], start = distance if by_distance else product, end


@kernel
def _apply_kernel(model: KernelModel, totals: Singles) -> None:
    inverse = _inverse_squared_sigma(model)
    if model.kind == LAPLACE:
        rate = np.float32(math.sqrt(inverse))
        for point in range(len(totals)):
            totals[point] = exp_negative(rate * np.sqrt(totals[point]))
    elif model.kind == GAUSSIAN:
        rate = np.float32(0.5 * inverse)
        for point in range(len(totals)):
            totals[point] = exp_negative(rate * totals[point])
    elif model.kind == POLYNOMIAL:
        for point in range(len(totals)):
            totals[point] = _polynomial(np.float64(totals[point]), inverse, model.degree)


@kernel
def _polynomial(product: float, inverse_squared_sigma: float, degree: int) -> float:
    base, power = _clip(1.0 + product * inverse_squared_sigma), 1.0
    for done in range(MAX_DEGREE):  # A loop of fixed length lets the one around it be vectorised.
        power *= base if done < degree else 1.0
    return _clip(power)


@kernel
def _inverse_squared_sigma(model: KernelModel) -> float:
    if model.sigma > 0.0:
        square = model.sigma * model.sigma
    else:
        usual = mean_squared_length(model) if model.kind == POLYNOMIAL else mean_squared_distance(model)
        square = model.width * model.width * usual
    return 1.0 / max(square, 1.0 / LARGEST)


@kernel
def _clip(value: float) -> float:
    value = value if value < LARGEST else LARGEST
    return value if value > -LARGEST else -LARGEST

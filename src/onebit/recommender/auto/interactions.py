"""Weights on products of a row's values and an item's coefficients, each with a variance of its own.

A table is row index x (shift, curvature) x column. Keeping the evidence apart from the prior lets the
prior variance change, and the evidence fade, without a pass over the table.
"""

from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Indices, Singles
from onebit.engine.compiler import routine
from onebit.engine.rows import Row


class Term(NamedTuple):
    table: Singles
    row: Row
    first: int
    """The column that the first coefficient belongs to."""
    coefficients: Singles
    prior: float
    """The prior precision, in the table's units."""
    unit: float
    """What one unit of fresh evidence is stored as. It grows, so that older evidence counts for less."""


@routine
def add_columns(term: Term, gain: float, means: Singles, variances: Singles) -> None:
    """For every column from the first on, add the row's sum of weights, times `gain`, and its variance."""
    prior = np.float32(term.prior)
    means, variances = means[term.first : term.table.shape[2]], variances[term.first :]
    for i in range(len(term.row.indices)):
        lines, value = term.table[term.row.indices[i]], term.row.values[i]
        shifts, curvatures = lines[0][term.first :], lines[1][term.first :]
        gained, square = np.float32(gain) * value, np.float32(term.unit) * value * value
        for j in range(len(means)):
            inverse = np.float32(1.0) / (prior + curvatures[j])
            means[j] += gained * shifts[j] * inverse
            variances[j] += square * inverse


@routine
def add_some_columns(term: Term, gain: float, columns: Indices, means: Singles, variances: Singles) -> None:
    """`add_columns` for these only, which are in order."""
    prior = np.float32(term.prior)
    for i in range(len(term.row.indices)):
        lines, value = term.table[term.row.indices[i]], term.row.values[i]
        gained, square = np.float32(gain) * value, np.float32(term.unit) * value * value
        for j in columns:
            if j >= lines.shape[1]:
                break
            inverse = np.float32(1.0) / (prior + lines[1, j])
            means[j] += gained * lines[0, j] * inverse
            variances[j] += square * inverse


@routine
def assess(term: Term) -> tuple[float, float, float]:
    """The term's mean, its variance, and the mean's derivative in ln(prior variance)."""
    mean, variance, derivative = 0.0, 0.0, 0.0
    for i in range(len(term.row.indices)):
        lines = term.table[term.row.indices[i]]
        shifts, curvatures = lines[0][term.first :], lines[1][term.first :]
        for j in range(len(term.coefficients)):
            value = float(term.row.values[i]) * term.coefficients[j]
            inverse = 1.0 / (term.prior + curvatures[j])
            mean += value * shifts[j] * inverse
            variance += value * value * term.unit * inverse
            derivative += value * shifts[j] * inverse * term.prior * inverse
    return mean, variance, derivative


@routine
def absorb(term: Term, surprise: float, curvature: float, variance: float) -> None:
    """A Kalman step that keeps each weight's own mean and variance. `variance` is the whole log-odds'."""
    for i in range(len(term.row.indices)):
        lines = term.table[term.row.indices[i]]
        shifts, curvatures = lines[0][term.first :], lines[1][term.first :]
        for j in range(len(term.coefficients)):
            value = float(term.row.values[i]) * term.coefficients[j]
            inverse = 1.0 / (term.prior + curvatures[j])
            own = term.unit * inverse
            weight = shifts[j] * inverse + own * value * surprise
            others = max(variance - own * value * value, 0.0)
            gained = term.unit * curvature * value * value / (1.0 + curvature * others)
            shifts[j] += term.unit * value * surprise + gained * weight
            curvatures[j] += gained

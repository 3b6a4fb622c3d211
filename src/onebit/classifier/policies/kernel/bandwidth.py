"""The sizes of past rows, from which a kernel's bandwidth sets itself."""

import numpy as np

from onebit.classifier.policies.kernel.model import KernelModel
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row, add_row, dot, squared_norm

WIDTHS = {"laplace": 0.25, "gaussian": 0.4, "polynomial": 0.7, "linear": 1.0}
"""A sigma that sets itself is this multiple of the root mean square of the distances between past rows,
or for the polynomial kernel of their lengths."""
ROUNDING = 1e-12
"""A variance under this share of the mean squared length is rounding error."""

# The fields of `moments`: the number of rows, the sum of |x|^2, and |sum of x|^2.
ROWS, SQUARES, SQUARED_SUM = range(3)


@kernel
def observe(model: KernelModel, row: Row) -> None:
    if model.sigma == 0.0:
        square = squared_norm(row)
        model.moments[ROWS] += 1.0
        model.moments[SQUARES] += square
        model.moments[SQUARED_SUM] += 2.0 * dot(model.row_sum, row) + square
        add_row(model.row_sum, np.float64(1.0), row)


@kernel
def mean_squared_length(model: KernelModel) -> float:
    """It is 1 until there has been a row that is not empty."""
    return float(model.moments[SQUARES] / model.moments[ROWS]) if model.moments[SQUARES] > 0.0 else 1.0


@kernel
def mean_squared_distance(model: KernelModel) -> float:
    """Over all pairs of past rows. Until two have differed, their length stands in for it."""
    rows, squares = model.moments[ROWS], model.moments[SQUARES]
    scatter = squares - model.moments[SQUARED_SUM] / max(rows, 1.0)
    if rows < 2.0 or scatter <= ROUNDING * squares:
        return mean_squared_length(model)
    return float(2.0 * scatter / (rows - 1.0))

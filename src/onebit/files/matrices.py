"""Numeric contexts, dense or sparse, checked and put in the layout that compiled code trusts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from onebit.errors import InputError
from onebit.files.origin import Origin, check_width, infinite

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MOST_STORED_VALUES = 2**31 - 1


def dense(array: NDArray[Any], origin: Origin) -> NDArray[np.float64]:
    check_width(array.shape[1], origin.name)
    rows: NDArray[np.float64] = np.require(array, np.float64, ["C", "ALIGNED", "WRITEABLE", "ENSUREARRAY"])
    if (unbounded := np.isinf(rows)).any():
        raise infinite(origin.at(*divmod(int(unbounded.argmax()), rows.shape[1])))
    return rows


def sparse(matrix: Any, origin: Origin) -> csr_array[np.float64]:
    """Any SciPy sparse matrix as canonical CSR. It shares the arrays that are already right."""
    from scipy.sparse import csr_array

    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{origin.name} must be a 2-D matrix of real numbers, not {matrix.ndim}-D {matrix.dtype}."
        )
    check_width(matrix.shape[1], origin.name)
    if matrix.nnz > _MOST_STORED_VALUES:
        raise InputError(
            f"{origin.name} has over {_MOST_STORED_VALUES:,} values, which is the limit. Use fewer rows."
        )
    try:
        if matrix.format in ("csr", "csc", "bsr"):
            # A new wrapper, since the check may alter it and the old one's cached flags may be stale.
            matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), shape=matrix.shape)
            matrix.check_format(full_check=True)
        matrix = matrix.tocsr()
    except ValueError as error:
        raise InputError(f"{origin.name} is not a valid sparse matrix: {error}.") from None

    layout = ((matrix.data, np.float64), (matrix.indices, np.int32), (matrix.indptr, np.int32))
    parts: Any = tuple(np.require(part, dtype, ["C", "ALIGNED", "WRITEABLE"]) for part, dtype in layout)
    rows: csr_array[np.float64] = csr_array(parts, shape=matrix.shape)
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    if not (finite := np.isfinite(rows.data)).all():
        first = int(finite.argmin())
        raise InputError(
            f"{origin.at(row_of(rows.indptr, first), int(rows.indices[first]))}: "
            f"the value is {rows.data[first]}. "
            "Sparse rows hold finite numbers only; leave a missing value out."
        )
    return rows


def row_of(starts: NDArray[np.integer[Any]], position: int) -> int:
    """The sparse row that holds the stored value at `position`."""
    return int(np.searchsorted(starts, position, side="right")) - 1

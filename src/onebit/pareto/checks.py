"""Checks arguments, and converts points so that larger is better. Inputs are never changed."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles, Flags
from onebit.errors import InputError, quote

Maximize = bool | np.bool_ | Sequence[bool] | Flags

_TABLE = "a table of numbers, with a row for each point and a column for each objective"


def as_points(points: ArrayLike, maximize: Maximize = True, name: str = "points") -> Doubles:
    array = numbers(name, points, _TABLE)
    if array.shape in ((0,), (0, 0)):
        return array.reshape(0, 0)
    if array.ndim != 2 or not array.shape[1]:
        hint = " For one objective, give rows of one number." if array.ndim == 1 else ""
        raise InputError(f"{name} must be {_TABLE}, not an array of shape {array.shape}.{hint}")
    if array.size and np.isnan(array.max()):
        row, column = np.argwhere(np.isnan(array))[0]
        raise InputError(f"{name} has NaN in row {row}, column {column}. Remove that row, or fill it in.")
    directions = signs(maximize, array.shape[1])
    return array if directions.min() > 0 else array * directions


def as_point(point: ArrayLike, maximize: Maximize = True, name: str = "point") -> Doubles:
    expected = "a list with one number for each objective"
    array = numbers(name, point, expected)
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} must be {expected}, not {quote(point)}.")
    if np.isnan(array.max()):
        raise InputError(f"{name} has NaN at position {np.isnan(array).argmax()}.")
    return array * signs(maximize, len(array))


def as_margins(epsilon: ArrayLike, objectives: int) -> Doubles:
    expected = "one number, or one for each objective"
    array = numbers("epsilon", epsilon, expected)
    if array.ndim and objectives and array.shape != (objectives,):
        raise InputError(f"epsilon must be {expected} ({objectives} here), not {quote(epsilon)}.")
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError(f"epsilon must be finite and 0 or more, not {quote(epsilon)}.")
    return np.full(objectives, array if objectives else 0.0)


def signs(maximize: Maximize, objectives: int) -> Doubles:
    """1 for each objective to maximise, and -1 for each to minimise."""
    flags = list(maximize) if np.iterable(maximize) else [maximize] * objectives
    if len(flags) != objectives or not all(isinstance(flag, bool | np.bool_) for flag in flags):
        raise InputError(
            f"maximize must be True, False, or one of those for each objective ({objectives} here), "
            f"not {quote(maximize)}."
        )
    return np.where(np.array(flags, bool), 1.0, -1.0)


def check_same_objectives(**counts: int) -> None:
    (first, one), (second, other) = counts.items()
    if one != other:
        raise InputError(f"{first} and {second} differ in their number of objectives: {one} and {other}.")


def numbers(name: str, given: ArrayLike, expected: str) -> Doubles:
    """`expected` completes "`name` must be"."""
    try:
        array = np.asarray(given)
    except ValueError:
        raise InputError(f"{name} must be {expected}, but its rows differ in length.") from None
    if isinstance(given, np.ma.MaskedArray):
        array = np.where(np.ma.getmaskarray(given), np.nan, array)
    if array.dtype.kind in "biuf":
        return array.astype(np.float64, copy=False)
    cells = np.asarray(given, dtype=object)  # As from a data frame whose columns differ in type.
    for place, cell in np.ndenumerate(cells):
        if not _is_number(cell):
            where = f"row {place[0]}, column {place[1]} holds" if len(place) == 2 else "it holds"
            raise InputError(f"{name} must be {expected}, but {where} {quote(cell)}.")
    return cells.astype(np.float64)


def _is_number(cell: object) -> bool:
    if isinstance(cell, str | bytes | complex):
        return False
    try:
        float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return False
    return True

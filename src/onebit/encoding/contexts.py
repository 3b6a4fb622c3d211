"""One context, in whatever form a user has it, checked and brought to one of two forms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from onebit.encoding.fields import Fields, fields_of
from onebit.engine.arrays import Doubles, Indices
from onebit.errors import InputError, quote
from onebit.limits import MAX_FEATURES


@dataclass(slots=True)
class Numbers:
    """A context whose columns are known by position."""

    indices: Indices
    values: Doubles
    width: int


def parse(context: Any) -> Fields | Numbers:
    """No context gives no fields. The result shares no memory with the user's object."""
    if type(context) is dict:
        return fields_of(context)
    if type(context) is np.ndarray:
        return _dense(context)
    if context is None:
        return {}
    if (named := by_name(context)) is not None:
        return fields_of(named)
    return _sparse(context) if hasattr(context, "tocsr") else _dense(context)


def by_name(context: Any) -> Mapping[object, Any] | str | None:
    """The context as text or a mapping, or None if its columns have no names."""
    if isinstance(context, str | Mapping):
        return context
    if hasattr(context, "_asdict"):  # A row of pandas' itertuples, whose first field is not data.
        return {key: value for key, value in context._asdict().items() if key != "Index"}
    if hasattr(context, "columns"):
        return _only_row(context)
    if hasattr(context, "to_dict") and any(isinstance(key, str) for key in context.keys()):  # noqa: SIM118
        return dict(context.to_dict())
    return None


def _only_row(frame: Any) -> dict[object, object]:
    if len(frame) != 1:
        raise InputError(f"A context is one row, but this data frame has {len(frame):,}.")
    row: dict[object, object] = (
        frame.to_dicts() if hasattr(frame, "to_dicts") else frame.to_dict("records")
    )[0]
    return row


def _dense(context: Any) -> Numbers:
    try:
        array = np.asarray(context)
        numeric = array.dtype.kind in "biuf" or (
            array.dtype.kind == "O" and not any(isinstance(item, str) for item in array.flat)
        )
        values = array.astype(np.float64) if numeric and array.ndim > 0 else None
    except (TypeError, ValueError, OverflowError):
        values = None
    if values is None:
        raise InputError(
            "A context is a dict, a string, a 1-D array or list of numbers, "
            f"a sparse row or a data-frame row, not {quote(context)}. "
            "To mix numbers and text, name them in a dict."
        )
    if hasattr(context, "mask") and isinstance(context, np.ndarray):
        values[np.ma.getmaskarray(context)] = np.nan
    if values.ndim != 1:
        _check_one_row(values.shape)
        values = values[0].copy()
    return _numbers(_all_columns(len(values)), values, len(values))


def _sparse(context: Any) -> Numbers:
    _check_one_row(context.shape)
    width = context.shape[-1]
    _check_width(width)
    row = context.tocsr()
    if row.dtype.kind not in "biuf":
        raise InputError(f"A sparse context holds real numbers, not {row.dtype}.")
    indices, values = row.indices[: row.nnz], row.data[: row.nnz].astype(np.float64)
    if not (indices[1:] > indices[:-1]).all():  # Not SciPy's flag, which misses edits in place.
        indices, position = np.unique(indices, return_inverse=True)
        values = np.bincount(position, values).astype(np.float64)
    if len(indices) and not (indices[0] >= 0 and indices[-1] < width):
        raise InputError(f"The sparse context lists a column outside its own width of {width:,}.")
    return _numbers(indices.astype(np.int32), values, width)


def _check_one_row(shape: tuple[int, ...]) -> None:
    if shape[:-1] not in ((), (1,)):
        raise InputError(f"A context is one row, but this array has the shape {shape}.")


def _check_width(width: int) -> None:
    if width > MAX_FEATURES:
        raise InputError(f"The context has {width:,} columns, and the limit is {MAX_FEATURES:,}.")


@lru_cache(maxsize=8)
def _all_columns(width: int) -> Indices:
    _check_width(width)
    return np.arange(width, dtype=np.int32)


def _numbers(indices: Indices, values: Doubles, width: int) -> Numbers:
    finite = np.isfinite(values)
    if 0 in finite.tobytes():  # On a short row, several times faster than finite.all().
        at = np.argmin(finite)
        what = "missing (NaN)" if math.isnan(values[at]) else "infinite"
        raise InputError(
            f"Column {indices[at]} of the context is {what}. An array must be finite; "
            "in a dict, None marks a missing value."
        )
    return Numbers(indices, values, width)

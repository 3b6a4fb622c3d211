"""A context as JSON can hold it, from which `parse` gets the very same fields."""

import datetime
import math
from collections.abc import Mapping
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from onebit.encoding.fields import calendar


def plain(value: Any) -> Any:
    """For a field's value, or a mapping of them, that `fields_of` has accepted."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, np.datetime64 | np.timedelta64):
        return plain(value.astype(f"{value.dtype.char}8[us]").item())
    if isinstance(value, Integral):
        return int(value)
    if isinstance(value, float | Real | Decimal):
        return None if math.isnan(value) else float(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.bool_):
        return plain(value.tolist())
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    # pandas' NaT is a date that differs from itself, and its NA is all that is left.
    return calendar(value) if isinstance(value, datetime.date) and value == value else None

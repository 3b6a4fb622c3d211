"""One context, in whatever form a user has it, checked and brought to plain values."""

import datetime as dt
import math
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from numbers import Integral, Real
from typing import Any
from uuid import UUID

import numpy as np

from onebit.encoding.fields import Scalar, iso_text
from onebit.encoding.literals import Moment, in_utc, literal
from onebit.encoding.names import INSIDE, is_prose, outermost, shown
from onebit.engine.arrays import Doubles, Indices, Singles
from onebit.errors import InputError, quote
from onebit.limits import MAX_FEATURES, MAX_NESTING

_DOUBLE = np.dtype(np.float64)
_TOP_BYTES = slice(7 if sys.byteorder == "little" else 0, None, 8)
"""Of each double: its sign and all but four bits of its exponent."""
_NUMBER_OR_NONE = frozenset({float, int, np.float64, np.float32, np.int64, np.int32, type(None)})


@dataclass(slots=True)
class Numbers:
    """Numbers that are known by position: a whole context, or a vector in one."""

    indices: Indices
    values: Doubles
    width: int


@dataclass(slots=True)
class Tag:
    """A string in a list. It is always text, and its place means nothing."""

    text: str


@dataclass(slots=True)
class Embedded:
    """A context with the embedding of its prose, which is empty if it has none."""

    context: dict[Any, Any] | str
    vector: Singles


Parsed = dict[Any, Any] | str | Numbers | Embedded
Leaf = tuple[str, Scalar | Tag | Numbers]
"""A path and its value."""


def parse(context: Any) -> Parsed:
    """No context gives no fields. Call it outside an agent's lock, since it may run the user's code."""
    if type(context) is dict:
        return context
    if type(context) is np.ndarray:
        if context.ndim == 1 and context.dtype is _DOUBLE:
            return _numbers(_all_columns(width := len(context)), context.copy(), width)
        return _dense(context)
    if context is None:
        return {}
    if type(context) is Numbers or type(context) is Embedded:
        return context
    if (named := _by_name(context)) is not None:
        return named if isinstance(named, str) else dict(named)
    return _sparse(context) if hasattr(context, "tocsr") else _dense(context)


def check(context: Any) -> None:
    """Refuse what no encoder would take."""
    if isinstance(parsed := parse(context), dict):
        for key, value in parsed.items():
            if type(value) is not str:
                list(leaves(str(key), value))


def prose_of(context: Mapping[Any, Any] | str) -> str:
    """All its free text. The shortest comes first, so that a long body does not cut a subject off."""
    fields = {"text": context} if isinstance(context, str) else context
    found = (leaf for key, value in fields.items() for leaf in leaves(str(key), value))
    strings = ((path, leaf.text if isinstance(leaf, Tag) else leaf) for path, leaf in found)
    texts = [
        text.strip()
        for path, text in strings
        if isinstance(text, str) and is_prose(path, text) and isinstance(literal(text), str)
    ]
    return "\n".join(sorted(filter(None, texts), key=lambda text: (len(text), text)))


def leaves(path: str, value: Any, depth: int = 1) -> Iterator[Leaf]:
    """What a field holds, less what is missing."""
    if type(value) in (float, int) and abs(value) < sys.float_info.max:  # The checks below are slow.
        yield path, value
    elif not isinstance(value, Mapping | list | tuple | set | frozenset | np.ndarray):
        if (single := scalar(path, value)) is not None:
            yield path, single
    elif depth >= MAX_NESTING:
        field = shown(outermost(path))
        raise InputError(f"The context's field {field} is nested deeper than the limit of {MAX_NESTING}.")
    elif isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(f"{path}{INSIDE}{key}", item, depth + 1)
    elif isinstance(value, set | frozenset):
        yield from ((path, Tag(member)) for member in sorted(map(str, value)))
    elif (numbers := vector(path, value)) is not None:
        yield path, numbers
    elif isinstance(value, np.ndarray):
        yield from leaves(path, value.tolist(), depth)
    else:
        for position, item in enumerate(value):
            if isinstance(item, str) and not (item[:4].isdigit() and isinstance(literal(item), Moment)):
                yield path, Tag(item)
            else:
                yield from leaves(f"{path}{INSIDE}{position}", item, depth + 1)


def vector(path: str, items: Any) -> Numbers | None:
    """A copy of a list or an array of numbers, less the missing ones. None for any other."""
    if type(items) is np.ndarray:
        if items.ndim != 1 or items.dtype.kind not in "fiu":
            return None
    elif isinstance(items, np.ndarray) or not _NUMBER_OR_NONE.issuperset(map(type, items)):
        return None
    try:
        numbers = np.array(items, np.float64)
    except OverflowError:
        return None
    finite, width = np.isfinite(numbers), len(numbers)
    if 0 not in finite.tobytes():
        return Numbers(_all_columns(width), numbers, width) if width else None
    if (infinite := np.isinf(numbers)).any():
        raise _too_large(f"{path}{INSIDE}{infinite.argmax()}")
    return Numbers(np.flatnonzero(finite).astype(np.int32), numbers[finite], width)


def scalar(path: str, value: Any) -> Scalar | None:
    """None if it is missing. A duration, or a time of day, is its seconds."""
    if value is None or isinstance(value, str | bool):
        return value
    if isinstance(value, np.bool_):
        return bool(value)
    if isinstance(value, np.datetime64 | np.timedelta64):
        return scalar(path, value.astype(f"{value.dtype.char}8[us]").item())
    if isinstance(value, float | Real | Decimal):
        try:
            number = float(value)
        except (OverflowError, ValueError):
            number = math.inf
        if math.isinf(number):
            raise _too_large(path)
        return None if math.isnan(number) else int(value) if isinstance(value, Integral) else number
    if (pandas := sys.modules.get("pandas")) and (value is pandas.NA or value is pandas.NaT):
        return None
    if isinstance(value, dt.datetime):
        moment = dt.datetime.combine(value.date(), value.timetz())  # A plain one, even of a Timestamp.
        try:
            in_utc(moment)
        except OverflowError:
            raise _too_large(path) from None
        return moment
    if isinstance(value, dt.date):
        return dt.datetime.combine(value, dt.time())
    if isinstance(value, dt.time):
        value = dt.datetime.combine(dt.date.min, value, None) - dt.datetime.min
    if isinstance(value, dt.timedelta):
        return value.total_seconds()
    if is_name(type(value)):
        return str(value)
    raise InputError(
        f"The context's field {shown(path)} holds a {type(value).__name__}. "
        "Give a number, boolean, string, date, duration, list, dict or None."
    )


def is_name(kind: type) -> bool:
    """Whether its values stand for the text that a CSV file would have of them."""
    pandas = sys.modules.get("pandas")
    return issubclass(kind, (UUID, pandas.Interval, pandas.Period) if pandas else UUID)


def plain(value: Any) -> Any:
    """A checked field's value, or a mapping of them, as JSON can hold it. It is encoded the same."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, np.ndarray):
        return plain(value.tolist())
    if isinstance(value, set | frozenset):
        return sorted(map(str, value))
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    single = scalar("", value)
    return iso_text(single) if isinstance(single, dt.datetime) else single


def _too_large(path: str) -> InputError:
    return InputError(
        f"The context's field {shown(path)} is infinite or too large. Use None if it is missing."
    )


def _by_name(context: Any) -> Mapping[object, Any] | str | None:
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
    # On a short row this is four times as fast as isfinite, which then only has the huge to tell apart.
    tops = values.tobytes()[_TOP_BYTES]
    if (0x7F in tops or 0xFF in tops) and not (finite := np.isfinite(values)).all():
        at = np.argmin(finite)
        what = "missing (NaN)" if math.isnan(values[at]) else "infinite"
        raise InputError(
            f"Column {indices[at]} of the context is {what}. An array must be finite; "
            "in a dict, None marks a missing value."
        )
    return Numbers(indices, values, width)

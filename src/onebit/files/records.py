"""Tables from Python values: JSON records, lists of dicts, and columns of mixed objects."""

import datetime
import numbers
from collections.abc import Mapping, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import polars as pl

from onebit.encoding.contexts import is_name
from onebit.errors import InputError, quote
from onebit.files.columns import too_deep
from onebit.files.origin import Origin
from onebit.files.table import Table, column_names
from onebit.limits import MAX_NESTING

# Every key becomes a column as long as the table, however few rows use it.
_MOST_CELLS = 2**28

_KINDS: dict[str, Any] = {
    "boolean": bool | np.bool_,
    "text": str,
    "duration": datetime.timedelta,
    "integer": numbers.Integral,
    "number": numbers.Real | Decimal,
    "date": datetime.date,
    "time": datetime.time,
    "object": Mapping,
    "list": list | tuple | set | frozenset | np.ndarray,
}


def table_of_records(records: Sequence[Mapping[Any, object]], origin: Origin) -> Table:
    return table_of_columns(_fields(records, origin.name), origin)


def table_of_columns(columns: Mapping[str, Sequence[object] | pl.Series], origin: Origin) -> Table:
    """Text mixed with numbers is left untyped, to be judged like the cells of a CSV file."""
    series, untyped = {}, set()
    for name, values in columns.items():
        if isinstance(values, pl.Series):
            series[name] = values
            continue
        series[name] = _series(values, name, origin, 1)
        if series[name].dtype == pl.String and not all(
            isinstance(value, str) or _absent(value) for value in values
        ):
            untyped.add(name)
    return Table(series, origin, frozenset(untyped))


def _fields(records: Sequence[Any], place: str) -> dict[str, list[object]]:
    keys = list(dict.fromkeys(key for record in records if record for key in record))
    if len(keys) * len(records) > _MOST_CELLS:
        raise InputError(
            f"{place} has {len(keys):,} different keys in {len(records):,} records, and the limit is "
            f"{_MOST_CELLS:,} cells. Give rare keys as a list of words, or the data as sparse rows."
        )
    names = column_names([_encodable(str(key)) for key in keys], place)
    return {
        name: [record.get(key) if record else None for record in records]
        for name, key in zip(names, keys, strict=True)
    }


def _encodable(text: str) -> str:
    """JSON can hold half of an emoji, where a text was cut short. UTF-8 cannot."""
    return text.encode(errors="replace").decode()


def _absent(value: object) -> bool:
    return value is None or (isinstance(value, float) and value != value)


def _series(values: Sequence[Any], name: str, origin: Origin, depth: int) -> pl.Series:
    kind_of = {
        cls: next((kind for kind, classes in _KINDS.items() if issubclass(cls, classes)), None)
        if not is_name(cls)
        else "text"
        for cls in set(map(type, values)) - {type(None)}
    }
    if None in kind_of.values():
        row = next(row for row, value in enumerate(values) if kind_of.get(type(value), "") is None)
        raise InputError(
            f"{origin.at(row, name)}: {quote(values[row])} cannot be a feature. "
            "Use numbers, booleans, text, dates, lists or dicts."
        )
    kinds = set(kind_of.values())
    if "number" in kinds and len(kinds) > 1 and any(value is not None and _absent(value) for value in values):
        return _series([None if _absent(value) else value for value in values], name, origin, depth)
    if kinds & {"object", "list"}:
        if depth >= MAX_NESTING:
            raise too_deep(f"{origin.name}, column {quote(name)}")
        return (_lists if "list" in kinds else _objects)(values, name, origin, depth + 1)
    if kinds == {"boolean"}:
        return pl.Series([None if value is None else bool(value) for value in values], dtype=pl.Boolean)
    if kinds == {"integer"} and all(value is None or -(2**63) <= value < 2**63 for value in values):
        return pl.Series([None if value is None else int(value) for value in values], dtype=pl.Int64)
    if kinds <= {"boolean", "integer", "number"}:
        try:
            return pl.Series(np.array(values, np.float64))
        except OverflowError:
            raise InputError(
                f"{origin.name}, column {quote(name)} holds a number beyond 1e308. Scale it down."
            ) from None
    if len(kind_of) == 1 and kinds <= {"date", "time", "duration"}:
        return pl.Series(values, strict=False)
    texts = [None if value is None else str(value) for value in values]
    try:
        return pl.Series(texts, dtype=pl.String)
    except UnicodeEncodeError:
        return pl.Series([text and _encodable(text) for text in texts], dtype=pl.String)


def _objects(values: Sequence[Any], name: str, origin: Origin, depth: int) -> pl.Series:
    for row, value in enumerate(values):
        if value is not None and not isinstance(value, Mapping):
            raise InputError(
                f"{origin.at(row, name)}: {quote(value)} stands where other rows have an object. "
                "Give the field one shape throughout."
            )
    fields = _fields(values, f"{origin.name}, column {quote(name)}")
    if not fields:
        return pl.Series([None] * len(values), dtype=pl.Float64)
    columns = {key: _series(field, f"{name}.{key}", origin, depth) for key, field in fields.items()}
    present = pl.Series([value is not None for value in values])
    return pl.select(pl.when(present).then(pl.DataFrame(columns).to_struct())).to_series()


def _lists(values: Sequence[Any], name: str, origin: Origin, depth: int) -> pl.Series:
    lists = [_items(value) for value in values]
    lengths = [len(items) for items in lists]
    rows = np.arange(len(values)) if origin.numbers is None else origin.numbers
    item_origin = Origin(origin.name, np.repeat(rows, lengths), origin.unit)
    flat = _series([item for items in lists for item in items], name, item_origin, depth)
    spans = pairwise(accumulate(lengths, initial=0))
    parts = [
        None if value is None else flat[start:end] for value, (start, end) in zip(values, spans, strict=True)
    ]
    return pl.Series(parts, dtype=pl.List(flat.dtype))


def _items(value: Any) -> list[object]:
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return list(value)
    return [] if value is None else [value]

"""From dicts and text to named numbers.

A name is a field's path, alone for a number, or followed by a word or by a whole short string.
The parts are joined by control characters, so no text can pass for another field.
"""

import datetime
import math
import re
import sys
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from onebit.errors import InputError, quote
from onebit.limits import MAX_NESTING

Fields = dict[str, float]

_INSIDE, _WORD, _WHOLE = "\x1f", "\x1e", "\x1d"
_LONGEST_CATEGORY = 64
_LARGEST = sys.float_info.max
# Chinese, Japanese and Thai have no spaces, so each of their characters is a word.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Indic vowel signs are not \w, but belong to their word. Symbols and emoji are words by themselves.
_TOKEN = re.compile(
    f"[{_UNSPACED}\u2600-\u27bf\U0001f300-\U0001faff]|(?:[^\\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
)
_ASCII_WORDS = bytes(ord(c.lower()) if re.match(r"\w", c, re.ASCII) else 32 for c in map(chr, range(256)))


def fields_of(context: Mapping[object, Any] | str) -> Fields:
    fields: Fields = {}
    if isinstance(context, str):
        add_field(fields, "", context, 0)
        return fields
    for key, value in context.items():
        kind, path = type(value), key if type(key) is str else str(key)
        if (kind is float or kind is int) and -_LARGEST < value < _LARGEST:  # The commonest cases first.
            fields[path] = value
        elif kind is str:
            fields |= _short_text(path, value) if len(value) <= _LONGEST_CATEGORY else _words(path, value)
        elif value is not None:
            add_field(fields, path, value, 1)
    return fields


def add_field(fields: Fields, path: str, value: object, depth: int) -> None:
    if isinstance(value, str):
        fields.update(_short_text(path, value) if len(value) <= _LONGEST_CATEGORY else _words(path, value))
    elif isinstance(value, bool | np.bool_):
        fields[path + _WORD + ("true" if value else "false")] = 1.0
    elif isinstance(value, np.datetime64 | np.timedelta64):
        add_field(fields, path, value.astype(f"{value.dtype.char}8[us]").item(), depth)
    elif isinstance(value, float | int | Real | Decimal):
        _add_number(fields, path, value)
    elif value is None or _is_pandas_missing(value):
        pass
    elif isinstance(value, Mapping | list | tuple | set | frozenset | np.ndarray):
        _add_nested(fields, path, value, depth + 1)
    elif isinstance(value, datetime.date):
        _add_nested(fields, path, calendar(value), depth)
    elif isinstance(value, datetime.timedelta):
        fields[path] = value.total_seconds()
    else:
        raise InputError(
            f"The context's field {_shown(path)} holds a {type(value).__name__}. "
            "Give a number, boolean, string, date, duration, list, dict or None."
        )


def describe(name: str) -> tuple[str, str | None]:
    """A name's field as a user would write it, and its word or category if it has one."""
    path, marker, text = name.replace(_WHOLE, _WORD, 1).partition(_WORD)
    return path.replace(_INSIDE, "."), text if marker else None


def _add_number(fields: Fields, path: str, value: float | Real | Decimal) -> None:
    try:
        number = float(value)
    except (OverflowError, ValueError):
        number = math.inf
    if math.isinf(number):
        raise InputError(
            f"The context's field {_shown(path)} is infinite or too large. Use None if it is missing."
        )
    if not math.isnan(number):
        fields[path] = number


def _add_nested(fields: Fields, path: str, value: object, depth: int) -> None:
    if depth > MAX_NESTING:
        field = _shown(path.partition(_INSIDE)[0])
        raise InputError(f"The context's field {field} is nested deeper than the limit of {MAX_NESTING}.")
    if isinstance(value, Mapping):
        for key, item in value.items():
            add_field(fields, f"{path}{_INSIDE}{key}", item, depth)
    elif isinstance(value, set | frozenset):
        for member in sorted(map(str, value)):
            add_field(fields, path, member, depth)
    elif isinstance(value, np.ndarray):
        add_field(fields, path, value.tolist(), depth - 1)
    elif isinstance(value, list | tuple):
        # Strings in a list are tags, whose order means nothing. For other items the position is the name.
        for position, item in enumerate(value):
            add_field(fields, path if isinstance(item, str) else f"{path}{_INSIDE}{position}", item, depth)


def calendar(moment: datetime.date) -> dict[str, str]:
    """The parts of a date that come round again, as categories."""
    parts = {"month": str(moment.month), "weekday": str(moment.isoweekday())}
    return parts | {"hour": str(moment.hour)} if isinstance(moment, datetime.datetime) else parts


def _words(path: str, text: str) -> Fields:
    if text.isascii():
        tokens = text.encode().translate(_ASCII_WORDS).decode().split()
    else:
        tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold())
    prefix = path + _WORD
    return {prefix + word: 1.0 for word in tokens}


@lru_cache(maxsize=4096)
def _short_text(path: str, text: str) -> Fields:
    """Its words, and the string itself where they lose something: "A+" is not "a-"."""
    fields, text = _words(path, text), text.strip()
    if text and path + _WORD + text not in fields:
        fields[path + _WHOLE + text] = 1.0
    return fields


def _is_pandas_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and (value is pandas.NA or value is pandas.NaT)


def _shown(path: str) -> str:
    return quote(describe(path)[0])

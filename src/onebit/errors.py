"""The errors that onebit raises, and the wording that they share."""

import difflib
import math
import reprlib
from collections.abc import Iterable
from numbers import Integral


class Error(Exception):
    """The base of every error that onebit raises."""


class InputError(Error, ValueError):
    """An argument or a file cannot be used. Nothing was changed."""


class UnknownDecision(Error, LookupError):
    """Feedback for a decision that was never issued, is already learned, or was dropped."""


class ModelFileError(Error):
    """A model file is missing, damaged, or written in a newer format."""


class Unavailable(Error):
    """The service did not answer in time, or cannot take requests just now."""


_short = reprlib.Repr()
_short.maxstring = _short.maxother = 80


def quote(value: object) -> str:
    """A user's value as it appears in a message: its repr, cut short if long."""
    return _short.repr(value)


def whole_number(value: object, name: str, least: int = 1, most: int | None = None) -> int:
    """An argument that must be one, from `least` to `most`."""
    if (
        isinstance(value, Integral)
        and not isinstance(value, bool)
        and least <= int(value) <= (most or math.inf)
    ):
        return int(value)
    allowed = f", {least} or more" if most is None else f" from {least} to {most:,}"
    raise InputError(f"{name} must be a whole number{allowed}, not {quote(value)}.")


def suggest(name: object, known: Iterable[object]) -> str:
    """A sentence to follow "unknown name": the nearest known name, or else the first few."""
    names = list(known)
    by_spelling = {str(each).casefold(): each for each in names}
    nearest = difflib.get_close_matches(str(name).casefold(), by_spelling, n=1)
    if nearest:
        return f"Did you mean {quote(by_spelling[nearest[0]])}?"
    if not names:
        return "There are none to choose from."
    return f"Choose from {', '.join(map(quote, names[:20]))}{', ...' if len(names) > 20 else '.'}"

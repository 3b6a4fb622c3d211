"""Vowpal Wabbit's features, from text or JSON, as the dicts that `choose` takes."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import Any

from onebit.encoding.spelling import NUMBER
from onebit.errors import InputError, quote
from onebit.limits import MAX_NESTING
from onebit.logs.vw.events import Features

VALUE = re.compile(rf"{NUMBER}|(?i:[+-]?(?:nan|inf|infinity))")


def text_features(text: str) -> Features:
    """From what follows a line's first bar: a dict for each namespace that has a name."""
    spaces: dict[str, Features] = {}
    for part in text.split("|"):
        if words := part.split():
            name, _, weight = ("" if part[0].isspace() else words.pop(0)).partition(":")
            if weight and not VALUE.fullmatch(weight):
                raise InputError(
                    f"the namespace {quote(name)} has the weight {quote(weight)}. Give a number."
                )
            _add_words(spaces.setdefault(name, {}), words, float(weight or 1))
    plain = spaces.pop("", {})
    spaces = {name: space for name, space in spaces.items() if space}
    return plain | spaces if plain.keys().isdisjoint(spaces) else {"": plain} | spaces


def json_features(pairs: Iterable[tuple[str, Any]], depth: int = 1) -> Features:
    """Without the keys that start with an underscore, which are not features, except for `_text`."""
    if depth > MAX_NESTING:
        raise InputError(f"the features are nested deeper than the limit of {MAX_NESTING}.")
    features: Features = {}
    for key, value in pairs:
        if value is None or (key.startswith("_") and key != "_text"):
            continue
        if not isinstance(value, dict | list):
            _add(features, key, value)
            continue
        # The objects of a list are one namespace, whatever their order.
        members = [value] if isinstance(value, dict) else value
        inner = [pair for each in members if isinstance(each, dict) for pair in each.items()]
        if inner and (space := json_features(inner, depth + 1)):
            _add(features, key, space)
        if any(not isinstance(each, dict | None) for each in members):
            _add(features, key, [each for each in members if not isinstance(each, dict)])
    return features


def _add_words(space: Features, words: Sequence[str], weight: float) -> None:
    for position, word in enumerate(words):
        name, colon, written = word.partition(":")
        name, value = (
            (name or str(position), weight * float(written))
            if colon and VALUE.fullmatch(written)
            else (word, weight)
        )
        if math.isinf(value):
            raise InputError(f"the feature {quote(word)} is infinite. Give a finite number.")
        key, _, category = name.partition(":" if ":" in name else "=")
        if category and value != 0:
            _add(space, key, category)
        # A category has no room for an amount, which therefore gets a field of its own.
        if not category or value not in (0, 1):
            _add(space, name, value)


def _add(space: Features, key: str, value: Any) -> None:
    """A name that comes again adds to what is there, as every feature counts in Vowpal Wabbit."""
    while key in space:
        if (both := _joined(key, space[key], value)) is not None:
            value = both
            break
        key += ":"  # A value of another kind has the name already.
    space[key] = value


def _joined(key: str, earlier: Any, later: Any) -> Any:
    """None for two values of different kinds."""
    match earlier, later:
        case dict(), dict():
            for name, value in later.items():
                _add(earlier, name, value)
            return earlier
        case bool(), bool():
            return earlier or later
        case int() | float(), int() | float():
            return _sum(key, earlier, later)
        case str(), str() if key == "_text":
            return f"{earlier} {later}"
        case str(), str() if earlier == later:
            return earlier
        case str() | [str(), *_], str() | [str(), *_]:
            tags = [earlier] if isinstance(earlier, str) else earlier
            tags += [later] if isinstance(later, str) else later
            return tags
        case list(), list() if all(isinstance(each, int | float) for each in earlier + later):
            return [_sum(key, *pair) for pair in zip_longest(earlier, later, fillvalue=0)]
    return None


def _sum(key: str, earlier: float, later: float) -> float:
    try:
        return math.fsum((earlier, later))
    except (OverflowError, ValueError):
        raise InputError(f"the feature {quote(key)} is infinite. Give a finite number.") from None

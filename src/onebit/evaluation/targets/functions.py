"""A user's function from a context to probabilities, as a target."""

import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import repeat
from numbers import Real
from typing import Any

import numpy as np

from onebit.agents.actions import Name, check_name
from onebit.errors import InputError, quote, suggest
from onebit.logs.log import Log

_SLACK = 1e-4


def places_of(log: Log) -> dict[Name, int]:
    """Where each name is in the log's. A file may spell the action 3 as "3", or the other way round."""
    places: dict[Name, int] = {str(name): place for place, name in enumerate(log.names)}
    return places | {name: place for place, name in enumerate(log.names)}


def answers_of(function: Callable[..., object], log: Log, notes: list[str]) -> Iterator[dict[int, float]]:
    """Each row's probabilities for its allowed actions. The first action that the log lacks is noted."""
    places, strange, offer, allowed = places_of(log), False, -1, None
    brought = log.candidates if log.candidates and _takes_candidates(function) else repeat(None)
    for row, context, candidates in zip(range(len(log)), log.each_context(), brought, strict=False):
        asked = function if candidates is None else partial(function, candidates=candidates)
        found = defaultdict[int, float](float)
        for name, probability in _answer(asked, context, row + 1, log.source).items():
            if (place := places.get(name, places.get(str(name)))) is not None:
                found[place] += probability
            elif probability and not strange:
                strange = True
                notes.append(f"The log has no action {quote(name)}. {suggest(name, log.names)}")
        if log.offers and log.offers.of_rows[row] != offer:
            offer, allowed = log.offers.of_rows[row], set(log.offers.of(row).tolist())
        yield found if allowed is None else {place: each for place, each in found.items() if place in allowed}


def _takes_candidates(function: Callable[..., object]) -> bool:
    try:
        return "candidates" in inspect.signature(function).parameters
    except ValueError:  # Some built-in functions have no signature.
        return False


def _answer(function: Callable[[Any], object], context: Any, row: int, source: str) -> dict[Name, float]:
    try:
        answer = function(context)
    except Exception as error:
        error.add_note(f"The target raised this at row {row:,} of {source}.")
        raise
    try:
        return _checked(answer)
    except InputError as error:
        raise InputError(f"The target's answer for row {row:,} of {source}: {error}") from None


def _checked(answer: object) -> dict[Name, float]:
    if not isinstance(answer, Mapping):
        try:
            return {check_name(answer): 1.0}
        except InputError:
            raise InputError(
                f"{quote(answer)} is neither an action's name nor a mapping from names to probabilities."
            ) from None
    for name, value in answer.items():
        number = type(value) is float or isinstance(value, Real | np.bool_)
        if not (number and 0 <= value <= 1 + _SLACK):
            raise InputError(f"{quote(name)} has the probability {quote(value)}, which is not from 0 to 1.")
    if abs((total := math.fsum(answer.values())) - 1.0) > _SLACK:
        raise InputError(f"its probabilities sum to {total:g}, not 1.")
    return {check_name(name): float(value) / total for name, value in answer.items()}

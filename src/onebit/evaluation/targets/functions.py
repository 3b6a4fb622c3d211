"""A user's function from a context to probabilities, as a target."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, repeat
from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from onebit.agents.actions import Name, check_name
from onebit.engine.arrays import Doubles
from onebit.errors import InputError, quote, suggest
from onebit.logs.log import Log

_CELLS = 2**18
_SLACK = 1e-4


def places_of(log: Log) -> dict[Name, int]:
    """Where each name is in the log's. A file may spell the action 3 as "3", or the other way round."""
    places: dict[Name, int] = {str(name): place for place, name in enumerate(log.names)}
    return places | {name: place for place, name in enumerate(log.names)}


def matrices_of(function: Callable[[Any], object], log: Log, notes: list[str]) -> Iterator[Doubles]:
    """Rows x actions. Actions that the log lacks are left out, and the first of them is noted."""
    places, width, strange = places_of(log), len(log.names), False
    contexts, height = iter(_contexts(log)), max(_CELLS // width, 1)
    for start in range(0, len(log), height):
        matrix = np.zeros((min(height, len(log) - start), width))
        for row, context in enumerate(islice(contexts, len(matrix))):
            for name, probability in _answer(function, context, start + row + 1, log.source).items():
                if (place := places.get(name, places.get(str(name)))) is not None:
                    matrix[row, place] += probability
                elif probability and not strange:
                    strange = True
                    notes.append(f"The log has no action {quote(name)}. {suggest(name, log.names)}")
        yield matrix * log.offers.masks(slice(start, start + len(matrix)), width) if log.offers else matrix


def _contexts(log: Log) -> Iterable[Any]:
    if isinstance(log.contexts, pl.DataFrame):
        return log.contexts.iter_rows(named=True) if log.contexts.width else repeat(None)
    return repeat(None) if log.contexts is None else log.contexts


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

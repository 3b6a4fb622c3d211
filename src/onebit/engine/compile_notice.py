"""Tells the user that onebit is compiling, and for about how long."""

import gc
import logging
import sys
import time
from contextlib import suppress
from types import FunctionType
from typing import Any

from numba.core import event

from onebit.engine.ingredients import Ingredients

_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_WORTH_ANOTHER_NOTICE = 4.0
"""In seconds. A process's first wait is announced however short it is."""

# Fitted to the default and published policies, on a machine where `_pace` is 1.
_SECONDS_TO_START, _SECONDS_AN_ENTRY = 0.6, 0.1
_SECONDS_TO_TRANSLATE, _SECONDS_TO_OPTIMISE = 2e-4, 2e-4
"""For each byte of bytecode. A kernel is translated once in a process, but optimised in every entry."""
_SECONDS_FOR_PACE = 0.037

_log = logging.getLogger(__name__)


class WhileCompiling(event.Listener):  # type: ignore[misc]
    """Announces the waits, and keeps Python from scanning Numba's millions of objects for garbage.

    Numba's compiler lock is held throughout, so only one thread is ever here.
    """

    def __init__(self) -> None:
        self._outermost: Any = None
        self._threshold = 0
        self._translated: set[FunctionType] = set()

    def on_start(self, started: Any) -> None:
        function = started.data["dispatcher"].py_func
        if self._outermost is not None or not (function.__module__ or "").startswith("onebit."):
            return
        self._outermost, self._threshold = started.data["dispatcher"], gc.get_threshold()[0]
        if 0 < self._threshold < _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        if _is_logged() or _is_terminal():
            self._announce(function)

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self._outermost:
            self._outermost = None
            gc.set_threshold(self._threshold)

    def _announce(self, function: FunctionType) -> None:
        is_first, reached = not self._translated, set(Ingredients(function).functions)
        seconds = _pace() * (
            _SECONDS_TO_START * is_first
            + _SECONDS_AN_ENTRY
            + _SECONDS_TO_TRANSLATE * _size(reached - self._translated)
            + _SECONDS_TO_OPTIMISE * _size(reached)
        )
        self._translated |= reached
        if is_first:
            _say(f"Compiling for this machine: about {max(seconds, 1):.0f} s. Later runs skip it.")
        elif seconds >= _WORTH_ANOTHER_NOTICE:
            _say(f"Compiling another part: about {seconds:.0f} s.")


def _size(functions: set[FunctionType]) -> int:
    return sum(len(each.__code__.co_code) for each in functions)


def _pace() -> float:
    """How slowly Python runs here and now, which other programs' load is part of."""
    started = time.perf_counter()
    for number in range(300_000):  # It makes no containers, which could set off the garbage collector.
        f"{number}".isdigit()
    return (time.perf_counter() - started) / _SECONDS_FOR_PACE


def _say(notice: str) -> None:
    """To a program that listens to the log, as the command line does, or else to a person at a terminal."""
    if _is_logged():
        _log.info(notice)
        return
    with suppress(OSError, ValueError):
        print(f"onebit: {notice}", file=sys.stderr, flush=True)


def _is_logged() -> bool:
    return _log.isEnabledFor(logging.INFO) and _log.hasHandlers()


def _is_terminal() -> bool:
    with suppress(AttributeError, OSError, ValueError):  # stderr may be None, broken or closed.
        return sys.stderr.isatty()
    return False

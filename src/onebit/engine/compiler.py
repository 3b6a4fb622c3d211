"""How onebit's functions are compiled: `kernel` marks a part, `entry` makes one callable from Python."""

import gc
import hashlib
import inspect
import logging
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import register_jitable

from onebit.engine.numba_internals import deferred
from onebit.engine.numba_internals.cache import Cache
from onebit.engine.numba_internals.deferred import ENTRY_OPTIONS, KERNEL_OPTIONS

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    # Enough to vectorise sums. Full fastmath would break isnan and infinite scores.
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    # No reference counts: they are atomic operations, on data that threads share, in every call.
    # The price is that compiled code cannot allocate or return arrays.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_OBJECTS_BETWEEN_COLLECTIONS = 200_000
_NOTICE = "Compiling for this machine. It takes some seconds, and later runs skip it."

_log = logging.getLogger(__name__)
_kernels: set[Callable[..., Any]] = set()


def watched(function: Function) -> Function:
    """Have entries that reach `function` compiled again when its file changes."""
    _kernels.add(function)
    _source_digest(function.__code__.co_filename)  # Now, while the file is still what was imported.
    return function


def kernel(function: Function) -> Function:
    """Let compiled code call `function`. From Python it stays the plain function."""
    return cast(Function, register_jitable(forceinline=True, **KERNEL_OPTIONS, **_OPTIONS)(watched(function)))


def routine(function: Function) -> Function:
    """A `kernel` with enough work to pay for a real call. Not forcing it inline saves compiling time."""
    # Left unsaid, `forceinline` would be inherited from the caller.
    return cast(
        Function, register_jitable(forceinline=False, **KERNEL_OPTIONS, **_OPTIONS)(watched(function))
    )


def entry(function: Function) -> Function:
    """Compile `function` on its first call, free of the GIL, and keep the machine code on disk.

    Numba keys its cache on the function's name and own file, and so misses edits to the kernels that
    it calls; and closures of one name can swap machine code when two processes compile at once.
    A name that ends in a digest of everything the function reaches cures both.
    """
    compiled: Callable[..., Any] | None = None
    lock = threading.Lock()
    watched(function)

    # The digest waits for the first call, when the kernels further down the module exist.
    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            with lock:
                compiled = compiled or _dispatcher(cast(FunctionType, function))
                cast(Any, call).dispatcher = compiled
        return compiled(*arguments)

    call.__doc__ = function.__doc__
    return cast(Function, call)


def step(function: Function) -> Function:
    """An `entry` that must get the same types on every call: it skips Numba's costly look at them."""
    first = entry(function)
    machine_code: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal machine_code
        if machine_code:
            return machine_code(*arguments)
        result = first(*arguments)
        if not numba.config.DISABLE_JIT:
            dispatcher = cast(Any, first).dispatcher
            machine_code = dispatcher.get_overload(dispatcher.signatures[0])
        return result

    return cast(Function, call)


def _dispatcher(function: FunctionType) -> Callable[..., Any]:
    name = function.__name__
    digest = hashlib.sha256("\n".join(_ingredients(function, set())).encode()).hexdigest()
    function.__qualname__ = f"{name}_{digest[:20]}"
    dispatcher = numba.njit(nogil=True, **ENTRY_OPTIONS, **_OPTIONS)(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # No folder is writable.
            dispatcher._cache = Cache(function)
    return cast(Callable[..., Any], dispatcher)


def _ingredients(function: FunctionType, visited: set[FunctionType]) -> Iterator[str]:
    """Everything that shapes the function's machine code: sources, constants and tuple layouts."""
    visited.add(function)
    yield f"{function.__module__}.{function.__name__} {_source_digest(function.__code__.co_filename)}"
    yield _SETTINGS
    reached = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    for module in [value for value in reached.values() if inspect.ismodule(value)]:
        members = {name: vars(module).get(name) for name in function.__code__.co_names}
        reached |= {f"{module.__name__}.{name}": value for name, value in members.items()}
    for name, value in (reached | dict(inspect.getclosurevars(function).nonlocals)).items():
        if isinstance(value, FunctionType) and value in _kernels:
            yield f"{name}={value.__module__}.{value.__name__}"
            if value not in visited:
                yield from _ingredients(value, visited)
        elif isinstance(value, type) and issubclass(value, tuple):
            yield f"{name}={value.__module__}.{value.__name__}{getattr(value, '_fields', ())}"
        elif isinstance(value, int | float | str | tuple | np.generic | np.ndarray):
            yield f"{name}={value!r}"


@cache
def _source_digest(filename: str) -> str:
    try:
        return hashlib.sha256(Path(filename).read_bytes()).hexdigest()
    except OSError:  # Typed at a prompt: Numba does not cache those.
        return filename


# Numba's own cache key ignores the level of optimisation.
_SETTINGS = f"{_source_digest(__file__)} {_source_digest(deferred.__file__)} {numba.config.OPT!r}"


def _announce() -> None:
    """Tell a program that listens to the log, as the command line does, or else a person at a terminal."""
    if _log.isEnabledFor(logging.INFO) and _log.hasHandlers():
        _log.info(_NOTICE)
        return
    with suppress(AttributeError, OSError, ValueError):  # stderr may be None, broken or closed.
        if sys.stderr.isatty():
            print(f"onebit: {_NOTICE}", file=sys.stderr, flush=True)


class _WhileCompiling(event.Listener):  # type: ignore[misc]
    """Announces the first wait, and keeps Python from scanning Numba's millions of objects for garbage.

    Numba's compiler lock is held throughout, so only one thread is ever here.
    """

    announced = False
    outermost: Any = None
    threshold = 0

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if self.outermost is not None or not module.startswith("onebit."):
            return
        if not self.announced:
            self.announced = True
            _announce()
        self.outermost, self.threshold = started.data["dispatcher"], gc.get_threshold()[0]
        if 0 < self.threshold < _OBJECTS_BETWEEN_COLLECTIONS:
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def on_end(self, ended: Any) -> None:
        if ended.data["dispatcher"] is self.outermost:
            self.outermost = None
            gc.set_threshold(self.threshold)


_while_compiling = _WhileCompiling()
event.register("numba:compile", _while_compiling)

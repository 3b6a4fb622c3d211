"""How onebit's functions are compiled: `kernel` marks a part, `entry` makes one callable from Python."""

import hashlib
import threading
from collections.abc import Callable
from types import FunctionType
from typing import Any, cast

import numba
from numba.core import event
from numba.extending import register_jitable

from onebit.engine.compile_notice import WhileCompiling
from onebit.engine.ingredients import Function as Function
from onebit.engine.ingredients import Ingredients, source_digest
from onebit.engine.ingredients import watched as watched
from onebit.engine.numba_internals import deferred, lowering
from onebit.engine.numba_internals.cache import Cache
from onebit.engine.numba_internals.deferred import ENTRY_OPTIONS, KERNEL_OPTIONS

_OPTIONS = {
    # Enough to vectorise sums. Full fastmath would break isnan and infinite scores.
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    # No reference counts: they are atomic operations, on data that threads share, in every call.
    # The price is that compiled code cannot allocate or return arrays.
    "_nrt": False,
    "no_cfunc_wrapper": True,
}
_NUMBA_SETTINGS = ("OPT", "LOOP_VECTORIZE", "SLP_VECTORIZE", "BOUNDSCHECK", "DEBUGINFO_DEFAULT", "DEBUG_JIT")
"""Those that change the machine code, but for the choice of processor."""
_OWN_SOURCES = [source_digest(each) for each in (__file__, deferred.__file__, lowering.__file__)]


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
    """Compile `function` on its first call, free of the GIL, and keep the machine code on disk."""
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
    if numba.config.DISABLE_JIT:
        return function
    settings = [getattr(numba.config, name) for name in _NUMBA_SETTINGS]
    digest = hashlib.sha256(f"{Ingredients(function).digest} {_OWN_SOURCES} {settings}".encode()).hexdigest()
    # It names the symbols, and closures of one name that were compiled by two processes could swap code.
    function.__qualname__ = f"{function.__name__}_{digest[:20]}"
    dispatcher = numba.njit(nogil=True, **ENTRY_OPTIONS, **_OPTIONS)(function)
    dispatcher._cache = Cache(f"{function.__module__}.{function.__name__}", digest)
    return cast(Callable[..., Any], dispatcher)


_while_compiling = WhileCompiling()
event.register("numba:compile", _while_compiling)

"""Everything that shapes a function's machine code: sources, constants and the layouts of tuples."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any, TypeVar

import numpy as np
from numba.core import serialize
from numba.extending import is_jitted

Function = TypeVar("Function", bound=Callable[..., Any])

_watched: set[Callable[..., Any]] = set()


def watched(function: Function) -> Function:
    """Have entries that reach `function` compiled again when its file changes."""
    _watched.add(function)
    source_digest(function.__code__.co_filename)  # Now, while the file is still what was imported.
    return function


@cache
def source_digest(filename: str) -> str:
    try:
        return hashlib.sha256(Path(filename).read_bytes()).hexdigest()
    except OSError:  # Typed at a prompt. Its bytecode tells it apart.
        return ""


class Ingredients:
    """The digest is the same in every process, and wherever the files lie."""

    def __init__(self, function: FunctionType) -> None:
        self.functions: dict[FunctionType, int] = {}
        """All that it reaches, itself included, numbered as they were found."""
        self.digest = hashlib.sha256("\n".join(self._of_function(function)).encode()).hexdigest()

    def _of_function(self, function: FunctionType) -> Iterator[str]:
        is_new = function not in self.functions
        yield f"function {self.functions.setdefault(function, len(self.functions))}"
        if not is_new:
            return
        code = function.__code__
        yield f"{function.__module__}.{function.__name__} {source_digest(code.co_filename)}"
        yield from self._of_value((code, function.__defaults__))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is empty.
                yield from (name, *self._of_value(cell.cell_contents, closed_over=True))
        names = _names_in(code)
        scopes = [function.__globals__]
        scopes += [vars(scopes[0][name]) for name in names if inspect.ismodule(scopes[0].get(name))]
        for scope in scopes:
            for name in names:
                if described := list(self._of_value(scope[name]) if name in scope else ()):
                    yield from (name, *described)

    def _of_value(self, value: Any, *, closed_over: bool = False) -> Iterator[str]:
        if is_jitted(value):
            yield from self._of_function(value.py_func)
        elif isinstance(value, FunctionType) and (closed_over or value in _watched):
            yield from self._of_function(value)
        elif isinstance(value, CodeType):
            yield f"{value.co_code.hex()} {value.co_names}"
            yield from self._of_value(value.co_consts)
        elif isinstance(value, tuple):
            yield f"{len(value)} of {getattr(value, '_fields', ())}"
            for each in value:
                yield from self._of_value(each, closed_over=closed_over)
        elif isinstance(value, type) and issubclass(value, tuple):
            yield f"{value.__module__}.{value.__name__}{getattr(value, '_fields', ())}"
            yield from self._of_value(tuple(getattr(value, "_field_defaults", {}).values()))
        elif isinstance(value, type) and issubclass(value, np.generic):
            yield np.dtype(value).str
        elif isinstance(value, np.generic | np.ndarray):
            yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
        elif isinstance(value, frozenset):
            yield repr(sorted(map(repr, value)))
        elif value is None or isinstance(value, int | float | complex | str | bytes):
            yield repr(value)
        elif closed_over:
            yield hashlib.sha256(serialize.dumps(value)).hexdigest()


def _names_in(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names_in(each))
    return list(dict.fromkeys((*code.co_names, *inner)))

"""Machine code on disk. It only saves time, so no fault in it may stop a run.

Each file holds one entry for one set of types, and is named after a digest of all that it was built from and
for. So a file is valid in any folder on any machine that asks for its name, and no index is needed.
"""

import hashlib
import os
import pickle
import sys
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.types.containers import BaseTuple
from numba.misc.appdirs import user_cache_dir

from onebit.engine.numba_internals.targets import Target, own_target, portable_target

SUFFIX = ".code"
BUILT_WITH = {
    "python": sys.implementation.cache_tag + getattr(sys, "abiflags", ""),
    "numba": numba.__version__,
    "llvmlite": llvmlite.__version__,
}

_PACKAGE = Path(__file__).parents[2]
_UNUSED_SECONDS = 30 * 24 * 3600
_precompiled: set[Path] | None = None


def precompiled_folder() -> Path:
    """What a wheel brings or `onebit compile` fills. Ordinary runs only read it."""
    return Path(os.environ.get("ONEBIT_PRECOMPILED") or _PACKAGE / "precompiled").absolute()


def start_precompiling() -> set[Path]:
    """From now on use that folder alone. The set gathers the files that are needed."""
    global _precompiled
    _precompiled = set()
    return _precompiled


def _cache_folders() -> list[Path]:
    if numba.config.CACHE_DIR:
        return [Path(numba.config.CACHE_DIR, "onebit")]
    return [_PACKAGE / "__pycache__" / "machine_code", Path(user_cache_dir("numba", False), "onebit")]


class Cache(NullCache):  # type: ignore[misc]
    """The files of one entry, whose `digest` covers its sources and settings."""

    def __init__(self, name: str, digest: str) -> None:
        self._name, self._digest = name, digest

    def load_overload(self, arguments: Any, context: Any) -> Any:
        for path in self._places_to_read(arguments):
            with suppress(Exception):  # Unpickling can raise anything.
                compiled = _unpack(path.read_bytes(), context)
                if _precompiled is not None:
                    _precompiled.add(path)
                elif path.parent != precompiled_folder():
                    with suppress(OSError):
                        os.utime(path)  # Marks it as used.
                return compiled
        return None

    def save_overload(self, arguments: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # Addresses, which hold only in this process.
            return
        name = self._file_name(arguments, own_target())
        if _precompiled is not None:
            _write(precompiled_folder() / name, _pack(compiled))
            _precompiled.add(precompiled_folder() / name)
            return
        for folder in _cache_folders():
            with suppress(Exception):
                _write(folder / name, _pack(compiled))
                _prune(folder)
                return

    def _places_to_read(self, arguments: Any) -> Iterator[Path]:
        own = self._file_name(arguments, own_target())
        yield precompiled_folder() / own
        if _precompiled is None:
            yield precompiled_folder() / self._file_name(arguments, portable_target())
            yield from (folder / own for folder in _cache_folders())

    def _file_name(self, arguments: Any, target: Target) -> str:
        key = repr((self._digest, [_layout(each) for each in arguments], target, BUILT_WITH))
        return f"{self._name}.{hashlib.sha256(key.encode()).hexdigest()[:24]}.{target.cpu}{SUFFIX}"


def _layout(type_: Any) -> Any:
    """A named tuple's own text leaves out the names of its fields."""
    if not isinstance(type_, BaseTuple):
        return str(type_)
    named = getattr(type_, "instance_class", tuple)
    return named.__module__, named.__name__, getattr(named, "_fields", ()), [_layout(each) for each in type_]


def _pack(compiled: Any) -> bytes:
    library, module = compiled.library, compiled.library._final_module
    symbols = (*module.functions, *module.global_variables)
    needed = [each.name for each in symbols if each.is_declaration and not each.name.startswith("llvm.")]
    # Numba would add the annotated source, and the bitcode for callers to link. An entry has no callers.
    wrapper = compiled.fndesc.llvm_cpython_wrapper_name
    library._shared_module = llvm.parse_assembly(f'define void @"{wrapper}"() {{ ret void }}')
    try:
        parts = compiled._replace(type_annotation="")._reduce()
    finally:
        library._shared_module = None
    return zlib.compress(serialize.dumps((needed, parts)))


def _unpack(packed: bytes, context: Any) -> Any:
    needed, parts = pickle.loads(zlib.decompress(packed))  # zlib's checksum catches damage.
    if not all(map(llvm.address_of_symbol, needed)):
        context.refresh()  # Seldom needed, and slow: it imports all of Numba, and SciPy's linear algebra.
    return CompileResult._rebuild(context, *parts)


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid.uuid4().hex}.partial{SUFFIX}")
    try:
        partial.write_bytes(content)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _prune(folder: Path) -> None:
    for path in folder.glob(f"*{SUFFIX}"):
        with suppress(OSError):  # Another process may be pruning too.
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                path.unlink()

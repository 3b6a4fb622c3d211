"""Machine code on disk. It only saves time, so no fault in it may stop a run."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any

from numba.core.caching import FunctionCache

_UNUSED_SECONDS = 30 * 24 * 3600


class Cache(FunctionCache):  # type: ignore[misc]
    """The files of one entry. Raises RuntimeError if no folder is writable."""

    def __init__(self, function: FunctionType) -> None:
        super().__init__(function)
        self._function = function
        self._prune()

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # Unpickling a damaged file can raise anything.
            self._discard()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            self._discard()

    def _discard(self) -> None:
        """All of them, or a new index could point at an old file, which is for other types."""
        for path in filter(self._is_own, self._versions()):
            try:
                path.unlink(missing_ok=True)
            except OSError:
                self.disable()

    def _prune(self) -> None:
        """Mark this entry's files as used, and delete its siblings that long have not been."""
        for path in self._versions():
            with suppress(OSError):  # Another process may be pruning too.
                if self._is_own(path):
                    path.touch()
                elif time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                    path.unlink()

    def _versions(self) -> Iterator[Path]:
        module = Path(self._function.__code__.co_filename).stem
        return Path(self.cache_path).glob(f"{module}.{self._function.__name__}_*.nb[ic]")

    def _is_own(self, path: Path) -> bool:
        return self._function.__qualname__ in path.name

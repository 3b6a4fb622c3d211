"""Loads each named data set once, and gives up on a host that does not answer."""

import socket
import warnings
from collections.abc import Collection

from onebit.datasets import Dataset
from onebit.datasets.named import named_set
from onebit.errors import InputError

# The fetchers set no timeout, and try four times. After one failure the others will most likely fail too,
# but each is still asked, since it may have a copy.
_SILENT_SECONDS = 5.0
_SILENT_SECONDS_AFTER_FAILURE = 0.5


class DataCache:
    def __init__(self) -> None:
        self._loaded: dict[str, Dataset] = {}
        self._refused: dict[str, str] = {}

    def get(self, name: str) -> Dataset:
        """Raises an `InputError` that says how to get the data."""
        if name not in self._loaded and name not in self._refused:
            self._load(name)
        if name in self._refused:
            raise InputError(self._refused[name])
        return self._loaded[name]

    def keep_only(self, names: Collection[str]) -> None:
        """Each of the whole RCV1 sets takes most of a gigabyte."""
        self._loaded = {name: data for name, data in self._loaded.items() if name in names}

    def _load(self, name: str) -> None:
        usual = socket.getdefaulttimeout()
        socket.setdefaulttimeout(_SILENT_SECONDS_AFTER_FAILURE if self._refused else _SILENT_SECONDS)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Retry downloading|A network error|Invalid cache")
                self._loaded[name] = named_set(name, None)
        except InputError as error:
            self._refused[name] = str(error)
        finally:
            socket.setdefaulttimeout(usual)

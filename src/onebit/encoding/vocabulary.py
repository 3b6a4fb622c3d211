"""Column numbers for names, in bounded memory. Names are kept as digests, so that no word is saved."""

import hashlib
import logging
import zlib
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import Self

import numpy as np

from onebit.encoding.contexts import Numbers
from onebit.encoding.names import INSIDE, Named, is_gram, is_number, shown, split
from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.state import State
from onebit.errors import InputError

MAX_NAMES = 2**18
LONGEST_NAME = 200
_RESERVED_NUMBERS = 1024

_log = logging.getLogger(__name__)


class Vocabulary:
    """Names get their own columns in order of appearance. Past `limit`, new ones share by hash.

    They share only the later half of those columns, which spares the names that came first, and so are
    likely the common ones. Vectors and the first numbers have reserved columns, which are never shared.
    """

    def __init__(self, limit: int = MAX_NAMES, reserved: int | None = None) -> None:
        self.limit = limit
        self.fixed_reserve = reserved
        """The most reserved columns. By default as many as `limit`."""
        self.known: dict[str, int] = {}
        """The columns of the names met since loading."""
        self.has_grams = False
        self.awaiting_prose: Callable[[], Iterable[str]] = tuple
        """Names that get their columns with the first n-gram: a model that meets no prose needs none."""
        self._columns: dict[int, int] = {}
        self._shareable: list[int] = []
        self._vectors: dict[str, Indices] = {}
        self._warned = False

    def __len__(self) -> int:
        return len(self._columns)

    @property
    def reserved(self) -> int:
        return self.limit if self.fixed_reserve is None else self.fixed_reserve

    @property
    def most(self) -> int:
        """How many columns there may come to be."""
        return self.limit + self.reserved

    def narrow(self, limit: int) -> None:
        """Lower the limit as far as that takes no name's column away."""
        self.limit = min(self.limit, max(limit, len(self._shareable)))

    def copy(self) -> Self:
        other: Self = type(self)(self.limit, self.fixed_reserve)
        other._columns, other._shareable = self._columns.copy(), self._shareable[:]
        other._warned, other.has_grams = self._warned, self.has_grams
        return other

    def needed(self, names: Iterable[str], vectors: Iterable[tuple[str, int]]) -> int:
        """At least as many columns as there would be with these. Refuses vectors that would not fit."""
        reserved = len(self) - len(self._shareable)
        for path, width in vectors:
            if width > (have := len(self._vectors.get(path, ()))):
                fits = width <= self.most
                reserved += sum(self._find(_item(path, i)) < 0 for i in range(have, width)) if fits else width
                if reserved > self.reserved:
                    raise InputError(
                        f"With the {width:,} numbers of {shown(path)}, lists of numbers would take more "
                        f"than this model's limit of {self.reserved:,} columns."
                    )
        new = [name for name in names if name not in self.known and self._find(name) < 0]
        if not self.has_grams and any(map(is_gram, new)):
            new += self.awaiting_prose()
        numbers = min(sum(map(is_number, new)), max(min(_RESERVED_NUMBERS, self.reserved) - reserved, 0))
        shareable = min(len(self._shareable) + len(new) - numbers, max(self.limit, len(self._shareable)))
        return reserved + numbers + shareable

    def look_up(self, named: Named, *, grow: bool) -> dict[int, float]:
        """The values by column. Without `grow`, names that have none are left out."""
        known = self.known
        found = {
            known[name] if name in known else self.column(name, grow=grow): value
            for name, value in named.items()
        }
        found.pop(-1, None)
        return found

    def column(self, name: str, *, grow: bool) -> int:
        """-1 for a name that has none."""
        if grow and not self.has_grams and is_gram(name):
            self.admit_awaiting()
        if (column := self.known.get(name, -1)) >= 0 or (column := self._find(name)) >= 0:
            return column
        reserved = len(self) - len(self._shareable)
        if is_number(name) and reserved < min(_RESERVED_NUMBERS, self.reserved):
            return self._add(name) if grow else -1
        if len(self._shareable) >= self.limit:
            if grow and not self._warned:
                self._warned = True
                _log.warning(
                    "There are more than %s different words and categories, so from now on new ones, "
                    "such as those of %s, share their columns.",
                    *(f"{self.limit:,}", "free text" if is_gram(name) else shown(split(name)[0])),
                )
            return self._shareable[self.limit - 1 - _hash(_short(name)) % ((self.limit + 1) // 2)]
        if grow:
            self._shareable.append(column := self._add(name))
        return column

    def admit_awaiting(self) -> None:
        self.has_grams = True
        for name in self.awaiting_prose():
            self.column(name, grow=True)

    def has_vectors(self, vectors: Mapping[str, Numbers]) -> bool:
        return all(len(self._vectors.get(path, ())) >= each.width for path, each in vectors.items())

    def vector(self, path: str, numbers: Numbers, *, grow: bool) -> tuple[Indices, Doubles]:
        """The columns of a list of numbers, and their values. Without `grow`, the unknown are left out."""
        columns = self._vectors.get(path)
        if columns is None or len(columns) < numbers.width:
            columns = np.array(
                [self.item(path, place, grow=grow) for place in range(numbers.width)], np.int32
            )
            if columns.min() < 0:
                known = columns[numbers.indices] >= 0
                return columns[numbers.indices][known], numbers.values[known]
            self._vectors[path] = columns
        return columns if len(columns) == len(numbers.values) else columns[numbers.indices], numbers.values

    def item(self, path: str, place: int, *, grow: bool) -> int:
        """The column of one number in a list."""
        column = self._find(name := _item(path, place))
        return self._add(name) if grow and column < 0 else column

    def arrays(self) -> State:
        shareable = np.zeros(len(self), np.bool_)
        shareable[self._shareable] = True
        return {"digests": np.fromiter(self._columns, np.int64, len(self)), "shareable": shareable}

    def restore(self, digests: Longs, shareable: Flags) -> None:
        digests = digests.astype(np.int64, casting="equiv")
        self._columns = {each: column for column, each in enumerate(digests.reshape(len(digests)).tolist())}
        self._shareable = np.flatnonzero(shareable).tolist()
        if not (shareable.shape == (len(self),) == digests.shape and len(self._shareable) <= self.limit > 0):
            raise ValueError("the names do not have a column each")

    def _find(self, name: str) -> int:
        column = self._columns.get(digest(name), -1)
        if column >= 0 and len(name) <= LONGEST_NAME:
            self.known[name] = column
        return column

    def _add(self, name: str) -> int:
        column = self._columns[digest(name)] = len(self._columns)
        if len(name) <= LONGEST_NAME:
            self.known[name] = column
        return column


def digest(name: str) -> int:
    return _digest(_short(name))


@lru_cache(maxsize=2**10)  # A new name is looked for before it is added.
def _digest(name: str) -> int:
    content = name.encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(content, digest_size=8).digest(), signed=True)


def _item(path: str, place: int) -> str:
    return f"{path}{INSIDE}{place}"


def _short(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 8]}{_hash(name):08x}"


def _hash(name: str) -> int:
    return zlib.crc32(name.encode(errors="surrogatepass"))

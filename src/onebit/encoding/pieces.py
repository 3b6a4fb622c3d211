"""A row as pieces: the entries of a word or of a field's value, which are worked out once and then joined."""

import struct
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from onebit.encoding.names import Named, grams_of_word, word_names
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Doubles, Indices
from onebit.engine.compiler import step
from onebit.engine.copies import copied

_MOST_BYTES, _BYTES_A_PIECE = 2**23, 200

entry = struct.Struct("dd").pack
"""(column, value) -> bytes"""


class Unplaced(NamedTuple):
    """Features whose columns are still to be found, and where to remember those if they may be."""

    named: Named
    memo: dict[Any, Any] | None = None
    key: object = None


Piece = bytes | Unplaced


class _Memo(dict[Any, Any]):
    """What it lacks, it makes."""

    def __init__(self, make: Callable[["_Memo", str], Any]) -> None:
        self._make = make

    def __missing__(self, key: str) -> Any:
        return self._make(self, key)


class Pieces:
    """The pieces that recent contexts had, in bounded memory."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.values: defaultdict[str, dict[object, bytes]] = defaultdict(dict)
        """By field, then by value."""
        self.words: dict[str, dict[str, Piece]] = _Memo(_words_of_field)
        """By field, then by word."""
        self.grams: dict[str, Piece] = _Memo(_grams)
        """By word."""
        self._vocabulary, self._bytes = vocabulary, 0
        self._places, self._indices, self._values = _scratch(0)

    def joined(self, pieces: list[Any]) -> tuple[Indices, Doubles] | None:
        """None if some are unplaced."""
        try:
            entries = b"".join(pieces)
        except TypeError:
            return None
        return self._row(entries)

    def new_names(self, pieces: list[Piece]) -> list[str]:
        """Those that may have no column yet."""
        known, unplaced = self._vocabulary.known, (each for each in pieces if type(each) is Unplaced)
        return list({name: None for each in unplaced for name in each.named if name not in known})

    def placed(self, pieces: list[Piece], *, grow: bool) -> tuple[Indices, Doubles]:
        """`joined` for any pieces. Without `grow`, names that have no column are left out."""
        if self._bytes > _MOST_BYTES:
            self._bytes = 0
            for memo in self.values, self.words, self.grams:
                memo.clear()
        entries = [each if isinstance(each, bytes) else self._entries(each, grow) for each in pieces]
        return self._row(b"".join(entries))

    def _entries(self, piece: Unplaced, grow: bool) -> bytes:
        named, memo, key = piece
        found = self._vocabulary.look_up(named, grow=grow)
        entries = b"".join(map(entry, found, found.values()))
        if memo is not None and named.keys() <= self._vocabulary.known.keys():
            memo[key] = entries
            self._bytes += _BYTES_A_PIECE + len(entries)
        return entries

    def _row(self, entries: bytes) -> tuple[Indices, Doubles]:
        if len(self._places) < len(self._vocabulary):
            self._places, self._indices, self._values = _scratch(2 * len(self._vocabulary))
        return _once_each(np.frombuffer(entries), self._places, self._indices, self._values)


def _words_of_field(fields: _Memo, path: str) -> _Memo:
    fields[path] = words = _Memo(partial(_word, path))
    return words


def _word(path: str, memo: _Memo, word: str) -> Unplaced:
    return Unplaced(word_names(path, [word]), memo, word)


def _grams(memo: _Memo, word: str) -> Unplaced:
    return Unplaced(grams_of_word(word), memo, word)


def _scratch(columns: int) -> tuple[Indices, Indices, Doubles]:
    return np.zeros(columns, np.int32), np.empty(columns, np.int32), np.empty(columns)


@step
def _once_each(
    entries: Doubles, places: Indices, indices: Indices, values: Doubles
) -> tuple[Indices, Doubles]:
    """A column that comes twice keeps its first place and its last value. `places` need never be cleared."""
    count = 0
    for i in range(0, len(entries), 2):
        column = int(entries[i])
        if places[column] >= count or indices[places[column]] != column:
            places[column], indices[count] = count, column
            count += 1
        values[places[column]] = entries[i + 1]
    return copied(indices[:count]), copied(values[:count])

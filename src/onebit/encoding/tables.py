"""A frame's rows, read column by column so that each distinct cell goes through the encoder once."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from onebit.encoding.encoder import Encoder, Reading
from onebit.encoding.literals import MAY_BE_LITERAL, Spelling, literal, spelling_shown
from onebit.engine.arrays import Doubles, Indices, Longs
from onebit.errors import InputError

_SAMPLE = 20_000


class Entries(NamedTuple):
    """Some rows' entries, end to end."""

    lengths: Longs
    codes: Indices
    values: Doubles


def with_known_names(
    frame: pl.DataFrame, encoder: Encoder, spellings: Mapping[str, Spelling]
) -> tuple[pl.DataFrame, dict[str, Spelling]]:
    """The frame and its spellings, under the names of the encoder's fields."""
    taken, names = set(frame.columns), dict[str, str]()
    for name in frame.columns:
        taken.add(names.setdefault(name, encoder.field_for(name, taken)))
    renamed = pl.DataFrame({names[column.name]: column for column in frame})
    return renamed, {names[name]: spelling for name, spelling in spellings.items() if name in names}


def spellings_of(frame: pl.DataFrame, encoder: Encoder, given: Mapping[str, Spelling]) -> dict[str, Spelling]:
    """How each column is written: as its cells show, or else as the encoder knows, or else as given."""
    spellings = {}
    for column in frame:
        field, spelling = encoder.fields.get(column.name), given.get(column.name, Spelling())
        if field and field.kind == "text":
            continue
        spelling = field.spelling.filled(spelling) if field else spelling
        if column.dtype == pl.String:
            spelling = _shown(column.alias("")).filled(spelling)
        if spelling != (field.spelling if field else Spelling()):
            spellings[column.name] = spelling
    return spellings


def _shown(column: pl.Series) -> Spelling:
    """Ordinary numbers all show the same, so a few of them will do."""
    is_plain = column.cast(pl.Float64, strict=False).is_not_null()
    others = column.filter(~is_plain).drop_nulls().unique(maintain_order=True).head(_SAMPLE)
    cells = [*column.filter(is_plain).head(100), *others.filter(others.str.contains(MAY_BE_LITERAL))]
    return spelling_shown(map(literal, cells))


def entries(
    encoder: Encoder,
    frame: pl.DataFrame,
    spellings: Mapping[str, Spelling],
    widen: Callable[[int], None] | None,
    place: str,
    first: int,
) -> Entries:
    """`first` is the number of rows before these, and `place` goes before a row's number in a message."""
    table = _Table(encoder, frame, spellings, learn=widen is not None)
    try:
        lengths, codes, values = table.entries()
    except InputError as error:
        raise InputError(f"{place} {first + table.row + 1:,}: {error}") from None
    indices = table.columns(codes, widen)[codes]
    if table.shares or indices.min(initial=0) < 0:
        return _once_each(Entries(lengths, indices, values))
    return Entries(lengths, indices, values)


class _Table:
    """Names get codes of the table's own at first, since columns go by their order in the rows."""

    def __init__(
        self, encoder: Encoder, frame: pl.DataFrame, spellings: Mapping[str, Spelling], *, learn: bool
    ) -> None:
        self._encoder, self._frame, self._spellings, self._learn = encoder, frame, spellings, learn
        self._codes: dict[str | tuple[str, int], int] = {}
        """By name, or for a number in a vector by its path and place."""
        self._vectors: dict[str, Indices] = {}
        self.row = 0
        """The one that was last read."""
        self.shares = False

    def entries(self) -> Entries:
        frame = self._frame
        if all(self._is_numeric(column) and not column.has_nulls() for column in frame):
            values = frame.to_numpy(order="c").astype(np.float64, copy=False).reshape(-1)
            each = np.array([self._code(name) for name in frame.columns], np.int32)
            return Entries(np.full(frame.height, frame.width), np.tile(each, frame.height), values)
        parts = [self._of_column(column) for column in frame]
        lengths = np.sum([part.lengths for part in parts], axis=0)
        filled = np.cumsum(lengths) - lengths
        codes, values = np.empty(lengths.sum(), np.int32), np.empty(lengths.sum())
        for part in parts:
            places = _joined_ranges(filled, part.lengths)
            codes[places], values[places] = part.codes, part.values
            filled += part.lengths
        if self._vectors:  # As in a single row, they come last.
            in_vector = np.array([type(key) is tuple for key in self._codes])[codes]
            order = np.argsort(2 * np.repeat(np.arange(frame.height), lengths) + in_vector, kind="stable")
            codes, values = codes[order], values[order]
        return Entries(lengths, codes, values)

    def columns(self, codes: Indices, widen: Callable[[int], None] | None) -> Indices:
        """The column of each code, or -1."""
        vocabulary, keys, grow = self._encoder.vocabulary, list(self._codes), widen is not None
        if widen:
            widths = ((path, len(each)) for path, each in self._vectors.items())
            widen(vocabulary.needed([key for key in keys if isinstance(key, str)], widths))
        found = np.full(len(keys), -1, np.int32)
        for code in pl.Series(codes).unique(maintain_order=True):
            key = keys[code]
            column = (
                vocabulary.column(key, grow=grow)
                if isinstance(key, str)
                else vocabulary.item(*key, grow=grow)
            )
            found[code] = column if grow or column not in self._encoder.unlearned else -1
        for path, each in self._vectors.items() if grow else ():  # Also the places that are always missing.
            for place in range(len(each)):
                vocabulary.item(path, place, grow=True)
        self.shares = len(np.unique(found)) < len(found)
        return found

    def _code(self, key: str | tuple[str, int]) -> int:
        return self._codes.setdefault(key, len(self._codes))

    def _is_numeric(self, column: pl.Series) -> bool:
        simple = column.dtype.is_float() or column.dtype.is_integer()
        return simple and self._encoder.is_numeric(column.name) and column.is_finite().all()

    def _of_column(self, column: pl.Series) -> Entries:
        """Cells go one at a time for as long as each may change the field, and then by distinct value."""
        present = column.is_not_null().to_numpy()
        rows, cells = np.flatnonzero(present), column.drop_nulls()
        each, done = list[Entries](), 0
        while done < len(cells) and (column.dtype.is_nested() or self._is_unsettled(column.name)):
            for cell in cells.slice(done, 16).to_list():
                each.append(self._of_cell(column.name, cell, rows[done]))
                done += 1
        rest = self._parsed(cells.slice(done))
        if self._is_numeric(rest):
            numbers = rest.cast(pl.Float64).to_numpy()
            each.append(
                Entries(np.ones(len(rest), np.int64), np.full(len(rest), self._code(column.name)), numbers)
            )
        elif len(rest):
            firsts = rest.arg_unique().to_numpy()
            distinct = _joined(
                self._of_cell(column.name, cell, rows[done + first])
                for first, cell in zip(firsts, rest.gather(firsts).to_list(), strict=True)
            )
            ranks = rest.alias("").to_physical().rank("dense").to_numpy()
            which = np.argsort(ranks[firsts])[ranks - 1]
            sizes = distinct.lengths
            places = _joined_ranges((np.cumsum(sizes) - sizes)[which], sizes[which])
            each.append(Entries(sizes[which], distinct.codes[places], distinct.values[places]))
        sizes, codes, values = _joined(iter(each))
        lengths = np.zeros(len(column), np.int64)
        lengths[present] = sizes
        return Entries(lengths, codes, values)

    def _parsed(self, cells: pl.Series) -> pl.Series:
        """Text as numbers, if it is all ordinary ones and the encoder would make no more of it."""
        if cells.dtype != pl.String or self._learn or not self._encoder.is_numeric(cells.name):
            return cells
        numbers = cells.cast(pl.Float64, strict=False)
        spelling = self._spellings.get(cells.name, self._encoder.fields[cells.name].spelling)
        is_plain = spelling.decimal != "," and not numbers.has_nulls() and numbers.is_finite().all()
        return numbers if is_plain else cells

    def _is_unsettled(self, path: str) -> bool:
        field = self._encoder.fields.get(path)
        return self._learn and not (field and field.settled)

    def _of_cell(self, path: str, cell: object, row: Any) -> Entries:
        self.row, reading, encoder = int(row), Reading({}), self._encoder
        encoder.add(reading, path, cell, learn=self._learn, spelling=self._spellings.get(path))
        encoder.take(reading, learn=self._learn)
        codes: Any = list(map(self._code, reading.named))
        values: Any = list(reading.named.values())
        for inner, numbers in reading.vectors.items():
            if len(self._vectors.get(inner, ())) < numbers.width:
                places = [self._code((inner, place)) for place in range(numbers.width)]
                self._vectors[inner] = np.array(places, np.int32)
            codes = np.concatenate((codes, self._vectors[inner][numbers.indices]))
            values = np.concatenate((values, numbers.values))
        return Entries([len(codes)], codes, values)  # type: ignore[arg-type]


def _joined(parts: Iterator[Entries]) -> Entries:
    lengths, codes, values = zip(Entries(*np.empty((3, 0))), *parts, strict=True)
    return Entries(
        np.concatenate(lengths).astype(np.int64),
        np.concatenate(codes).astype(np.int32),
        np.concatenate(values),
    )


def _once_each(entries: Entries) -> Entries:
    """Without the unknown. A column that a row has twice keeps its first place and its last value."""
    lengths, indices, values = entries
    known = indices >= 0
    rows, indices, values = np.repeat(np.arange(len(lengths)), lengths)[known], indices[known], values[known]
    _, firsts, inverse = np.unique(rows << 32 | indices, return_index=True, return_inverse=True)
    last = np.empty(len(firsts))
    last[inverse] = values
    order = np.argsort(firsts)
    return Entries(np.bincount(rows[firsts], minlength=len(lengths)), indices[firsts[order]], last[order])


def _joined_ranges(starts: Longs, lengths: Longs) -> Longs:
    """range(start, start + length) for each pair, end to end."""
    shifts: Longs = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
    return shifts + np.arange(len(shifts))

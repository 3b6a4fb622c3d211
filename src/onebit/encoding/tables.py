"""A frame's rows, read column by column so that each distinct cell goes through the encoder once."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from onebit.encoding.encoder import Encoder, Widen
from onebit.encoding.fields import CALENDAR, calendar_name
from onebit.encoding.literals import MAY_BE_LITERAL, Spelling, literal, spelling_shown
from onebit.encoding.plain_cells import plain_amounts, plain_moments
from onebit.encoding.reading import NamedRow
from onebit.engine.arrays import Doubles, Indices, Longs
from onebit.errors import InputError

_SAMPLE = 2000
_MICROSECONDS_A_DAY = 86_400e6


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
    others = column.filter(~is_plain).drop_nulls().unique(maintain_order=True)
    others = others.filter(others.str.contains(MAY_BE_LITERAL))
    # From all over, since a sorted file's first days may fit either order.
    others = others.sample(min(len(others), _SAMPLE), seed=0)
    return spelling_shown(map(literal, [*column.filter(is_plain).head(100), *others]))


class FrameEncoder:
    """Encodes one frame. Names get provisional codes, since columns are given out in row order."""

    def __init__(
        self, encoder: Encoder, frame: pl.DataFrame, spellings: Mapping[str, Spelling], widen: Widen
    ) -> None:
        self._encoder, self._frame, self._spellings = encoder, frame, spellings
        self._widen, self._learn = widen, widen is not None
        self._codes: dict[str | tuple[str, int], int] = {}
        """By name, or for a number in a vector by its path and place."""
        self._vectors: dict[str, Indices] = {}
        self._row = 0
        """The one that was last read."""

    def entries(self, source: str, first: int) -> Entries:
        """`first` is the number of rows before these, for a message."""
        try:
            lengths, codes, values = self._coded()
        except InputError as error:
            raise InputError(f"{source}, row {first + self._row + 1:,}: {error}") from None
        columns = self._columns(codes)
        entries = Entries(lengths, columns[codes], values)
        is_plain = len(np.unique(columns)) == len(columns) and entries.codes.min(initial=0) >= 0
        return entries if is_plain else _once_each(entries)

    def _coded(self) -> Entries:
        frame = self._frame
        if all(self._is_numeric(column) and not column.has_nulls() for column in frame):
            values = frame.cast(pl.Float64).to_numpy(order="c").reshape(-1)
            each = np.array([self._code(name) for name in frame.columns], np.int32)
            return Entries(np.full(frame.height, frame.width), np.tile(each, frame.height), values)
        parts = [part for column in frame for part in self._of_column(column)]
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

    def _columns(self, codes: Indices) -> Indices:
        """The column of each code, or -1."""
        vocabulary, keys, grow = self._encoder.vocabulary, list(self._codes), self._learn
        if self._widen:
            widths = ((path, len(each)) for path, each in self._vectors.items())
            self._widen(vocabulary.needed([key for key in keys if isinstance(key, str)], widths))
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
        return found

    def _code(self, key: str | tuple[str, int]) -> int:
        return self._codes.setdefault(key, len(self._codes))

    def _is_numeric(self, column: pl.Series) -> bool:
        simple = column.dtype.is_float() or column.dtype.is_integer()
        return simple and self._encoder.is_numeric(column.name) and column.is_finite().all()

    def _of_column(self, column: pl.Series) -> Iterator[Entries]:
        """Parts that each have a length for every row.

        Cells go one at a time for as long as each may change the field. Then plain numbers and dates go
        all at once, and the others by distinct value.
        """
        path, rows, cells = column.name, np.flatnonzero(column.is_not_null().to_numpy()), column.drop_nulls()
        each, done = list[Entries](), 0
        while done < len(cells) and (column.dtype.is_nested() or self._is_unsettled(path)):
            for cell in cells.slice(done, 16).to_list():
                each.append(self._of_cell(path, cell, rows[done]))
                done += 1
        if done:
            yield self._spread(_joined(each), rows[:done])
        rows, cells = rows[done:], cells.slice(done).alias("")
        if len(cells) and (typed := self._typed(path, cells)) is not None:
            is_typed = typed.is_not_null().to_numpy()
            if is_typed.any():
                yield self._spread(self._of_typed(path, typed.drop_nulls()), rows[is_typed])
                rows, cells = rows[~is_typed], cells.filter(~is_typed)
        yield self._spread(self._of_distinct(path, cells, rows) if len(cells) else _joined([]), rows)

    def _spread(self, part: Entries, rows: Longs) -> Entries:
        lengths = np.zeros(self._frame.height, np.int64)
        lengths[rows] = part.lengths
        return part._replace(lengths=lengths)

    def _typed(self, path: str, cells: pl.Series) -> pl.Series | None:
        """The cells as numbers or as moments in UTC, and null where the encoder might make more of one."""
        field, is_number = self._encoder.fields.get(path), self._encoder.is_numeric(path)
        if field is None or not (is_number or (field.kind == "date" and not field.from_format_1)):
            return None
        if is_number and (cells.dtype.is_float() or cells.dtype.is_integer()):
            return cells.cast(pl.Float64) if cells.is_finite().all() else None
        if not is_number and cells.dtype in (pl.Date, pl.Datetime):
            return cells.dt.epoch("us").cast(pl.Datetime("us"))
        if cells.dtype != pl.String or self._learn:  # Text may yet show the field's spelling.
            return None
        spelling = self._spellings.get(path, Spelling()).filled(field.spelling)
        if is_number:
            return plain_amounts(cells, spelling.decimal, field.spelling.unit or "")
        return plain_moments(cells, spelling.day_first)

    def _of_typed(self, path: str, typed: pl.Series) -> Entries:
        own = np.full(len(typed), self._code(path), np.int32)
        if typed.dtype == pl.Float64:
            return Entries(np.ones(len(typed), np.int64), own, typed.to_numpy())
        codes = [own]
        values = np.full((len(typed), 1 + len(CALENDAR)), self._encoder.fields[path].calendar_value)
        values[:, 0] = typed.dt.epoch("us").to_numpy() / _MICROSECONDS_A_DAY
        for part in CALENDAR:
            numbers, which = np.unique(getattr(typed.dt, part)().to_numpy(), return_inverse=True)
            names = (calendar_name(path, part, number) for number in numbers.tolist())
            codes.append(np.fromiter(map(self._code, names), np.int32)[which])
        return Entries(np.full(len(typed), len(codes)), np.stack(codes, axis=1).ravel(), values.ravel())

    def _of_distinct(self, path: str, cells: pl.Series, rows: Longs) -> Entries:
        firsts = cells.arg_unique().to_numpy()
        distinct = _joined(
            self._of_cell(path, cell, row)
            for row, cell in zip(rows[firsts], cells.gather(firsts).to_list(), strict=True)
        )
        ranks = cells.to_physical().rank("dense").to_numpy()
        which = np.argsort(ranks[firsts])[ranks - 1]
        sizes = distinct.lengths
        places = _joined_ranges((np.cumsum(sizes) - sizes)[which], sizes[which])
        return Entries(sizes[which], distinct.codes[places], distinct.values[places])

    def _is_unsettled(self, path: str) -> bool:
        field = self._encoder.fields.get(path)
        return self._learn and not (field and field.settled)

    def _of_cell(self, path: str, cell: object, row: Any) -> Entries:
        self._row, reading, encoder = int(row), NamedRow({}), self._encoder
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


def _joined(parts: Iterable[Entries]) -> Entries:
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

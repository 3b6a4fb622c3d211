"""A frame's rows, read column by column so that each distinct cell goes through the encoder once."""

from collections.abc import Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from onebit.encoding.encoder import Encoder, Widen
from onebit.encoding.fields import CALENDAR, calendar_name
from onebit.encoding.literals import MAY_BE_LITERAL, Spelling, literal, spelling_shown
from onebit.encoding.plain_cells import plain_amounts, plain_moments
from onebit.encoding.reading import NamedRow
from onebit.engine.arrays import Doubles, Indices, Longs
from onebit.errors import InputError

_FEW, _SAMPLE = 100, 2000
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
    renamed = frame.clone()
    renamed.columns = list(names.values())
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
    distinct = column.unique(maintain_order=True)
    if len(distinct) > _FEW:
        is_plain = distinct.cast(pl.Float64, strict=False).is_not_null()
        others = distinct.filter(~is_plain & distinct.str.contains(MAY_BE_LITERAL))
        # From all over, since a sorted file's first days may fit either order.
        distinct = (
            distinct.filter(is_plain).head(_FEW).append(others.sample(min(len(others), _SAMPLE), seed=0))
        )
    return spelling_shown(literal(cell) for cell in distinct.to_list() if cell is not None)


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
        self._cells = [Entries(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0))]
        """The entries of the cells read so far, which are numbered in this order. Number 0 is empty."""
        self._cell_count = 1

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
        cells = np.zeros((frame.width, frame.height), np.int64)
        for column, numbers in zip(frame.get_columns(), cells, strict=True):
            self._number_cells(column, numbers)
        sizes, codes, values = (np.concatenate(each) for each in zip(*self._cells, strict=True))
        in_order, lengths = cells.T.ravel(), sizes[cells].sum(axis=0)
        starts = np.cumsum(sizes) - sizes
        if sizes.max() > 1:
            places = _joined_ranges(starts[in_order], sizes[in_order])
        else:
            places = starts[in_order[sizes[in_order] > 0]]
        codes, values = codes.astype(np.int32)[places], values[places]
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

    def _number_cells(self, column: pl.Series, numbers: Longs) -> None:
        """Read a column, and fill in each of its cells' `numbers`.

        Cells go one at a time for as long as each may change the field. Then plain numbers and dates go
        all at once, and the others by distinct value.
        """
        path, is_nested, done = column.name, column.dtype.is_nested() or column.dtype == pl.Object, 0
        while done < len(numbers) and (is_nested or self._is_unsettled(path)):
            for cell in column.slice(done, 1 + min(done, _FEW)).to_list():
                numbers[done] = self._number_cell(path, cell, done)
                done += 1
        rows, cells = np.arange(done, len(numbers)), column.slice(done)
        if len(rows) and (typed := self._typed(path, cells)) is not None:
            is_typed = np.isfinite(typed)
            typed = typed[is_typed]
            numbers[rows[is_typed]] = self._keep(self._of_typed(path, typed)) + np.arange(len(typed))
            if len(typed) + cells.null_count() == len(rows):
                return
            rows, cells = rows[~is_typed], cells.filter(~is_typed)
        firsts: dict[object, int] = {}
        first_alike = np.fromiter(map(firsts.setdefault, cells.to_list(), count()), np.int64, len(rows))
        found = np.empty(len(rows), np.int64)
        for cell, first in firsts.items():
            found[first] = self._number_cell(path, cell, int(rows[first]))
        numbers[rows] = found[first_alike]

    def _number_cell(self, path: str, cell: object, row: int) -> int:
        return 0 if cell is None else self._keep(self._of_cell(path, cell, row))

    def _keep(self, cells: Entries) -> int:
        """The number of the first of them."""
        self._cells.append(cells)
        self._cell_count += len(cells.lengths)
        return self._cell_count - len(cells.lengths)

    def _typed(self, path: str, cells: pl.Series) -> NDArray[Any] | None:
        """The cells as numbers or as moments in UTC. Where the encoder might make more of one, not finite."""
        field, is_number = self._encoder.fields.get(path), self._encoder.is_numeric(path)
        if field is None or not (is_number or (field.kind == "date" and not field.from_format_1)):
            return None
        if is_number and _is_plain_number(cells.dtype):
            return cells.to_numpy().astype(np.float64, copy=False)
        if not is_number and cells.dtype in (pl.Date, pl.Datetime):
            return cells.alias("").dt.epoch("us").cast(pl.Datetime("us")).to_numpy()
        if cells.dtype != pl.String or self._learn:  # Text may yet show the field's spelling.
            return None
        spelling = self._spellings.get(path, Spelling()).filled(field.spelling)
        if is_number:
            return plain_amounts(cells.alias(""), spelling.decimal, field.spelling.unit or "").to_numpy()
        return plain_moments(cells.alias(""), spelling.day_first).to_numpy()

    def _of_typed(self, path: str, typed: NDArray[Any]) -> Entries:
        own = np.full(len(typed), self._code(path), np.int32)
        if typed.dtype == np.float64:
            return Entries(np.ones(len(typed), np.int64), own, typed)
        codes, moments = [own], pl.Series(typed).dt
        values = np.full((len(typed), 1 + len(CALENDAR)), self._encoder.fields[path].calendar_value)
        values[:, 0] = typed.astype(np.int64) / _MICROSECONDS_A_DAY
        for part in CALENDAR:
            numbers, which = np.unique(getattr(moments, part)().to_numpy(), return_inverse=True)
            names = (calendar_name(path, part, number) for number in numbers.tolist())
            codes.append(np.fromiter(map(self._code, names), np.int32)[which])
        return Entries(np.full(len(typed), len(codes)), np.stack(codes, axis=1).ravel(), values.ravel())

    def _is_unsettled(self, path: str) -> bool:
        field = self._encoder.fields.get(path)
        return self._learn and not (field and field.settled)

    def _of_cell(self, path: str, cell: object, row: int) -> Entries:
        self._row, reading, encoder = row, NamedRow({}), self._encoder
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


def _is_plain_number(dtype: pl.DataType) -> bool:
    """Of a type that NumPy has too."""
    return dtype.is_float() or (dtype.is_integer() and dtype not in (pl.Int128, pl.UInt128))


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

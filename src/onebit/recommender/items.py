"""From the features of a recommender's items, as a user has them, to the rows that its policy sees."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from onebit.agents.saving.model_file import Snapshot
from onebit.encoding.batches import any_width
from onebit.encoding.contexts import Numbers, Parsed, parse
from onebit.encoding.encoder import Encoder
from onebit.encoding.reading import NamedRow
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Doubles, Singles
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, quote
from onebit.limits import MAX_FEATURES, MAX_ITEM_NAMES, MAX_ITEM_VALUES
from onebit.recommender.candidates import refusal_of
from onebit.recommender.item_scaling import ItemScaler, unscaled

SAMPLE = 256
"""With no catalogue, the scaling follows this many candidates."""

Features = Sequence[Parsed] | Doubles
"""Those of some items, which may be a matrix with a row for each."""
Widen = Callable[[int], None]
"""Gives the policy's rows this width, or refuses."""


class Items:
    """Until it settles, the raw rows are kept, so that the scaling can follow a growing catalogue."""

    def __init__(self, encoder: Encoder, width: int, scale: bool) -> None:
        self._encoder, self._width, self._scales = encoder, width, scale
        self._scaler: ItemScaler | None = None
        self._raw: dict[int, Doubles] | None = {} if scale else None
        """By slot. Candidates are numbered from -1 down."""
        self._fitted_on = 0

    @classmethod
    def of(
        cls, names: Sequence[object], features: Sequence[Parsed] | None, scale: bool
    ) -> tuple[Self, Singles]:
        """The catalogue, and a row for each of its actions."""
        encoder = Encoder(Vocabulary(MAX_ITEM_NAMES, MAX_FEATURES), bare="", guess_codes=False, grams=False)
        items = cls(encoder, 0, scale)
        raw = items._taken_in(encoder, names, features) if features else np.empty((0, 0))
        items._width = raw.shape[1]
        if names and not items._width:
            items._raw = None
        items._note(raw, range(len(raw)))
        return items, items._scaled(raw)

    @property
    def width(self) -> int:
        """Of the rows that the policy sees."""
        return self._with_extras(self._width)

    def width_with(self, names: Sequence[object], features: Features) -> int:
        """What `width` would be with these items too, if they can go with the others. It changes nothing."""
        return self._width_for(self._taken_in(self._encoder.copy(), names, _each(features)))

    def rows(self, names: Sequence[object], features: Features) -> Singles:
        """It changes nothing, so what is new in them is left out."""
        raw = self._known_rows(names, features)
        if raw is None:
            for name, each in zip(names, listed := _each(features), strict=True):
                _read(self._encoder, name, each)
            raw = _matrix([self._encoder.row(each) for each in listed], self._width)
        return self._scaled(raw)

    def add(
        self, names: Sequence[object], features: Features, slots: Sequence[int] | None, widen: Widen
    ) -> tuple[Singles, dict[int, Singles]]:
        """Take in what is new in these items, or refuse with nothing changed. Candidates have no `slots`.

        Returns their rows, and those of the catalogue's slots if the scaling has changed.
        """
        raw = self._known_rows(names, features)
        if raw is not None and self._raw is None and self._scaler:
            rows, is_new = self._scaler.scale(raw)
            if not is_new:
                return rows, {}
        encoder = self._encoder
        if raw is None:
            raw = self._taken_in(encoder := encoder.copy(), names, _each(features))
        widen(self._width_for(raw))
        self._encoder, self._width = encoder, raw.shape[1]
        rescaled = self._note(raw, slots)
        return self._scaled(raw), rescaled

    def forget(self, slot: int) -> None:
        if self._raw:
            self._raw.pop(slot, None)

    def settle(self) -> None:
        """Fix the scaling for good, unless it rests on only the first few candidates."""
        if self._raw and (max(self._raw) >= 0 or len(self._raw) >= SAMPLE):
            self._raw = None

    def _with_extras(self, width: int) -> int:
        overflows = len(self._scaler.overflows) if self._scaler else 0
        return width + 1 + overflows if width and self._scales else width

    def _known_rows(self, names: Sequence[object], features: Features) -> Doubles | None:
        """None if they have anything that the encoder has not met."""
        encoder = self._encoder
        if isinstance(features, np.ndarray):
            return features if features.shape[1] == encoder.width else None
        if encoder.width is None and (plain := self._plain_rows(features)) is not None:
            return plain
        rows = []
        for name, each in zip(names, features, strict=True):
            reading = _read(encoder, name, each)
            row = encoder.known_row(reading) if reading else encoder.row(each)
            if row is None or (reading is None and encoder.width is None):
                return None
            rows.append(row)
        return _matrix(rows, self._width)

    def _plain_rows(self, features: Sequence[Parsed]) -> Doubles | None:
        """The same result sooner, where all are dicts of numbers and categories that have been met."""
        read, column, width = self._encoder.read, self._encoder.vocabulary.known, self._width
        places, values, start = list[int](), list[float](), 0
        try:
            for each in features:
                if type(each) is not dict or (reading := read(each, learn=True)).fields or reading.vectors:
                    return None
                for name, value in reading.named.items():
                    places.append(start + column[name])
                    values.append(value)
                start += width
        except (KeyError, InputError):
            return None
        matrix = np.full(start, np.nan)
        matrix[places] = values
        return matrix.reshape(len(features), width)

    def _taken_in(self, encoder: Encoder, names: Sequence[object], features: Sequence[Parsed]) -> Doubles:
        """Their raw rows, by an encoder that learns what is new in them."""
        uses, vectors = Counter[str](), dict[str, Numbers]()
        for name, each in zip(names, features, strict=True):
            if reading := _read(encoder, name, each):
                encoder.take(reading, learn=True)
                uses.update(reading.named.keys())
                for path, numbers in reading.vectors.items():
                    vectors[path] = max(vectors.get(path, numbers), numbers, key=lambda each: each.width)
            else:
                encoder.row(each, any_width)
        # The commonest names come first, and so never share a column.
        encoder.vocabulary.look_up({name: 1.0 for name, _ in uses.most_common()}, grow=True)
        for path, numbers in vectors.items():
            encoder.vocabulary.vector(path, numbers, grow=True)
        check_size(len(features), width := max(self._width, len(encoder)))
        return _matrix([encoder.row(each) for each in features], width)

    def _width_for(self, raw: Doubles) -> int:
        """While the scaling can still be fitted again, that serves instead of overflow columns."""
        outgrown = self._scaler.outgrown(raw) if self._scaler and self._raw is None else []
        return self._with_extras(raw.shape[1]) + len(outgrown)

    def _note(self, raw: Doubles, slots: Sequence[int] | None) -> dict[int, Singles]:
        """Let the scaling know of these rows. Returns the catalogue's, if it was fitted again."""
        if self._raw is not None:
            first = min([0, *self._raw]) - 1 if slots is None else 0
            numbers = range(first, -SAMPLE - 1, -1) if slots is None else slots
            self._raw.update(zip(numbers, raw.copy(), strict=False))
            # Not every time, which would be quadratic.
            if self._width and (4 * len(self._raw) >= 5 * self._fitted_on or self._scaler is None):
                known = self._kept_rows()
                self._fitted_on, self._scaler = len(known), ItemScaler.fit(known)
                self._scaler.admit(raw, may_overflow=False)
                return {
                    slot: row for slot, row in zip(self._raw, self._scaled(known), strict=True) if slot >= 0
                }
        if self._scaler:
            self._scaler.admit(raw, may_overflow=self._raw is None)
        return {}

    def _kept_rows(self) -> Doubles:
        kept = np.full((len(self._raw or ()), self._width), np.nan)
        for line, row in zip(kept, (self._raw or {}).values(), strict=True):
            line[: len(row)] = row
        return kept

    def _scaled(self, raw: Doubles) -> Singles:
        return self._scaler.scale(raw)[0] if self._scaler else unscaled(raw).astype(np.float32)

    def snapshot(self) -> Snapshot:
        encoder, arrays = self._encoder.snapshot("items.encoder.")
        description: dict[str, Any] = {"encoder": encoder, "width": self._width}
        if self._scaler:
            description |= {"length": self._scaler.length, "fitted_on": self._fitted_on}
            description["overflows"] = list(self._scaler.overflows.items())
            arrays |= {"items.centres": self._scaler.centres, "items.spreads": self._scaler.spreads}
        if self._raw is not None:
            arrays |= {"items.raw": self._kept_rows(), "items.raw_slots": np.array([*self._raw], np.int64)}
        return Snapshot(description, arrays)

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, actions: int, scale: bool) -> Self:
        saved, arrays = snapshot
        encoder = Encoder.from_snapshot(saved["encoder"], arrays, "items.encoder.")
        items = cls(encoder, int(saved["width"]), scale)
        if items._width < len(items._encoder) or ("length" in saved) != bool(scale and items._width):
            raise ValueError("the actions' features do not have a column each")
        if "length" in saved:
            centres, spreads = (np.array(arrays[f"items.{name}"], float) for name in ("centres", "spreads"))
            overflows = {int(column): int(place) for column, place in saved.get("overflows", [])}
            items._scaler = ItemScaler(centres, spreads, float(saved["length"]), overflows)
            items._scaler.check(items._width)
            items._fitted_on = int(saved["fitted_on"])
        items._raw = None
        if scale and "items.raw" in arrays:
            slots = arrays["items.raw_slots"].astype(np.int64).tolist()
            raw = np.array(arrays["items.raw"], float).reshape(len(slots), items._width)
            items._raw = {slot: row for slot, row in zip(slots, raw, strict=True) if slot < actions}
        return items


def _read(encoder: Encoder, name: object, features: Parsed) -> NamedRow | None:
    """None for an array."""
    try:
        reading = None if type(features) is Numbers else encoder.read(features, learn=True)
    except InputError as error:
        raise refusal_of(name, error) from None
    if reading is None or encoder.width is not None:
        try:
            encoder.check_form(features)
        except InputError:
            own = features.width if isinstance(features, Numbers) else None
            raise InputError(
                f"The features of {quote(name)} are {_form(own)}, "
                f"but those of earlier actions are {_form(encoder.width)}."
            ) from None
    return reading


def _matrix(rows: Sequence[PackedRawRow], width: int) -> Doubles:
    matrix = np.full((len(rows), width), np.nan)
    for line, (indices, values, absent) in zip(matrix, rows, strict=True):
        if absent == 0.0:
            line[:] = 0.0
        line[indices] = values
    return matrix


def _each(features: Features) -> Sequence[Parsed]:
    return [parse(row) for row in features] if isinstance(features, np.ndarray) else features


def _form(width: int | None) -> str:
    return "dicts, text or tags" if width is None else f"arrays of width {width:,}"


def check_size(actions: int, width: int) -> None:
    if actions * width > MAX_ITEM_VALUES:
        raise InputError(
            f"{actions:,} actions with {width:,} features each are more than the limit of "
            f"{MAX_ITEM_VALUES:,} values. Use fewer features."
        )

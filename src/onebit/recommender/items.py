"""From the features of a recommender's actions, as a user has them, to the rows that its policy sees."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from onebit.agents.saving.model_file import Snapshot
from onebit.encoding.batches import any_width
from onebit.encoding.contexts import Numbers, Parsed, check, parse
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Doubles, Flags
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, quote
from onebit.limits import MAX_FEATURES, MAX_ITEM_NAMES, MAX_ITEM_VALUES
from onebit.recommender.item_scaling import ItemScaler, unscaled


def as_context(features: object) -> object:
    """An action's features are a context, or a bare collection of tags."""
    if isinstance(features, np.ndarray) and features.ndim == 1 and features.dtype.kind in "OUT":
        features = features.tolist()  # As pandas reads a list of tags from Parquet.
    if isinstance(features, list | tuple | set | frozenset) and all(isinstance(tag, str) for tag in features):
        return {"": features} if features else None
    return features


def parse_features(name: object, features: object) -> Parsed:
    try:
        check(parsed := parse(as_context(features)))
    except InputError as error:
        raise InputError(f"The features of {quote(name)} are read as a context would be. {error}") from None
    return {} if isinstance(parsed, Numbers) and parsed.width == 0 else parsed


class Items:
    """Until the first feedback the raw rows are kept, so that the scaling can follow a growing catalogue."""

    def __init__(self, encoder: Encoder, width: int) -> None:
        self._encoder, self._width = encoder, width
        self._scaler: ItemScaler | None = None
        self._raw: Doubles | None = None
        self._fitted_on = 0

    @classmethod
    def of(cls, names: Sequence[object], features: Sequence[Parsed], scale: bool) -> tuple[Self, Doubles]:
        """The catalogue, and a row for each of its actions."""
        encoder = Encoder(Vocabulary(MAX_ITEM_NAMES, MAX_FEATURES), bare="", guess_codes=False, grams=False)
        items, uses, vectors = cls(encoder, 0), Counter[str](), dict[str, Numbers]()
        for name, each in zip(names, features, strict=True):
            items._check_form(name, each)
            if isinstance(each, Numbers):
                encoder.row(each, any_width)
            else:
                encoder.take(reading := encoder.read(each, learn=True), learn=True)
                uses.update(reading.named.keys())
                for path, numbers in reading.vectors.items():
                    vectors[path] = max(vectors.get(path, numbers), numbers, key=lambda each: each.width)
        # The commonest names come first, and so never share a column.
        encoder.vocabulary.look_up({name: 1.0 for name, _ in uses.most_common()}, grow=True)
        for path, numbers in vectors.items():
            encoder.vocabulary.vector(path, numbers, grow=True)
        items._width = _checked_width(len(features), len(encoder))
        raw = np.empty((len(features), items._width))
        for row, each in zip(raw, features, strict=True):
            row[:] = items._dense(encoder.row(each))
        return items, items._fit(raw, np.ones(len(raw), np.bool_)) if scale and raw.size else unscaled(raw)

    @property
    def width(self) -> int:
        """Of the rows that the policy sees."""
        return self._width + (0 if self._scaler is None else 1 + len(self._scaler.overflows))

    def width_with(self, name: object, features: Parsed, actions: int) -> int:
        """What `width` would be with this action too, if it can go with the others."""
        needed = self._needed(name, features)
        if needed and not self._width:
            raise InputError(
                f"{quote(name)} has features, but the other actions have none. "
                "Start the Recommender from a mapping of names to features."
            )
        needed = _checked_width(actions, max(self._width, needed))
        return needed + self.width - self._width + len(self._outgrown(features))

    def add(self, slot: int, features: Parsed, live: Flags) -> tuple[Doubles, int]:
        """Take in what `width_with` has passed. Returns the rows that are new, and the slot of the first."""
        outgrown = self._outgrown(features)
        raw = self._encoder.row(features, any_width)
        self._encoder.unlearned.clear()  # An item's row is made once, and must have all its columns.
        self._width = max(self._width, len(self._encoder))
        row = self._dense(raw)
        if self._scaler is None:
            return unscaled(row[None]), slot
        if self._raw is not None:
            more = (0, len(live) - len(self._raw)), (0, self._width - self._raw.shape[1])
            self._raw = np.pad(self._raw, more, constant_values=np.nan)
            self._raw[slot] = row
            if 4 * live.sum() >= 5 * self._fitted_on:  # Not every time, which would be quadratic.
                return self._fit(self._raw, live), 0
        self._scaler.admit(row, outgrown)
        return self._scaler.scale(row[None]), slot

    def settle(self) -> None:
        """Fix the scaling for good."""
        self._raw = None

    def _outgrown(self, features: Parsed) -> list[int]:
        """While the scaling can still be fitted again, that serves instead."""
        if self._scaler is None or self._raw is not None:
            return []
        return self._scaler.outgrown(self._dense(self._encoder.row(features)))

    def _fit(self, raw: Doubles, live: Flags) -> Doubles:
        self._raw, self._fitted_on, self._scaler = raw, int(live.sum()), ItemScaler.fit(raw[live])
        return self._scaler.scale(raw)

    def _needed(self, name: object, features: Parsed) -> int:
        self._check_form(name, features)
        if isinstance(features, Numbers):
            return features.width
        return self._encoder.needed(self._encoder.read(features, learn=True))

    def _check_form(self, name: object, features: Parsed) -> None:
        try:
            self._encoder.check_form(features)
        except InputError:
            own = features.width if isinstance(features, Numbers) else None
            raise InputError(
                f"The features of {quote(name)} are {_form(own)}, "
                f"but those of earlier actions are {_form(self._encoder.width)}."
            ) from None

    def _dense(self, raw: PackedRawRow) -> Doubles:
        indices, values, absent = raw
        row = np.full(self._width, absent)
        row[indices] = values
        return row

    def snapshot(self) -> Snapshot:
        encoder, arrays = self._encoder.snapshot("items.encoder.")
        description: dict[str, Any] = {"encoder": encoder, "width": self._width}
        if self._scaler:
            description |= {"length": self._scaler.length, "fitted_on": self._fitted_on}
            description["overflows"] = list(self._scaler.overflows.items())
            arrays |= {"items.centres": self._scaler.centres, "items.spreads": self._scaler.spreads}
        return Snapshot(description, arrays if self._raw is None else arrays | {"items.raw": self._raw})

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, actions: int) -> Self:
        saved, arrays = snapshot
        items = cls(Encoder.from_snapshot(saved["encoder"], arrays, "items.encoder."), int(saved["width"]))
        if items._width < len(items._encoder):
            raise ValueError("the actions' features do not have a column each")
        if "length" in saved:
            centres, spreads = (np.array(arrays[f"items.{name}"], float) for name in ("centres", "spreads"))
            overflows = {int(column): int(place) for column, place in saved.get("overflows", [])}
            items._scaler = ItemScaler(centres, spreads, float(saved["length"]), overflows)
            items._scaler.check(items._width)
            items._fitted_on = int(saved["fitted_on"])
            if "items.raw" in arrays:
                items._raw = np.array(arrays["items.raw"], float).reshape(actions, items._width)
        return items


def _form(width: int | None) -> str:
    return "dicts, text or tags" if width is None else f"arrays of width {width:,}"


def _checked_width(actions: int, width: int) -> int:
    if actions * width > MAX_ITEM_VALUES:
        raise InputError(
            f"{actions:,} actions with {width:,} features each are more than the limit of "
            f"{MAX_ITEM_VALUES:,} values. Use fewer features."
        )
    return width

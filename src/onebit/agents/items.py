"""From the features of a recommender's actions, as a user has them, to the rows that its policy sees."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from onebit.agents.columns import Columns
from onebit.agents.model_file import Snapshot
from onebit.encoding.contexts import Numbers, parse
from onebit.encoding.fields import Fields
from onebit.encoding.item_scaling import ItemScaler, unscaled
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Doubles, Flags
from onebit.errors import InputError, quote
from onebit.limits import MAX_ITEM_NAMES, MAX_ITEM_VALUES

Features = Fields | Numbers


def as_context(features: object) -> object:
    """An action's features are a context, or a bare collection of tags."""
    if isinstance(features, np.ndarray) and features.ndim == 1 and features.dtype.kind in "OUT":
        features = features.tolist()  # As pandas reads a list of tags from Parquet.
    if isinstance(features, list | tuple | set | frozenset) and all(isinstance(tag, str) for tag in features):
        return {"": features} if features else None
    return features


def parse_features(name: object, features: object) -> Features:
    try:
        parsed = parse(as_context(features))
    except InputError as error:
        raise InputError(f"The features of {quote(name)} are read as a context would be. {error}") from None
    return {} if isinstance(parsed, Numbers) and parsed.width == 0 else parsed


class Items:
    """Until the first feedback the raw rows are kept, so that the scaling can follow a growing catalogue."""

    def __init__(self, columns: Columns, width: int) -> None:
        self._columns, self._width = columns, width
        self._scaler: ItemScaler | None = None
        self._raw: Doubles | None = None
        self._fitted_on = 0

    @classmethod
    def of(cls, names: Sequence[object], features: Sequence[Features], scale: bool) -> tuple[Self, Doubles]:
        """The catalogue, and a row for each of its actions."""
        columns = Columns(Vocabulary(limit=MAX_ITEM_NAMES))
        items = cls(columns, 0)
        for name, each in zip(names, features, strict=True):
            items._check_form(name, each)
            if each and not len(columns):
                columns.row(each, remember=True)
        # The commonest names come first, and so never share a column.
        uses = Counter(name for each in features if isinstance(each, dict) for name in each)
        columns.vocabulary = Vocabulary(limit=MAX_ITEM_NAMES)
        columns.vocabulary.look_up({name: 1.0 for name, _ in uses.most_common()}, grow=True)
        items._width = _checked_width(len(features), len(columns))
        raw = np.empty((len(features), items._width))
        for row, each in zip(raw, features, strict=True):
            items._fill(row, each)
        return items, items._fit(raw, np.ones(len(raw), np.bool_)) if scale and raw.size else unscaled(raw)

    @property
    def width(self) -> int:
        """Of the rows that the policy sees."""
        return self._width + (0 if self._scaler is None else 1 + len(self._scaler.overflows))

    def width_with(self, name: object, features: Features, actions: int) -> int:
        """What `width` would be with this action too, if it can go with the others."""
        if features and not self._width:
            raise InputError(
                f"{quote(name)} has features, but the other actions have none. "
                "Start the Recommender from a mapping of names to features."
            )
        needed = _checked_width(actions, max(self._width, self._check_form(name, features)))
        return needed + self.width - self._width + len(self._outgrown(features))

    def add(self, slot: int, features: Features, live: Flags) -> tuple[Doubles, int]:
        """Take in what `width_with` has passed. Returns the rows that are new, and the slot of the first."""
        outgrown = self._outgrown(features)
        self._width = max(self._width, self._columns.needed(features))
        row = np.empty(self._width)
        self._fill(row, features)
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

    def _outgrown(self, features: Features) -> list[int]:
        """While the scaling can still be fitted again, that serves instead."""
        if self._scaler is None or self._raw is not None:
            return []
        row = np.empty(self._width)
        self._fill(row, features, remember=False)
        return self._scaler.outgrown(row)

    def _fit(self, raw: Doubles, live: Flags) -> Doubles:
        self._raw, self._fitted_on, self._scaler = raw, int(live.sum()), ItemScaler.fit(raw[live])
        return self._scaler.scale(raw)

    def _check_form(self, name: object, features: Features) -> int:
        try:
            return self._columns.needed(features)
        except InputError:
            own = features.width if isinstance(features, Numbers) else None
            raise InputError(
                f"The features of {quote(name)} are {_form(own)}, "
                f"but those of earlier actions are {_form(self._columns.width)}."
            ) from None

    def _fill(self, row: Doubles, features: Features, remember: bool = True) -> None:
        indices, values, absent = self._columns.row(features, remember=remember)
        row[:] = absent
        row[indices] = values

    def snapshot(self) -> Snapshot:
        description: dict[str, Any] = {"columns": self._columns.to_json(), "width": self._width}
        arrays = {}
        if self._scaler:
            description |= {"length": self._scaler.length, "fitted_on": self._fitted_on}
            description["overflows"] = list(self._scaler.overflows.items())
            arrays = {"items.centres": self._scaler.centres, "items.spreads": self._scaler.spreads}
        return Snapshot(description, arrays if self._raw is None else arrays | {"items.raw": self._raw})

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, actions: int) -> Self:
        saved, arrays = snapshot
        items = cls(Columns.from_json(saved["columns"]), int(saved["width"]))
        if items._width < len(items._columns):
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

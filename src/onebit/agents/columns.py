"""Which column of an agent's model each part of a context goes to."""

import math
from typing import Any, Self

import numpy as np

from onebit.encoding.contexts import Numbers
from onebit.encoding.fields import Fields
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError

_NOTHING = (np.empty(0, np.int32), np.empty(0), math.nan)
_INDEX, _DOUBLE = np.dtype(np.int32), np.dtype(np.float64)


class Columns:
    """The first context settles whether columns go by position, at a fixed width, or by name."""

    def __init__(self, vocabulary: Vocabulary, width: int | None = None) -> None:
        self.vocabulary = vocabulary
        self.width = width
        self._shape: tuple[int] | None = None
        self._positions = _NOTHING[0]

    def shortcut(self, context: Any) -> PackedRawRow | None:
        """The row of an array like the last one, not yet checked to be finite. Anything else gives None."""
        if type(context) is np.ndarray and context.shape == self._shape and context.dtype is _DOUBLE:
            return self._positions, context.copy(), 0.0
        return None

    def known_row(self, context: Fields | Numbers) -> PackedRawRow | None:
        """The row of a context whose names all have columns already. Anything else gives None."""
        if type(context) is not dict or self.width is not None:
            return None
        count, column = len(context), self.vocabulary.columns.__getitem__
        try:
            indices = np.fromiter(map(column, context), _INDEX, count)
        except KeyError:
            return None
        return indices, np.fromiter(context.values(), _DOUBLE, count), math.nan

    def needed(self, context: Fields | Numbers) -> int:
        """How many columns the model may need for this context, if it can go with the earlier ones."""
        if isinstance(context, Numbers):
            if context.width != self.width:
                if self.width is not None:
                    raise InputError(
                        f"The context has {context.width:,} columns, but earlier ones had {self.width:,}."
                    )
                if self.vocabulary.columns:
                    raise InputError("The context is an array, but earlier ones were dicts or text.")
            return context.width
        if context and self.width is not None:
            raise InputError(
                f"The context is a dict or text, but earlier ones were arrays of {self.width:,} numbers."
            )
        known = self.vocabulary.columns
        return min(len(known) + sum(name not in known for name in context), self.vocabulary.limit)

    def row(self, context: Fields | Numbers, *, remember: bool) -> PackedRawRow:
        """The row of a context that `needed` has passed. Without `remember`, what is new is left out."""
        if isinstance(context, Numbers):
            if remember:
                self.width = context.width
                if len(context.indices) == self.width:
                    self._shape, self._positions = (self.width,), context.indices
            return _NOTHING if self.width is None else (context.indices, context.values, 0.0)
        indices, values = self.vocabulary.look_up(context, grow=remember)
        return (np.array(indices, np.int32), np.array(values, np.float64), math.nan)

    def __len__(self) -> int:
        return len(self.vocabulary) if self.width is None else self.width

    def to_json(self) -> dict[str, Any]:
        return {"width": self.width, "names": list(self.vocabulary.columns), "limit": self.vocabulary.limit}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        if not all(type(name) is str for name in saved["names"]):
            raise ValueError("a column's name is not text")
        if type(saved["limit"]) is not int or not (saved["width"] is None or type(saved["width"]) is int):
            raise ValueError("a count of columns is not a whole number")
        columns = cls(Vocabulary(saved["names"], saved["limit"]), saved["width"])
        if not len(saved["names"]) == len(columns.vocabulary) <= saved["limit"] > 0:
            raise ValueError("the names do not have a column each")
        return columns

"""State arrays declared by their axes, so that one piece of code sizes, grows and resets them all."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, cached_property
from typing import Any, NamedTuple, get_args, get_type_hints

import numpy as np
from numpy.typing import DTypeLike, NDArray

State = dict[str, NDArray[Any]]

_MARGIN_BYTES = 256
"""Unused, on each side of an array. A vectorised loop falls back to scalar code for arrays that lie closer,
and then sums in another order: a run's last digits would depend on where its arrays were allocated."""
_CACHE_LINE_BYTES = 64
"""Arrays start at a line, since a vector that straddles two takes twice as long to load."""


class Axis(Enum):
    FEATURES = "features"
    ACTIONS = "actions"
    POINTS = "points"
    """The rows that a model has stored. This axis and the next grow as it learns."""
    ENTRIES = "entries"
    """The values of those rows, end to end."""
    ITEM_FEATURES = "item_features"
    """The features of a recommender's actions, where FEATURES are those of the context."""


FEATURES, ACTIONS, POINTS, ENTRIES, ITEM_FEATURES = Axis


class AtMost(NamedTuple):
    """The first part of an axis."""

    axis: Axis
    length: int


class Size(NamedTuple):
    features: int
    actions: int
    points: int = 0
    entries: int = 0
    item_features: int = 0

    def along(self, axis: Axis | AtMost | int) -> int:
        if isinstance(axis, AtMost):
            return min(self.along(axis.axis), axis.length)
        return axis if isinstance(axis, int) else getattr(self, axis.value)


@dataclass(frozen=True)
class Array:
    """One array of a model. Room that no row has used yet must not change any result."""

    axes: tuple[Axis | AtMost | int, ...]
    dtype: DTypeLike = np.float32
    start: float | tuple[Any, ...] = 0.0
    """A tuple runs along the last axes, which must be of fixed length."""
    diagonal: bool = False
    """Whether `start` fills only the diagonal of the last two axes."""
    scratch: bool = False
    """Whether it is working space, whose contents mean nothing between calls and are not saved."""

    def shape(self, size: Size) -> tuple[int, ...]:
        return tuple(map(size.along, self.axes))

    def new(self, size: Size) -> NDArray[Any]:
        shape, margin = self.shape(size), _MARGIN_BYTES // np.dtype(self.dtype).itemsize
        room = np.zeros(math.prod(shape) + 3 * margin, self.dtype)
        first = margin + -room.ctypes.data % _CACHE_LINE_BYTES // room.itemsize
        array = room[first : first + math.prod(shape)].reshape(shape)
        if self.start:
            self._start(array)
        return array

    @cached_property
    def action_axes(self) -> list[int]:
        whole = [axis.axis if isinstance(axis, AtMost) else axis for axis in self.axes]
        return [position for position, axis in enumerate(whole) if axis is ACTIONS]

    def reset_actions(self, array: NDArray[Any], actions: NDArray[np.int64]) -> None:
        for position in self.action_axes:
            index = (slice(None),) * position + (actions[actions < array.shape[position]],)
            self.reset(part := array[index])
            array[index] = part

    def reset(self, array: NDArray[Any]) -> None:
        array.fill(0)
        if self.start:
            self._start(array)

    def _start(self, zeros: NDArray[Any]) -> None:
        (np.einsum("...ii->...i", zeros) if self.diagonal else zeros)[...] = self.start


Layout = Mapping[str, Array]


@cache
def arrays_of(model: Callable[..., Any]) -> Layout:
    """The fields of a named tuple that read `Annotated[Doubles, Array(...)]`. The type gives the dtype."""
    layout = {}
    for name, hint in get_type_hints(model, include_extras=True).items():
        match get_args(hint):
            case (array_type, Array() as array):
                (dtype,) = get_args(get_args(array_type)[-1])
                layout[name] = replace(array, dtype=dtype)
    return layout


def joined(**parts: Layout) -> Layout:
    return {f"{part}.{name}": array for part, layout in parts.items() for name, array in layout.items()}


def packed(part: str, fields: Any, state: State, settings: Mapping[str, Any]) -> tuple[Any, ...]:
    """The values of a named tuple's fields: this part's arrays, or else settings, or else its defaults."""
    known = fields._field_defaults | {name: value for name, value in settings.items() if value is not None}
    return tuple(state.get(f"{part}.{name}", known.get(name)) for name in fields._fields)


def bytes_needed(layout: Layout, size: Size) -> int:
    return sum(math.prod(array.shape(size)) * np.dtype(array.dtype).itemsize for array in layout.values())


def cut(layout: Layout, size: Size, state: State) -> State:
    """Views of the parts of these arrays that lie within `size`."""
    return {name: array[tuple(map(slice, layout[name].shape(size)))] for name, array in state.items()}


def length_along(axis: Axis, layout: Layout, state: State) -> int:
    """How long these arrays are along an axis, or 0 if none has it."""
    for name, array in layout.items():
        if axis in array.axes and name in state:
            return int(state[name].shape[array.axes.index(axis)])
    return 0


def allocate(layout: Layout, size: Size, known: State) -> State:
    """Arrays of this size that hold what is `known`, and their starting values elsewhere."""
    state = {name: array.new(size) for name, array in layout.items()}
    for name, old in known.items():
        state[name][tuple(map(slice, old.shape))] = old
    return state

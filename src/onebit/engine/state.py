"""State arrays declared by their axes, so that one piece of code sizes, grows and resets them all."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

State = dict[str, NDArray[Any]]


class Axis(Enum):
    FEATURES = "features"
    ACTIONS = "actions"


FEATURES, ACTIONS = Axis.FEATURES, Axis.ACTIONS


class Size(NamedTuple):
    features: int
    actions: int


@dataclass(frozen=True)
class Array:
    """One array of a model. Room that no row has used yet must not change any result."""

    axes: tuple[Axis | int, ...]
    dtype: DTypeLike = np.float32
    start: float = 0.0
    diagonal: bool = False
    """Whether `start` fills only the diagonal of the last two axes."""
    scratch: bool = False
    """Whether it is working space, whose contents mean nothing between calls and are not saved."""

    def shape(self, size: Size) -> tuple[int, ...]:
        return tuple(axis if isinstance(axis, int) else getattr(size, axis.value) for axis in self.axes)

    def new(self, size: Size) -> NDArray[Any]:
        array = np.zeros(self.shape(size), self.dtype)
        if self.start:
            self._start(array)
        return array

    def reset_action(self, array: NDArray[Any], action: int) -> None:
        for position, axis in enumerate(self.axes):
            if axis is ACTIONS:
                part = array[(slice(None),) * position + (slice(action, action + 1),)]
                part[...] = 0
                self._start(part)

    def _start(self, zeros: NDArray[Any]) -> None:
        (np.einsum("...ii->...i", zeros) if self.diagonal else zeros)[...] = self.start


Layout = Mapping[str, Array]


def bytes_needed(layout: Layout, size: Size) -> int:
    return sum(math.prod(array.shape(size)) * np.dtype(array.dtype).itemsize for array in layout.values())


def allocate(layout: Layout, size: Size, known: State) -> State:
    """Arrays of this size that hold what is `known`, and their starting values elsewhere."""
    state = {name: array.new(size) for name, array in layout.items()}
    for name, old in known.items():
        state[name][tuple(map(slice, old.shape))] = old
    return state

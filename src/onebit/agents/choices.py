"""A choice as the learner remembers it, and pending choices as the arrays of a model file."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onebit.engine.arrays import Indices, Singles
from onebit.engine.state import Size, State


@dataclass(slots=True)
class Choice:
    """All that the update will need of the moment of choice."""

    indices: Indices
    values: Singles
    action: int
    probability: float
    scores: Singles
    number: int
    fingerprint: int
    lessons: int
    """How many updates the model had had."""

    @property
    def id(self) -> str:
        """The number alone would do, until an agent restarts from an older file and uses some numbers again.

        The fingerprint then keeps late feedback from being credited to another decision.
        """
        return f"{self.number}-{self.fingerprint}"


_RAGGED: dict[str, type] = {"indices": np.int32, "values": np.float32, "scores": np.float32}
_PLAIN: dict[str, type] = {
    "action": np.int64,
    "probability": np.float64,
    "number": np.int64,
    "fingerprint": np.int64,
    "lessons": np.int64,
}


def to_arrays(choices: Collection[Choice]) -> State:
    arrays: State = {}
    for name, dtype in _PLAIN.items():
        arrays[f"pending.{name}"] = np.array([getattr(choice, name) for choice in choices], dtype)
    for name, dtype in _RAGGED.items():
        parts = [getattr(choice, name) for choice in choices]
        arrays[f"pending.{name}"] = np.concatenate([np.empty(0, dtype), *parts])
        arrays[f"pending.{name}.ends"] = np.cumsum([len(part) for part in parts], dtype=np.int64)
    return arrays


def from_arrays(arrays: State, size: Size) -> Iterator[Choice]:
    """Raises ValueError for a choice that would take compiled code out of bounds."""
    indices = arrays["pending.indices"]
    if len(indices) and not 0 <= indices.min() <= indices.max() < size.features:
        raise ValueError("a pending decision has a feature that the model lacks")
    columns: dict[str, list[Any]] = {
        name: arrays[f"pending.{name}"].astype(dtype).tolist() for name, dtype in _PLAIN.items()
    }
    for name, dtype in _RAGGED.items():
        columns[name] = _split(
            arrays[f"pending.{name}"].astype(dtype).ravel(), arrays[f"pending.{name}.ends"]
        )
    for values in zip(*columns.values(), strict=True):
        choice = Choice(**dict(zip(columns, values, strict=True)))
        actions = range(min(len(choice.scores), size.actions))
        if not (
            len(choice.indices) == len(choice.values) <= size.features
            and len(choice.scores) == len(actions)
            and choice.action in actions
            and 0 < choice.probability <= 1
        ):
            raise ValueError("a pending decision does not fit the model")
        yield choice


def _split(flat: NDArray[Any], ends: NDArray[Any]) -> list[NDArray[Any]]:
    # Copies, or the last pending decision would keep all the others in memory.
    return [part.copy() for part in np.split(flat, ends)[:-1]]

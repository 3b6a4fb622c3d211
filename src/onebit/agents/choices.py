"""A choice as the learner remembers it, and pending choices as the arrays of a model file."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, fields
from itertools import pairwise, starmap
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from onebit.engine.arrays import Indices, Singles
from onebit.engine.state import Size, State


@dataclass(slots=True)
class Choice:
    """All that the update will need of the moment of choice."""

    indices: Indices
    values: Singles
    number: int
    updates: int
    """How many updates the model had had."""

    SCALARS: ClassVar[dict[str, type]] = {"number": np.int64, "updates": np.int64}
    """With ARRAYS, the fields that a model file keeps, and their types."""
    ARRAYS: ClassVar[dict[str, type]] = {"indices": np.int32, "values": np.float32}

    def nbytes(self) -> int:
        return 8 * len(self.indices)

    def fits(self, size: Size) -> bool:
        return len(self.indices) == len(self.values) <= size.features

    @classmethod
    def to_arrays(cls, choices: Collection[Self]) -> State:
        arrays: State = {}
        for name, dtype in cls.SCALARS.items():
            arrays[f"pending.{name}"] = np.array([getattr(choice, name) for choice in choices], dtype)
        for name, dtype in cls.ARRAYS.items():
            parts = [getattr(choice, name) for choice in choices]
            arrays[f"pending.{name}"] = np.concatenate([np.empty(0, dtype), *parts])
            arrays[f"pending.{name}.ends"] = np.cumsum([len(part) for part in parts], dtype=np.int64)
        return arrays

    @classmethod
    def from_arrays(cls, arrays: State, size: Size) -> Iterator[Self]:
        """Raises ValueError for a choice that would take compiled code out of bounds."""
        indices = arrays["pending.indices"]
        if len(indices) and not 0 <= indices.min() <= indices.max() < size.features:
            raise ValueError("a pending decision has a feature that the model lacks")
        if not np.isfinite(arrays["pending.values"]).all():
            raise ValueError("a pending decision has a feature that is not finite")
        columns: dict[str, list[Any]] = {
            name: arrays[f"pending.{name}"].astype(dtype).tolist() for name, dtype in cls.SCALARS.items()
        }
        for name, dtype in cls.ARRAYS.items():
            columns[name] = _split(
                arrays[f"pending.{name}"].astype(dtype).ravel(), arrays[f"pending.{name}.ends"]
            )
        # By position, which is three times as quick. The fields that a file lacks come last.
        for choice in starmap(
            cls, zip(*(columns[each.name] for each in fields(cls)[: len(columns)]), strict=True)
        ):
            if not choice.fits(size):
                raise ValueError("a pending decision does not fit the model")
            yield choice


@dataclass(slots=True)
class ScoredChoice(Choice):
    scores: Singles

    ARRAYS: ClassVar[dict[str, type]] = Choice.ARRAYS | {"scores": np.float32}

    def nbytes(self) -> int:
        return 8 * len(self.indices) + 4 * len(self.scores)

    def fits(self, size: Size) -> bool:
        return Choice.fits(self, size) and len(self.scores) <= size.actions


def _split(flat: NDArray[Any], ends: NDArray[Any]) -> list[NDArray[Any]]:
    # Copies, or the last pending decision would keep all the others in memory.
    return [flat[start:end].copy() for start, end in pairwise([0, *ends.tolist()])]

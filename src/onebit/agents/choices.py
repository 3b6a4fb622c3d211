"""A choice as the learner remembers it, and pending choices as the arrays of a model file."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from onebit.agents.actions import Name
from onebit.engine.arrays import Doubles, Indices, Singles
from onebit.engine.state import Size, State


@dataclass(slots=True)
class Choice:
    """All that the update will need of the moment of choice."""

    indices: Indices
    values: Singles
    number: int
    lessons: int
    """How many updates the model had had."""

    _PLAIN: ClassVar[dict[str, type]] = {"number": np.int64, "lessons": np.int64}
    _RAGGED: ClassVar[dict[str, type]] = {"indices": np.int32, "values": np.float32}

    def nbytes(self) -> int:
        return 8 * len(self.indices)

    def fits(self, size: Size) -> bool:
        return len(self.indices) == len(self.values) <= size.features

    @classmethod
    def to_arrays(cls, choices: Collection[Self]) -> State:
        arrays: State = {}
        for name, dtype in cls._PLAIN.items():
            arrays[f"pending.{name}"] = np.array([getattr(choice, name) for choice in choices], dtype)
        for name, dtype in cls._RAGGED.items():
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
            name: arrays[f"pending.{name}"].astype(dtype).tolist() for name, dtype in cls._PLAIN.items()
        }
        for name, dtype in cls._RAGGED.items():
            columns[name] = _split(
                arrays[f"pending.{name}"].astype(dtype).ravel(), arrays[f"pending.{name}.ends"]
            )
        for values in zip(*columns.values(), strict=True):
            choice = cls(**dict(zip(columns, values, strict=True)))
            if not choice.fits(size):
                raise ValueError("a pending decision does not fit the model")
            yield choice


@dataclass(slots=True)
class Pick(Choice):
    """A recommender's choice. It holds nothing of the other actions, of which there may be very many."""

    action: int
    probability: float
    offered: int

    _PLAIN: ClassVar[dict[str, type]] = Choice._PLAIN | {
        "action": np.int64,
        "probability": np.float64,
        "offered": np.int64,
    }

    def fits(self, size: Size) -> bool:
        return (
            Choice.fits(self, size)
            and len(self.indices) > 0
            and 0 <= self.action < size.actions
            and 0 < self.offered <= size.actions
            and 0 < self.probability <= 1
        )


@dataclass(slots=True)
class ScoredChoice(Choice):
    scores: Singles

    _RAGGED: ClassVar[dict[str, type]] = Choice._RAGGED | {"scores": np.float32}

    def nbytes(self) -> int:
        return 8 * len(self.indices) + 4 * len(self.scores)

    def fits(self, size: Size) -> bool:
        return Choice.fits(self, size) and len(self.scores) <= size.actions


@dataclass(slots=True)
class ActionChoice(ScoredChoice):
    action: int
    probability: float

    _PLAIN: ClassVar[dict[str, type]] = Choice._PLAIN | {"action": np.int64, "probability": np.float64}

    def fits(self, size: Size) -> bool:
        return (
            ScoredChoice.fits(self, size)
            and self.action in range(len(self.scores))
            and 0 < self.probability <= 1
        )


@dataclass(slots=True)
class SetChoice(ScoredChoice):
    tags: Indices
    probabilities: Doubles
    names: tuple[Name, ...] = ()
    """The tags' names, kept by the agent: their slots may change hands before the feedback comes."""

    _RAGGED: ClassVar[dict[str, type]] = ScoredChoice._RAGGED | {
        "tags": np.int32,
        "probabilities": np.float64,
    }

    def fits(self, size: Size) -> bool:
        tags = self.tags.tolist()
        return (
            ScoredChoice.fits(self, size)
            and len(set(tags)) == len(tags) == len(self.probabilities)
            and all(0 <= tag < len(self.scores) for tag in tags)
            and all(0 < probability <= 1 for probability in self.probabilities.tolist())
        )


def _split(flat: NDArray[Any], ends: NDArray[Any]) -> list[NDArray[Any]]:
    # Copies, or the last pending decision would keep all the others in memory.
    return [flat[start:end].copy() for start, end in pairwise([0, *ends.tolist()])]

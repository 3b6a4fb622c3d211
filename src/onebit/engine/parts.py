"""A row cut into the parts that `explain` names, and what a linear score loses without each."""

import copy
import math
from typing import Any, Self

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Singles
from onebit.engine.compiler import entry
from onebit.engine.rows import Row

Term = tuple[Any, Doubles | Singles | float]
"""Contiguous weights in single precision, features x actions, and a factor for each action or for all."""


class Parts:
    """The row as the policy scored it. `owners` gives each entry's part, from 0 to `count` - 1.

    The owner `count` is no part. `count` + 1 is an embedding that scaling keeps in proportion to the rest.
    """

    def __init__(self, row: Row, owners: Indices, count: int, *, is_unit: bool) -> None:
        self.row, self.owners, self.count, self._is_unit = row, owners, count, is_unit
        squares = np.bincount(owners, np.square(row.values, dtype=np.float64), count + 2)
        rest = squares[:-1].sum() + 1e-300
        self.length = math.sqrt(rest + squares[-1])
        squares[count] = 0.0
        self.kept: Doubles = np.sqrt(np.maximum(1.0 - squares[:-1] / rest, 0.0))
        """The share of the row's length that is left without each part, and last without none."""
        self.stretch: Doubles = (self.kept > 1e-7) / np.maximum(self.kept, 1e-7)
        """What brings the rest back to that length, or 0 if nothing is left."""

    def by_entry(self) -> Self:
        """The same, for weights that have a line for each of the row's entries, in place of each feature."""
        twin = copy.copy(self)
        twin.row = Row(np.arange(len(self.owners), dtype=np.int32), self.row.values)
        return twin

    def lost(self, weights: Singles | Doubles) -> Doubles:
        """Parts x actions: what the row times `weights`, features x actions, loses without each part."""
        if weights.dtype != np.float32 or not weights.flags.c_contiguous:
            return self.by_entry().lost(np.ascontiguousarray(weights[self.row.indices], np.float32))
        sums = self._sums([(weights, 1.0)])
        if self._is_unit:
            return self._lost_when_stretched(sums)
        return sums[:-2] + (1.0 - self.kept[:-1, None]) * sums[-1]  # type: ignore[no-any-return]

    def lost_at_unit_length(self, *terms: Term) -> Doubles:
        """The same for a sum of terms, under a policy that gives the row length 1."""
        return self._lost_when_stretched(self._sums(list(terms))) / self.length

    def _lost_when_stretched(self, sums: Singles) -> Doubles:
        stretch = self.stretch[:-1, None].astype(np.float32)
        return stretch * sums[:-2] + (1.0 - stretch) * (np.ones(self.count + 1, np.float32) @ sums[:-1])  # type: ignore[no-any-return]

    def _sums(self, terms: list[Term]) -> Singles:
        sums = np.zeros((self.count + 2, terms[0][0].shape[1]), np.float32)
        factors = np.empty(sums.shape[1], np.float32)
        for weights, factors[:] in terms:
            _add_by_part(weights, factors, *self.row, self.owners, sums)
        return sums


@entry
def _add_by_part(
    weights: Singles, factors: Singles, indices: Indices, values: Singles, owners: Indices, sums: Singles
) -> None:
    for i in range(len(indices)):
        j, part, value = np.uint32(indices[i]), np.uint32(owners[i]), values[i]
        for k in range(len(factors)):
            sums[part, k] += value * factors[k] * weights[j, k]

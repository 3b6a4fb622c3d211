"""The state that the kernel policies share.

A point is a stored row, with one action and one coefficient. Points lie oldest first. The features below
HEAD are stored transposed, so that a sum over points is vectorised; the rest, the tail, are stored sparse.
"""

from typing import Annotated, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, ENTRIES, FEATURES, POINTS, Array, AtMost

HEAD = 128
DROPPED = -1
"""The action of a point that waits to be swept away."""

# The fields of `counts`.
STORED, STORED_ENTRIES, WAITING = range(3)


class KernelModel(NamedTuple):
    counts: Annotated[Longs, Array((3,))]
    actions: Annotated[Indices, Array((POINTS,))]
    coefficients: Annotated[Doubles, Array((POINTS,))]
    fingerprints: Annotated[Indices, Array((POINTS,))]
    heads: Annotated[Singles, Array((AtMost(FEATURES, HEAD), POINTS))]
    tail_ends: Annotated[Longs, Array((POINTS,))]
    tail_norms: Annotated[Doubles, Array((POINTS,))]
    """Squared."""
    tail_indices: Annotated[Indices, Array((ENTRIES,))]
    tail_values: Annotated[Singles, Array((ENTRIES,))]
    row_sum: Annotated[Doubles, Array((FEATURES,))]
    moments: Annotated[Doubles, Array((3,))]
    query: Annotated[Singles, Array((FEATURES,), scratch=True)]
    """A row by feature. It is all zeros between calls."""
    similarities: Annotated[Singles, Array((POINTS,), scratch=True)]
    sums: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    kind: int
    sigma: float
    """0 if it sets itself."""
    width: float
    degree: int
    budget: int
    """0 for none."""
    epsilon: float
    decay: float
    # Each rule has some of these, and None for the others.
    margin: float
    cap: float
    damping: float
    eta: float
    lam: float


def check(model: KernelModel) -> None:
    """Raise ValueError unless every stored index is in bounds. The arrays must have no spare room."""
    bounds = np.concatenate([[0], model.tail_ends])
    if not (
        np.all((model.actions >= DROPPED) & (model.actions < len(model.sums)))
        and np.count_nonzero(model.actions == DROPPED) == model.counts[WAITING]
        and np.all(bounds[:-1] <= bounds[1:])
        and bounds[-1] == len(model.tail_indices)
        and np.all((model.tail_indices >= HEAD) & (model.tail_indices < len(model.query)))
    ):
        raise ValueError("the stored points are inconsistent")

"""The state that the kernel policies share.

A point is a stored row, with one action and one coefficient. Points lie oldest first. The features below
HEAD are stored transposed, so that a sum over points is vectorised; the rest, the tail, are stored sparse.
"""

from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.state import ACTIONS, ENTRIES, FEATURES, POINTS, Array, AtMost

HEAD = 128
DROPPED = -1
"""The action of a point that waits to be swept away."""

# The fields of `counts`.
STORED, STORED_ENTRIES, WAITING = range(3)


class KernelModel(NamedTuple):
    counts: Longs
    actions: Indices
    coefficients: Doubles
    fingerprints: Indices
    heads: Singles
    tail_ends: Longs
    tail_norms: Doubles
    """Squared."""
    tail_indices: Indices
    tail_values: Singles
    row_sum: Doubles
    moments: Doubles
    query: Singles
    """A row by feature. It is all zeros between calls."""
    similarities: Singles
    sums: Doubles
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


LAYOUT = {
    "counts": Array((3,), np.int64),
    "actions": Array((POINTS,), np.int32),
    "coefficients": Array((POINTS,), np.float64),
    "fingerprints": Array((POINTS,), np.int32),
    "heads": Array((AtMost(FEATURES, HEAD), POINTS)),
    "tail_ends": Array((POINTS,), np.int64),
    "tail_norms": Array((POINTS,), np.float64),
    "tail_indices": Array((ENTRIES,), np.int32),
    "tail_values": Array((ENTRIES,)),
    "row_sum": Array((FEATURES,), np.float64),
    "moments": Array((3,), np.float64),
    "query": Array((FEATURES,), scratch=True),
    "similarities": Array((POINTS,), scratch=True),
    "sums": Array((ACTIONS,), np.float64, scratch=True),
}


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

"""Replaces values by their places in sorted order, 0 the best: small integers with no ties.

A point beats another if, in every objective, its place is less than the other's limit. Points are numbered
by their place in the first objective. Arrays are indexed [objective, point], and laid out so that one
point's places share a cache line.
"""

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Indices, Longs


def for_dominance(points: Doubles) -> tuple[Indices, Longs]:
    """The distinct points' places, which are their limits too, and each row's number among those points.

    Ties go by lexicographic order, in which a point comes before all that it dominates.
    """
    order, starts = _lexicographic(points)
    numbers = np.empty(len(points), np.int64)
    numbers[order] = np.cumsum(starts) - 1
    distinct = points.take(order[starts], axis=0)
    count = np.arange(len(distinct), dtype=np.int32)
    places = np.empty(distinct.shape, np.int32).T
    places[0] = count
    for objective in range(1, len(places)):
        places[objective, falling_order(distinct[:, objective])] = count
    return places, numbers


def for_margins(points: Doubles, margins: Doubles) -> tuple[Indices, Indices, Longs]:
    """The places and limits under which beating means leading by more than `margins`; each row's number."""
    first = falling_order(points[:, 0])
    count = np.arange(len(points), dtype=np.int32)
    places, limits = np.empty(points.shape, np.int32).T, np.empty(points.shape, np.int32).T
    for objective, column in enumerate(points.take(first, axis=0).T):
        order = falling_order(column) if objective else count
        places[objective, order] = count
        limits[objective, order] = count_ahead(column[order], margins[objective])
    numbers = np.empty(len(points), np.int64)
    numbers[first] = count
    return places, limits, numbers


def falling_order(values: Doubles) -> Longs:
    """A stable argsort, largest first.

    NumPy sorts integers several times faster than it argsorts, so each value's leading bits are sorted with
    its row in the trailing ones. Then the few values that differ only in the bits lost are put right.
    """
    bits = (0.0 - values).view(np.int64)  # Unlike negation, this makes one zero of 0.0 and -0.0.
    bits ^= (bits >> 63) & np.iinfo(np.int64).max
    row_bits = (1 << len(values).bit_length()) - 1
    keys = bits & ~row_bits
    keys |= np.arange(len(values))
    keys.sort()
    order: Longs = keys & row_bits
    keys ^= order
    tied = np.flatnonzero(_in_long_runs(run_starts(keys)))
    rows = order[tied]
    exact = bits[rows]
    if (exact[1:] < exact[:-1]).any():
        order[tied] = rows[np.argsort(exact, kind="stable")]
    return order


def count_ahead(falling: Doubles, margin: float) -> Longs:
    """For each of some values in falling order, how many of them exceed it by more than `margin`."""
    rising = -falling
    return np.searchsorted(rising, rising - margin)


def run_starts(ordered: Doubles | Longs) -> Flags:
    starts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def _in_long_runs(starts: Flags) -> Flags:
    alone: Flags = starts & np.append(starts[1:], True)
    return ~alone


def _lexicographic(points: Doubles) -> tuple[Longs, Flags]:
    """The falling order, and which rows in it differ from the one before. Only ties are sorted again."""
    order = falling_order(points[:, 0])
    starts = run_starts(points[order, 0])
    for column in points.T[1:]:
        tied = np.flatnonzero(_in_long_runs(starts))
        if not len(tied):
            break
        rows = order[tied]
        within = falling_order(column[rows])
        keys = np.cumsum(starts[tied])[within] << 32 | np.arange(len(tied))
        keys.sort()
        order[tied] = rows = rows[within[keys & 0xFFFFFFFF]]
        starts[tied] |= run_starts(column[rows])
    return order, starts

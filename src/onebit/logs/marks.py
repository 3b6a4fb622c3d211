"""A sketch of the rows that a model learned from, in at most 85 KiB, so that evaluation can skip them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.errors import ModelFileError
from onebit.logs.hashing import Fingerprints, Hashes, mixed

MOST_RUNS, MOST_PAIRS = 512, 4096

_RUN_BITS = 48
"""Fresh draws repeat the actions of a marked run with a chance of 2 to the minus this."""
_BASE = 0x9E3779B97F4A7C15
_ACTION_BITS = 16
_EVERY_CONTEXT = 2**46
_START, _END = 2, 4
_TAUGHT = 0
"""In place of an action, for a context that came with its answer."""
_LEAST_REUSE = 0.02
"""A smaller share of taught rows in a log is left in, since it moves a value by less than that."""


@dataclass(frozen=True)
class Marks:
    """Hashes of runs of rows find a log in its own order, and counts of pairs find one that was shuffled."""

    runs: Longs
    """Runs of consecutive rows, in order: each one's hash, width and start, and its log's first row and end.

    Rows are numbered across all the logs. A run as wide as its log is looked for only at a log's start.
    """
    pairs: Longs
    """Sorted keys of a context and an action, each with its count."""
    limit: int
    """`pairs` has every context whose key is below this, and no other."""

    @classmethod
    def unpacked(cls, packed: Longs) -> Self:
        if not len(packed):
            return cls(np.empty((0, 5), np.int64), np.empty((0, 2), np.int64), _EVERY_CONTEXT)
        try:
            runs, pairs = np.split(packed[2:], [5 * int(packed[1])])
            return cls(runs.reshape(-1, 5), pairs.reshape(-1, 2), int(packed[0]))
        except (IndexError, ValueError):
            raise ModelFileError("The model's record of what it learned from is damaged.") from None

    def packed(self) -> Longs:
        return np.concatenate([[self.limit, len(self.runs)], self.runs.ravel(), self.pairs.ravel()])

    def including(self, rows: Fingerprints) -> Self:
        if not len(rows.actions):
            return self
        runs = np.concatenate([self.runs, _runs(rows, int(self.runs[:, _END].max(initial=0)))])
        if len(runs) > MOST_RUNS:
            runs = runs[_spread(runs[:, _START], int(runs[-1, _END]))]
        return self._with(runs, _keys(rows.contexts, rows.actions))

    def including_taught(self, contexts: Hashes) -> Self:
        return self._with(self.runs, _keys(contexts, np.uint64(_TAUGHT))) if len(contexts) else self

    def _with(self, runs: Longs, new_keys: Longs) -> Self:
        fresh = np.unique(new_keys, return_counts=True)
        both = np.concatenate([self.pairs, np.column_stack(fresh)[: MOST_PAIRS + 1]])
        keys, places = np.unique(both[:, 0], return_inverse=True)
        limit = (
            self.limit if len(keys) <= MOST_PAIRS else min(self.limit, int(keys[MOST_PAIRS]) >> _ACTION_BITS)
        )
        pairs = np.column_stack([keys, np.bincount(places, both[:, 1]).astype(np.int64)])
        return type(self)(runs, pairs[keys >> _ACTION_BITS < limit], limit)

    def in_order(self, rows: Fingerprints) -> Flags:
        """The rows that are in the order of a learned log. A matching run covers those around it."""
        count, windows = len(rows.actions), _Windows(rows)
        hashes, widths, starts, firsts, ends = self.runs.T
        before = np.maximum(np.r_[0, starts[:-1]], firsts) - starts
        after = np.minimum(np.r_[(starts + widths)[1:], ends[-1:]], ends) - starts
        whole, edges = widths == ends - firsts, np.zeros(count + 1, np.int64)
        for run in np.flatnonzero(whole & (widths <= count)):
            if windows.first(widths[run]) == hashes[run]:
                edges[[0, widths[run]]] += 1, -1
        for width in np.unique(widths[~whole & (widths <= count)]):
            seen, runs = windows.every(width), np.flatnonzero(~whole & (widths == width))
            places = np.flatnonzero(np.isin(seen, hashes[runs]))
            for run in runs:
                found = places[seen[places] == hashes[run]]
                np.add.at(edges, np.maximum(found + before[run], 0), 1)
                np.add.at(edges, np.minimum(found + after[run], count), -1)
        return edges.cumsum()[:-1] > 0

    def recall(self, rows: Fingerprints) -> tuple[Doubles, Doubles, Flags]:
        """For each row, its action's share of the marked rows with its context, or NaN if there are none;
        the action's share of all marked rows; and whether the context was surely never learned.
        """
        (keys, counts), asked = self.pairs.T, _keys(rows.contexts, rows.actions)
        contexts, action = asked >> _ACTION_BITS, 2**_ACTION_BITS - 1
        totals = np.r_[0, counts.cumsum()]

        def counted(among: Longs, wanted: Longs) -> Longs:
            starts, ends = among.searchsorted(wanted), among.searchsorted(wanted, "right")
            return np.asarray(totals[ends] - totals[starts])

        with_context = counted(keys >> _ACTION_BITS, contexts)
        shares = counted(keys, asked) / np.where(with_context, with_context, np.nan)
        overall = np.bincount(keys & action, counts, action + 1)[asked & action] / max(totals[-1], 1)
        return shares, overall, (with_context == 0) & (contexts < self.limit)

    def maybe_taught(self, contexts: Hashes) -> Flags:
        """The rows that may have been taught, if more of them are known than fresh rows would be.

        By Good and Turing, a fresh row has a context that was taught once with the chance 2 N2 / N, where
        N2 of N taught contexts came twice.
        """
        keys, counts = self.pairs[self.pairs[:, 0] % 2**_ACTION_BITS == _TAUGHT].T
        asked = _keys(contexts, np.uint64(_TAUGHT))
        is_sampled = asked >> _ACTION_BITS < self.limit
        reused, sampled = np.isin(keys[counts == 1], asked).sum(), is_sampled.sum()
        by_chance = sampled * 2 * (np.count_nonzero(counts == 2) + 1) / max(counts.sum(), 1)
        if reused <= by_chance + 4 * by_chance**0.5 + _LEAST_REUSE * sampled:
            return np.zeros(len(asked), np.bool_)
        return np.asarray(np.isin(asked, keys) | ~is_sampled)


class _Windows:
    """Polynomial hashes of consecutive rows."""

    def __init__(self, rows: Fingerprints) -> None:
        count = len(rows.actions)
        terms = mixed(rows.contexts + rows.actions) * _powers(_BASE, count)
        self._sums = np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])
        self._inverses = _powers(pow(_BASE, -1, 2**64), count)

    def first(self, width: int) -> int:
        return int(self._sums.view(np.int64)[width])

    def every(self, width: int) -> Longs:
        sums = self._sums[width:] - self._sums[:-width]
        return np.asarray(sums * self._inverses[: len(sums)]).view(np.int64)


def _powers(base: int, count: int) -> Hashes:
    powers = np.full(count, base, np.uint64)
    powers[:1] = 1
    return powers.cumprod()


def _keys(contexts: Hashes, actions: Hashes | np.uint64) -> Longs:
    contexts = mixed(contexts) % np.uint64(_EVERY_CONTEXT)
    return ((contexts << _ACTION_BITS) | (actions >> (64 - _ACTION_BITS))).astype(np.int64)


def _runs(rows: Fingerprints, first: int) -> Longs:
    """Only runs that chance would not repeat. A log that has none is marked as a whole."""
    count, windows = len(rows.actions), _Windows(rows)
    chances = rows.probabilities
    if np.isnan(chances).any():
        _, places, counts = np.unique(rows.actions, return_inverse=True, return_counts=True)
        chances = np.where(np.isnan(chances), counts[places] / count, chances)
    bits = np.r_[0.0, -np.log2(chances).cumsum()]
    width = 2 ** max(int(np.ceil(np.log2(_RUN_BITS * count / max(bits[-1], 1.0)))), 0)
    if width < count:
        hashes = windows.every(width)
        ordered, starts = np.sort(hashes), np.flatnonzero(bits[width:] - bits[:-width] >= _RUN_BITS)
        starts = starts[_spread(starts, count)]
        once = ordered.searchsorted(hashes[starts], "right") - ordered.searchsorted(hashes[starts]) == 1
        if len(starts := starts[once]):
            columns = np.broadcast_arrays(hashes[starts], width, first + starts, first, first + count)
            return np.column_stack(columns)
    return np.array([[windows.first(count), count, first, first, first + count]], np.int64)


def _spread(starts: Longs, end: int) -> Longs:
    """The places of at most MOST_RUNS of these sorted rows, evenly spaced."""
    return np.flatnonzero(np.diff(starts * MOST_RUNS // end, prepend=-1))

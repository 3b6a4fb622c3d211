"""A target policy's action probabilities over consecutive rows of a log."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.logs.log import Log, Offers

_ROWS_A_BATCH = 256
_Cells = tuple[int, Longs, Longs, Doubles]
"""A number of rows, and the row, action and probability of each cell, row by row."""


@dataclass(frozen=True)
class TargetProbabilities:
    chances: Doubles
    """For each row, the target's probability for the logged action."""
    max_probability: float
    """Its greatest probability for any action."""
    unseen: float
    """Its probability, summed over the rows, for actions never logged or not allowed in their row."""
    sets: Offers
    """The actions that it plays."""
    shares: Doubles
    """The probability of each of `sets.actions`. What a set leaves of 1 is spread evenly over all actions."""


def uniform(log: Log) -> Iterator[TargetProbabilities]:
    never, offers = ~_within_reach(log), log.offers
    if offers is None:
        chance = 1.0 / len(log.names)
        yield _same_set([], np.full(len(log), chance), chance, never.mean() * len(log))
        return
    sizes = np.diff(offers.starts)
    shares = 1.0 / np.repeat(sizes, sizes)
    chances = 1.0 / sizes[offers.of_rows]
    unseen = _summed_over_rows(offers, shares * never[offers.actions])
    yield TargetProbabilities(chances, float(chances.max()), unseen, offers, shares)


def fixed(log: Log, action: int | None) -> Iterator[TargetProbabilities]:
    """None is an action that the log does not name."""
    chosen, covered = log.actions == (-1 if action is None else action), 0.0
    if action is not None and _within_reach(log)[action]:
        covered = (
            _summed_over_rows(log.offers, 1.0 * (log.offers.actions == action)) if log.offers else len(log)
        )
    yield _same_set([] if action is None else [action], chosen.astype(np.float64), 1.0, len(log) - covered)


def given(chances: Doubles) -> Iterator[TargetProbabilities]:
    """A chance that is NaN may be anything up to 1."""
    yield _same_set([], chances, float(np.nan_to_num(chances, nan=1.0).max()), 0.0)


def from_matrices(log: Log, matrices: Iterable[Doubles]) -> Iterator[TargetProbabilities]:
    """Each is rows x actions, for the rows after the last one's."""

    def cells(matrix: Doubles) -> _Cells:
        rows, actions = matrix.nonzero()
        return len(matrix), rows, actions, matrix[rows, actions].astype(np.float64)

    return _from_cells(log, map(cells, matrices))


def from_rows(log: Log, rows: Iterator[Mapping[int, float]]) -> Iterator[TargetProbabilities]:
    """Each has one row's probabilities, by the actions' places in `log.names`."""

    def cells() -> Iterator[_Cells]:
        while batch := list(islice(rows, _ROWS_A_BATCH)):
            yield (
                len(batch),
                np.repeat(np.arange(len(batch)), list(map(len, batch))),
                np.fromiter(chain.from_iterable(batch), np.int64),
                np.fromiter(chain.from_iterable(each.values() for each in batch), np.float64),
            )

    return _from_cells(log, cells())


def _from_cells(log: Log, batches: Iterable[_Cells]) -> Iterator[TargetProbabilities]:
    reached, start = _within_reach(log), 0
    for count, rows, actions, shares in batches:
        sets = Offers(
            np.searchsorted(rows, np.arange(count + 1)),
            actions.astype(np.int32),
            np.arange(count, dtype=np.int32),
        )
        logged = actions == log.actions[start + rows]
        yield TargetProbabilities(
            np.bincount(rows[logged], shares[logged], count).astype(np.float64),
            float(shares.max(initial=0.0)),
            count - float(shares[reached[actions]].sum()),
            sets,
            shares,
        )
        start += count


def _within_reach(log: Log) -> Flags:
    """The actions that the logger is taken to give a chance. A candidate may come too seldom to show it."""
    reached = np.bincount(log.actions, minlength=len(log.names)) > 0
    return reached | [name in log.passing for name in log.names] if log.passing else reached


def _same_set(actions: list[int], chances: Doubles, greatest: float, unseen: float) -> TargetProbabilities:
    starts, of_rows = np.array([0, len(actions)], np.int64), np.zeros(len(chances), np.int32)
    sets = Offers(starts, np.array(actions, np.int32), of_rows)
    return TargetProbabilities(chances, greatest, unseen, sets, np.ones(len(actions)))


def _summed_over_rows(offers: Offers, values: Doubles) -> float:
    """`values` has one for each of `offers.actions`."""
    sizes = np.diff(offers.starts)
    return float((np.repeat(np.bincount(offers.of_rows, minlength=len(sizes)), sizes) * values).sum())

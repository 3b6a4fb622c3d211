"""A target policy's action probabilities over consecutive rows of a log."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.logs.log import Log, Offers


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
    never, offers = ~_ever_logged(log), log.offers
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
    if chosen.any():
        covered = (
            _summed_over_rows(log.offers, 1.0 * (log.offers.actions == action)) if log.offers else len(log)
        )
    yield _same_set([] if action is None else [action], chosen.astype(np.float64), 1.0, len(log) - covered)


def given(chances: Doubles) -> Iterator[TargetProbabilities]:
    """A chance that is NaN may be anything up to 1."""
    yield _same_set([], chances, float(np.nan_to_num(chances, nan=1.0).max()), 0.0)


def from_matrices(log: Log, matrices: Iterable[Doubles]) -> Iterator[TargetProbabilities]:
    """Each is rows x actions, for the rows after the last one's."""
    logged, start = _ever_logged(log), 0
    for matrix in matrices:
        each = np.arange(len(matrix), dtype=np.int32)
        rows, actions = matrix.nonzero()
        shares = matrix[rows, actions].astype(np.float64)
        yield TargetProbabilities(
            matrix[each, log.actions[start : start + len(matrix)]].astype(np.float64),
            float(matrix.max()),
            len(matrix) - float(shares[logged[actions]].sum()),
            Offers(np.searchsorted(rows, np.arange(len(matrix) + 1)), actions.astype(np.int32), each),
            shares,
        )
        start += len(matrix)


def _ever_logged(log: Log) -> Flags:
    return np.bincount(log.actions, minlength=len(log.names)) > 0


def _same_set(actions: list[int], chances: Doubles, greatest: float, unseen: float) -> TargetProbabilities:
    starts, of_rows = np.array([0, len(actions)], np.int64), np.zeros(len(chances), np.int32)
    sets = Offers(starts, np.array(actions, np.int32), of_rows)
    return TargetProbabilities(chances, greatest, unseen, sets, np.ones(len(actions)))


def _summed_over_rows(offers: Offers, values: Doubles) -> float:
    """`values` has one for each of `offers.actions`."""
    sizes = np.diff(offers.starts)
    return float((np.repeat(np.bincount(offers.of_rows, minlength=len(sizes)), sizes) * values).sum())

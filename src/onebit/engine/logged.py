"""An agent's pass over logged decisions: it says what it would have played, learns what was, or both."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.compiler import kernel
from onebit.engine.rounds import Packed, count_offered
from onebit.engine.rows import RawRow, fill

LEAST_SHARE = 0.01
"""An update takes no probability below this share of the uniform one: some rules divide by it."""

Pass = Callable[[Packed, Packed, Packed, Packed, int, int, tuple[int, int]], int]
"""(model, scaler, workspace, stretch, first row, end, the storage's limits) -> the first row not done"""


class Stretch(NamedTuple):
    """Consecutive rows of a log. Actions are the agent's slots, and -1 is one that it lacks."""

    starts: Longs
    indices: Indices
    values: Doubles
    absent: Doubles
    taught: Indices
    """Each row's action, or -1 if the row is not to be learned."""
    rewards: Doubles
    probabilities: Doubles
    offer_of_rows: Indices
    offer_starts: Longs
    offer_actions: Indices
    live: Flags
    allowed: Flags
    """Working space."""
    reported: Indices
    """The actions whose chances are wanted, if any are."""
    chances: Doubles
    """Rows x reported, all 0 at first."""


@kernel
def logged_row(log: Stretch, t: int) -> RawRow:
    start, end = log.starts[t], log.starts[t + 1]
    return RawRow(log.indices[start:end], log.values[start:end], log.absent[t])


@kernel
def logged_action(log: Stretch, t: int) -> int:
    """In 64 bits, as the kernels take it elsewhere."""
    return int(np.int64(log.taught[t]))


@kernel
def allow_logged(log: Stretch, t: int, offered: int) -> int:
    """Set `allowed` for a row and count it. `offered` is the count for the row before, or -1."""
    offer = log.offer_of_rows[t]
    if offered >= 0 and offer == log.offer_of_rows[t - 1]:
        return offered
    fill(log.allowed, False)
    for i in range(log.offer_starts[offer], log.offer_starts[offer + 1]):
        if log.offer_actions[i] >= 0:
            log.allowed[log.offer_actions[i]] = True
    return count_offered(log.allowed)


@kernel
def report_chances(log: Stretch, t: int, probabilities: Doubles) -> None:
    for j in range(len(log.reported)):
        if log.reported[j] >= 0:
            log.chances[t, j] = probabilities[log.reported[j]]


@kernel
def floored_probability(log: Stretch, t: int, offered: int) -> float:
    return float(max(log.probabilities[t], LEAST_SHARE / offered))

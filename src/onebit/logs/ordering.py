"""Undoes the sorting of a log, which a model that follows changes would take for the world's."""

from dataclasses import replace

import numpy as np

from onebit.logs.log import Log

_FEWEST_SWITCHES = 20
"""Among fewer, chance could give any order."""
_SORTED_SHARE = 0.2
"""Of the switches between high and low rewards that a random order has. Drift leaves far more."""


def unsorted(log: Log) -> Log:
    """Every row must have a reward. A log in the order of its decisions comes back as it is."""
    if not len(log) or not (key := _sorted_by(log)):
        return log
    note = f"The rows look sorted by {key}, so they were learned in a random order."
    return replace(log.taken(np.random.default_rng(0).permutation(len(log))), notes=(*log.notes, note))


def _sorted_by(log: Log) -> str | None:
    """Rewards may be sorted within groups of rows, such as each action's."""
    is_high = log.rewards > (log.rewards / len(log)).sum()
    by_chance = 2 * is_high.sum() * (1 - is_high.mean())
    if by_chance >= _FEWEST_SWITCHES and np.count_nonzero(np.diff(is_high)) < _SORTED_SHARE * by_chance:
        return "reward"
    counts = np.bincount(log.actions)
    is_grouped = np.count_nonzero(np.diff(log.actions)) == np.count_nonzero(counts) - 1
    switches_by_chance = len(log) - (counts**2).sum() / len(log)
    return (
        "action" if is_grouped and switches_by_chance >= _FEWEST_SWITCHES + np.count_nonzero(counts) else None
    )

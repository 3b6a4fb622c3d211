"""How well sets of tags match the true ones, round by round."""

from dataclasses import replace
from functools import partial
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.compiler import entry, kernel
from onebit.simulation.tasks.task import Metric

# Gentile and Orabona's a: the cost of a missed tag. A wrong one in first place costs 1 - a.
_MISS_COST = 0.5

_gain = partial(Metric, better="higher")
_OF_A_SET = (
    _gain("precision", "Precision", "The share of the set's tags that were right; 0 for an empty set."),
    _gain("recall", "Recall", "The share of the row's tags that were in the set; 1 if the row has none."),
    _gain("f1", "F1", "The harmonic mean of each round's precision and recall."),
    Metric("one_error", "One-error", "How often the first tag was wrong."),
    Metric("hamming_loss", "Hamming loss", "The share of all tags that were wrongly in or out.", ".2%"),
    Metric(
        "cardinality",
        "Set size",
        "The number of tags in the set: its cardinality.",
        ".2f",
        (0, inf),
        better="neither",
    ),
    Metric(
        "gentile_orabona_loss",
        "G-O loss",
        "Gentile and Orabona's loss: a half for each missed tag, and up to a half for each wrong one, "
        "less the further down it stands.",
        ".2f",
        (0, inf),
    ),
)
METRICS = (
    *(replace(metric, group="Greedy sets") for metric in _OF_A_SET),
    *(replace(metric, name=f"played_{metric.name}", group="Played sets") for metric in _OF_A_SET),
)


class Matches(NamedTuple):
    """For each round, how a set met the true one."""

    sizes: Indices
    hits: Indices
    hit_positions: Doubles  # Their sum, counting from 1.
    first_right: Flags

    def measures(self, true_sizes: NDArray[Any], tags: int) -> list[NDArray[Any]]:
        """The metrics of one kind of set, in the order of `METRICS`."""
        sizes, hits = self.sizes, self.hits
        missed, wrong = true_sizes - hits, sizes - hits
        # Position j of n costs (n - j + 1) / n, so all n cost (n + 1) / 2.
        wrong_cost = _ratio((sizes + 1.0) * (sizes / 2 - hits) + self.hit_positions, sizes, 0)
        return [
            _ratio(hits, sizes, 0),
            _ratio(hits, true_sizes, 1),
            _ratio(2 * hits, sizes + true_sizes, 1),
            ~self.first_right,
            (missed + wrong) / tags,
            sizes,
            _MISS_COST * missed + (1 - _MISS_COST) * wrong_cost,
        ]


def _ratio(part: NDArray[Any], whole: NDArray[Any], if_empty: float) -> Doubles:
    ratio: Doubles = np.divide(part, whole, out=np.full(len(whole), float(if_empty)), where=whole > 0)
    return ratio


def match(
    starts: Longs, tags: Indices, order: Longs, positions: NDArray[Any], first: Indices
) -> tuple[Matches, Indices]:
    """Match each round's set with the true tags of its row, and list all the sets' tags, in order.

    `positions` has a row a round: each tag's place in the set from 1, or 0. `first` is -1 for none.
    """
    count = len(order)
    matches = Matches(
        np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count), np.empty(count, np.bool_)
    )
    listed = np.empty(positions.size, np.int32)
    used = _match(starts, tags, order, positions, first.copy(), tuple(matches), listed)
    return matches, listed[:used].copy()


@kernel
def _list(positions: NDArray[Any], listed: Indices, start: int) -> int:
    size = 0
    for tag in range(len(positions)):
        if positions[tag]:
            listed[start + positions[tag] - 1] = tag
            size += 1
    return size


@entry
def _match(
    starts: Longs,
    tags: Indices,
    order: Longs,
    positions: NDArray[Any],
    first: Indices,
    matches: tuple[Any, ...],
    listed: Indices,
) -> int:
    sizes, hits, hit_positions, first_right = matches
    used = 0
    for at in range(len(order)):
        sizes[at] = _list(positions[at], listed, used)
        used += sizes[at]
        hits[at], hit_positions[at], first_right[at] = 0, 0.0, False
        for stored in range(starts[order[at]], starts[order[at] + 1]):
            position = positions[at, tags[stored]]
            hits[at] += position > 0
            hit_positions[at] += position
            first_right[at] |= tags[stored] == first[at]
    return used

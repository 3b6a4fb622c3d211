"""What the rounds of all jobs have in common."""

from collections.abc import Callable
from typing import Any, NamedTuple

from onebit.engine.arrays import Flags, Scores, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel
from onebit.engine.rows import RawRow, Row

Packed = tuple[Any, ...]
"""The fields of a named tuple in a plain one, which Numba takes from Python several times faster."""


class Storage(NamedTuple):
    """How a model fills its POINTS and ENTRIES axes. Kernels cannot allocate, so room is made for them."""

    used: Callable[[Any], tuple[int, int]]
    """(model) -> how many points and entries are in use. What lies past them means nothing."""
    points_per_update: int
    """The most rows that one `update` or `teach` may store."""


class Scaling(NamedTuple):
    """How a raw row becomes the row that a policy sees."""

    model: Callable[..., Any]
    prepare: Callable[[Any, RawRow, bool], Row]
    """(scaler, raw row, whether to learn from it) -> row"""


@kernel
def no_update(model: Any, row: Row, play: Any, feedback: Any, generator: Any) -> None:
    pass


@kernel
def _never_full(model: Any, full_at: tuple[int, int]) -> bool:
    return False


def fullness_test(storage: Storage | None) -> Callable[[Any, tuple[int, int]], bool]:
    """The kernel (model, limits) -> whether more points or entries are in use than the limits."""
    if storage is None:
        return _never_full
    used = storage.used

    @kernel
    def is_full(model: Any, full_at: tuple[int, int]) -> bool:
        points, entries = used(model)
        return points > full_at[0] or entries > full_at[1]

    return is_full


@kernel
def forbid_others(allowed: Flags, scores: Scores) -> None:
    for k in range(len(scores)):
        scores[k] = scores[k] if allowed[k] else FORBIDDEN


class Offer(NamedTuple):
    """What there is to choose from, and for whom."""

    context: Row
    """It starts with a constant at index 0. With no context that is all, and the constant is 1."""
    items: Singles
    """Actions x item features. It has no columns when the actions have no features."""
    allowed: Flags
    offered: int
    """How many actions are allowed: 1 or more."""
    round: int
    """From 1."""
    items_version: int
    """From 1. It goes up whenever `items` changes, so that a policy can keep what it derived from them."""


@kernel
def count_offered(allowed: Flags) -> int:
    count = 0
    for k in range(len(allowed)):
        count += allowed[k]
    return count

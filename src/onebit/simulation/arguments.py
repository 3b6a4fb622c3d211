"""From what a caller passed to a task and policies that are known to be playable."""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from onebit.datasets.coerce import as_dataset
from onebit.errors import InputError, quote
from onebit.policies import registry
from onebit.policies.base import Policy
from onebit.simulation.classification import Classification
from onebit.simulation.task import Task

_MAX_ROUNDS = 10**12
_MAX_SEEDS = 10_000


class Entrant(NamedTuple):
    spec: str
    """As the user wrote it, so that `bpa:epsilon=0` is still called that where 0 is the default."""
    policy: Policy


def as_task(data: object, *, rounds: int | None, shuffle: bool, scale: bool) -> Task:
    if rounds is not None:
        rounds = _count("rounds", rounds, _MAX_ROUNDS)
    if not isinstance(shuffle, bool | np.bool_):
        raise InputError(f"shuffle must be True or False, not {quote(shuffle)}.")
    return Classification(as_dataset(data), rounds=rounds, shuffle=shuffle, scale=scale)


def as_entrants(policies: Iterable[Policy | str] | Policy | str, task: Task) -> list[Entrant]:
    """Every policy is checked before any runs, so that the last one cannot waste the work of the first."""
    if isinstance(policies, str) or not isinstance(policies, Iterable):
        policies = [policies]
    entrants = [Entrant("".join(str(each).split()), registry.resolve(each, task.job)) for each in policies]
    if not entrants:
        raise InputError("There are no policies to compare. Give at least one, such as 'auto'.")
    for entrant in entrants:
        task.check(entrant.policy)
    return entrants


def as_seeds(count: int) -> range:
    return range(_count("seeds", count, _MAX_SEEDS))


def _count(name: str, value: object, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {quote(value)}.")
    return int(value)

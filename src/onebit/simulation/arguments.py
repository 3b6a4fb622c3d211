"""From what a caller passed to a task and policies that are known to be playable."""

from collections.abc import Iterable
from numbers import Integral
from typing import NamedTuple

import numpy as np

from onebit.datasets.coerce import as_dataset
from onebit.envs.base import Environment
from onebit.errors import InputError, quote
from onebit.policies import registry
from onebit.policies.base import REGISTERED, Policy
from onebit.simulation.classification import Classification
from onebit.simulation.environment_specs import from_spec, is_spec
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
    if isinstance(data, Environment) or is_spec(data):
        from onebit.simulation.recommending import Recommending

        environment = data if isinstance(data, Environment) else from_spec(str(data))
        return Recommending(environment, str(data), rounds=rounds, scale=scale)
    dataset = as_dataset(data)
    if dataset.multilabel:
        from onebit.simulation.tagging import Tagging

        return Tagging(dataset, rounds=rounds, shuffle=shuffle, scale=scale)
    return Classification(dataset, rounds=rounds, shuffle=shuffle, scale=scale)


def as_entrants(policies: Iterable[Policy | str] | Policy | str, task: Task) -> list[Entrant]:
    """Every policy is checked before any runs, so that the last one cannot waste the work of the first."""
    if isinstance(policies, str) or not isinstance(policies, Iterable):
        policies = [policies]
    entrants = [Entrant("".join(str(each).split()), _resolve(each, task)) for each in policies]
    if not entrants:
        raise InputError("There are no policies to compare. Give at least one, such as 'auto'.")
    for entrant in entrants:
        task.check(entrant.policy)
    return entrants


def _resolve(policy: Policy | str, task: Task) -> Policy:
    """A policy of another job is refused in terms of the data, which is what chose the job."""
    if isinstance(policy, Policy):
        name, jobs = policy.name, [policy.job]
    else:
        name = str(policy).partition(":")[0].strip()
        jobs = [job for job, each in REGISTERED if each == name]
    if jobs and task.job not in jobs:
        fitting = ", ".join(each.name for each in registry.catalogue() if each.job == task.job)
        raise InputError(
            f"{name} is a policy for a {jobs[0]}, but the data is {task.data_kind}. Choose from {fitting}."
        )
    return registry.resolve(policy, task.job)


def as_seeds(count: int) -> range:
    return range(_count("seeds", count, _MAX_SEEDS))


def _count(name: str, value: object, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {quote(value)}.")
    return int(value)

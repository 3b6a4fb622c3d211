"""From what a caller passed to a task and policies that are known to be playable."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onebit.datasets.coerce import as_dataset
from onebit.engine import registry
from onebit.engine.policy import Policy
from onebit.engine.registry import registered
from onebit.envs.arms import FixedArms
from onebit.envs.base import Environment
from onebit.errors import InputError, quote
from onebit.simulation.tasks.classification import Classification
from onebit.simulation.tasks.environment_specs import from_spec, is_spec
from onebit.simulation.tasks.task import Task
from onebit.text import with_article

_MAX_ROUNDS = 10**12
_MAX_SEEDS = 10_000


class Entrant(NamedTuple):
    spec: str
    """As the user wrote it, so that `bpa:epsilon=0` is still called that where 0 is the default."""
    policy: Policy


def as_task(
    data: object,
    *,
    rounds: int | None,
    shuffle: bool,
    scale: bool,
    policies: Sequence[Policy | str] = (),
    epsilon: ArrayLike | None = None,
    delta: float | None = None,
) -> Task:
    """Arms with fixed means are an experiment if they have objectives, or if the last three ask for one."""
    if rounds is not None:
        rounds = _count("rounds", rounds, _MAX_ROUNDS)
    if not isinstance(shuffle, bool | np.bool_):
        raise InputError(f"shuffle must be True or False, not {quote(shuffle)}.")
    environment = from_spec(str(data)) if is_spec(data) else data
    asked = epsilon is not None or delta is not None
    if isinstance(environment, FixedArms) and (
        asked or environment.means.ndim == 2 or any(_jobs(each) == ["experiment"] for each in policies)
    ):
        from onebit.simulation.tasks.experimenting import Experimenting

        epsilon, delta = 0.0 if epsilon is None else epsilon, 0.05 if delta is None else delta
        return Experimenting(environment, str(data), rounds=rounds, epsilon=epsilon, delta=delta)
    if asked:
        raise InputError(
            "epsilon and delta are for an experiment, on Bernoulli or Gaussian arms. "
            "A policy's own parameter goes in its spec, as in bpa:epsilon=0.1."
        )
    if isinstance(environment, Environment):
        from onebit.simulation.tasks.recommending import Recommending

        return Recommending(environment, str(data), rounds=rounds, scale=scale)
    dataset = as_dataset(data)
    if dataset.multilabel:
        from onebit.simulation.tasks.tagging import Tagging

        return Tagging(dataset, rounds=rounds, shuffle=shuffle, scale=scale)
    return Classification(dataset, rounds=rounds, shuffle=shuffle, scale=scale)


def as_list(policies: Iterable[Policy | str] | Policy | str) -> list[Policy | str]:
    return [policies] if isinstance(policies, str) or not isinstance(policies, Iterable) else list(policies)


def as_entrants(policies: Iterable[Policy | str] | Policy | str, task: Task) -> list[Entrant]:
    """Every policy is checked before any runs, so that the last one cannot waste the work of the first."""
    entrants = [Entrant("".join(str(each).split()), resolve_for(each, task)) for each in as_list(policies)]
    if not entrants:
        raise InputError("There are no policies to compare. Give at least one, such as 'auto'.")
    for entrant in entrants:
        task.check(entrant.policy)
    return entrants


def resolve_for(policy: Policy | str, task: Task) -> Policy:
    """A policy of another job is refused in terms of the data, which is what chose the job."""
    name, jobs = _name(policy), _jobs(policy)
    if jobs and task.job not in jobs:
        fitting = ", ".join(each.name for each in registry.catalogue() if each.job == task.job)
        raise InputError(
            f"{name} is a policy for {with_article(jobs[0])}, but the data is {task.data_kind}. "
            f"Choose from {fitting}."
        )
    return registry.resolve(policy, task.job)


def _name(policy: Policy | str) -> str:
    return str(policy).partition(":")[0].strip()


def _jobs(policy: Policy | str) -> list[str]:
    if isinstance(policy, Policy):
        return [policy.job]
    return [job for job, name in registered() if name == _name(policy)]


def as_seeds(count: int) -> range:
    return range(_count("seeds", count, _MAX_SEEDS))


def _count(name: str, value: object, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} must be a whole number from 1 to {most:,}, not {quote(value)}.")
    return int(value)

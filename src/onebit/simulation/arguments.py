"""Checks the arguments of `simulate`, `compare` and `sweep`, and builds the task from them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from onebit.datasets import Dataset
from onebit.datasets.coerce import as_dataset
from onebit.engine import registry
from onebit.engine.policy import Policy
from onebit.engine.registry import registered
from onebit.envs.base import Environment
from onebit.envs.fixed import FixedArms
from onebit.errors import InputError, quote, whole_number
from onebit.simulation.tasks.classification import Classification
from onebit.simulation.tasks.environment_specs import from_spec, is_spec
from onebit.simulation.tasks.experimenting import ExperimentTask
from onebit.simulation.tasks.task import Task
from onebit.text import with_article

_MAX_ROUNDS = 10**12
_MAX_SEEDS = 10_000


@dataclass(frozen=True)
class Scenario:
    """The data and options that `simulate`, `compare` and `sweep` share. It can be sent to a cluster."""

    data: object
    policies: Sequence[Policy | str] = ()
    rounds: int | None = None
    shuffle: bool = True
    scale: bool = True
    epsilon: ArrayLike | None = None
    delta: float | None = None
    embedder: object = None

    def task(self) -> Task:
        """Fixed arms are an experiment if they have objectives, or a policy, epsilon or delta asks for it."""
        rounds = None if self.rounds is None else whole_number(self.rounds, "rounds", most=_MAX_ROUNDS)
        if not isinstance(self.shuffle, bool | np.bool_):
            raise InputError(f"shuffle must be True or False, not {quote(self.shuffle)}.")
        data = load(self.data)
        if self.embedder is not None and isinstance(data, Environment):
            raise InputError("An environment has no text, so it takes no embedder.")
        asked = self.epsilon is not None or self.delta is not None
        if isinstance(data, FixedArms) and (
            asked or data.means.ndim == 2 or any(_jobs(each) == ["experiment"] for each in self.policies)
        ):
            epsilon = 0.0 if self.epsilon is None else self.epsilon
            delta = 0.05 if self.delta is None else self.delta
            return ExperimentTask(data, str(self.data), rounds=rounds, epsilon=epsilon, delta=delta)
        if asked:
            raise InputError(
                "epsilon and delta are for an experiment, on Bernoulli or Gaussian arms. "
                "A policy's own parameter goes in its spec, as in bpa:epsilon=0.1."
            )
        if isinstance(data, Environment):
            from onebit.simulation.tasks.recommending import RecommenderTask

            return RecommenderTask(data, str(self.data), rounds=rounds, scale=self.scale)
        if data.multilabel:
            from onebit.simulation.tasks.tagging import Tagging

            return Tagging(
                data, rounds=rounds, shuffle=self.shuffle, scale=self.scale, embedder=self.embedder
            )
        return Classification(
            data, rounds=rounds, shuffle=self.shuffle, scale=self.scale, embedder=self.embedder
        )


@dataclass(frozen=True)
class Prepared:
    """Sent to a cluster in a `Scenario`'s place, so that its workers need no embedder and embed nothing."""

    ready: Task

    def task(self) -> Task:
        return self.ready


def load(data: object) -> Dataset | Environment:
    if isinstance(data, Environment):
        return data
    return from_spec(str(data)) if is_spec(data) else as_dataset(data)


def named_policies(policies: Sequence[Policy | str], task: Task) -> list[tuple[str, Policy]]:
    """Each policy with its spec as the user wrote it, defaults and all.

    All are checked before any runs, so that the last one cannot waste the work of the first.
    """
    named = [("".join(str(each).split()), resolve_for(each, task)) for each in policies]
    if not named:
        raise InputError("There are no policies to compare. Give at least one, such as 'auto'.")
    for _, policy in named:
        task.check(policy)
    return named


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
    return range(whole_number(count, "seeds", most=_MAX_SEEDS))

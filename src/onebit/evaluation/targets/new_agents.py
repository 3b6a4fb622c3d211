"""A new agent over a log's actions, of the kind that its policy is for."""

import logging
from typing import Any

from onebit.agents.agent import Agent, agent_class
from onebit.classifier.agent import Classifier
from onebit.engine.policy import Policy
from onebit.engine.registry import registered, resolve
from onebit.errors import InputError, quote, suggest
from onebit.logs.history import History, Name
from onebit.logs.log import Log
from onebit.recommender.agent import Recommender
from onebit.text import with_article

_JOBS = "recommender", "classifier"
_LABELLING = "classifier", "tagger"

_log = logging.getLogger(__name__)


def agent_for(
    log: Log, policy: Policy | str, *, seed: int | None = 0, embedder: str | None = None
) -> Classifier | Recommender:
    """With an embedder, `auto` is the Classifier's unless the log states another job, or has amounts."""
    job = _job_of(policy, log.job or (None if embedder is None or log.amounts else "classifier"))
    if job == "recommender":
        rewards = "amount" if log.amounts else "chance"
        return Recommender(log.catalogue, policy=policy, seed=seed, rewards=rewards, embedder=embedder)
    agent = Classifier(log.names, policy=policy, seed=seed, embedder=embedder)
    if agent.policy.full_label:
        raise InputError(
            f"{agent.policy.name} is a full-label baseline: it needs each row's right answer, and "
            f"{log.source} holds only rewards. Name a policy that learns from those, such as auto or bpa."
        )
    return agent


def agent_like(history: History, policy: str, *, seed: int, embedder: str | None = None) -> Agent:
    """A fresh agent as the log's was at its start, or as near to that as the policy allows."""
    job = _job_of(policy, history.job or (None if embedder is None else "classifier"))
    if embedder is not None and job == "experiment":
        raise InputError(f"{history.source} makes an experiment, which has no text for an embedder.")
    actions = history.actions
    if not actions and not job == history.job == "recommender":
        actions = dict.fromkeys(each.action for each in history.decisions())
    settings = dict(history.settings) if job == history.job else {}
    settings |= {} if embedder is None else {"embedder": embedder}
    if settings.get("max_error") is not None and not _has_array(policy, job, "estimates"):
        _log.info("Left max_error unset, since %s gives no chances.", policy)
        del settings["max_error"]
    if "costs" in settings and not getattr(resolve(policy, job), "takes_budget", False):
        _log.info("Left max_mean_cost unset, since %s cannot keep to a budget.", policy)
        settings = {name: each for name, each in settings.items() if name not in ("costs", "max_mean_cost")}
    build: Any = agent_class(job)
    try:
        agent: Agent = build(
            _actions_for(actions, history.job, job, policy), policy=policy, seed=seed, **settings
        )
    except TypeError as error:
        raise InputError(f"{history.source} starts with settings that make no {job}: {error}") from None
    return agent


def _actions_for(logged: dict[Name, Any], logged_job: str | None, job: str, policy: Policy | str) -> Any:
    """The logged actions, with their features or descriptions if the new agent takes those."""
    if job in _LABELLING:
        return logged if job == logged_job and _has_array(policy, job, "described") else list(logged)
    return logged if job == "recommender" and logged_job not in _LABELLING else list(logged)


def _has_array(policy: Policy | str, job: str, name: str) -> bool:
    return name in resolve(policy, job).layout()


def _job_of(policy: object, own: str | None) -> str:
    if isinstance(policy, Policy):
        name, jobs = policy.name, [policy.job]
    elif isinstance(policy, str):
        name = policy.partition(":")[0].strip()
        jobs = [job for job, known in registered() if known == name]
    else:
        return _JOBS[0]  # The agent says what a policy must be.
    for job in (own, *_JOBS) if own in (None, *_JOBS) else (own,):
        if job in jobs:
            return str(job)
    if jobs:
        needed = "a classifier's or a recommender's" if own in (None, *_JOBS) else f"{with_article(own)}'s"
        raise InputError(f"{name} is a policy for {with_article(jobs[0])}. This log needs {needed}.")
    known = dict.fromkeys(name for job, name in registered() if job in _JOBS)
    raise InputError(f"There is no policy {quote(name)}. {suggest(name, known)}")

"""A new agent over a log's actions, of the kind that its policy is for."""

from typing import Any

from onebit.agents.agent import Agent, agent_class
from onebit.classifier.agent import Classifier
from onebit.engine.policy import Policy
from onebit.engine.registry import registered
from onebit.errors import InputError, quote, suggest
from onebit.logs.history import History
from onebit.logs.log import Log
from onebit.recommender.agent import Recommender
from onebit.text import with_article

_JOBS = "recommender", "classifier"


def agent_for(log: Log, policy: Policy | str, *, seed: int | None = 0) -> Classifier | Recommender:
    if _job_of(policy, log.job) == "classifier":
        agent = Classifier(log.names, policy=policy, seed=seed)
        if agent.policy.full_label:
            raise InputError(
                f"{agent.policy.name} is a full-label baseline: it needs each row's right answer, and "
                f"{log.source} holds only rewards. Name a policy that learns from those, such as auto or bpa."
            )
        return agent
    return Recommender({name: log.items.get(name) for name in log.names}, policy=policy, seed=seed)


def agent_like(history: History, policy: str, *, seed: int) -> Agent:
    """A fresh agent as the log's was at its start, or as near to that as the policy's job allows."""
    job = _job_of(policy, history.job)
    actions: Any = history.actions or dict.fromkeys(each.action for each in history.decisions())
    build: Any = agent_class(job)
    settings = history.settings if job == history.job else {}
    try:
        agent: Agent = build(
            actions if job == history.job != "experiment" or job == "recommender" else list(actions),
            policy=policy,
            seed=seed,
            **settings,
        )
    except TypeError as error:
        raise InputError(f"{history.source} starts with settings that make no {job}: {error}") from None
    return agent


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

"""What an agent would have played along a log."""

from collections.abc import Iterator

from onebit.agents.classifier import Classifier
from onebit.agents.log_pass import LogPass
from onebit.agents.recommender import Recommender
from onebit.engine.arrays import Doubles
from onebit.errors import InputError, quote, suggest
from onebit.logs.log import Log
from onebit.policies import Policy
from onebit.policies.base import REGISTERED
from onebit.text import with_article

_JOBS = "recommender", "classifier"


def probabilities_along(agent: Classifier | Recommender, log: Log, *, learn: bool) -> Iterator[Doubles]:
    """For consecutive chunks of rows, the agent's chance of choosing each of `log.names`.

    With `learn`, a copy of the agent learns each row after it is scored. The agent itself never changes.
    A row sums to less than 1 if the agent would play actions that the log never names, and to 0 if it has
    none of those allowed. Under posterior sampling the chances are unbiased estimates.
    """
    with agent._lock:
        return LogPass(agent, log, learn=learn).run(report=True)


def agent_for(log: Log, policy: Policy | str, *, seed: int | None = 0) -> Classifier | Recommender:
    """A fresh agent over the log's actions, of the job that the policy is for."""
    if _job_of(policy, log) == "classifier":
        agent = Classifier(log.names, policy=policy, seed=seed)
        if agent.policy.full_label:
            raise InputError(
                f"{agent.policy.name} is a full-label baseline: it needs each row's right answer, and "
                f"{log.source} holds only rewards. Name a policy that learns from those, such as auto or bpa."
            )
        return agent
    return Recommender({name: log.items.get(name) for name in log.names}, policy=policy, seed=seed)


def _job_of(policy: object, log: Log) -> str:
    if isinstance(policy, Policy):
        name, jobs = policy.name, [policy.job]
    elif isinstance(policy, str):
        name = policy.partition(":")[0].strip()
        jobs = [job for job, known in REGISTERED if known == name]
    else:
        return _JOBS[0]  # The agent says what a policy must be.
    for job in (log.job, *_JOBS):
        if job in _JOBS and job in jobs:
            return str(job)
    if jobs:
        raise InputError(
            f"{name} is a policy for {with_article(jobs[0])}. A log needs a classifier's or a recommender's."
        )
    known = dict.fromkeys(name for job, name in REGISTERED if job in _JOBS)
    raise InputError(f"There is no policy {quote(name)}. {suggest(name, known)}")

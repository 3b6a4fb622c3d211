"""What the service must know of each kind of agent."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from onebit.agents import Classifier, Experiment, Objective, Recommender, Tagger
from onebit.agents.agent import restore
from onebit.errors import InputError, quote, suggest

AnyAgent = Any
"""The four share their verbs, but not those verbs' types."""

KINDS: dict[str, AnyAgent] = {each.kind: each for each in (Classifier, Tagger, Recommender, Experiment)}
SERVICE_SETTINGS = ("kind", "wait_seconds", "default_reward")
"""All other settings are the arguments of the agent's class."""


@contextmanager
def field(name: str) -> Iterator[None]:
    """Have the library's refusals name the field of the request that they concern."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def build(settings: dict[str, Any]) -> AnyAgent:
    if settings["kind"] not in KINDS:
        raise InputError(f"kind: there is no {quote(settings['kind'])}. {suggest(settings['kind'], KINDS)}")
    arguments = {name: value for name, value in settings.items() if name not in SERVICE_SETTINGS}
    if "objectives" in arguments:
        with field("objectives"):
            arguments["objectives"] = {
                name: Objective(**each) if isinstance(each, dict) else each
                for name, each in arguments["objectives"].items()
            }
    return KINDS[settings["kind"]](**arguments)


def without_waiting(agent: AnyAgent) -> bytes:
    """Its model file less the waiting decisions, which may be most of the work to write or to read."""
    memos, agent._pending.memos = agent._pending.memos, OrderedDict()
    try:
        return bytes(agent._encode())
    finally:
        agent._pending.memos = memos


def rehearse(original: AnyAgent, default_reward: object) -> None:
    """Play a round on a copy. That compiles its code, and shows whether it takes the default reward."""
    agent: AnyAgent = restore(without_waiting(original), "The model")
    if agent.policy.full_label:
        raise InputError(f"policy: {agent.policy.name} is a full-label baseline, which learns no feedback.")
    decision, reward = agent.choose(), default_reward
    if not np.isfinite(decision.probability).all():
        raise InputError("body: the model's weights give no probabilities. It was not written by onebit.")
    if isinstance(agent, Experiment):
        agent.result()
        agent._warned = True
        lowest = {name: each.low or 0.0 for name, each in agent._objectives.declared.items()}
        reward = lowest if reward is None else reward
    else:
        agent.predict()
    if isinstance(agent, Tagger) and reward not in (None, []):
        raise InputError(
            "default_reward: a tagger's can only be [], which says that no proposed tag was right."
        )
    with field("default_reward"):
        agent.learn(decision, reward if reward is not None else [] if isinstance(agent, Tagger) else 0)
    if isinstance(agent, Classifier):
        agent.teach(None, agent.actions[0])
    elif isinstance(agent, Tagger):
        agent.teach(None, [])


def same_reward(agent: AnyAgent, first: Any, second: Any) -> bool:
    """`first` was accepted. `second` may be anything."""
    if isinstance(agent, Tagger):
        return isinstance(second, list) and set(map(repr, first)) == set(map(repr, second))
    if isinstance(agent, Experiment):
        first, second = (
            each if isinstance(each, dict) else {agent._objectives.names[0]: each} for each in (first, second)
        )
    return bool(first == second)


def score(agent: AnyAgent, memo: Any, reward: Any) -> float | None:
    """An accepted reward as one number: for tags the share that were right, else the first objective."""
    if isinstance(agent, Tagger):
        return len(set(reward)) / len(memo.names) if memo.names else None
    return float(reward[agent._objectives.names[0]] if isinstance(reward, dict) else reward)


def overrule(agent: AnyAgent, id: str, action: Any, probability: Any) -> None:
    """Make a replayed decision the one that was given out.

    They differ only where another processor or version rounds otherwise, but then feedback must still go
    to the action that the client saw.
    """
    memos, slot = agent._pending.memos, agent._actions.slot
    if isinstance(agent, Experiment):
        memos[id] = memos[id]._replace(arm=slot(action))
    elif isinstance(agent, Tagger):
        memos[id].names, memos[id].tags = tuple(action), np.array([slot(name) for name in action], np.int32)
        memos[id].probabilities = np.array(probability, np.float64)
    else:
        memos[id].action, memos[id].probability = slot(action), probability
        if isinstance(agent, Recommender):
            agent._learner._latest = 0

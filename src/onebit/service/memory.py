"""Keeps each agent within the service's limits."""

from dataclasses import dataclass
from typing import Any

from onebit.agents import Experiment
from onebit.service import effort
from onebit.service.kinds import AnyAgent
from onebit.service.refusals import TooLarge

PENDING_BYTES = 2**28
"""For one agent's waiting decisions. It shapes how events replay, so it is no setting."""
_BYTES_A_DECISION = 1000


@dataclass(frozen=True)
class Limits:
    agents: int = 100
    actions: int = 10_000
    model_bytes: int = 2**28


def decision_bytes(memo: Any) -> int:
    total = _BYTES_A_DECISION
    for name in getattr(memo, "_RAGGED", ()):
        total += getattr(memo, name).nbytes
    return total


def model_bytes(agent: AnyAgent) -> int:
    return sum(array.nbytes for array in agent._learner.state.values())


def check(
    agent: AnyAgent,
    limits: Limits,
    field: str,
    *,
    more_actions: int = 0,
    features: int = 0,
    item_features: int = 0,
) -> None:
    """Refuse an agent that is, or with this growth would be, past a limit."""
    learner, actions = agent._learner, len(agent._actions.slots) + more_actions
    if more_actions and actions > limits.actions:
        raise TooLarge(f"{field}: an agent may have {limits.actions:,} actions.")
    slots = max(actions, len(agent._actions.names))
    policy = agent.policy
    if item_features:
        policy = policy._placed(policy._setting._replace(item_features=item_features))
    if isinstance(agent, Experiment):
        needed = learner.bytes_needed(policy, slots, len(agent._objectives.names))
    else:
        needed = learner.bytes_needed(policy, slots, max(features, learner.features))
    check_bytes(max(needed, model_bytes(agent)), limits, field)
    width = max(features, getattr(learner, "features", 0))
    effort.check(effort.steps(agent, policy, slots, width), policy, field)


def check_bytes(needed: int, limits: Limits, field: str) -> None:
    if needed > limits.model_bytes:
        raise TooLarge(
            f"{field}: the model would take {needed / 2**20:,.0f} MiB, "
            f"and the limit is {limits.model_bytes / 2**20:,.0f}."
        )


def check_actions(count: int, limits: Limits) -> None:
    if count > limits.actions:
        raise TooLarge(f"actions: an agent may have {limits.actions:,} actions.")


def admit(agent: AnyAgent, limits: Limits) -> None:
    """Check a new agent, and cap its words and categories so that they never take it to the limit."""
    check_actions(len(agent.actions), limits)
    check(agent, limits, "actions")
    if not isinstance(agent, Experiment):
        learner, vocabulary = agent._learner, agent._encoder.vocabulary
        room = vocabulary.limit
        while room > 1 and (
            learner.bytes_needed(agent.policy, learner.actions, 2 * room) > limits.model_bytes
            or effort.steps(agent, agent.policy, learner.actions, 2 * room) > effort.MOST_STEPS
        ):
            room //= 2
        vocabulary.narrow(room)

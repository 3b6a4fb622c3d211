"""Compiling an agent's code before a request needs it."""

from contextlib import suppress
from typing import Any

import numpy as np

from onebit.agents.agent import from_snapshot
from onebit.agents.explanations import compile_pushes
from onebit.errors import InputError


def warm_up(agent: Any) -> None:
    """Play a round on a copy. Refuses an agent that cannot play one."""
    if agent.actions:
        _play_a_round(agent)
        return
    name = next(iter(agent.costs or [""]))
    _play_a_round(agent, candidates={name: None})
    with suppress(InputError):  # Its first features will give the model another shape, if it takes any.
        _play_a_round(agent, candidates={name: [1.0]})


def _play_a_round(agent: Any, **offer: Any) -> None:
    twin: Any = from_snapshot(agent._draft(with_pending=False)(), "The model")
    if twin.policy.full_label:
        raise InputError(f"policy: {twin.policy.name} is a full-label baseline, which learns no feedback.")
    decision = twin.choose(**offer)
    if not np.isfinite(decision.probability).all():
        raise InputError("body: the model's weights give no probabilities. It was not written by onebit.")
    twin._warm_up(decision)
    if hasattr(twin, "update_action"):  # Some policies have a step for a baseline's chance.
        twin._own_chances = []
        twin.record(None, decision.action, 1.0, **offer)
    if hasattr(twin, "teach") and twin._encoder.embedder and twin._learner.takes_descriptions:
        twin._learner.describe(())
    if hasattr(twin, "explain") and not offer:  # Or a look at the dashboard would hold its decisions up.
        compile_pushes(twin._encoder, twin._learner, twin._actions.live)

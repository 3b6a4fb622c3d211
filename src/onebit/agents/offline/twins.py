"""A copy of an agent for a log to go through, so that a refusal or Ctrl-C changes nothing."""

import sys
from typing import Any

from onebit.agents.agent import Agent, from_snapshot


def twin_of(agent: Agent) -> Any:
    """Call it under the agent's lock. The copy has no waiting decisions, and never drops or times one out."""
    twin: Any = from_snapshot(agent._draft(with_pending=False)(), "The agent")
    twin._is_hosted, twin._pending.limit = True, sys.maxsize
    if twin.kind == "recommender" and twin._budget:
        twin._budget._has_warned = True  # What a log spent is no news about the agent.
    return twin

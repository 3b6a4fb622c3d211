"""Learning from decisions that were made before, by whatever policy."""

import logging
from typing import Any

import numpy as np

from onebit.agents.contextual import ContextualAgent
from onebit.agents.log_pass import LogPass, lacks_actions
from onebit.errors import quote
from onebit.logs.log import Log

_log = logging.getLogger(__name__)


def learn_log(agent: ContextualAgent[Any, Any], log: Log) -> int:
    """Learn every row whose action the agent has, or else nothing, and say how many rows that was."""
    with agent._lock:
        along = LogPass(agent, log, learn=True)
        skipped = np.flatnonzero(along.taught < 0)
        if len(skipped) == len(log) > 0:
            raise lacks_actions(log, agent._actions)
        for _ in along.run(report=False):
            pass
        agent._learner, agent._encoder = along.learner, along.encoder
        if len(log) and (items := getattr(agent, "_items", None)):
            items.settle()
    for note in log.notes:
        # Lost rows call for a look. The other notes only say how the log was read.
        level = logging.WARNING if note.startswith("Left out") else logging.INFO
        _log.log(level, "%s: %s", log.source, note)
    if len(skipped):
        _log.warning(
            "%s: skipped %s of %s rows, whose actions the agent does not have, such as %s in row %s.",
            log.source,
            f"{len(skipped):,}",
            f"{len(log):,}",
            quote(log.names[log.actions[skipped[0]]]),
            f"{skipped[0] + 1:,}",
        )
    return len(log) - len(skipped)

"""An agent's pass over logged decisions: it says what it would have played, learns what was, or both."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.compiler import entry, kernel
from onebit.engine.rounds import Packed, Scaling, count_offered, fullness_test
from onebit.engine.rows import RawRow, Row, fill

LEAST_SHARE = 0.01
"""An update takes no probability below this share of the uniform one: some rules divide by it."""

Pass = Callable[[Packed, Packed, Packed, Packed, int, int, tuple[int, int]], int]
"""(model, scaler, workspace, batch, first row, end, the storage's limits) -> the first row not done"""


class LogBatch(NamedTuple):
    """Consecutive rows of a log. Actions are the agent's slots, and -1 is one that it lacks."""

    starts: Longs
    indices: Indices
    values: Doubles
    absent: Doubles
    taught: Indices
    """Each row's action, or -1 if the row is not to be learned."""
    rewards: Doubles
    probabilities: Doubles
    offer_of_rows: Indices
    offer_starts: Longs
    offer_actions: Indices
    live: Flags
    allowed: Flags
    """Working space."""
    reported: Indices
    """The actions whose chances are wanted, if any are."""
    chances: Doubles
    """Rows x reported, all 0 at first."""


@kernel
def logged_action(log: LogBatch, t: int) -> int:
    """In 64 bits, as the kernels take it elsewhere."""
    return int(np.int64(log.taught[t]))


@kernel
def _allow_logged(log: LogBatch, t: int, offered: int) -> int:
    """Set `allowed` for a row and count it. `offered` is the count for the row before, or -1."""
    offer = log.offer_of_rows[t]
    if offered >= 0 and offer == log.offer_of_rows[t - 1]:
        return offered
    fill(log.allowed, False)
    for i in range(log.offer_starts[offer], log.offer_starts[offer + 1]):
        if log.offer_actions[i] >= 0:
            log.allowed[log.offer_actions[i]] = True
    return count_offered(log.allowed)


@kernel
def floored_probability(log: LogBatch, t: int, offered: int) -> float:
    return float(max(log.probabilities[t], LEAST_SHARE / offered))


def pass_over_log(
    recipe: Any,
    scaling: Scaling,
    Workspace: Callable[..., Any],
    visit: Callable[[Any, Any, Row, LogBatch, int, int], None],
) -> Pass:
    """`visit` takes (model, workspace, row, log, t, how many were offered).

    It fills in the workspace's probabilities if any are reported, and then learns the row if it is taught.
    """
    Model, (Scaler, prepare), is_full = recipe.model, scaling, fullness_test(recipe.storage)

    @entry
    def follow_log(
        packed_model: Packed,
        packed_scaler: Packed,
        packed_workspace: Packed,
        packed_log: Packed,
        first: int,
        end: int,
        full_at: tuple[int, int],
    ) -> int:
        model, scaler = Model(*packed_model), Scaler(*packed_scaler)
        workspace, log, offered = Workspace(*packed_workspace), LogBatch(*packed_log), -1
        for t in range(first, end):
            taught, offered = log.taught[t] >= 0, _allow_logged(log, t, offered)
            if taught and is_full(model, full_at):
                return t
            if offered == 0:
                continue
            start, stop = log.starts[t], log.starts[t + 1]
            raw = RawRow(log.indices[start:stop], log.values[start:stop], log.absent[t])
            visit(model, workspace, prepare(scaler, raw, taught), log, t, offered)
            for j in range(len(log.reported)):
                if log.reported[j] >= 0:
                    log.chances[t, j] = workspace.probabilities[log.reported[j]]
            workspace.rounds[0] += taught
        return end

    return follow_log

"""One pass over a log, made on a copy of an agent's model, so that a refusal or Ctrl-C changes nothing."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from onebit.agents.actions import Actions
from onebit.agents.contextual import ContextualAgent
from onebit.encoding.batches import batches
from onebit.engine.arrays import Doubles, Indices
from onebit.engine.logged import LogBatch
from onebit.errors import InputError, quote, suggest
from onebit.logs.log import Log

_MOST_CHANCES = 2**19
_SECONDS_A_CALL = 0.05
"""Python sees Ctrl-C only between compiled calls."""


class LogPass:
    """Make it under the agent's lock. From then on it needs nothing of the agent."""

    def __init__(self, agent: ContextualAgent[Any, Any], log: Log, *, learn: bool) -> None:
        self._log, self._learn, self._rows_a_call = log, learn, 16
        self.slots = _slots_of(log, agent._actions)
        self.taught = np.where(log.rewarded & learn, self.slots[log.actions], np.int32(-1))
        """For each row, the slot of the action to learn about, or -1."""
        if learn and agent.policy.uses_propensity:
            log.require_probabilities(f"The policy {agent.policy.name}")
        if learn and agent.kind == "classifier":
            if agent.policy.full_label:
                agent._refuse_feedback()
            _check_right_or_wrong(log)
        self.learner, self._live = agent._learner.copy(), agent._actions.live.copy()
        self.encoder = agent._encoder.copy()

    def run(self, *, report: bool) -> Iterator[Doubles]:
        """For each batch of rows, the chances of the log's actions. Without `report` they have no columns."""
        log, reported = self._log, self.slots if report else self.slots[:0]
        if log.offers is None:
            offer_actions: Indices = np.flatnonzero(self._live).astype(np.int32)
            offer_of_rows = np.zeros(len(log), np.int32)
            offer_starts = np.array([0, len(offer_actions)])
        else:
            offer_of_rows, offer_starts = log.offers.of_rows, log.offers.starts
            offer_actions = self.slots[log.offers.actions]
        offers = offer_starts.astype(np.int64), offer_actions, self._live, self._live.copy()
        most = max(1, _MOST_CHANCES // max(1, len(reported)))
        for rows, batch in batches(self.encoder, log.to_encode(), self._widen if self._learn else None, most):
            self.learner.follow_descriptions(self.encoder)
            # Copies, since Numba would compile again for a read-only array.
            stretch = LogBatch(
                *batch,
                self.taught[rows],
                log.rewards[rows].astype(np.float64),
                log.probabilities[rows].astype(np.float64),
                offer_of_rows[rows].astype(np.int32),
                *offers,
                reported,
                np.zeros((len(batch.absent), len(reported))),
            )
            self._follow(stretch)
            yield stretch.chances

    def _widen(self, columns: int) -> None:
        self.learner.widen(columns, self.encoder.vocabulary.limit)

    def _follow(self, stretch: LogBatch) -> None:
        done, count = 0, len(stretch.taught)
        while done < count:
            end, began = min(done + self._rows_a_call, count), time.perf_counter()
            self.learner.follow(stretch, done, end)
            pace = (end - done) / max(time.perf_counter() - began, 1e-9)
            done, self._rows_a_call = end, max(1, min(4 * self._rows_a_call, int(pace * _SECONDS_A_CALL)))


def _slots_of(log: Log, actions: Actions) -> Indices:
    """The slot of each of the log's names, or -1. A file cannot always tell 7 from "7", so they match."""
    named = set(log.names)
    by_spelling = {str(name): slot for name, slot in actions.slots.items() if name not in named}
    slots = np.array(
        [actions.slots.get(name, by_spelling.get(str(name), -1)) for name in log.names], np.int32
    )
    if len(log) and (slots < 0).all():
        raise lacks_actions(log, actions)
    return slots


def lacks_actions(log: Log, actions: Actions) -> InputError:
    name = log.names[log.actions[0]]
    return InputError(
        f"The agent has none of the actions chosen in {log.source}, such as {quote(name)} in row 1. "
        f"{suggest(name, actions.slots)}"
    )


def _check_right_or_wrong(log: Log) -> None:
    between = np.flatnonzero(log.rewarded & (log.rewards != 0) & (log.rewards != 1))
    if len(between):
        raise InputError(
            f"{log.source}, row {between[0] + 1:,}: the reward is {log.rewards[between[0]]:g}, but a "
            "Classifier learns from 1 or 0 only. A Recommender takes any reward from 0 to 1."
        )

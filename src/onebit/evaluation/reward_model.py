"""The doubly robust estimator's model of the reward, which predicts each row before it learns from it.

An action's prediction is its running mean plus a linear term in the context, fitted by normalised least
mean squares. Being linear, the mean prediction over all actions is one more column, kept up as they learn.
"""

import math

import numpy as np

from onebit.encoding.batches import all_rows, writable
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Doubles, Indices, Longs
from onebit.engine.compiler import entry, kernel
from onebit.engine.rows import Rows, row_at
from onebit.evaluation.targets.probabilities import TargetProbabilities
from onebit.logs.log import Log

_MOST_WEIGHTS = 2**22
"""Past this, columns of the context share their weights."""
_LARGEST = 1e100
_FARTHEST = 3.0
"""In standard deviations."""


def contexts_of(log: Log) -> Rows:
    return all_rows(Encoder(Vocabulary()), log.to_encode())


class RewardModel:
    def __init__(self, contexts: Rows, actions: Indices, rewards: Doubles, action_count: int) -> None:
        self._log = contexts, writable(actions, np.int32), writable(rewards, np.float64)
        lines = min(contexts.width, max(_MOST_WEIGHTS // (action_count + 1), 1))
        longest = int(np.diff(contexts.starts).max()) if len(contexts.starts) else contexts.width
        self._state = (
            np.zeros((1 + lines, action_count + 1)),
            np.zeros(action_count),
            np.zeros((contexts.width, 3)),
            np.zeros(longest + 1, np.int64),
            np.zeros(longest + 1),
        )
        self._done = 0

    def advance(self, plays: TargetProbabilities) -> Doubles:
        """For the next rows, two predictions: of the target's reward, and of the logged action's."""
        sets, predictions = plays.sets, np.empty((2, len(plays.chances)))
        of_rows, actions = writable(sets.of_rows, np.int32), writable(sets.actions, np.int32)
        played = of_rows, writable(sets.starts, np.int64), actions, plays.shares
        _advance(self._done, self._log, played, self._state, predictions)
        self._done += len(plays.chances)
        return predictions


@entry
def _advance(
    first: int,
    log: tuple[Rows, Indices, Doubles],
    played: tuple[Indices, Longs, Indices, Doubles],
    state: tuple[Doubles, Doubles, Doubles, Longs, Doubles],
    predictions: Doubles,
) -> None:
    """Line 0 of the weights holds the running means, and their last column the mean over the actions."""
    contexts, actions, rewards = log
    set_of_rows, starts, members, shares = played
    weights, counts, moments, lines, values = state
    average, values[0] = len(counts), 1.0
    for i in range(len(set_of_rows)):
        raw, size, norm = row_at(contexts, first + i), 1, 1.0
        for j in range(len(raw.values)):
            if not math.isnan(raw.values[j]):
                lines[size] = 1 + raw.indices[j] % (len(weights) - 1)
                values[size] = _scaled(moments[raw.indices[j]], raw.values[j], first + i + 1)
                norm += values[size] ** 2
                size += 1
        expected, rest = 0.0, 1.0
        for j in range(starts[set_of_rows[i]], starts[set_of_rows[i] + 1]):
            expected += shares[j] * _predict(weights, lines, values, size, members[j])
            rest -= shares[j]
        action, reward = actions[first + i], rewards[first + i]
        predictions[0, i] = expected + rest * _predict(weights, lines, values, size, average)
        predictions[1, i] = _predict(weights, lines, values, size, action)
        if math.isnan(reward):
            continue

        counts[action] += 1.0
        error = min(max(reward - predictions[1, i], -1.0), 1.0)
        step = error / (norm * math.sqrt(4.0 + counts[action] / 4.0))
        for j in range(size):
            change = step * values[j] if j else (reward - weights[0, action]) / counts[action]
            weights[lines[j], action] += change
            weights[lines[j], average] += change / average


@kernel
def _predict(weights: Doubles, lines: Longs, values: Doubles, size: int, action: int) -> float:
    total = 0.0
    for j in range(size):
        total += weights[lines[j], action] * values[j]
    return total


@kernel
def _scaled(moments: Doubles, value: float, rows: int) -> float:
    """Standardised, if most rows have the column. If not, as with a word, being there is what counts."""
    value = min(max(value, -_LARGEST), _LARGEST)
    count, gap = moments[0] + 1.0, value - moments[1]
    mean = moments[1] + gap / count
    moments[0], moments[1], moments[2] = count, mean, moments[2] + gap * (value - mean)
    centre = mean if 2.0 * count > rows and moments[2] > 0.0 else 0.0
    spread = math.sqrt(max(moments[2] / count, 0.0) + (mean - centre) ** 2)
    return min(max((value - centre) / spread, -_FARTHEST), _FARTHEST) if spread > 0.0 else 0.0

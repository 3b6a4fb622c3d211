"""The Gittins index of an arm: the sure reward a round that is worth as much as the right to play it."""

import math

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.compiler import entry, kernel, routine

_TOLERANCE = 1e-5
_TAIL = 1e-3
"""The most reward that lies past the horizon. Nearly all of it is still counted, by `_settle`."""
_MOST_STEPS = 50


def workspace_shape(discount: float) -> tuple[int, int]:
    """Two tables for each of two depths, as wide as the depth past which nothing matters."""
    horizon = math.ceil(math.log(_TAIL * (1.0 - discount)) / math.log(discount))
    return 4, horizon + 1


@kernel
def _settle(mean: float, sure: float, discount: float, gain: Doubles, time: Doubles, i: int) -> None:
    """The values of a state where nothing more would be learned: play for ever, or never."""
    time[i] = 1.0 / (1.0 - discount) if mean > sure else 0.0
    gain[i] = (mean - sure) * time[i]


@kernel
def _reach(sure: float, total: float, pulls_left: int) -> float:
    """A state that is more yeses than this away from a mean of `sure` is as good as settled.

    That is four deviations of the mean that is still to come, and a margin for the long tail of rare yeses.
    """
    return 4.0 * math.sqrt(abs(sure * (1.0 - sure)) * total * pulls_left / (total + pulls_left)) + 6.0


@routine
def _excess(a: float, c: float, discount: float, sure: float, workspace: Doubles) -> float:
    """How much more than `sure` a round is earned by pulling once, then for as long as is best.

    A state's `gain` is its discounted reward above `sure`, and its `time` the discounted pulls that earn it.
    """
    horizon = workspace.shape[1] - 1
    known_from, known_to = 0, 0
    for depth in range(horizon - 1, -1, -1):
        here, there = 2 * (depth % 2), 2 - 2 * (depth % 2)
        gain, time = workspace[here], workspace[here + 1]
        next_gain, next_time = workspace[there], workspace[there + 1]
        total = a + c + depth
        middle, reach = sure * total - a, _reach(sure, total, horizon - depth)
        start = int(min(max(middle - reach, 0.0), float(depth)))
        stop = int(min(max(middle + reach, 0.0), float(depth))) + 1
        for i in range(start, min(known_from, stop + 1)):
            _settle((a + i) / (total + 1.0), sure, discount, next_gain, next_time, i)
        for i in range(max(known_to, start), stop + 1):
            _settle((a + i) / (total + 1.0), sure, discount, next_gain, next_time, i)
        share, floor = 1.0 / total, 0.0 if depth > 0 else -math.inf
        # With slices and a 32-bit count, the loop is vectorised.
        gain, time, next_gain, next_time = gain[start:], time[start:], next_gain[start:], next_time[start:]
        for i in range(stop - start):
            p = (a + start + np.int32(i)) * share
            worth = p - sure + discount * (p * next_gain[i + 1] + (1.0 - p) * next_gain[i])
            pulls = 1.0 + discount * (p * next_time[i + 1] + (1.0 - p) * next_time[i])
            gain[i] = worth if worth > floor else 0.0
            time[i] = pulls if worth > floor else 0.0
        known_from, known_to = start, stop
    return float(workspace[0, 0] / workspace[1, 0])


@routine
def beta_index(a: float, c: float, discount: float, workspace: Doubles) -> float:
    """By calibration. The gain is convex in the sure reward, so Newton's steps rise to its root."""
    index = a / (a + c)
    for _ in range(_MOST_STEPS):
        step = max(_excess(a, c, discount, index, workspace), 0.0)
        index += step
        if step * min(a + c + 1.0, 1e9) < _TOLERANCE:  # The index is above the mean by about 1 / (a + c).
            break
    return index


@entry
def compiled_beta_index(a: float, c: float, discount: float, workspace: Doubles) -> float:
    return beta_index(a, c, discount, workspace)


@kernel
def beta_index_ceiling(a: float, c: float, discount: float) -> float:
    """A bound from the variance of the posterior mean after a geometric number of pulls."""
    mean, pulls = a / (a + c), discount / (1.0 - discount)
    return mean + 0.5 * pulls * math.sqrt(mean * (1.0 - mean) / ((a + c + 1.0) * (a + c + 1.0 + pulls)))


def markov_indices(transitions: Doubles, rewards: Doubles, discount: float) -> Doubles:
    """Largest index first. Each state that is done is folded into the moves of the others that reach it."""
    moves, reward, time = discount * transitions, rewards.copy(), np.ones(len(rewards))
    indices, left = np.empty(len(rewards)), np.ones(len(rewards), np.bool_)
    while left.any():
        state = int(np.argmax(np.where(left, reward / time, -np.inf)))
        indices[state], left[state] = reward[state] / time[state], False
        visits = np.where(left, moves[:, state], 0.0) / (1.0 - moves[state, state])
        reward += visits * reward[state]
        time += visits * time[state]
        moves += np.outer(visits, moves[state])
    return indices

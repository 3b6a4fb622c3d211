"""From scores to probabilities to one action. An action that is not allowed scores minus infinity."""

import math

from onebit.engine.arrays import Doubles, Generator, Scores
from onebit.engine.compiler import kernel
from onebit.engine.random import uniform

FORBIDDEN = -math.inf


@kernel
def top_score(scores: Scores) -> float:
    top = scores[0]
    for k in range(1, len(scores)):
        top = scores[k] if scores[k] > top else top
    return float(top)


@kernel
def count_equal(scores: Scores, value: float) -> int:
    count = 0
    for k in range(len(scores)):
        count += scores[k] == value
    return count


@kernel
def count_allowed(scores: Scores) -> int:
    return len(scores) - count_equal(scores, FORBIDDEN)


@kernel
def nth_equal(scores: Scores, value: float, skip: int) -> int:
    for k in range(len(scores)):
        if scores[k] == value:
            if skip == 0:
                return k
            skip -= 1
    return 0


@kernel
def best(scores: Scores, generator: Generator) -> int:
    """The action with the top score, ties broken uniformly."""
    top, first, ties = scores[0], 0, 1
    for k in range(1, len(scores)):
        if scores[k] > top:
            top, first, ties = scores[k], k, 1
        elif scores[k] == top:
            ties += 1
    return first if ties == 1 else nth_equal(scores, top, int(uniform(generator) * ties))


@kernel
def best_other(scores: Scores, action: int, generator: Generator) -> int:
    """The best allowed action but `action`, or -1 if there is none."""
    own, scores[action] = scores[action], FORBIDDEN
    other = best(scores, generator) if count_allowed(scores) > 0 else -1
    scores[action] = own
    return other


@kernel
def epsilon_greedy(scores: Scores, epsilon: float, probabilities: Doubles) -> None:
    """Share epsilon among all allowed actions, and the rest among those tied for the top."""
    top = top_score(scores)
    explore = epsilon / count_allowed(scores)
    exploit = explore + (1.0 - epsilon) / count_equal(scores, top)
    for k in range(len(scores)):
        probabilities[k] = exploit if scores[k] == top else (0.0 if scores[k] == FORBIDDEN else explore)


@kernel
def softmax(scores: Scores, probabilities: Doubles) -> None:
    top, total = top_score(scores), 0.0
    for k in range(len(scores)):
        probabilities[k] = math.exp(scores[k] - top)
        total += probabilities[k]
    for k in range(len(scores)):
        probabilities[k] /= total


@kernel
def sample(probabilities: Doubles, generator: Generator) -> int:
    """Draw one action. Rounding can never yield one whose probability is 0."""
    remaining, drawn = uniform(generator), 0
    for k in range(len(probabilities)):
        if probabilities[k] > 0.0:
            drawn = k
            remaining -= probabilities[k]
            if remaining < 0.0:
                break
    return drawn

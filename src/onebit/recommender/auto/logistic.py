"""One log-odds with a Gaussian prior and yes/no evidence."""

import math

from onebit.engine.compiler import kernel, routine

LARGEST_LOG_ODDS = 30.0
"""Beyond this the curvature would round to 0."""


@kernel
def sigmoid(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(-min(max(log_odds, -LARGEST_LOG_ODDS), LARGEST_LOG_ODDS)))


@routine
def posterior_mode(mean: float, variance: float, pulls: float, yeses: float, guess: float) -> float:
    """The mode of the posterior, by Newton steps from `guess`. Steps of at most 1 cannot diverge."""
    for _ in range(50):
        chance = sigmoid(guess)
        slope = variance * (yeses - pulls * chance) - (guess - mean)
        step = slope / (1.0 + variance * pulls * chance * (1.0 - chance))
        guess += min(max(step, -1.0), 1.0)
        if abs(step) < 1e-4:
            break
    return guess

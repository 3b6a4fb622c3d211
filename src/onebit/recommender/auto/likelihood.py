"""How an outcome depends on an effect: as a chance on its log-odds, or as a Gaussian on its mean."""

import math
from typing import NamedTuple

from onebit.engine.compiler import kernel, routine

LARGEST_LOG_ODDS = 30.0
"""Beyond this the curvature would round to 0."""
MOST_PULLS = 10.0
"""What one feedback can count as."""


class Forecast(NamedTuple):
    """Of an outcome whose effect is uncertain. Evidence on the effect is `slope` x (outcome - `mean`)."""

    mean: float
    slope: float
    information: float


@kernel
def sigmoid(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(-min(max(log_odds, -LARGEST_LOG_ODDS), LARGEST_LOG_ODDS)))


@kernel
def logit(chance: float) -> float:
    return math.log((chance + 1e-9) / (1.0 - chance + 1e-9))


@kernel
def forecast(mean: float, variance: float, noise: float) -> Forecast:
    """`noise` is 0 for a chance. Surprises at the mode would be too small, and hide how items differ."""
    if noise > 0.0:
        return Forecast(mean, 1.0 / (variance + noise), 1.0 / (variance + noise))
    damping = 1.0 / math.sqrt(1.0 + math.pi * variance / 8.0)
    chance = sigmoid(damping * mean)
    return Forecast(chance, damping, damping * damping * chance * (1.0 - chance))


@kernel
def as_counts(curvature: float, slope: float, effect: float, noise: float) -> tuple[float, float]:
    """The pulls and yeses whose log-likelihood has this curvature and slope at `effect`."""
    one = forecast(effect, 0.0, noise)
    pulls = curvature / one.information
    return pulls, pulls * one.mean + slope / one.slope


@kernel
def reweighed(foreseen: Forecast, outcome: float, chance: float) -> tuple[float, float]:
    """The pulls and yeses that surprise as much at `chance`. Neither yeses nor noes are ever negative."""
    yeses = outcome * min(foreseen.slope * (1.0 - foreseen.mean) / (1.0 - chance), MOST_PULLS)
    return yeses + (1.0 - outcome) * min(foreseen.slope * foreseen.mean / chance, MOST_PULLS), yeses


@routine
def posterior_mode(mean: float, variance: float, pulls: float, yeses: float, guess: float) -> float:
    """Of a log-odds, by Newton steps from `guess`. Steps of at most 1 cannot diverge."""
    for _ in range(50):
        chance = sigmoid(guess)
        slope = variance * (yeses - pulls * chance) - (guess - mean)
        step = slope / (1.0 + variance * pulls * chance * (1.0 - chance))
        guess += min(max(step, -1.0), 1.0)
        if abs(step) < 1e-4:
            break
    return guess

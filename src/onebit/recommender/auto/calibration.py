"""From an item's log-odds to a chance that holds up. One rising line serves all, so none overtakes."""

from onebit.engine.compiler import kernel, routine
from onebit.recommender.auto.likelihood import Forecast, logit, sigmoid
from onebit.recommender.auto.model import (
    BOLDNESS,
    BOLDNESS_INFORMATION,
    DOUBT,
    REMEMBERED,
    USUAL_FORECAST,
    AutoRecommenderModel,
)

RECENT = 0.01
"""The weight of the latest forecast in the means of them."""
BOLDNESS_PRECISION, BOLDNESS_KEPT, MOST_BOLDNESS = 25.0, 0.9999, 0.8
"""Boldness is the share of a forecast's distance from the usual one that outcomes do not bear out."""


@kernel
def calibration_line(model: AutoRecommenderModel) -> tuple[float, float]:
    """The slope and intercept that give a calibrated log-odds."""
    boldness = model.totals[BOLDNESS]
    return (1.0 - boldness) * (1.0 - model.totals[DOUBT]), boldness * logit(model.totals[USUAL_FORECAST])


@routine
def calibrate(model: AutoRecommenderModel, foreseen: Forecast, outcome: float, weight: float) -> None:
    totals = model.totals
    usual = logit(totals[USUAL_FORECAST])
    distance = logit(foreseen.mean) - usual if totals[REMEMBERED] > 1.0 / RECENT else 0.0
    chance = sigmoid(usual + (1.0 - totals[BOLDNESS]) * distance)
    information = BOLDNESS_KEPT * totals[BOLDNESS_INFORMATION] + chance * (1.0 - chance) * distance**2
    step = weight * (chance - outcome) * distance / (BOLDNESS_PRECISION + information)
    totals[BOLDNESS] = min(max(totals[BOLDNESS] + step, -MOST_BOLDNESS), MOST_BOLDNESS)
    totals[BOLDNESS_INFORMATION] = information
    if weight > 0.0:
        rate = max(2.0 / (1.0 + totals[REMEMBERED]), RECENT)
        totals[DOUBT] += rate * (1.0 - foreseen.slope - totals[DOUBT])
        totals[USUAL_FORECAST] += rate * (foreseen.mean - totals[USUAL_FORECAST])

"""Choosing where a reward is a yes or a no, and an item's effect is its log-odds."""

import numpy as np

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.compiler import routine
from onebit.engine.fastmath import exp_negative
from onebit.engine.rounds import Offer
from onebit.engine.rows import fill, list_non_zero
from onebit.recommender.auto.calibration import calibration_line
from onebit.recommender.auto.changes import weigh_comeback
from onebit.recommender.auto.exploration import share_plays
from onebit.recommender.auto.learning import forget, is_current, learn, prepare
from onebit.recommender.auto.likelihood import LARGEST_LOG_ODDS
from onebit.recommender.auto.model import (
    EXPLORED,
    MEAN,
    SHARE,
    SHARPNESS,
    SKEW,
    VALUE,
    AutoRecommenderModel,
)
from onebit.recommender.auto.scoring import fill_moments
from onebit.recommender.rounds import Play, Recipe

FLOOR_BOOST = 10.0
"""It gives an action that began unluckily a few dozen more tries in a long run."""


@routine
def score(model: AutoRecommenderModel, offer: Offer, scores: Doubles) -> None:
    """The log-odds, less what the context adds to all. Under a budget, the estimate less the charge."""
    slots = model.slots[: list_non_zero(offer.allowed, model.slots)]
    slope, intercept = calibration_line(model)
    general, means, prospects = fill_moments(model, offer, slots), model.moments[MEAN], model.prospects
    values, sharpness, chances = prospects[VALUE], prospects[SHARPNESS], prospects[SHARE]
    explored = model.moments[EXPLORED]
    fill(prospects[SKEW, : len(slots)], 0.0)
    for place in range(len(slots)):
        values[place] = means[place]
        sharpness[place] = np.float32(1.0) / np.sqrt(np.float32(explored[place]))
    for place in range(len(slots)):
        log_odds = slope * (means[place] + general) + intercept
        odds = float(exp_negative(np.float32(min(abs(log_odds), LARGEST_LOG_ODDS))))
        chances[place] = (1.0 if log_odds > 0.0 else odds) / (1.0 + odds)
    for place in range(len(slots) if model.has_budget else 0):
        values[place] = chances[place] - model.charges[slots[place]]
        sharpness[place] /= chances[place] * (1.0 - chances[place])
    estimates = model.estimates
    for place in range(len(slots)):
        k = np.uint32(slots[place])
        scores[k], estimates[k] = values[place], chances[place]


@routine
def explore(model: AutoRecommenderModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    share_plays(model, model.slots[: offer.offered], FLOOR_BOOST, probabilities)


@routine
def update(
    model: AutoRecommenderModel, offer: Offer, play: Play, reward: float, generator: Generator
) -> None:
    if is_current(model, offer):
        weigh_comeback(model, offer, play, learn(model, offer, play.action, reward, 1.0).mean, reward)


@routine
def withdraw(model: AutoRecommenderModel, offer: Offer, action: int) -> None:
    if is_current(model, offer):
        learn(model, offer, action, 0.0, -1.0)


RECIPE = Recipe(AutoRecommenderModel, score, explore, update, forget, None, prepare, withdraw)

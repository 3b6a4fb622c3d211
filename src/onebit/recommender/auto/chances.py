"""Choosing where a reward is a yes or a no, and an item's effect is its log-odds."""

import math

import numpy as np

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.compiler import routine
from onebit.engine.fastmath import exp_negative
from onebit.engine.rounds import Offer
from onebit.recommender.auto.catalogue import sync_items
from onebit.recommender.auto.exploration import share_plays
from onebit.recommender.auto.learning import forget, learn
from onebit.recommender.auto.likelihood import LARGEST_LOG_ODDS, damping_for
from onebit.recommender.auto.model import (
    EXPLORED,
    MEAN,
    SHARPNESS,
    SKEW,
    VALUE,
    VARIANCE,
    AutoRecommenderModel,
)
from onebit.recommender.auto.scoring import fill_moments, list_offered
from onebit.recommender.rounds import Play, Recipe


@routine
def score(model: AutoRecommenderModel, offer: Offer, scores: Doubles) -> None:
    """The log-odds of each estimate, or under a budget the estimate less the charge."""
    list_offered(model, offer)
    slots = model.slots[: offer.offered]
    general = fill_moments(model, offer, slots)
    means, explored, variances = model.moments[MEAN], model.moments[EXPLORED], model.moments[VARIANCE]
    values, sharpness, skews = model.prospects[VALUE], model.prospects[SHARPNESS], model.prospects[SKEW]
    for place in range(len(slots)):
        values[place], sharpness[place], skews[place] = means[place], 1.0 / math.sqrt(explored[place]), 0.0
        log_odds = (means[place] + general) * damping_for(variances[place])
        odds = float(exp_negative(np.float32(min(abs(log_odds), LARGEST_LOG_ODDS))))
        means[place], variances[place] = log_odds, (1.0 if log_odds > 0.0 else odds) / (1.0 + odds)
    for place in range(len(slots)):
        k, chance = slots[place], variances[place]
        scores[k], model.estimates[k] = means[place], chance
        if model.has_budget:
            scores[k] = values[place] = chance - model.charges[k]
            sharpness[place] /= chance * (1.0 - chance)


@routine
def explore(model: AutoRecommenderModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    share_plays(model, model.slots[: offer.offered], probabilities)


@routine
def update(
    model: AutoRecommenderModel, offer: Offer, play: Play, reward: float, generator: Generator
) -> None:
    learn(model, offer, play.action, reward, 1.0)


@routine
def withdraw(model: AutoRecommenderModel, offer: Offer, action: int) -> None:
    learn(model, offer, action, 0.0, -1.0)


RECIPE = Recipe(AutoRecommenderModel, score, explore, update, forget, None, sync_items, withdraw)

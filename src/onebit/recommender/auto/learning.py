"""One feedback's update, and forgetting."""

import math

from onebit.engine.arrays import Flags, Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rounds import Offer
from onebit.recommender.auto.calibration import calibrate
from onebit.recommender.auto.catalogue import sync_items
from onebit.recommender.auto.changes import seems_changed, watch_for_change, weigh_outcome
from onebit.recommender.auto.hierarchy import count, count_moved, main_effect, refit
from onebit.recommender.auto.interactions import absorb, assess
from onebit.recommender.auto.likelihood import MOST_PULLS, Forecast, as_counts, forecast, reweighed, sigmoid
from onebit.recommender.auto.model import (
    CHANGED_AT,
    FADED,
    GAINS,
    GROWTH,
    KNOWN_ITEMS,
    MOVED,
    NEXT_REFIT,
    NOISE,
    PRIORS,
    PULLS,
    REMEMBERED,
    TERMS,
    UPDATES,
    USUAL_FORECAST,
    YESES,
    AutoRecommenderModel,
)
from onebit.recommender.auto.terms import (
    context_of,
    gain_of,
    has_terms,
    tables_of,
    term_of,
    tune_hyperparameters,
)

REFIT_GROWTH, LONGEST_GAP = 0.1, 1024.0
"""A refit comes when the updates have grown by this share, or by this many."""
MOST_FADED = 0.04
"""It also comes when the items' counts are due to lose about this share."""
MOST_OWED, FEWEST_OF_EACH = 0.5, 50.0
"""How far below 0 an item's yeses or noes may go, once all items together have about so many of each."""
MOST_GROWTH = 20.0
"""The tables are brought back to units of 1 when the logarithm of their unit passes this."""


@routine
def prepare(model: AutoRecommenderModel, offer: Offer) -> None:
    watch_for_change(model, offer.round)
    sync_items(model, offer)


@kernel
def is_current(model: AutoRecommenderModel, offer: Offer) -> bool:
    """Feedback on a decision from before a change is not learned: what it belongs with has been given up."""
    return bool(offer.round >= model.totals[CHANGED_AT])


@routine
def learn(model: AutoRecommenderModel, offer: Offer, item: int, outcome: float, weight: float) -> Forecast:
    """Returns what was foreseen of it. A weight of -1 withdraws an outcome that was learned with 1."""
    totals, noise = model.totals, model.totals[NOISE]
    sync_items(model, offer)
    mean, own, shared = main_effect(model, item)
    variance, interacts = own + shared, has_terms(model, offer.context)
    foreseen = _forecast(model, mean, variance, weight)
    if interacts:
        foreseen = _learn_terms(model, offer, item, outcome, weight, mean, variance)
    # As a site on the item's main effect alone, fitted at its new mean.
    surprise = weight * foreseen.slope * (outcome - foreseen.mean)
    curvature = foreseen.information / (1.0 - foreseen.information * variance)
    moved = mean + variance * surprise
    if model.records[MOVED, item]:
        curvature *= weight > 0.0
        count_moved(model, item, curvature, curvature * moved + surprise, offer.allowed)
    elif not interacts:
        count(model, item, weight, weight * outcome, offer.allowed)
    else:
        pulls, yeses = as_counts(curvature, surprise, moved, noise)
        if noise == 0.0 and not (weight > 0.0 and _are_sound(model, item, pulls, yeses)):
            pulls, yeses = reweighed(foreseen, outcome, sigmoid(moved))
        count(model, item, weight * pulls, weight * yeses, offer.allowed)
    totals[REMEMBERED] = max(totals[REMEMBERED] + weight, 1.0)
    weigh_outcome(model, foreseen, outcome, mean, weight)
    if noise == 0.0:
        calibrate(model, foreseen, outcome, weight)
    if weight > 0.0:
        model.trials[item] = max(model.trials[item] - 1, 0)
        totals[UPDATES] += 1.0
        if totals[UPDATES] >= totals[NEXT_REFIT] or totals[FADED] > MOST_FADED:
            _refit(model, offer.allowed)
    return foreseen


@routine
def forget(model: AutoRecommenderModel, keep: float) -> None:
    totals = model.totals
    totals[REMEMBERED] *= keep
    totals[FADED] -= math.log(keep)
    totals[GROWTH] -= math.log(keep)
    if totals[GROWTH] > MOST_GROWTH:
        for term in range(TERMS):
            _shrink(tables_of(model)[term], math.exp(-totals[GROWTH]))
        totals[GROWTH] = 0.0


@kernel
def _are_sound(model: AutoRecommenderModel, item: int, pulls: float, yeses: float) -> bool:
    """The counts that match a forecast's curvature may be negative, and would then pull without end."""
    all_pulls, all_yeses = model.records[PULLS, item] + pulls, model.records[YESES, item] + yeses
    usual = model.totals[USUAL_FORECAST]
    if min(usual, 1.0 - usual) * model.totals[REMEMBERED] < FEWEST_OF_EACH:
        return False
    return bool(pulls < MOST_PULLS and min(all_yeses, all_pulls - all_yeses) > -MOST_OWED)


@kernel
def _forecast(model: AutoRecommenderModel, mean: float, variance: float, weight: float) -> Forecast:
    """A withdrawn no raises the chance, which would make the next count for more, without end."""
    foreseen, most = forecast(mean, variance, model.totals[NOISE]), 1.5 * model.totals[USUAL_FORECAST]
    if weight > 0.0 or foreseen.mean <= most:
        return foreseen
    return Forecast(most, foreseen.slope, foreseen.information)


@routine
def _learn_terms(
    model: AutoRecommenderModel,
    offer: Offer,
    item: int,
    outcome: float,
    weight: float,
    mean: float,
    variance: float,
) -> Forecast:
    """`mean` and `variance` are the main effect's. A withdrawal moves the terms' means only."""
    context, traits = context_of(model, offer.context, weight > 0.0), model.traits[item]
    for term in range(TERMS):
        term_mean, term_variance, derivative = assess(term_of(model, term, context, item, traits))
        gain = gain_of(model, term)
        model.newton[PRIORS, 0, term], model.newton[GAINS, 0, term] = gain * derivative, gain * term_mean
        mean += gain * term_mean
        variance += term_variance
    foreseen = _forecast(model, mean, variance, weight)
    surprise = weight * foreseen.slope * (outcome - foreseen.mean)
    curvature = max(weight, 0.0) * foreseen.information / (1.0 - foreseen.information * variance)
    for term in range(TERMS):
        absorb(term_of(model, term, context, item, traits), surprise, curvature, variance)
    if not seems_changed(model):  # As in a run of yeses, which any term would seem to explain.
        tune_hyperparameters(model, foreseen.information, surprise)
    return foreseen


@routine
def _refit(model: AutoRecommenderModel, live: Flags) -> None:
    totals = model.totals
    refit(model, math.exp(-totals[FADED]))
    totals[FADED] = totals[KNOWN_ITEMS] = 0.0
    totals[NEXT_REFIT] = totals[UPDATES] + min(REFIT_GROWTH * totals[REMEMBERED], LONGEST_GAP)
    for k in range(len(live)):
        totals[KNOWN_ITEMS] += live[k] or model.records[PULLS, k] > 0.0


@routine
def _shrink(table: Singles, factor: float) -> None:
    for i in range(len(table)):
        for line in range(2):
            for j in range(table.shape[2]):
                value = table[i, line, j] * factor
                table[i, line, j] = value if abs(value) > 1e-20 else 0.0  # Denormal numbers are slow.

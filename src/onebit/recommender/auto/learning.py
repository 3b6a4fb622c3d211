"""One feedback's update, and forgetting."""

import math

from onebit.engine.arrays import Generator, Singles
from onebit.engine.compiler import routine
from onebit.engine.rounds import Offer
from onebit.engine.rows import Row
from onebit.recommender.auto.catalogue import is_stale, sync_items
from onebit.recommender.auto.hierarchy import count, main_effect, refit
from onebit.recommender.auto.interactions import absorb, assess
from onebit.recommender.auto.logistic import sigmoid
from onebit.recommender.auto.model import (
    BLOCK,
    EXPECTED,
    FADED,
    GAINS,
    GROWTH,
    NEXT_REFIT,
    PRIORS,
    REMEMBERED,
    UPDATES,
    AutoRecommenderModel,
)
from onebit.recommender.auto.terms import context_of, gain_of, terms_of, tune_hyperparameters
from onebit.recommender.rounds import Play

REFIT_GROWTH, LONGEST_GAP = 0.1, 1024.0
"""A refit comes when the updates have grown by this share, or by this many."""
MOST_FADED = 0.04
"""It also comes when the items' counts are due to lose about this share."""
MOST_PULLS = 4.0
"""What one feedback can count as."""
MOST_GROWTH = 20.0
"""The tables are brought back to units of 1 when the logarithm of their unit passes this."""


@routine
def update(
    model: AutoRecommenderModel, offer: Offer, play: Play, reward: float, generator: Generator
) -> None:
    totals = model.totals
    if is_stale(model, offer):
        sync_items(model, offer)
    pulls, yeses = 1.0, reward
    if len(offer.context.indices) > 1 or model.traits.shape[1] > BLOCK:
        pulls, yeses = _learn_interactions(model, context_of(model, offer.context), play.action, reward)
    count(model, play.action, pulls, yeses)
    model.trials[play.action] = max(model.trials[play.action] - 1, 0)
    totals[UPDATES] += 1.0
    totals[REMEMBERED] += 1.0
    if totals[UPDATES] >= totals[NEXT_REFIT] or totals[FADED] > MOST_FADED:
        refit(model, math.exp(-totals[FADED]))
        totals[FADED] = 0.0
        totals[NEXT_REFIT] = totals[UPDATES] + min(REFIT_GROWTH * totals[UPDATES], LONGEST_GAP)


@routine
def forget(model: AutoRecommenderModel, keep: float) -> None:
    totals = model.totals
    totals[REMEMBERED] *= keep
    totals[FADED] -= math.log(keep)
    totals[GROWTH] -= math.log(keep)
    if totals[GROWTH] > MOST_GROWTH:
        for table in (model.general, model.crossed, model.own, model.wide):
            _shrink(table, math.exp(-totals[GROWTH]))
        totals[GROWTH] = 0.0


@routine
def _learn_interactions(
    model: AutoRecommenderModel, row: Row, item: int, reward: float
) -> tuple[float, float]:
    """Step the diagonal terms. Return the pulls and yeses that say as much of the item, context aside."""
    terms = terms_of(model, row, item, model.traits[item])
    item_mean, own, shared = main_effect(model, item, model.records[EXPECTED, item])
    mean, item_variance, interaction_variance = item_mean, own + shared, 0.0
    for table in range(len(terms)):
        (term_mean, term_variance, derivative), gain = assess(terms[table]), gain_of(model, table)
        model.newton[PRIORS, 0, table], model.newton[GAINS, 0, table] = gain * derivative, gain * term_mean
        mean += gain * term_mean
        interaction_variance += term_variance
    variance = item_variance + interaction_variance
    # Moments, not the mode: surprises at the mode are too small, which would hide how much items differ.
    damping = 1.0 / math.sqrt(1.0 + math.pi * variance / 8.0)
    chance = sigmoid(damping * mean)
    surprise, information = damping * (reward - chance), damping * damping * chance * (1.0 - chance)
    for term in terms:
        absorb(term, surprise, information / (1.0 - information * variance), variance)
    for line in PRIORS, GAINS:
        for table in range(len(terms)):
            model.newton[line, 0, table] *= damping
        tune_hyperparameters(model, line, chance, reward)
    alone = sigmoid(item_mean + item_variance * surprise)
    pulls = min(information / (1.0 - information * item_variance) / (alone * (1.0 - alone)), MOST_PULLS)
    return pulls, pulls * alone + surprise


@routine
def _shrink(table: Singles, factor: float) -> None:
    for i in range(len(table)):
        for line in range(2):
            for j in range(table.shape[2]):
                value = table[i, line, j] * factor
                table[i, line, j] = value if abs(value) > 1e-20 else 0.0  # Denormal numbers are slow.

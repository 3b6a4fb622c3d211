"""Notices when the rewards stop fitting the model, and reopens what it had settled.

The test is Page's CUSUM on each forecast: for a fall, for a rise, and for good items falling as poor ones
rise. What was known becomes a guess that is soon confirmed or dropped, since the items' order may well hold.

An item that has been given up is played too seldom to move those tests. So each has a CUSUM of its own, for
having become the best, which raises no alarm but gets the item played more.
"""

import math

from onebit.engine.compiler import kernel, routine
from onebit.engine.rounds import Offer
from onebit.engine.rows import assign, fill
from onebit.recommender.auto.hierarchy import anchored_effect, predict_played
from onebit.recommender.auto.likelihood import Forecast, logit
from onebit.recommender.auto.model import (
    CARRIED,
    CHANGED_AT,
    COMEBACK,
    CURVATURE,
    EXPECTED,
    FALL,
    FIRST_FEATURE,
    FORMER,
    GROWTH,
    HYPERPARAMETER_VARIANCES,
    INTERCEPT,
    LEVELLING,
    MOVED,
    NEXT_REFIT,
    NOISE,
    PRIORS,
    PULLS,
    RATIO_COUNT,
    RATIOS,
    REMEMBERED,
    RISE,
    SHIFT,
    SQUARES,
    TERMS,
    USUAL_EFFECT,
    USUAL_FORECAST,
    WEIGHT_VARIANCE,
    YESES,
    AutoRecommenderModel,
)
from onebit.recommender.auto.shared_weights import add_evidence, diffuse, side_of, solve
from onebit.recommender.auto.terms import tables_of
from onebit.recommender.rounds import Play

LOG_ODDS_STEP, SIZE_STEP = 0.7, 0.5
"""The changes that are looked for: in a log-odds, and in a log size, in standard deviations."""
RECENT_EFFECTS = 100.0
THRESHOLD = 11.0
"""The log-likelihood ratio that raises the alarm. By chance it is reached once in a million feedbacks."""
COMEBACK_LEAD, LEAST_COMEBACK, MOST_COMEBACK = 0.5, 1.0, 1e4
"""An item's own test is for log-odds this far above the usual ones, and at least this far above its own.
The last number bounds its ratio, so that the test soon ends."""
SELDOM = 0.6
"""Of an even share of the plays."""
KEPT = 0.5
"""The share of an item's offset, or of a taste, that is expected to hold after a change."""
LEVEL_VARIANCE, SCALE_VARIANCE, SHARE_REOPENED = 1.0, 0.5, 0.25
"""How far the intercept may have moved, the features' weights all together, and each weight of its prior."""


@routine
def weigh_outcome(
    model: AutoRecommenderModel, foreseen: Forecast, outcome: float, effect: float, weight: float
) -> None:
    """`effect` is the item's main effect, as it was foreseen."""
    totals, is_size = model.totals, model.totals[NOISE] > 0.0
    totals[USUAL_EFFECT] += (effect - totals[USUAL_EFFECT]) / min(totals[REMEMBERED], RECENT_EFFECTS)
    unit = math.sqrt(foreseen.information) if is_size else foreseen.slope
    largest = SIZE_STEP if is_size else LOG_ODDS_STEP
    towards_usual = min(max(unit * (totals[USUAL_EFFECT] - effect), -largest), largest)
    for place, step in (FALL, -largest), (RISE, largest), (LEVELLING, towards_usual):
        if is_size:
            evidence = step * (min(max(unit * (outcome - foreseen.mean), -3.0), 3.0) - step / 2.0)
        else:
            evidence = outcome * step - math.log1p(foreseen.mean * math.expm1(step))
        totals[place] += weight * evidence


@routine
def weigh_comeback(
    model: AutoRecommenderModel, offer: Offer, play: Play, chance: float, outcome: float
) -> None:
    """Only where it was seldom played. Its luck in contexts where it leads says nothing of the others."""
    if play.probability * offer.offered >= SELDOM:
        return
    behind, comebacks = logit(model.totals[USUAL_FORECAST]) - logit(chance), model.records[COMEBACK]
    step = max(behind + COMEBACK_LEAD, LEAST_COMEBACK)
    ratio = (1.0 + comebacks[play.action]) * math.exp(outcome * step) / (1.0 + chance * math.expm1(step))
    # One that is not behind is passed over for its cost, or its small amounts.
    comebacks[play.action] = min(max(ratio - 1.0, 0.0), MOST_COMEBACK) if behind > 0.0 else 0.0


@kernel
def seems_changed(model: AutoRecommenderModel) -> bool:
    return bool(max(model.totals[FALL], model.totals[RISE], model.totals[LEVELLING]) > THRESHOLD)


@routine
def watch_for_change(model: AutoRecommenderModel, round: int) -> None:
    """Only before a decision, so that the order within a batch of feedback raises no alarm."""
    totals = model.totals
    if seems_changed(model):
        _start_over(model)
        totals[CHANGED_AT] = round
    for place in FALL, RISE, LEVELLING:
        totals[place] = max(totals[place], 0.0)


@routine
def _start_over(model: AutoRecommenderModel) -> None:
    totals, records = model.totals, model.records
    predict_played(model)
    for k in range(len(model.traits)):
        records[FORMER, k] *= model.weights[CARRIED]
        if records[PULLS, k] > 0.0:
            records[FORMER, k] += (
                anchored_effect(model, k, records[EXPECTED, k], 0.0)[0] - records[EXPECTED, k]
            )
            assign(model.anchors[k], 1.0, model.traits[k])
        for field in PULLS, YESES, CURVATURE, SHIFT, MOVED, RATIOS, SQUARES, RATIO_COUNT:
            records[field, k] = 0.0
    _reopen_weights(model)
    for term in range(TERMS):
        _reopen_table(model, term)
        for line in model.hyperparameter_covariances:
            fill(line[term], 0.0)
            line[term, term] = HYPERPARAMETER_VARIANCES[term]
    totals[FALL] = totals[RISE] = totals[LEVELLING] = totals[REMEMBERED] = totals[NEXT_REFIT] = 0.0


@routine
def _reopen_weights(model: AutoRecommenderModel) -> None:
    loading = model.vectors[0, : side_of(model)]
    assign(loading, 1.0, model.weights)
    loading[INTERCEPT] = loading[CARRIED] = 0.0
    diffuse(model, SCALE_VARIANCE)
    for j in range(len(loading)):
        fill(loading, 0.0)
        loading[j] = 1.0
        fixed = LEVEL_VARIANCE if j == INTERCEPT else 1e12
        diffuse(model, fixed if j < FIRST_FEATURE else SHARE_REOPENED * model.totals[WEIGHT_VARIANCE])
        if j == CARRIED:
            add_evidence(model, 0.0, KEPT)
    solve(model)


@routine
def _reopen_table(model: AutoRecommenderModel, term: int) -> None:
    """Each weight's evidence is weakened as by a random step, and it is drawn towards 0."""
    table = tables_of(model)[term]
    step = SHARE_REOPENED * math.exp(model.hyperparameters[PRIORS, term] - model.totals[GROWTH])
    for i in range(len(table)):
        for j in range(table.shape[2]):
            if table[i, 1, j] > 0.0:
                kept = 1.0 / (1.0 + step * table[i, 1, j])
                table[i, 0, j] *= kept * KEPT
                table[i, 1, j] *= kept

"""Rewards of any size and sign, as gains less losses. Each side is a chance times a size.

So there are four models, stacked along a first axis of every lasting array. A size is learned by its
logarithm, in which one huge order is an ordinary event. That gives the typical size. The mean is more, by the
mean ratio of the sizes seen to those predicted (Duan's smearing), which assumes no distribution.
"""

import math

from onebit.engine.arrays import Doubles, Generator, Indices
from onebit.engine.compiler import kernel, routine
from onebit.engine.rounds import Offer
from onebit.engine.rows import fill, list_non_zero
from onebit.recommender.auto import learning
from onebit.recommender.auto.calibration import calibration_line
from onebit.recommender.auto.catalogue import sync_items
from onebit.recommender.auto.changes import weigh_comeback
from onebit.recommender.auto.exploration import share_plays
from onebit.recommender.auto.hierarchy import anchored_effect
from onebit.recommender.auto.likelihood import sigmoid
from onebit.recommender.auto.model import (
    EXPECTED,
    EXPLORED,
    FALL,
    LEVELLING,
    LOG_UNIT,
    MEAN,
    MEAN_RATIO,
    MEAN_SQUARED_RATIO,
    NOISE,
    RATIO_COUNT,
    RATIOS,
    REMEMBERED,
    RISE,
    SHARE,
    SHARPNESS,
    SKEW,
    SQUARES,
    UPDATES,
    VALUE,
    AutoRecommenderModel,
)
from onebit.recommender.auto.scoring import fill_moments
from onebit.recommender.rounds import Play, Recipe

GAINS, LOSSES, MODELS = 0, 2, 4
"""Where each side's model of the chance is. That of its size is the next."""
START_NOISE, LEAST_NOISE = 1.0, 1e-5
RATIO_VARIANCE = 0.02
"""How much the items' mean ratios are taken to differ, as the variance of their logarithms."""
EXPLORATION = 2.5
"""Variances count this many times. A sale's rarity and its size both hide a better action for long."""
FLOOR_BOOST = 50.0
"""A few small amounts do not rule out a rare large one, so more plays are spread evenly than for chances."""
LARGEST_LOG = 12.0
"""Of a size over the one predicted. Anything further is learned as this, so that one typo is got over."""


@routine
def part_of(models: AutoRecommenderModel, part: int) -> AutoRecommenderModel:
    m = models
    # fmt: off
    return AutoRecommenderModel(
        m.totals[part], m.columns[part], m.traits[part], m.anchors[part], m.records[part], m.cached_at[part],
        m.trials[part], m.precision[part], m.shifts[part], m.covariance[part], m.weights[part],
        m.general[part], m.crossed[part], m.own[part], m.wide[part], m.own_pairs[part], m.own_cells[part],
        m.crossed_cells[part], m.prototypes[part], m.hyperparameters[part],
        m.hyperparameter_covariances[part], m.estimates, m.charges, m.least_floor, m.slots, m.moments,
        m.prospects, m.zero, m.one, m.newton, m.vectors, m.unit, m.by_feature, m.by_item, m.curve_indices,
        m.curve_values, m.has_catalogue, m.has_budget,
    )
    # fmt: on


@kernel
def _is_seen(models: AutoRecommenderModel, side: int) -> bool:
    return bool(models.totals[side + 1, UPDATES] > 0.0)


@routine
def prepare(models: AutoRecommenderModel, offer: Offer) -> None:
    for part in range(MODELS if _is_seen(models, LOSSES) else LOSSES):
        learning.prepare(part_of(models, part), offer)


@routine
def score(models: AutoRecommenderModel, offer: Offer, scores: Doubles) -> None:
    """The expected amount, less the charge under a budget."""
    slots, prospects = models.slots[: list_non_zero(offer.allowed, models.slots)], models.prospects
    # Prospects are in the unit of the first amount, so that their squares stay in range.
    log_unit = models.totals[(GAINS if _is_seen(models, GAINS) else LOSSES) + 1, LOG_UNIT]
    for line in VALUE, SHARPNESS, SKEW:
        fill(prospects[line, : len(slots)], 0.0)
    for side in GAINS, LOSSES:
        if _is_seen(models, side) or (side == GAINS and not _is_seen(models, LOSSES)):
            _add_side(models, side, offer, slots, log_unit)
    unit, is_any_seen = math.exp(log_unit), _is_seen(models, GAINS) or _is_seen(models, LOSSES)
    for place in range(len(slots)):
        k = slots[place]
        scores[k] = prospects[VALUE, place] * unit - models.charges[k]
        models.estimates[k] = prospects[VALUE, place] * unit * is_any_seen
        prospects[VALUE, place] -= models.charges[k] / unit
        prospects[SHARPNESS, place] = 1.0 / math.sqrt(EXPLORATION * prospects[SHARPNESS, place] + 1e-200)
        prospects[SKEW, place] = 1.0 / prospects[SKEW, place] if prospects[SKEW, place] > 0.0 else 0.0


@routine
def _add_side(models: AutoRecommenderModel, side: int, offer: Offer, slots: Indices, log_unit: float) -> None:
    """Add to each value, to its variance in the line SHARPNESS, and to its gains in the line SKEW."""
    moments, prospects, sizes = models.moments, models.prospects, part_of(models, side + 1)
    general = fill_moments(part_of(models, side), offer, slots)
    slope, intercept = calibration_line(part_of(models, side))
    for place in range(len(slots)):  # The chance and the variance of its logarithm wait where there is room.
        chance = sigmoid(slope * (moments[MEAN, place] + general) + intercept)
        prospects[SHARE, place] = chance
        models.estimates[slots[place]] = (1.0 - chance) ** 2 * moments[EXPLORED, place]
    general = fill_moments(sizes, offer, slots) + sizes.totals[LOG_UNIT] * _is_seen(models, side) - log_unit
    pooled = sizes.totals[MEAN_RATIO] or 1.0
    prior_count = 1.0 + max(sizes.totals[MEAN_SQUARED_RATIO] / pooled**2 - 1.0, 0.0) / RATIO_VARIANCE
    for place in range(len(slots)):
        k, spread = slots[place], _relative_spread(sizes, slots[place])
        # The less an item is like the others, the less their ratio says of it.
        trust = prior_count * min(spread, 1.0 / spread) ** 4
        own = sizes.records[RATIOS, k] * math.exp(min(-_anchored(sizes, k), 200.0))
        ratio = (own + trust * pooled) / (sizes.records[RATIO_COUNT, k] + trust)
        mean = prospects[SHARE, place] * ratio * math.exp(min(moments[MEAN, place] + general, 200.0))
        mean = min(mean, 1e100)
        prospects[VALUE, place] += mean if side == GAINS else -mean
        prospects[SHARPNESS, place] += (
            mean * mean * (models.estimates[k] + max(spread, 1.0) * moments[EXPLORED, place])
        )
        prospects[SKEW, place] += mean * (side == GAINS)


@kernel
def _anchored(sizes: AutoRecommenderModel, item: int) -> float:
    return anchored_effect(sizes, item, sizes.records[EXPECTED, item], 0.0)[0]


@kernel
def _relative_spread(sizes: AutoRecommenderModel, item: int) -> float:
    """An item's variance over the pooled one, as near to 1 as is plausible."""
    count, squares = sizes.records[RATIO_COUNT, item], sizes.records[SQUARES, item]
    if count == 0.0:
        return 1.0
    ratio, chance = squares / (sizes.totals[NOISE] * count), 1.0 + 3.0 * math.sqrt(2.0 / count)
    return float(max(ratio / chance, min(ratio * chance * chance, 1.0), 1e-3))


@routine
def explore(models: AutoRecommenderModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    share_plays(part_of(models, GAINS), models.slots[: offer.offered], FLOOR_BOOST, probabilities)


@routine
def update(
    models: AutoRecommenderModel, offer: Offer, play: Play, reward: float, generator: Generator
) -> None:
    for side, amount in (GAINS, reward), (LOSSES, -reward):
        chances, sizes = part_of(models, side), part_of(models, side + 1)
        if learning.is_current(chances, offer):
            outcome = 1.0 if amount > 0.0 else 0.0
            foreseen = learning.learn(chances, offer, play.action, outcome, 1.0)
            weigh_comeback(chances, offer, play, foreseen.mean, outcome)
        if amount > 0.0 and learning.is_current(sizes, offer):
            _learn_size(sizes, offer, play.action, math.log(amount))


@routine
def withdraw(models: AutoRecommenderModel, offer: Offer, action: int) -> None:
    for side in GAINS, LOSSES:
        chances = part_of(models, side)
        if learning.is_current(chances, offer):
            learning.learn(chances, offer, action, 0.0, -1.0)


@routine
def forget(models: AutoRecommenderModel, keep: float) -> None:
    for part in range(MODELS):
        learning.forget(part_of(models, part), keep)


@routine
def _learn_size(sizes: AutoRecommenderModel, offer: Offer, item: int, log_size: float) -> None:
    totals = sizes.totals
    if totals[UPDATES] == 0.0:
        totals[LOG_UNIT], totals[NOISE] = log_size, START_NOISE
        totals[MEAN_RATIO] = totals[MEAN_SQUARED_RATIO] = 1.0
    outcome, noise = log_size - totals[LOG_UNIT], totals[NOISE]
    sync_items(sizes, offer)
    anchored, spread = _anchored(sizes, item), _relative_spread(sizes, item)
    alarms = totals[FALL], totals[RISE], totals[LEVELLING]
    foreseen = learning.learn(sizes, offer, item, outcome, 1.0)
    if spread > 1.0:  # Its surprises are its own, and no sign of a change.
        totals[FALL], totals[RISE], totals[LEVELLING] = alarms
    # What is left of the residual once the effect has moved, and how unsure of it that leaves us.
    unexplained = noise * foreseen.information
    residual, doubt = unexplained * (outcome - foreseen.mean), noise * (1.0 - unexplained)
    ratio = math.exp(min(residual, LARGEST_LOG))
    rate = 1.0 / (3.0 + totals[REMEMBERED])
    totals[NOISE] = max(noise + 2.0 * rate * (residual * residual + doubt - noise), LEAST_NOISE)
    totals[MEAN_RATIO] += rate * (ratio - totals[MEAN_RATIO])
    totals[MEAN_SQUARED_RATIO] += rate * (ratio * ratio - totals[MEAN_SQUARED_RATIO])
    sizes.records[RATIOS, item] += math.exp(min(outcome - foreseen.mean + anchored, 200.0))
    sizes.records[SQUARES, item] += residual * residual
    sizes.records[RATIO_COUNT, item] += 1.0


RECIPE = Recipe(AutoRecommenderModel, score, explore, update, forget, None, prepare, withdraw)

"""A tag's log-odds: a weighted sum of the signals, with weights that all tags share and the feedback tunes.

The last signal is minus the log of the other tags' summed odds, with 1 for "no tag". At the weight 0 the tags
are independent. At 1 their chances are a softmax, as suits rows that have at most one.
"""

import math

import numpy as np

from onebit.engine.arrays import Singles
from onebit.engine.compiler import routine
from onebit.engine.rows import add_vector
from onebit.engine.updates.adaptive import kalman_step, keep_positive, mix
from onebit.tagger.auto.model import CONSTANT, RIVALS, SIGNALS, START_VARIANCES, UNTAUGHT, AutoTaggerModel

LONE_TAG_WEIGHT, LONE_TAG_STEP, KEPT_BY_SEVERAL = 0.95, 0.06, 0.7
"""A first example with one tag moves the weight of RIVALS towards the first; one with several shrinks it."""


@routine
def chance_of(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(min(-log_odds, 700.0)))


@routine
def exclusiveness(model: AutoTaggerModel) -> float:
    """From 0 to 1, how far it has found one tag to rule out the others."""
    return min(max(float(model.mixture[RIVALS]), 0.0), 1.0)


@routine
def mix_signals(model: AutoTaggerModel, scores: Singles) -> None:
    for signal in range(RIVALS):
        model.newton[0, signal] = model.gains[signal] * model.mixture[signal]
    mix(model.newton[0, :RIVALS], model.evidence, scores)
    add_vector(scores, np.float32(model.row_share[0]), model.evidence[UNTAUGHT])
    leader, top = 0, -math.inf
    for k in range(len(scores)):
        if model.offered[k] and scores[k] > top:
            leader, top = k, scores[k]
    # The leader is kept out of the sum, since taking it out again would leave only rounding error.
    rest = _ratio(-top)
    for k in range(len(scores)):
        model.odds[k] = _ratio(scores[k] - top) if model.offered[k] and k != leader else 0.0
        rest += model.odds[k]
    model.leader[0], model.pooled[RIVALS] = leader, rest
    for k in range(len(scores)):
        model.evidence[RIVALS, k] = -top - math.log(rest + (k != leader) - model.odds[k])
        scores[k] += model.mixture[RIVALS] * model.evidence[RIVALS, k]


@routine
def _ratio(log_ratio: float) -> float:
    return math.exp(min(max(log_ratio, -600.0), 600.0))


@routine
def pool_signals(model: AutoTaggerModel) -> None:
    """Call it between `mix_signals` and a row's first `learn_mixture`."""
    for signal in range(SIGNALS):
        model.scored_with[signal] = model.mixture[signal]
    for signal in range(RIVALS):
        total = 0.0
        for k in range(len(model.odds)):
            total += model.odds[k] * model.evidence[signal, k]
        model.pooled[signal] = total


@routine
def learn_mixture(model: AutoTaggerModel, tag: int, score: float, right: bool, weight: float) -> None:
    """The score is taken as linear in the weights, around those that gave it."""
    gradient, evidence, mixture, leader = model.newton[0], model.evidence, model.mixture, model.leader[0]
    own, follows = model.odds[tag], tag != leader
    share = model.scored_with[RIVALS] / (model.pooled[RIVALS] + follows - own)
    for signal in range(RIVALS):
        of_rivals = model.pooled[signal] + follows * evidence[signal, leader] - own * evidence[signal, tag]
        gradient[signal] = model.gains[signal] * (evidence[signal, tag] - share * of_rivals)
    gradient[RIVALS] = evidence[RIVALS, tag]
    for signal in range(SIGNALS):
        score += gradient[signal] * (mixture[signal] - model.scored_with[signal])
    chance, covariance = chance_of(score), model.mixture_covariance
    belief = chance + weight * (right - chance) if weight < 1.0 else 1.0 * right
    kalman_step(mixture, covariance, model.newton, START_VARIANCES, chance, belief, True)
    if mixture[RIVALS] > 1.0:
        shift = (1.0 - mixture[RIVALS]) / (covariance[RIVALS, RIVALS] + 1e-12)
        for signal in range(SIGNALS):
            mixture[signal] += shift * covariance[signal, RIVALS]
    keep_positive(mixture, covariance, CONSTANT)


@routine
def learn_first_example(model: AutoTaggerModel, tags: int) -> None:
    """No signal could have foreseen it, so it would only teach distrust of them all. Its size does tell."""
    if tags > 1:
        model.mixture[RIVALS] *= KEPT_BY_SEVERAL
    else:
        model.mixture[RIVALS] += LONE_TAG_STEP * (LONE_TAG_WEIGHT - model.mixture[RIVALS])

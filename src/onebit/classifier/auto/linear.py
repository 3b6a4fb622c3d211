"""Three linear learners, whose every weight has a variance: its step shrinks as evidence for it gathers."""

from onebit.classifier.auto.model import (
    HINGE,
    PAIRS,
    SOFTMAX,
    YESES,
    AutoModel,
)
from onebit.classifier.auto.pairs import products
from onebit.classifier.auto.posteriors import Feedback, Surprise, before_and_after
from onebit.engine.arrays import Doubles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import routine
from onebit.engine.rows import Row, dot_all_singles
from onebit.engine.updates.adaptive import LEAST_VARIANCE, adaptive_step

SOFTMAX_SHRINK = 1.65
MIXTURE_SHARE = 0.53
"""After a no, this share of a softmax learner's target is the whole mixture's posterior."""
NEGLIGIBLE = 0.01
LEAST_SOFTMAX_VARIANCE, LEAST_PAIRS_VARIANCE = 0.002, 0.004
"""These settle, which noisy labels call for. The hinge stays quick, for when the labels change."""

HINGE_SHRINK = 2.0
NOISE_OF_YES, NOISE_OF_NO = 0.16, 2.2
MARGIN_OF_NO, MARGIN_OF_RIVAL = 1.0, 0.55
FIRST_YES_BOOST = 1.5


@routine
def linear_signals(model: AutoModel, unit: Row) -> None:
    for learner in (SOFTMAX, HINGE):
        dot_all_singles(model.weights[learner], unit, model.evidence[learner])
    dot_all_singles(model.pair_weights, products(model)[0], model.evidence[PAIRS])


@routine
def learn_softmaxes(
    model: AutoModel, unit: Row, feedback: Feedback, surprise: Surprise, posterior: Doubles
) -> None:
    """A diagonal Newton step on the log-likelihood of the feedback, for the features and for their pairs."""
    pairs, pair_squares = products(model)
    for signal, least, row, squares, weights, variances in (
        (
            SOFTMAX,
            LEAST_SOFTMAX_VARIANCE,
            unit,
            Row(unit.indices, model.unit[1]),
            model.weights[SOFTMAX],
            model.variances[SOFTMAX],
        ),
        (PAIRS, LEAST_PAIRS_VARIANCE, pairs, pair_squares, model.pair_weights, model.pair_variances),
    ):
        spread, is_known = model.scores[1], False
        prior, (before, after) = model.priors[signal], before_and_after(model, signal, feedback)
        for k in range(len(before)):
            gradient = (1.0 - MIXTURE_SHARE) * after[k] + MIXTURE_SHARE * posterior[k] - before[k]
            if abs(gradient) > NEGLIGIBLE:
                if not is_known:
                    dot_all_singles(variances, squares, spread)
                    is_known = True
                observed = 1.0 if k == feedback.action and feedback.support == 0.0 else surprise.yes
                curvature = max(observed * before[k] * (1.0 - before[k]), 0.5 * gradient * gradient)
                gain = prior / (1.0 + curvature * prior * spread[k])
                shrink = SOFTMAX_SHRINK * gain * curvature
                adaptive_step(weights[:, k], variances[:, k], row, gain * gradient, shrink, least)


@routine
def learn_hinge(model: AutoModel, unit: Row, feedback: Feedback, surprise: Surprise) -> None:
    """One action against the rest. A yes lowers only rivals above 0, which spares the untried ones."""
    weight, spread, is_known = surprise.yes * surprise.after + surprise.no, model.scores[1], False
    for k in range(len(feedback.offered) if weight > NEGLIGIBLE else 0):
        score, yes = model.evidence[HINGE, k], surprise.yes > 0.0 and k == feedback.action
        if yes:
            gap = max(0.0, 1.0 + FIRST_YES_BOOST / (2.0 + model.tallies[YESES, k]) - score)
        elif k == feedback.action:
            gap = min(0.0, -MARGIN_OF_NO - score)
        elif surprise.yes > 0.0 and score > 0.0 and feedback.offered[k] != FORBIDDEN:
            gap = -MARGIN_OF_RIVAL - score
        else:
            gap = 0.0
        if gap != 0.0:
            if not is_known:
                dot_all_singles(model.variances[HINGE], Row(unit.indices, model.unit[1]), spread)
                is_known = True
            prior, noise = model.priors[HINGE], NOISE_OF_YES if yes else NOISE_OF_NO
            weights, variances = model.weights[HINGE, :, k], model.variances[HINGE, :, k]
            gain = weight * prior / (prior * spread[k] + noise)
            adaptive_step(weights, variances, unit, gain * gap, HINGE_SHRINK * gain, LEAST_VARIANCE)

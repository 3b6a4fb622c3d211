"""Three linear learners, whose every weight has a variance: its step shrinks as evidence for it gathers."""

from onebit.classifier.auto.model import (
    HINGE,
    HINGE_VARIANCE,
    PAIRS,
    PAIRS_VARIANCE,
    SOFTMAX,
    SOFTMAX_VARIANCE,
    YESES,
    AutoModel,
)
from onebit.classifier.auto.pairs import products
from onebit.classifier.auto.posteriors import Feedback, before_and_after
from onebit.engine.arrays import Doubles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import routine
from onebit.engine.rows import Row, dot_all_singles
from onebit.engine.updates.adaptive import adaptive_step

SOFTMAX_SHRINK = 1.5
MIXTURE_SHARE = 0.56
"""After a no, this share of a softmax learner's target is the whole mixture's posterior."""
NEGLIGIBLE = 0.01

HINGE_SHRINK = 2.0
NOISE_OF_YES, NOISE_OF_NO = 0.14, 1.2
MARGIN_OF_NO, MARGIN_OF_RIVAL = 0.8, 0.7
FIRST_YES_BOOST = 1.3


@routine
def linear_signals(model: AutoModel, unit: Row, squares: Row) -> None:
    for learner in (SOFTMAX, HINGE):
        dot_all_singles(model.weights[learner], unit, model.evidence[learner])
        dot_all_singles(model.variances[learner], squares, model.evidence[SOFTMAX_VARIANCE + learner])
    pairs, pair_squares = products(model)
    dot_all_singles(model.pair_weights, pairs, model.evidence[PAIRS])
    dot_all_singles(model.pair_variances, pair_squares, model.evidence[PAIRS_VARIANCE])


@routine
def learn_softmaxes(model: AutoModel, unit: Row, feedback: Feedback, posterior: Doubles) -> None:
    """A diagonal Newton step on the log-likelihood of the feedback, for the features and for their pairs."""
    for signal, prior, row, weights, variances in (
        (SOFTMAX, model.priors[SOFTMAX], unit, model.weights[SOFTMAX], model.variances[SOFTMAX]),
        (PAIRS, model.priors[PAIRS], products(model)[0], model.pair_weights, model.pair_variances),
    ):
        before, after = before_and_after(model, signal, feedback)
        for k in range(len(before)):
            gradient = (1.0 - MIXTURE_SHARE) * after[k] + MIXTURE_SHARE * posterior[k] - before[k]
            if abs(gradient) > NEGLIGIBLE:
                observed = before[k] * (1.0 - before[k]) if feedback.right or k == feedback.action else 0.0
                curvature = max(observed, 0.5 * gradient * gradient)
                gain = prior / (1.0 + curvature * prior * model.evidence[SOFTMAX_VARIANCE + signal, k])
                adaptive_step(
                    weights[:, k], variances[:, k], row, gain * gradient, SOFTMAX_SHRINK * gain * curvature
                )


@routine
def learn_hinge(model: AutoModel, unit: Row, feedback: Feedback) -> None:
    """One action against the rest. A yes lowers only rivals above 0, which spares the untried ones."""
    for k in range(len(feedback.offered)):
        score, yes = model.evidence[HINGE, k], feedback.right and k == feedback.action
        if yes:
            gap = max(0.0, 1.0 + FIRST_YES_BOOST / (2.0 + model.tallies[YESES, k]) - score)
        elif k == feedback.action:
            gap = min(0.0, -MARGIN_OF_NO - score)
        elif feedback.right and score > 0.0 and feedback.offered[k] != FORBIDDEN:
            gap = -MARGIN_OF_RIVAL - score
        else:
            gap = 0.0
        if gap != 0.0:
            prior, noise = model.priors[HINGE], NOISE_OF_YES if yes else NOISE_OF_NO
            gain = prior / (prior * model.evidence[HINGE_VARIANCE, k] + noise)
            adaptive_step(
                model.weights[HINGE, :, k],
                model.variances[HINGE, :, k],
                unit,
                gain * gap,
                HINGE_SHRINK * gain,
            )

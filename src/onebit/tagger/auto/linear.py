"""Two linear learners, whose every weight has a variance: its step shrinks as evidence for it gathers."""

import numpy as np

from onebit.engine.compiler import routine
from onebit.engine.rows import Row, dot_all_singles
from onebit.engine.updates.adaptive import LEAST_VARIANCE, adaptive_step
from onebit.tagger.auto.mixture import chance_of
from onebit.tagger.auto.model import HINGE, HINGE_VARIANCE, LOGISTIC, LOGISTIC_VARIANCE, AutoTaggerModel

HINGE_SHRINK = 0.85
NOISE_OF_YES, NOISE_OF_NO = 1.2, 2.2


@routine
def linear_signals(model: AutoTaggerModel, unit: Row, squares: Row) -> None:
    for learner in (LOGISTIC, HINGE):
        dot_all_singles(model.weights[learner], unit, model.evidence[learner])
        dot_all_singles(model.variances[learner], squares, model.evidence[LOGISTIC_VARIANCE + learner])


@routine
def learn_linear(model: AutoTaggerModel, unit: Row, tag: int, right: bool | np.bool_, weight: float) -> None:
    evidence, weights, variances = (
        model.evidence[:, tag],
        model.weights[:, :, tag],
        model.variances[:, :, tag],
    )
    chance, prior = chance_of(evidence[LOGISTIC]), model.priors[LOGISTIC]
    curvature = chance * (1.0 - chance)
    gain = weight * prior / (1.0 + weight * curvature * prior * evidence[LOGISTIC_VARIANCE])
    step = gain * (right - chance)
    adaptive_step(weights[LOGISTIC], variances[LOGISTIC], unit, step, gain * curvature, LEAST_VARIANCE)

    gap = max(0.0, 1.0 - evidence[HINGE]) if right else min(0.0, -1.0 - evidence[HINGE])
    if gap != 0.0:
        prior, noise = model.priors[HINGE], NOISE_OF_YES if right else NOISE_OF_NO
        gain = weight * prior / (prior * evidence[HINGE_VARIANCE] + noise)
        adaptive_step(weights[HINGE], variances[HINGE], unit, gain * gap, HINGE_SHRINK * gain, LEAST_VARIANCE)

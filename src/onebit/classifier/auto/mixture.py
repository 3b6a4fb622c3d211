"""The score: a weighted sum of the signals, with weights that all actions share and the feedback tunes."""

from onebit.classifier.auto.model import SIGNALS, START_VARIANCES, AutoModel
from onebit.classifier.auto.posteriors import Feedback, among_others, make_certain, quick_softmax
from onebit.engine.arrays import Doubles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import routine
from onebit.engine.updates.adaptive import kalman_step, mix


@routine
def learn_mixture(model: AutoModel, feedback: Feedback, posterior: Doubles) -> float:
    """Fills in the mixture's posterior, given the feedback, and returns the chance that the action had."""
    scores = model.scores[0]
    mix(model.mixture, model.evidence, scores)
    for k in range(len(scores)):
        scores[k] = FORBIDDEN if feedback.offered[k] == FORBIDDEN else scores[k]
    quick_softmax(scores, posterior)
    chance = posterior[feedback.action]
    among_others(scores, feedback.action, posterior)
    gradient = model.newton[0]
    for signal in range(SIGNALS):
        gradient[signal] = model.evidence[signal, feedback.action]
        for k in range(len(scores)):
            gradient[signal] -= posterior[k] * model.evidence[signal, k]
    kalman_step(
        model.mixture, model.mixture_covariance, model.newton, START_VARIANCES, chance, feedback.right
    )
    if feedback.right:
        make_certain(feedback.action, posterior)
    return float(chance)

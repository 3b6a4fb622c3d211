"""The score: a weighted sum of the signals, with weights that all actions share and the feedback tunes."""

from onebit.engine.arrays import Doubles, Singles
from onebit.engine.choice import FORBIDDEN, softmax
from onebit.engine.compiler import routine
from onebit.policies.auto_classifier.beliefs import Lesson, among_others, make_certain
from onebit.policies.auto_classifier.model import SIGNALS, AutoModel

# In the order SOFTMAX, HINGE, CENTROID, KERNEL, CONFIRMED, REFUSED, NEAREST, NEWNESS.
START_WEIGHTS = (0.3, 2.9, 2.9, 0.3, 0.4, 1.4, 1.4, 1.0)
START_VARIANCES = (0.12, 4.4, 1.4, 0.12, 0.12, 0.26, 1.8, 1.4)
DRIFT = 3e-4
"""Each lesson, the covariance returns this share of the way to its start, so the weights can always move."""
SUREST = 1.0 - 1e-4


@routine
def mix_signals(model: AutoModel, scores: Singles) -> None:
    for k in range(len(scores)):
        total = 0.0
        for signal in range(SIGNALS):
            total += (START_WEIGHTS[signal] + model.mixture[signal]) * model.evidence[signal, k]
        scores[k] = total


@routine
def learn_mixture(model: AutoModel, lesson: Lesson, belief: Doubles) -> float:
    """One step of logistic regression by Kalman filter.

    Fills in the belief, given the feedback, and returns the chance that the action had before it.
    """
    scores = model.scores[0]
    mix_signals(model, scores)
    for k in range(len(scores)):
        scores[k] = FORBIDDEN if lesson.offered[k] == FORBIDDEN else scores[k]
    softmax(scores, belief)
    chance = min(max(belief[lesson.action], 1.0 - SUREST), SUREST)
    among_others(scores, lesson.action, belief)

    # The gradient of the action's log-odds, and the covariance times that.
    gradient, direction = model.newton[0], model.newton[1]
    for signal in range(SIGNALS):
        gradient[signal] = model.evidence[signal, lesson.action]
        for k in range(len(scores)):
            gradient[signal] -= belief[k] * model.evidence[signal, k]
    curvature, variance = chance * (1.0 - chance), 0.0
    for i in range(SIGNALS):
        direction[i] = START_VARIANCES[i] * gradient[i]
        for j in range(SIGNALS):
            direction[i] -= model.certainty[i, j] * gradient[j]
        variance += direction[i] * gradient[i]
    gain = 1.0 / (1.0 + curvature * variance)
    for i in range(SIGNALS):
        model.mixture[i] += gain * (lesson.right - chance) * direction[i]
        for j in range(SIGNALS):
            model.certainty[i, j] += gain * curvature * direction[i] * direction[j]
            model.certainty[i, j] *= 1.0 - DRIFT

    if lesson.right:
        make_certain(lesson.action, belief)
    return float(chance)

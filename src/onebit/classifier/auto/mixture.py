"""The score: a weighted sum of the signals, with weights that all actions share and the feedback tunes."""

from onebit.classifier.auto.beliefs import Lesson, among_others, make_certain, quick_softmax
from onebit.classifier.auto.model import SIGNALS, START_VARIANCES, AutoModel
from onebit.engine.arrays import Doubles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import routine
from onebit.engine.updates.adaptive import mix, tune_mixture


@routine
def learn_mixture(model: AutoModel, lesson: Lesson, belief: Doubles) -> float:
    """Fills in the mixture's belief, given the feedback, and returns the chance that the action had."""
    scores = model.scores[0]
    mix(model, model.evidence, scores)
    for k in range(len(scores)):
        scores[k] = FORBIDDEN if lesson.offered[k] == FORBIDDEN else scores[k]
    quick_softmax(scores, belief)
    chance = belief[lesson.action]
    among_others(scores, lesson.action, belief)
    gradient = model.newton[0]
    for signal in range(SIGNALS):
        gradient[signal] = model.evidence[signal, lesson.action]
        for k in range(len(scores)):
            gradient[signal] -= belief[k] * model.evidence[signal, k]
    tune_mixture(model, START_VARIANCES, chance, lesson.right)
    if lesson.right:
        make_certain(lesson.action, belief)
    return float(chance)

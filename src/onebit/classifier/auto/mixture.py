"""The score: a weighted sum of the signals, with weights that all actions share and the feedback tunes."""

from onebit.classifier.auto import model as fields
from onebit.classifier.auto.model import SIGNALS, START_VARIANCES, START_WEIGHTS, YESES, AutoModel
from onebit.classifier.auto.posteriors import (
    Feedback,
    Surprise,
    among_others,
    give_share,
    quick_softmax,
    revised,
)
from onebit.engine.arrays import Doubles, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import routine
from onebit.engine.updates.adaptive import kalman_step, keep_positive, mix

FITTED = (fields.SOFTMAX, fields.HINGE, fields.PAIRS, fields.KERNEL, fields.CONFIRMED, fields.NEAREST)
"""With one example an action, these signals only tell in which order the examples came."""
KNOWN = 0.3
EMBEDDED_DESCRIPTION, EMBEDDED_DISCRIMINANT = 2.5, 5.0


@routine
def set_gains(model: AutoModel) -> None:
    """What each signal is multiplied by, besides its weight."""
    yeses, known, likeness = 0.0, 0, 0.0
    for k in range(model.tallies.shape[1]):
        yeses += model.tallies[YESES, k]
        known += model.tallies[YESES, k] > KNOWN
        likeness = max(likeness, model.evidence[fields.LIKEST_YES, k])
    repeats = max(yeses - known, 0.0) + 1e-9
    maturity = repeats / (repeats + model.priors[fields.MATURITY] * known)
    share = model.description_share[0] * max(1.0 - likeness, 0.0)
    for signal in range(SIGNALS):
        model.gains[signal] = 1.0 - share
    for signal in FITTED:
        model.gains[signal] *= maturity
    description = EMBEDDED_DESCRIPTION if model.embedding_width else 1.0
    model.gains[fields.DESCRIPTION] *= description
    model.gains[fields.DISCRIMINANT] *= EMBEDDED_DISCRIMINANT if model.embedding_width else maturity
    model.unfaded_weight[0] = share * description * START_WEIGHTS[fields.DESCRIPTION]


@routine
def mix_signals(model: AutoModel, scores: Singles) -> None:
    for signal in range(SIGNALS):
        model.newton[0, signal] = model.gains[signal] * model.mixture[signal]
    mix(model.newton[0], model.evidence, scores)
    for k in range(len(scores) if model.unfaded_weight[0] > 0.0 else 0):
        unfaded = model.evidence[fields.DESCRIPTION, k] / model.evidence[fields.NEWNESS, k]
        scores[k] += model.unfaded_weight[0] * unfaded


@routine
def learn_mixture(model: AutoModel, feedback: Feedback, taught: bool, posterior: Doubles) -> Surprise:
    """It also fills in the mixture's posterior, given the feedback."""
    scores, action = model.scores[0], feedback.action
    mix_signals(model, scores)
    for k in range(len(scores)):
        scores[k] = FORBIDDEN if feedback.offered[k] == FORBIDDEN else scores[k]
    quick_softmax(scores, posterior)
    before = float(posterior[action])
    after = revised(before, feedback.support)
    among_others(scores, action, posterior)
    # No signal could have foreseen an action's first example, so it would only teach distrust of them all.
    if not taught or model.tallies[YESES, action] > 0.0:
        gradient = model.newton[0]
        for signal in range(SIGNALS):
            lead = float(model.evidence[signal, action])
            for k in range(len(scores)):
                lead -= posterior[k] * model.evidence[signal, k]
            gradient[signal] = model.gains[signal] * lead
        kalman_step(
            model.mixture, model.mixture_covariance, model.newton, START_VARIANCES, before, after, True
        )
        keep_positive(model.mixture, model.mixture_covariance, fields.NEWNESS)
    give_share(action, after, posterior)
    if feedback.support in (0.0, 1.0):
        return Surprise(before, after, after, 1.0 - after)
    yes, no = max(after - before, 0.0) / (1.0 - before + 1e-12), max(before - after, 0.0) / (before + 1e-12)
    return Surprise(before, after, yes, no)

"""Class probabilities from scores, before one bit of feedback and after it."""

from typing import NamedTuple

import numpy as np

from onebit.classifier.auto.model import AutoModel
from onebit.engine.arrays import Doubles, Singles
from onebit.engine.choice import FORBIDDEN, top_score
from onebit.engine.compiler import routine
from onebit.engine.fastmath import exp_negative
from onebit.engine.rows import fill


class Feedback(NamedTuple):
    action: int
    right: bool
    offered: Singles
    """Scores that are FORBIDDEN for the actions that were not on offer. At least two were."""


@routine
def quick_softmax(scores: Singles, chances: Doubles) -> None:
    """Sums to 1 like the exact one, but its exponentials are single precision, and so vectorised."""
    top, total = np.float32(top_score(scores)), 0.0
    for k in range(len(scores)):
        chances[k] = exp_negative(top - scores[k])
    for k in range(len(scores)):
        total += chances[k]
    shrink = 1.0 / total
    for k in range(len(scores)):
        chances[k] *= shrink


@routine
def among_others(scores: Singles, action: int, chances: Doubles) -> None:
    """The softmax with one action ruled out."""
    own, scores[action] = scores[action], FORBIDDEN
    quick_softmax(scores, chances)
    scores[action] = own


@routine
def make_certain(action: int, chances: Doubles) -> None:
    fill(chances, 0.0)
    chances[action] = 1.0


@routine
def before_and_after(model: AutoModel, signal: int, feedback: Feedback) -> tuple[Doubles, Doubles]:
    """One signal's own probabilities. Their difference is the gradient of the feedback's log-likelihood."""
    scores, before, after = model.scores[1], model.posteriors[1], model.posteriors[2]
    for k in range(len(scores)):
        scores[k] = FORBIDDEN if feedback.offered[k] == FORBIDDEN else model.evidence[signal, k]
    quick_softmax(scores, before)
    if feedback.right:
        make_certain(feedback.action, after)
    else:
        among_others(scores, feedback.action, after)
    return before, after

"""Class probabilities from scores, before one bit of feedback and after it."""

from typing import NamedTuple

import numpy as np

from onebit.classifier.auto.model import AutoModel
from onebit.engine.arrays import Doubles, Singles
from onebit.engine.choice import FORBIDDEN, top_score
from onebit.engine.compiler import routine
from onebit.engine.fastmath import exp_negative


class Feedback(NamedTuple):
    action: int
    support: float
    """1 for a yes and 0 for a no. For silence, its chance if the action is right, as a share of that and
    its chance if the action is wrong: so 1/2 says nothing."""
    offered: Singles
    """Scores that are FORBIDDEN for the actions that were not on offer. At least two were."""


class Surprise(NamedTuple):
    """What the feedback did to the mixture's belief in the played action."""

    before: float
    after: float
    yes: float
    """How much of a real yes it is worth, from 0 to 1."""
    no: float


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
def revised(chance: float, support: float) -> float:
    """Bayes's rule."""
    if support in (0.0, 1.0):
        return support
    return support * chance / (support * chance + (1.0 - support) * (1.0 - chance))


@routine
def give_share(action: int, share: float, chances: Doubles) -> None:
    """`chances` are those among the other actions."""
    for k in range(len(chances)):
        chances[k] *= 1.0 - share
    chances[action] = share


@routine
def before_and_after(model: AutoModel, signal: int, feedback: Feedback) -> tuple[Doubles, Doubles]:
    """One signal's own probabilities. Their difference is the gradient of the feedback's log-likelihood."""
    scores, before, after = model.scores[1], model.posteriors[1], model.posteriors[2]
    for k in range(len(scores)):
        scores[k] = FORBIDDEN if feedback.offered[k] == FORBIDDEN else model.evidence[signal, k]
    quick_softmax(scores, before)
    if feedback.support < 1.0:
        among_others(scores, feedback.action, after)
    give_share(feedback.action, revised(before[feedback.action], feedback.support), after)
    return before, after

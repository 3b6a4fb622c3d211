"""Each action's mean reward, which several policies go by."""

from typing import Protocol

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.compiler import kernel
from onebit.engine.rounds import Offer
from onebit.recommender.policies.arms.forgetting import fade
from onebit.recommender.rounds import Play


class Means(Protocol):
    @property
    def means(self) -> Doubles: ...
    @property
    def pulls(self) -> Doubles: ...


@kernel
def score_means(model: Means, offer: Offer, scores: Doubles) -> None:
    for k in range(len(scores)):
        scores[k] = model.means[k]


@kernel
def update_mean(model: Means, offer: Offer, play: Play, reward: float, generator: Generator) -> None:
    model.pulls[play.action] += 1.0
    model.means[play.action] += (reward - model.means[play.action]) / model.pulls[play.action]


@kernel
def forget_pulls(model: Means, keep: float) -> None:
    """A mean stays as it is, and gives way more readily to the next reward."""
    fade(model.pulls, keep)

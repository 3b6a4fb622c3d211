"""An action that is added mid-run stands level with the leader until its first feedback.

Without that, a policy that has all but stopped exploring would never try it.
"""

from typing import Any, Protocol

from onebit.engine.arrays import Doubles, Flags, Generator
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel
from onebit.engine.rounds import Offer
from onebit.recommender.policies.arms.means import Means, update_mean
from onebit.recommender.policy import RecommenderPolicy
from onebit.recommender.rounds import Play


class NewcomerPolicy(RecommenderPolicy):
    """Its model has the flags `new`, which its update clears."""

    def forget_action(self, model: Any, action: int) -> None:
        model.new[action] = True


class MeansAndNewcomers(Means, Protocol):
    @property
    def new(self) -> Flags: ...


@kernel
def leading_score(new: Flags, allowed: Flags, scores: Doubles) -> float:
    """The top among the allowed actions that are not new, or 0 if there is none."""
    top = FORBIDDEN
    for k in range(len(scores)):
        top = scores[k] if allowed[k] and not new[k] and scores[k] > top else top
    return top if top > FORBIDDEN else 0.0


@kernel
def level_newcomers(new: Flags, allowed: Flags, scores: Doubles) -> None:
    top = leading_score(new, allowed, scores)
    for k in range(len(scores)):
        scores[k] = top if new[k] and allowed[k] else scores[k]


@kernel
def update_mean_and_flag(
    model: MeansAndNewcomers, offer: Offer, play: Play, reward: float, generator: Generator
) -> None:
    model.new[play.action] = False
    update_mean(model, offer, play, reward, generator)

import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.choice import softmax, top_score
from onebit.engine.compiler import kernel
from onebit.engine.parameters import POSITIVE, Number, parameter
from onebit.engine.rounds import Offer
from onebit.engine.state import ACTIONS, Array
from onebit.recommender.policies.arms.forgetting import schedule_round
from onebit.recommender.policies.arms.means import forget_pulls, score_means
from onebit.recommender.policies.arms.newcomers import NewcomerPolicy, level_newcomers, update_mean_and_flag
from onebit.recommender.rounds import Recipe

_COLDEST, _HOTTEST = 1e-300, 1e300


class Softmax(NewcomerPolicy):
    """Plays each action with a chance that grows with its mean reward.

    The chance is in proportion to exp(mean / temperature), and the temperature in round t is
    tau / (t^decay ln(t + 1)^log_decay). Means start at 0. A round costs O(actions).

    Luce (1959). It has no regret bound: a constant temperature never stops exploring, and one that
    falls as 1 / t can keep to a bad action for ever. Set tau to the scale of the gaps between the means.

    >>> import onebit
    >>> world = onebit.envs.Bernoulli([0.2, 0.8])
    >>> onebit.simulate(world, Softmax(tau=1, log_decay=1), rounds=1000).regret < 100
    True
    """

    name = "softmax"
    unit_rewards = False

    tau: float = parameter(0.1, POSITIVE, "The temperature: near 0 it is greedy, and when high uniform.")
    decay: float = parameter(0.0, Number(0, 1, "[]"), "Round t divides the temperature by t^decay.")
    log_decay: float = parameter(
        0.0, Number(0, 1, "[]"), "Round t divides the temperature by ln(t + 1)^log_decay."
    )

    def recipe(self) -> Recipe:
        return Recipe(SoftmaxModel, score_means, explore, update_mean_and_flag, forget_pulls)


class SoftmaxModel(NamedTuple):
    means: Annotated[Doubles, Array((ACTIONS,))]
    pulls: Annotated[Doubles, Array((ACTIONS,))]
    new: Annotated[Flags, Array((ACTIONS,))]
    tau: float
    decay: float
    log_decay: float
    keep: float


@kernel
def explore(model: SoftmaxModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    level_newcomers(model.new, offer.allowed, scores)
    t = schedule_round(offer.round, model.keep)
    cooling = t**model.decay * math.log(t + 1.0) ** model.log_decay
    temperature, top = min(max(model.tau / cooling, _COLDEST), _HOTTEST), top_score(scores)
    for k in range(len(scores)):
        scores[k] = (scores[k] - top) / temperature
    softmax(scores, probabilities)

import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Generator
from onebit.engine.choice import softmax
from onebit.engine.compiler import kernel
from onebit.engine.parameters import Number, parameter
from onebit.engine.rounds import Offer
from onebit.engine.state import ACTIONS, Array
from onebit.engine.updates.exploration import epsilon_parameter
from onebit.errors import InputError
from onebit.recommender.policies.arms.forgetting import fade
from onebit.recommender.policies.arms.newcomers import NewcomerPolicy, leading_score, level_newcomers
from onebit.recommender.rounds import Play, Recipe


class Exp3(NewcomerPolicy):
    """Exponential weights, for rewards that an adversary may have chosen.

    Among K allowed actions it plays by p = (1 - epsilon) softmax(L) + epsilon / K, and a reward r adds
    epsilon r / (K p) to the played action's L. A half-life fades L. A round costs O(actions).

    Auer, Cesa-Bianchi, Freund and Schapire (2002). Given the `horizon` T, epsilon is
    min(1, sqrt(K ln K / ((e - 1) T))), and expected regret against the best single action is at most
    2.63 sqrt(T K ln K), for rewards in [0, 1] and a fixed set of actions. When the rewards are
    independent draws, Thompson sampling does far better.

    >>> import onebit
    >>> world = onebit.envs.Bernoulli([0.2, 0.8])
    >>> onebit.simulate(world, Exp3(horizon=1000), rounds=1000).regret < 150
    True
    """

    name = "exp3"
    uses_propensity = True

    epsilon: float = epsilon_parameter(0.1, allow_zero=False)
    horizon: int | None = parameter(
        None, Number(1, 1e15, "[]", whole=True), "How many rounds there will be. It sets epsilon."
    )

    def check_parameters(self) -> None:
        if self.horizon is not None and self.epsilon != Exp3.epsilon:
            raise InputError(f"{self.name}: a horizon sets epsilon, so give only one of the two.")

    def recipe(self) -> Recipe:
        return Recipe(Exp3Model, score, explore, update, forget)


class Exp3Model(NamedTuple):
    log_weights: Annotated[Doubles, Array((ACTIONS,))]
    new: Annotated[Flags, Array((ACTIONS,))]
    epsilon: float
    horizon: int = 0


@kernel
def _epsilon(model: Exp3Model, offered: int) -> float:
    if model.horizon == 0:
        return model.epsilon
    return min(1.0, math.sqrt(offered * math.log(offered) / ((math.e - 1.0) * model.horizon)))


@kernel
def score(model: Exp3Model, offer: Offer, scores: Doubles) -> None:
    for k in range(len(scores)):
        scores[k] = model.log_weights[k]


@kernel
def explore(model: Exp3Model, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    level_newcomers(model.new, offer.allowed, scores)
    softmax(scores, probabilities)
    epsilon = _epsilon(model, offer.offered)
    for k in range(len(scores)):
        if offer.allowed[k]:
            probabilities[k] += epsilon * (1.0 / offer.offered - probabilities[k])


@kernel
def update(model: Exp3Model, offer: Offer, play: Play, reward: float, generator: Generator) -> None:
    if model.new[play.action]:
        model.log_weights[play.action] = leading_score(model.new, offer.allowed, model.log_weights)
        model.new[play.action] = False
    rate = _epsilon(model, offer.offered) / offer.offered
    model.log_weights[play.action] += rate * reward / play.probability


@kernel
def forget(model: Exp3Model, keep: float) -> None:
    fade(model.log_weights, keep)

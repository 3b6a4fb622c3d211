import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Generator
from onebit.engine.choice import epsilon_greedy
from onebit.engine.compiler import kernel
from onebit.engine.parameters import POSITIVE, Number, parameter
from onebit.engine.rounds import Offer
from onebit.engine.state import ACTIONS, Array
from onebit.recommender.policies.arms.forgetting import flushed
from onebit.recommender.policies.arms.means import forget_pulls, score_means
from onebit.recommender.policies.arms.newcomers import NewcomerPolicy, level_newcomers, update_mean_and_flag
from onebit.recommender.rounds import Play, Recipe


class VDBE(NewcomerPolicy):
    """Epsilon-greedy that explores for as long as its estimates keep changing.

    Epsilon starts at 1. When a reward moves an estimate by z, epsilon goes 1 / K of the way to
    tanh(z / (2 sigma)), where K actions were allowed. A round costs O(actions).

    Tokic (2010). It has no regret bound. A no that leaves an estimate at 0 counts as no surprise, so
    when a yes is rare it stops exploring too soon.

    >>> import onebit
    >>> world = onebit.envs.Bernoulli([0.2, 0.8])
    >>> onebit.simulate(world, VDBE(), rounds=1000).regret < 100
    True
    """

    name = "vdbe"
    unit_rewards = False

    sigma: float = parameter(0.05, POSITIVE, "The size of a change in an estimate that is a surprise.")
    eta: float | None = parameter(
        None, Number(0, 1, "(]"), "An estimate's step towards each reward. With none it is the mean."
    )

    def check_model(self, model: "VDBEModel") -> None:
        if not 0.0 <= model.epsilon[0] <= 1.0:
            raise ValueError("epsilon is not a chance")

    def recipe(self) -> Recipe:
        return Recipe(VDBEModel, score_means, explore, update, forget_pulls)


class VDBEModel(NamedTuple):
    means: Annotated[Doubles, Array((ACTIONS,))]
    pulls: Annotated[Doubles, Array((ACTIONS,))]
    new: Annotated[Flags, Array((ACTIONS,))]
    epsilon: Annotated[Doubles, Array((1,), start=1.0)]
    sigma: float
    eta: float = 0.0


@kernel
def explore(model: VDBEModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    level_newcomers(model.new, offer.allowed, scores)
    epsilon_greedy(scores, model.epsilon[0], probabilities)


@kernel
def update(model: VDBEModel, offer: Offer, play: Play, reward: float, generator: Generator) -> None:
    before = model.means[play.action]
    update_mean_and_flag(model, offer, play, reward, generator)
    if model.eta > 0.0:
        model.means[play.action] = before + model.eta * (reward - before)
    surprise = math.tanh(abs(model.means[play.action] - before) / (2.0 * model.sigma))
    epsilon = model.epsilon[0] + (surprise - model.epsilon[0]) / offer.offered
    model.epsilon[0] = min(flushed(epsilon), 1.0)

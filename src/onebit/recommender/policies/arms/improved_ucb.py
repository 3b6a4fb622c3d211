import math
from typing import Annotated, NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.choice import FORBIDDEN, count_allowed, epsilon_greedy
from onebit.engine.compiler import kernel
from onebit.engine.parameters import Number, parameter
from onebit.engine.rounds import Offer
from onebit.engine.state import ACTIONS, Array, Layout
from onebit.recommender.policies.arms.means import score_means, update_mean
from onebit.recommender.policy import RecommenderPolicy
from onebit.recommender.rounds import Play, Recipe


class ImprovedUCB(RecommenderPolicy):
    """Plays the actions equally in phases, and after each drops those that are clearly worse.

    With T the `horizon` and g = 2^-j, phase j brings each action to N = 2 ln(T g^2) / g^2 pulls, in random
    order, then drops those more than 2 sqrt(ln(T g^2) / (2 N)) behind the best. When one action is left or
    the phases end, it plays the best mean. Each round judges the allowed actions anew, by their means at
    the end of each phase: so a new action goes through the phases, and a dropped one returns when those
    that beat it are gone. A round costs O(actions x ln T).

    Auer and Ortner (2010). For independent rewards in [0, 1], an action costs O(ln(T gap^2) / gap) in
    regret over T rounds. Past T it goes on, with no guarantee. A phase's verdict is final, so it takes
    no half-life.

    >>> import onebit
    >>> world = onebit.envs.Bernoulli([0.2, 0.8])
    >>> onebit.simulate(world, ImprovedUCB(horizon=1000), rounds=1000).regret < 100
    True
    """

    name = "improved-ucb"
    unit_rewards = False

    horizon: int = parameter(100_000, Number(3, 1e15, "[]", whole=True), "How many rounds there will be.")

    def _phases(self) -> int:
        return math.floor(0.5 * math.log2(self.horizon / math.e)) + 1

    def constants(self) -> dict[str, Doubles]:
        squared_gaps = 0.25 ** np.arange(self._phases())
        logs = np.log(self.horizon * squared_gaps)
        quotas = np.ceil(2.0 * logs / squared_gaps)
        return {"quotas": quotas, "radii": np.sqrt(logs / (2.0 * quotas))}

    def layout(self) -> Layout:
        return {**super().layout(), "phase_means": Array((self._phases(), ACTIONS), np.float64)}

    def recipe(self) -> Recipe:
        return Recipe(ImprovedUCBModel, score_means, explore, update, forget=None)


class ImprovedUCBModel(NamedTuple):
    means: Annotated[Doubles, Array((ACTIONS,))]
    pulls: Annotated[Doubles, Array((ACTIONS,))]
    phase_means: Doubles
    """Phases x actions: the mean when the action reached that phase's quota."""
    quotas: Doubles
    radii: Doubles


@kernel
def _any_short(pulls: Doubles, quota: float, scores: Doubles) -> bool:
    short = False
    for k in range(len(scores)):
        short |= scores[k] > FORBIDDEN and pulls[k] < quota
    return short


@kernel
def _drop_worse(means: Doubles, radius: float, scores: Doubles) -> None:
    top = FORBIDDEN
    for k in range(len(scores)):
        top = means[k] if scores[k] > FORBIDDEN and means[k] > top else top
    for k in range(len(scores)):
        scores[k] = FORBIDDEN if means[k] + radius < top - radius else scores[k]


@kernel
def explore(model: ImprovedUCBModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    for phase in range(len(model.quotas)):
        quota = model.quotas[phase]
        if count_allowed(scores) == 1:
            break
        if _any_short(model.pulls, quota, scores):
            for k in range(len(scores)):
                scores[k] = 0.0 if scores[k] > FORBIDDEN and model.pulls[k] < quota else FORBIDDEN
            break
        _drop_worse(model.phase_means[phase], model.radii[phase], scores)
    epsilon_greedy(scores, 0.0, probabilities)


@kernel
def update(model: ImprovedUCBModel, offer: Offer, play: Play, reward: float, generator: Generator) -> None:
    update_mean(model, offer, play, reward, generator)
    for phase in range(len(model.quotas)):
        if model.pulls[play.action] == model.quotas[phase]:
            model.phase_means[phase, play.action] = model.means[play.action]

"""A Beta posterior for each action's chance of a yes, from a uniform prior, and draws from it."""

import math
from typing import Protocol

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.compiler import kernel, routine
from onebit.engine.random import normal, uniform
from onebit.engine.rounds import Offer
from onebit.recommender.policies.arms.forgetting import fade
from onebit.recommender.policy import RecommenderPolicy
from onebit.recommender.rounds import Play


class Posteriors(Protocol):
    @property
    def yeses(self) -> Doubles: ...
    @property
    def noes(self) -> Doubles: ...


class PosteriorPolicy(RecommenderPolicy):
    def check_model(self, model: Posteriors) -> None:
        """A draw from a posterior that is no distribution might never end."""
        if min(model.yeses.min(), model.noes.min()) < 0:
            raise ValueError("a count is negative")


@kernel
def posterior(model: Posteriors, action: int) -> tuple[float, float]:
    return model.yeses[action] + 1.0, model.noes[action] + 1.0


@kernel
def score_posteriors(model: Posteriors, offer: Offer, scores: Doubles) -> None:
    for k in range(len(scores)):
        a, c = posterior(model, k)
        scores[k] = a / (a + c)


@kernel
def update_posterior(
    model: Posteriors, offer: Offer, play: Play, reward: float, generator: Generator
) -> None:
    """A reward between 0 and 1 is a yes with that chance."""
    if reward >= 1.0 or (reward > 0.0 and uniform(generator) < reward):
        model.yeses[play.action] += 1.0
    else:
        model.noes[play.action] += 1.0


@kernel
def forget_counts(model: Posteriors, keep: float) -> None:
    fade(model.yeses, keep)
    fade(model.noes, keep)


@routine
def gamma(shape: float, generator: Generator) -> float:
    """A draw above 0, for a finite shape of 1 or more. Marsaglia and Tsang (2000)."""
    d = shape - 1.0 / 3.0
    c = 1.0 / math.sqrt(9.0 * d)
    while True:
        x = normal(generator)
        v = (1.0 + c * x) ** 3
        if v > 0.0:
            u = 1.0 - uniform(generator)
            if u < 1.0 - 0.0331 * x**4 or math.log(u) < 0.5 * x * x + d * (1.0 - v + math.log(v)):
                return d * v


@kernel
def beta(a: float, c: float, generator: Generator) -> float:
    """For a and c of 1 or more."""
    first = gamma(a, generator)
    return first / (first + gamma(c, generator))

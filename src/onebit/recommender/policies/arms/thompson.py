from typing import Annotated, ClassVar, NamedTuple

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.choice import best
from onebit.engine.compiler import kernel, routine
from onebit.engine.parameters import Number, parameter
from onebit.engine.rounds import Offer
from onebit.engine.state import ACTIONS, Array
from onebit.recommender.policies.arms.posteriors import (
    PosteriorPolicy,
    beta,
    forget_counts,
    posterior,
    score_posteriors,
    update_posterior,
)
from onebit.recommender.rounds import Recipe, Sampler


class Thompson(PosteriorPolicy):
    """Plays each action with the chance that it is the best.

    It draws from each action's Beta(1 + yeses, 1 + noes) and plays the top. A reward between 0 and 1 is
    a yes with that chance. A half-life fades the counts.

    A decision's probability is an estimate: the action's share of the wins in the real draw and `samples`
    more. So it is never below 1 / (samples + 1). Playing costs O(actions), and the estimate at most
    `samples` times that.

    Thompson (1933). For independent yeses and noes its regret meets the Lai-Robbins bound in the limit.

    >>> import onebit
    >>> world = onebit.envs.Bernoulli([0.2, 0.8])
    >>> onebit.simulate(world, Thompson(), rounds=1000).regret < 20
    True
    """

    name = "thompson"
    _optimistic: ClassVar[bool] = False

    samples: int = parameter(
        200, Number(1, 100_000, "[]", whole=True), "The draws that estimate a decision's probability."
    )

    def steps(self, actions: int, features: int, picks: int) -> float:
        return 2.0 * picks * actions * self.samples

    def constants(self) -> dict[str, bool]:
        return {"optimistic": self._optimistic}

    def recipe(self) -> Recipe:
        return Recipe(ThompsonModel, score_posteriors, Sampler(draw, chance), update_posterior, forget_counts)


class ThompsonModel(NamedTuple):
    yeses: Annotated[Doubles, Array((ACTIONS,))]
    noes: Annotated[Doubles, Array((ACTIONS,))]
    samples: int
    optimistic: bool


@routine
def _guess(model: ThompsonModel, action: int, generator: Generator) -> float:
    a, c = posterior(model, action)
    drawn = beta(a, c, generator)
    return max(drawn, a / (a + c)) if model.optimistic else drawn


@kernel
def draw(model: ThompsonModel, offer: Offer, scores: Doubles, generator: Generator) -> int:
    for k in range(len(scores)):
        if offer.allowed[k]:
            scores[k] = _guess(model, k, generator)
    return best(scores, generator)


@kernel
def _share_of_win(model: ThompsonModel, offer: Offer, action: int, generator: Generator) -> float:
    own, tied = _guess(model, action, generator), 1
    for k in range(len(offer.allowed)):
        if offer.allowed[k] and k != action:
            other = _guess(model, k, generator)
            if other > own:
                return 0.0
            tied += other == own
    return 1.0 / tied


@kernel
def chance(model: ThompsonModel, offer: Offer, scores: Doubles, action: int, generator: Generator) -> float:
    # Counting the real win keeps the estimate positive, and weights of 1 / estimate almost unbiased.
    wins = 1.0
    for _ in range(model.samples):
        wins += _share_of_win(model, offer, action, generator)
    return wins / (model.samples + 1)

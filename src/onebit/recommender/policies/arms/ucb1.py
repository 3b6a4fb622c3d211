import math
from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.compiler import kernel
from onebit.engine.rounds import Offer
from onebit.engine.state import ACTIONS, Array
from onebit.recommender.policies.arms.means import forget_pulls, score_means, update_mean
from onebit.recommender.policy import RecommenderPolicy
from onebit.recommender.rounds import Index, Play, Recipe

# Model files hold no infinity. The product of these two still puts an untried action above any other.
_UNTRIED, _LEAST_WIDTH = 1e300, 1e-30
_SERIES_FROM = 1000.0


class UCB1(RecommenderPolicy):
    """Plays the action whose mean reward could be highest.

    It plays each action once, then the top of mean + sqrt(2 ln t / pulls), where t is the sum of the
    pulls. With a half-life, means and pulls are discounted. A round costs O(actions).

    Auer, Cesa-Bianchi and Fischer (2002). For independent rewards in [0, 1], an action costs at most
    8 ln T / gap + (1 + pi^2 / 3) gap in expected regret. The bonus ignores the variance, so it explores
    far too long when a yes is rare.

    >>> import onebit
    >>> agent = onebit.Recommender(["red", "green"], policy=UCB1(), seed=0)
    >>> for _ in range(20):
    ...     decision = agent.choose()
    ...     agent.learn(decision, decision.action == "green")
    >>> agent.predict()
    'green'
    """

    name = "ucb1"
    unit_rewards = False

    def forget_action(self, model: "UCB1Model", action: int) -> None:
        _set_total(model, float(model.pulls.sum()))

    def recipe(self) -> Recipe:
        return Recipe(UCB1Model, score_means, Index(add_bonus), update, forget)


class UCB1Model(NamedTuple):
    means: Annotated[Doubles, Array((ACTIONS,))]
    pulls: Annotated[Doubles, Array((ACTIONS,))]
    spreads: Annotated[Doubles, Array((ACTIONS,), start=_UNTRIED)]
    """1 / sqrt(pulls), kept so that a round takes no root for each action."""
    total: Annotated[Doubles, Array((1,))]
    log_total: Annotated[Doubles, Array((1,))]
    width: Annotated[Doubles, Array((1,), start=_LEAST_WIDTH)]
    """sqrt(2 ln total)"""


@kernel
def add_bonus(model: UCB1Model, offer: Offer, scores: Doubles) -> None:
    width = model.width[0]
    for k in range(len(scores)):
        scores[k] += width * model.spreads[k]


@kernel
def _spread(pulls: float) -> float:
    return 1.0 / math.sqrt(pulls) if pulls > 0.0 else _UNTRIED


@kernel
def _set_total(model: UCB1Model, total: float) -> None:
    model.total[0], model.log_total[0] = total, math.log(max(total, 1.0))
    model.width[0] = max(math.sqrt(2.0 * model.log_total[0]), _LEAST_WIDTH)


@kernel
def _count_pull(model: UCB1Model) -> None:
    if model.total[0] < _SERIES_FROM:
        _set_total(model, model.total[0] + 1.0)
        return
    # A logarithm would be a fifth of the round. From here on, two terms give its increase to rounding.
    x = 1.0 / (model.total[0] + 0.5)
    model.total[0] += 1.0
    model.log_total[0] += x * (1.0 + x * x * (1.0 / 12.0))
    model.width[0] = math.sqrt(2.0 * model.log_total[0])


@kernel
def update(model: UCB1Model, offer: Offer, play: Play, reward: float, generator: Generator) -> None:
    _count_pull(model)
    update_mean(model, offer, play, reward, generator)
    model.spreads[play.action] = _spread(model.pulls[play.action])


@kernel
def forget(model: UCB1Model, keep: float) -> None:
    forget_pulls(model, keep)
    _set_total(model, model.total[0] * keep)
    for k in range(len(model.pulls)):
        model.spreads[k] = _spread(model.pulls[k])

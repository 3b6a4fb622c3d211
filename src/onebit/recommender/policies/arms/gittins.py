from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from onebit.engine.arrays import Doubles, Generator
from onebit.engine.choice import epsilon_greedy, nth_equal, top_score
from onebit.engine.compiler import kernel, routine
from onebit.engine.parameters import Number, parameter
from onebit.engine.rounds import Offer
from onebit.engine.state import ACTIONS, Array, Layout
from onebit.errors import InputError, quote
from onebit.recommender.policies.arms import gittins_index
from onebit.recommender.policies.arms.posteriors import (
    PosteriorPolicy,
    posterior,
    score_posteriors,
    update_posterior,
)
from onebit.recommender.rounds import Play, Recipe

_SHAPE = Number(0, 1e15, "(]")


class Gittins(PosteriorPolicy):
    """Plays the top Gittins index, which is the best that can be done for discounted rewards.

    An action's index is the sure reward a round that is worth as much as the right to play it, given
    its Beta(1 + yeses, 1 + noes). Rewards are counted as in `Thompson`. An index costs O(H^1.5), with H
    a few times 1 / (1 - discount). It is kept until the action's next feedback, and is not worked out
    while bounds settle the choice, when a round costs O(actions).

    Gittins and Jones (1974). It is optimal for the discounted sum under a uniform prior. In the long run
    it can keep to a worse action, so regret is linear. The theorem needs actions that stay as they are
    while not played, so it takes no half-life.

    >>> import onebit
    >>> world = onebit.envs.Bernoulli([0.2, 0.8])
    >>> onebit.simulate(world, Gittins(discount=0.9), rounds=1000).regret < 20
    True
    """

    name = "gittins"

    discount: float = parameter(
        0.99, Number(0, 0.999, "(]"), "What a reward is worth if it is a round later."
    )

    def beta_index(self, a: float, c: float) -> float:
        """The index, to within 1e-5, of an arm whose chance of a yes is distributed as Beta(a, c).

        >>> round(Gittins(discount=0.9).beta_index(1, 1), 4)
        0.7029
        """
        workspace = np.empty(gittins_index.workspace_shape(self.discount))
        return float(
            gittins_index.compiled_beta_index(_shape("a", a), _shape("c", c), self.discount, workspace)
        )

    def markov_indices(self, transitions: ArrayLike, rewards: ArrayLike) -> Doubles:
        """The index of each state of an arm that pays rewards[i], then moves by the row transitions[i].

        Varaiya, Walrand and Buyukkoc (1985). It is exact, and costs O(states^3).

        >>> Gittins(discount=0.5).markov_indices([[0, 1], [0, 1]], [0, 1]).tolist()
        [0.5, 1.0]
        """
        moves, pay = _finite("transitions", transitions), _finite("rewards", rewards)
        if pay.ndim != 1 or not len(pay):
            raise InputError(f"rewards must be one number for each state, not of shape {pay.shape}.")
        if moves.shape != (len(pay), len(pay)):
            raise InputError(f"transitions must be {len(pay)} x {len(pay)}, not of shape {moves.shape}.")
        sums = moves.sum(axis=1)
        for row in np.flatnonzero((moves < 0).any(axis=1) | (abs(sums - 1.0) > 1e-6)):
            raise InputError(f"Row {row} of transitions must be chances that sum to 1.")
        return gittins_index.markov_indices(moves / sums[:, None], pay, self.discount)

    def steps(self, actions: int, features: int, picks: int) -> float:
        """Every action's index may be due at once, at some 500 steps a state."""
        return float(actions * 500 / (1 - self.discount) ** 1.5)

    def layout(self) -> Layout:
        workspace = Array(gittins_index.workspace_shape(self.discount), np.float64, scratch=True)
        return {**super().layout(), "workspace": workspace}

    def recipe(self) -> Recipe:
        return Recipe(GittinsModel, score_posteriors, explore, update, forget=None)


def _shape(name: str, value: object) -> float:
    try:
        return _SHAPE.convert(value)
    except (ValueError, OverflowError):
        raise InputError(f"{name} must be {_SHAPE}, not {quote(value)}.") from None


def _finite(name: str, values: ArrayLike) -> Doubles:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} must be an array of numbers, not {quote(values)}.") from None
    if not np.isfinite(array).all():
        raise InputError(f"{name} must be finite.")
    return array


class GittinsModel(NamedTuple):
    yeses: Annotated[Doubles, Array((ACTIONS,))]
    noes: Annotated[Doubles, Array((ACTIONS,))]
    indices: Annotated[Doubles, Array((ACTIONS,))]
    """0 where the index has not been worked out since the action's last feedback."""
    workspace: Doubles
    discount: float


@routine
def _work_out(model: GittinsModel, action: int) -> float:
    a, c = posterior(model, action)
    for k in range(len(model.indices)):
        if model.indices[k] > 0.0 and posterior(model, k) == (a, c):
            return float(model.indices[k])
    return gittins_index.beta_index(a, c, model.discount, model.workspace)


@kernel
def _index(model: GittinsModel, action: int) -> float:
    if model.indices[action] == 0.0:
        model.indices[action] = _work_out(model, action)
    return float(model.indices[action])


@kernel
def explore(model: GittinsModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    # An index is at least the mean, so only actions whose index may reach the top mean are in the running.
    top = top_score(scores)
    leader, contested = nth_equal(scores, top, 0), False
    for k in range(len(scores)):
        if offer.allowed[k] and k != leader:
            a, c = posterior(model, k)
            if model.indices[k] > 0.0 or gittins_index.beta_index_ceiling(a, c, model.discount) >= top:
                scores[k] = _index(model, k)
            contested |= scores[k] >= top
    if contested:
        scores[leader] = _index(model, leader)
    epsilon_greedy(scores, 0.0, probabilities)


@kernel
def update(model: GittinsModel, offer: Offer, play: Play, reward: float, generator: Generator) -> None:
    update_posterior(model, offer, play, reward, generator)
    model.indices[play.action] = 0.0

from typing import Annotated, NamedTuple

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.choice import epsilon_greedy
from onebit.engine.compiler import kernel
from onebit.engine.parameters import POSITIVE, Number, parameter
from onebit.engine.rounds import Offer
from onebit.engine.state import ACTIONS, Array
from onebit.engine.updates.exploration import decay_parameter, epsilon_parameter, play_epsilon_greedy
from onebit.errors import InputError
from onebit.recommender.policies.arms.forgetting import schedule_round
from onebit.recommender.policies.arms.means import forget_pulls, score_means
from onebit.recommender.policies.arms.newcomers import NewcomerPolicy, level_newcomers, update_mean_and_flag
from onebit.recommender.rounds import Recipe


class EpsilonGreedy(NewcomerPolicy):
    """Plays the best mean reward, and now and then any action at all.

    Round t plays uniformly among the K allowed actions with chance epsilon / t^decay or, given a `gap`,
    min(1, c K / (gap^2 t)). Means start at 0. A round costs O(actions).

    Sutton and Barto (1998); the schedule with a gap is from Auer, Cesa-Bianchi and Fischer (2002). Its
    regret is logarithmic if c is large enough and no action is closer than `gap` to the best. A constant
    epsilon has linear regret, and with epsilon = 0 it can keep to a bad action for ever.

    >>> import onebit
    >>> world = onebit.envs.Bernoulli([0.2, 0.8])
    >>> onebit.simulate(world, EpsilonGreedy(gap=0.5), rounds=1000).regret < 50
    True
    """

    name = "epsilon-greedy"
    unit_rewards = False

    epsilon: float = epsilon_parameter(0.1, allow_zero=True)
    decay: float = decay_parameter()
    gap: float | None = parameter(
        None, Number(0, 1, "(]"), "The least by which the best mean leads. It replaces epsilon by a schedule."
    )
    c: float = parameter(1.0, POSITIVE, "With a gap, round t explores with chance c actions / (gap^2 t).")

    def check_parameters(self) -> None:
        if self.gap is None and self.c != EpsilonGreedy.c:
            raise InputError(f"{self.name}: c is part of the schedule that a gap sets, so give gap too.")
        if self.gap is not None and (self.epsilon != EpsilonGreedy.epsilon or self.decay):
            raise InputError(f"{self.name}: a gap sets the chance of exploring, so give no epsilon or decay.")

    def constants(self) -> dict[str, float]:
        return {"per_action": 0.0 if self.gap is None else self.c / self.gap / self.gap}

    def recipe(self) -> Recipe:
        return Recipe(EpsilonGreedyModel, score_means, explore, update_mean_and_flag, forget_pulls)


class EpsilonGreedyModel(NamedTuple):
    means: Annotated[Doubles, Array((ACTIONS,))]
    pulls: Annotated[Doubles, Array((ACTIONS,))]
    new: Annotated[Flags, Array((ACTIONS,))]
    epsilon: float
    decay: float
    per_action: float
    """c / gap^2, or 0 with no gap."""
    keep: float


@kernel
def explore(model: EpsilonGreedyModel, offer: Offer, scores: Doubles, probabilities: Doubles) -> None:
    level_newcomers(model.new, offer.allowed, scores)
    t = schedule_round(offer.round, model.keep)
    if model.per_action > 0.0:
        epsilon_greedy(scores, min(1.0, model.per_action * offer.offered / t), probabilities)
    else:
        play_epsilon_greedy(model, t, scores, probabilities)

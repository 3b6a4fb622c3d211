import math
from typing import Annotated, NamedTuple

from onebit.classifier.rounds import ClassifierPolicy, Play, Recipe
from onebit.engine.arrays import Doubles, Flags, Generator, Singles
from onebit.engine.choice import count_allowed, softmax
from onebit.engine.compiler import kernel
from onebit.engine.parameters import NOT_NEGATIVE, POSITIVE, Number, parameter
from onebit.engine.parts import Parts
from onebit.engine.rows import Row, add_vector, dot_all_singles
from onebit.engine.state import ACTIONS, Array
from onebit.engine.updates.linear import Weights
from onebit.errors import InputError


class PolicyGradient(ClassifierPolicy):
    """Softmax play that climbs the gradient of the expected reward.

    It draws a from pi = softmax(s) and earns r. Then for every action k,
    W[k] = (1 - eta lam) W[k] + eta r (1[k = a] - pi[k]) x. A round costs O(actions x non-zeros).

    Daucé, Proix and Ralaivola (2013). There is no mistake bound: with a large eta it can settle early
    and stop trying the right action.

    >>> import onebit
    >>> onebit.simulate("digits", PolicyGradient(), seed=0).error_rate < 0.5
    True
    """

    name = "policy-gradient"

    eta: float = parameter(0.3, POSITIVE, "The learning rate.")
    lam: float = parameter(1e-5, NOT_NEGATIVE, "Weight decay.")
    reward: float | None = parameter(
        None, POSITIVE, "For a right answer; none is the allowed actions less 1."
    )
    penalty: float = parameter(-1.0, Number(-math.inf, 0, "(]"), "The reward for a wrong answer.")

    def check_parameters(self) -> None:
        if self.eta * self.lam >= 1:
            raise InputError(f"{self.name}: eta times lam must be below 1, not {self.eta * self.lam:g}.")

    def pushes(self, model: "GradientModel", parts: Parts, allowed: Flags) -> Doubles:
        return parts.lost(model.weights) * float(model.decayed[0])

    def recipe(self) -> Recipe:
        return Recipe(GradientModel, score, explore, update, teach)


class GradientModel(NamedTuple):
    weights: Weights
    decayed: Annotated[Doubles, Array((1,), start=1.0)]
    """W is `weights` times this, so that decay does not touch every weight in every round."""
    gradient: Annotated[Doubles, Array((ACTIONS,), scratch=True)]
    eta: float
    lam: float
    penalty: float
    reward: float = 0.0


SMALLEST_DECAY = 1e-6


@kernel
def score(model: GradientModel, row: Row, allowed: Flags, scores: Singles) -> None:
    dot_all_singles(model.weights, row, scores)
    for k in range(len(scores)):
        scores[k] *= model.decayed[0]


@kernel
def explore(model: GradientModel, round: int, scores: Singles, probabilities: Doubles) -> None:
    softmax(scores, probabilities)


@kernel
def _reinforce(model: GradientModel, row: Row, action: int, scores: Singles, right: bool) -> None:
    model.decayed[0] *= 1.0 - model.eta * model.lam
    if model.decayed[0] < SMALLEST_DECAY:
        for j in range(len(model.weights)):
            for k in range(len(scores)):
                model.weights[j, k] *= model.decayed[0]
        model.decayed[0] = 1.0
    reward = model.reward if model.reward > 0.0 else count_allowed(scores) - 1.0
    step = model.eta * (reward if right else model.penalty) / model.decayed[0]
    softmax(scores, model.gradient)
    model.gradient[action] -= 1.0
    for i in range(len(row.indices)):
        add_vector(model.weights[row.indices[i]], -step * row.values[i], model.gradient)


@kernel
def update(model: GradientModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
    _reinforce(model, row, play.action, play.scores, right)


@kernel
def teach(model: GradientModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    _reinforce(model, row, answer, scores, True)

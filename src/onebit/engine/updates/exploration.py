"""Ways to play that several policies share."""

from typing import Any, Protocol

from onebit.engine.arrays import Doubles, Scores, Singles
from onebit.engine.choice import epsilon_greedy
from onebit.engine.compiler import kernel
from onebit.engine.parameters import Number, parameter


def epsilon_parameter(default: float, *, allow_zero: bool) -> Any:
    domain = Number(0, 1, "[]" if allow_zero else "(]")
    return parameter(default, domain, "The chance of playing uniformly at random.")


def decay_parameter() -> Any:
    return parameter(0.0, Number(0, 1, "[]"), "Round t explores with chance epsilon / t^decay.")


class EpsilonGreedy(Protocol):
    @property
    def epsilon(self) -> float: ...
    @property
    def decay(self) -> float: ...


@kernel
def play_epsilon_greedy(model: EpsilonGreedy, round: float, scores: Scores, probabilities: Doubles) -> None:
    epsilon = model.epsilon / float(round) ** model.decay if model.decay > 0.0 else model.epsilon
    epsilon_greedy(scores, epsilon, probabilities)


@kernel
def play_greedy(model: object, round: int, scores: Singles, probabilities: Doubles) -> None:
    epsilon_greedy(scores, 0.0, probabilities)

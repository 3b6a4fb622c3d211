from typing import Any, NamedTuple

from onebit.classifier.rounds import ClassifierPolicy, Play, Recipe
from onebit.engine.arrays import Generator, Singles
from onebit.engine.choice import best
from onebit.engine.compiler import kernel
from onebit.engine.parameters import NOT_NEGATIVE, POSITIVE, parameter
from onebit.engine.rows import Row, squared_norm
from onebit.engine.updates.exploration import decay_parameter, epsilon_parameter, play_epsilon_greedy
from onebit.engine.updates.linear import Weights, linear_scores, move, move_apart
from onebit.engine.updates.steps import step_constants, step_size


class PAB(ClassifierPolicy):
    """Passive-aggressive in bandit form: the PA-II step against the greedy answer, without bias.

    It plays a by epsilon-greedy, with probability P, while h is the greedy answer; f is 1 if a was right
    and q = 2 |x|^2 + 1/(2C). If f = 1 and a != h, W[a] rises and W[h] falls by (1 - s[a] + s[h]) x / (q P).
    The full form (rho > 0) adds rho (f - P) x / (q P) to W[h] in every round.
    A round costs O(actions x non-zeros).

    Zhong, Daucé and Ralaivola (2015). It builds no margin. The simple form learns only from exploring
    rounds, and steps grow without bound unless C is well below epsilon / actions.

    >>> import onebit
    >>> onebit.simulate("digits", PAB(), seed=0).greedy_error_rate < 0.7
    True
    """

    name = "pab"
    uses_propensity = True

    epsilon: float = epsilon_parameter(0.1, allow_zero=False)
    decay: float = decay_parameter()
    C: float = parameter(0.001, POSITIVE, "Aggressiveness.")
    rho: float = parameter(1.0, NOT_NEGATIVE, "The weight of the full form's second term; 0 is simple PAB.")

    def constants(self) -> dict[str, Any]:
        return step_constants(self.C, "II")

    def recipe(self) -> Recipe:
        return Recipe(PABModel, linear_scores, play_epsilon_greedy, update, teach)


class PABModel(NamedTuple):
    weights: Weights
    epsilon: float
    decay: float
    cap: float
    damping: float
    rho: float


LARGEST_LOSS = 1e12
"""Steps divided by a small P overshoot, and can then grow without end. This keeps the weights finite."""


@kernel
def _correct(model: PABModel, row: Row, answer: int, greedy: int, scores: Singles, weight: float) -> None:
    if answer != greedy:
        loss = min(1.0 - scores[answer] + scores[greedy], LARGEST_LOSS)
        move_apart(model, answer, greedy, weight * step_size(model, loss, 2.0 * squared_norm(row)), row)


@kernel
def update(model: PABModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
    # A tie is broken apart from the play. Otherwise, at the start, a right play would always be greedy.
    greedy = best(play.scores, generator)
    if right:
        _correct(model, row, play.action, greedy, play.scores, 1.0 / play.probability)
    surprise = right / play.probability - 1.0
    move(model, greedy, surprise * step_size(model, model.rho, 2.0 * squared_norm(row)), row)


@kernel
def teach(model: PABModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    _correct(model, row, answer, best(scores, generator), scores, 1.0)

from typing import Any

from onebit.classifier.rounds import ClassifierPolicy, Play, Recipe
from onebit.engine.arrays import Generator, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import decay_parameter, epsilon_parameter, play_epsilon_greedy
from onebit.engine.updates.hinge import push, score_to_correct
from onebit.engine.updates.linear import LinearModel, linear_scores
from onebit.engine.updates.steps import aggressiveness_parameter, step_constants, variant_parameter


class BPA(ClassifierPolicy):
    """Bandit passive-aggressive: push the played action's score to +1 if right, and to -1 if wrong.

    It plays a by epsilon-greedy. With b = +1 or -1 for right or wrong and the loss l = max(0, 1 - b s[a]),
    W[a] += b tau x, where tau is l / |x|^2 softened by C. A round costs O(actions x non-zeros).

    When feedback is late, l is the loss at the moment of play, or the present loss if that is smaller:
    otherwise every waiting decision would correct the same error again.

    Zhong and Daucé (2015). The hard form has sum l^2 <= R^2 |U|^2 if U separates each class from all
    the others. That bounds mistakes only for epsilon > 0; yet epsilon = 0 usually makes the fewest,
    because a wrong play lowers its own score, and so explores.

    >>> import onebit
    >>> onebit.simulate("digits", BPA(), seed=0).error_rate < 0.25
    True
    """

    name = "bpa"

    epsilon: float = epsilon_parameter(0.0, allow_zero=True)
    decay: float = decay_parameter()
    C: float = aggressiveness_parameter(1.0)
    variant: str = variant_parameter()

    def constants(self) -> dict[str, Any]:
        return step_constants(self.C, self.variant)

    def recipe(self) -> Recipe:
        return Recipe(LinearModel, linear_scores, play_epsilon_greedy, update, teach)


@kernel
def update(model: LinearModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
    score = score_to_correct(model, row, play.action, play.scores[play.action], play.late, right)
    push(model, row, play.action, score, right)


@kernel
def teach(model: LinearModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            push(model, row, k, scores[k], k == answer)

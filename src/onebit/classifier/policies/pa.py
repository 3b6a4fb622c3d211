from typing import Any

from onebit.classifier.rounds import ClassifierPolicy, Recipe
from onebit.engine.arrays import Generator, Singles
from onebit.engine.choice import best_other
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row, squared_norm
from onebit.engine.updates.exploration import play_greedy
from onebit.engine.updates.linear import LinearModel, linear_scores, move_apart
from onebit.engine.updates.steps import aggressiveness_parameter, step_constants, step_size, variant_parameter


class PA(ClassifierPolicy):
    """Passive-aggressive: the least change that puts the right action ahead of its best rival by 1.

    With the loss l = max(0, 1 - s[y] + s[r]), W[y] rises and W[r] falls by tau x, where tau is
    l / (2 |x|^2) softened by C. A round costs O(actions x non-zeros).

    Crammer, Dekel, Keshet, Shalev-Shwartz and Singer (2006). The hard form has sum l^2 <= 2 R^2 |U|^2
    if U puts the right action ahead by 1 on every row.

    >>> import onebit
    >>> onebit.simulate("digits", PA(), seed=0).error_rate < 0.15
    True
    """

    name = "pa"
    full_label = True

    C: float = aggressiveness_parameter(0.3)
    variant: str = variant_parameter()

    def constants(self) -> dict[str, Any]:
        return step_constants(self.C, self.variant)

    def recipe(self) -> Recipe:
        return Recipe(LinearModel, linear_scores, play_greedy, None, teach)


@kernel
def teach(model: LinearModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    rival = best_other(scores, answer, generator)
    if rival >= 0:
        loss = 1.0 - scores[answer] + scores[rival]
        move_apart(model, answer, rival, step_size(model, loss, 2.0 * squared_norm(row)), row)

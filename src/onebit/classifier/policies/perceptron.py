from onebit.classifier.rounds import ClassifierPolicy, Recipe
from onebit.engine.arrays import Generator, Singles
from onebit.engine.choice import best
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import play_greedy
from onebit.engine.updates.linear import LinearModel, linear_scores, move_apart


class Perceptron(ClassifierPolicy):
    """On a mistake, add the row to the right action and take it from the wrong one.

    A round costs O(actions x non-zeros). Rosenblatt (1958); Crammer and Singer (2003). It makes at most
    2 R^2 |U|^2 mistakes if U puts the right action ahead by 1 on every row; on noisy data it never settles.

    >>> import onebit
    >>> onebit.simulate("digits", Perceptron(), seed=0).error_rate < 0.2
    True
    """

    name = "perceptron"
    full_label = True

    def recipe(self) -> Recipe:
        return Recipe(LinearModel, linear_scores, play_greedy, None, perceptron_step)


@kernel
def perceptron_step(model: LinearModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    greedy = best(scores, generator)
    if greedy != answer:
        move_apart(model, answer, greedy, 1.0, row)

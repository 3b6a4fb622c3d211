from onebit.classifier.policies.perceptron import perceptron_step
from onebit.classifier.rounds import ClassifierPolicy, Play, Recipe
from onebit.engine.arrays import Generator
from onebit.engine.choice import best
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import decay_parameter, epsilon_parameter, play_epsilon_greedy
from onebit.engine.updates.linear import LinearModel, linear_scores, move


class Banditron(ClassifierPolicy):
    """The Perceptron's update, estimated without bias from one bit.

    It plays a by epsilon-greedy, with probability P, while h is the greedy answer. Then W[h] -= x,
    and if a was right, W[a] += x / P. A round costs O(actions x non-zeros).

    Kakade, Shalev-Shwartz and Tewari (2008). The estimate's variance grows as actions / epsilon, so it
    learns slowly among many actions; and a constant epsilon keeps making mistakes at that rate.

    >>> import onebit
    >>> onebit.simulate("digits", Banditron(), seed=0).greedy_error_rate < 0.7
    True
    """

    name = "banditron"
    uses_propensity = True

    epsilon: float = epsilon_parameter(0.1, allow_zero=False)
    decay: float = decay_parameter()

    def recipe(self) -> Recipe:
        return Recipe(LinearModel, linear_scores, play_epsilon_greedy, update, perceptron_step)


@kernel
def update(model: LinearModel, row: Row, play: Play, right: bool, generator: Generator) -> None:
    if right:
        move(model, play.action, 1.0 / play.probability, row)
    move(model, best(play.scores, generator), -1.0, row)

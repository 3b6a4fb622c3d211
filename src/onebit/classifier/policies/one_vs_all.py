from onebit.classifier.rounds import ClassifierPolicy, Recipe
from onebit.engine.arrays import Generator, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import play_greedy
from onebit.engine.updates.linear import linear_scores
from onebit.engine.updates.reductions import OneVsAllModel, Reduction, train_binary


class OneVsAll(Reduction, ClassifierPolicy):
    """One binary learner for each action, against all the others; the top score wins.

    A round costs O(actions x non-zeros). The binary learner's bound carries over only where a plane
    separates each class from the rest.

    >>> import onebit
    >>> onebit.simulate("digits", OneVsAll(), seed=0).error_rate < 0.15
    True
    """

    name = "one-vs-all"
    full_label = True

    def recipe(self) -> Recipe:
        return Recipe(OneVsAllModel, linear_scores, play_greedy, None, teach)


@kernel
def teach(model: OneVsAllModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            train_binary(model, model.weights[:, k], row, k == answer)

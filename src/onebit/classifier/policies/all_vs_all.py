from onebit.classifier.rounds import ClassifierPolicy, Recipe
from onebit.engine.arrays import Generator, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row
from onebit.engine.updates.exploration import play_greedy
from onebit.engine.updates.reductions import PairsModel, Reduction, count_votes, train_binary


class AllVsAll(Reduction, ClassifierPolicy):
    """One binary learner for each pair of actions; most votes wins, and summed margins break ties.

    A pair is trained only on rows of its own two classes. A round costs O(actions^2 x non-zeros).

    >>> import onebit
    >>> onebit.simulate("digits", AllVsAll(), seed=0).error_rate < 0.15
    True
    """

    name = "all-vs-all"
    full_label = True

    def advice_when_too_large(self) -> str:
        return "The policy one-vs-all needs one learner an action, not one a pair."

    def recipe(self) -> Recipe:
        return Recipe(PairsModel, count_votes, play_greedy, None, teach)


@kernel
def teach(model: PairsModel, row: Row, answer: int, scores: Singles, generator: Generator) -> None:
    for k in range(len(scores)):
        if k != answer and scores[k] != FORBIDDEN:
            train_binary(model, model.weights[max(k, answer), :, min(k, answer)], row, answer > k)

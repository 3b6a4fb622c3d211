from onebit.engine.arrays import Flags, Generator, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row
from onebit.engine.updates.linear import linear_scores
from onebit.engine.updates.reductions import OneVsAllModel, Reduction, train_binary
from onebit.tagger.policies.playing import draw_freely, play_greedy_set, positive
from onebit.tagger.rounds import Recipe, TaggerPolicy


class BinaryRelevance(Reduction, TaggerPolicy):
    """One binary learner for each tag; the set is the tags that score above 0.

    A round costs O(tags x non-zeros). It makes no use of which tags go together.

    >>> import onebit
    >>> tagger = onebit.Tagger(["a", "b", "c"], policy=BinaryRelevance())
    >>> tagger.teach("some text", ["a", "c"])
    >>> tagger.predict("some text")
    ('a', 'c')
    """

    name = "binary-relevance"
    full_label = True

    def recipe(self) -> Recipe:
        return Recipe(OneVsAllModel, linear_scores, positive, play_greedy_set, draw_freely, None, teach)


@kernel
def teach(model: OneVsAllModel, row: Row, answer: Flags, scores: Singles, generator: Generator) -> None:
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            train_binary(model, model.weights[:, k], row, answer[k])

from onebit.engine.arrays import Flags, Generator, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row, dot
from onebit.engine.updates.reductions import PairsModel, Reduction, count_votes, train_binary
from onebit.tagger.policies.playing import draw_freely, play_greedy_set, positive
from onebit.tagger.rounds import Recipe, TaggerPolicy


class CalibratedRanking(Reduction, TaggerPolicy):
    """One binary learner for each pair of tags; the set is the tags with more votes than a virtual one.

    A pair is trained when just one of its two tags is right. The virtual tag stands between the right
    and the wrong ones, so its pairs are the learners of binary relevance. Summed margins order tags with
    equal votes. A round costs O(tags^2 x non-zeros).

    Fürnkranz, Hüllermeier, Loza Mencía and Brinker (2008).

    >>> import onebit
    >>> tagger = onebit.Tagger(["a", "b", "c"], policy=CalibratedRanking())
    >>> tagger.teach("some text", ["a", "c"])
    >>> tagger.predict("some text")
    ('a', 'c')
    """

    name = "calibrated-ranking"
    full_label = True

    def advice_when_too_large(self) -> str:
        return "The policy binary-relevance needs one learner a tag, not one a pair."

    def recipe(self) -> Recipe:
        # weights[k, :, k], which no pair uses, sets k against the virtual tag.
        return Recipe(PairsModel, score, positive, play_greedy_set, draw_freely, None, teach)


@kernel
def score(model: PairsModel, row: Row, allowed: Flags, scores: Singles) -> None:
    """Positive just when a tag has more votes than the virtual one."""
    count_votes(model, row, allowed, scores)
    virtual_votes = 0
    for k in range(len(scores)):
        if dot(model.weights[k, :, k], row) > 0.0:
            scores[k] += 1.0
        elif allowed[k]:
            virtual_votes += 1
    for k in range(len(scores)):
        scores[k] -= virtual_votes + 0.5


@kernel
def teach(model: PairsModel, row: Row, answer: Flags, scores: Singles, generator: Generator) -> None:
    for i in range(len(scores)):
        for j in range(i + 1):
            if scores[i] != FORBIDDEN and scores[j] != FORBIDDEN and (i == j or answer[i] != answer[j]):
                train_binary(model, model.weights[i, :, j], row, answer[i])

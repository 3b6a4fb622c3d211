from typing import Annotated, Any, NamedTuple

from onebit.engine.arrays import Flags, Generator, Singles
from onebit.engine.choice import FORBIDDEN, best, count_allowed
from onebit.engine.compiler import kernel
from onebit.engine.rows import Row, squared_norm
from onebit.engine.state import ACTIONS, Array
from onebit.engine.updates.linear import Weights, linear_scores, move_apart
from onebit.engine.updates.steps import aggressiveness_parameter, step_constants, step_size, variant_parameter
from onebit.tagger.policies.playing import draw_freely, not_negative, play_greedy_set
from onebit.tagger.rounds import Recipe, TaggerPolicy


class MultilabelPA(TaggerPolicy):
    """Passive-aggressive ranking: the least change that puts the worst right tag 1 above the best wrong one.

    With i the lowest-scoring right tag, j the highest-scoring wrong one and l = max(0, 1 - s[i] + s[j]),
    W[i] rises and W[j] falls by tau x, where tau is l / (2 |x|^2) softened by C. A row with no right tag,
    or no wrong one, is skipped. A round costs O(tags x non-zeros).

    Crammer, Dekel, Keshet, Shalev-Shwartz and Singer (2006). It learns an order and no threshold: its set,
    the tags that score 0 or more, tends to hold half of all tags.

    >>> import onebit
    >>> tagger = onebit.Tagger(["a", "b"], policy=MultilabelPA())
    >>> tagger.teach("some text", ["b"])
    >>> tagger.predict("some text")
    ('b',)
    """

    name = "multilabel-pa"
    full_label = True

    C: float = aggressiveness_parameter(1.0)
    variant: str = variant_parameter()

    def constants(self) -> dict[str, Any]:
        return step_constants(self.C, self.variant)

    def recipe(self) -> Recipe:
        return Recipe(RankingPAModel, linear_scores, not_negative, play_greedy_set, draw_freely, None, teach)


class RankingPAModel(NamedTuple):
    weights: Weights
    errors: Annotated[Singles, Array((ACTIONS,), scratch=True)]
    cap: float
    damping: float


@kernel
def _worst(model: RankingPAModel, answer: Flags, right: bool, scores: Singles, generator: Generator) -> int:
    """The right tag that scores lowest, or the wrong one that scores highest; -1 if there is none."""
    for k in range(len(scores)):
        counts = answer[k] == right and scores[k] != FORBIDDEN
        model.errors[k] = (-scores[k] if right else scores[k]) if counts else FORBIDDEN
    return best(model.errors, generator) if count_allowed(model.errors) > 0 else -1


@kernel
def teach(model: RankingPAModel, row: Row, answer: Flags, scores: Singles, generator: Generator) -> None:
    up = _worst(model, answer, True, scores, generator)
    down = _worst(model, answer, False, scores, generator)
    if up >= 0 and down >= 0:
        loss = 1.0 - scores[up] + scores[down]
        move_apart(model, up, down, step_size(model, loss, 2.0 * squared_norm(row)), row)

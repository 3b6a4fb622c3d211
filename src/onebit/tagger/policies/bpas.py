from typing import Any, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Generator, Indices, Singles
from onebit.engine.choice import FORBIDDEN, count_allowed
from onebit.engine.compiler import kernel
from onebit.engine.parameters import Number, OneOf, parameter
from onebit.engine.rows import Row, squared_norm
from onebit.engine.updates.hinge import push, score_to_correct
from onebit.engine.updates.linear import Weights, linear_scores, move
from onebit.engine.updates.steps import aggressiveness_parameter, step_constants, step_size, variant_parameter
from onebit.limits import MAX_ACTIONS
from onebit.tagger.policies.playing import draw_within_cap, max_tags_parameter, not_negative, play_greedy_set
from onebit.tagger.rounds import Proposal, Recipe, TaggerPolicy


class BPAs(TaggerPolicy):
    """Bandit passive-aggressive for sets: push each proposed tag's score to +1 if right, and to -1 if wrong.

    The greedy set G is the tags that score 0 or more. Of K tags, each is proposed with chance
    (1 - epsilon) [k in G] + epsilon max(|G|, 1) / K, and then takes BPA's step, late feedback included.
    With `max_tags`, G is cut to its best, and the tags are drawn together, with those same chances.
    A round costs O(tags x non-zeros).

    Zhong's thesis, Algorithm 5.5. With each tag's own hard step, sum l^2 <= R^2 |U|^2 if U separates every
    tag by 1. The thesis gives all proposed tags one step, their summed loss / (|S| |x|^2), which moves tags
    that have no loss and has no such bound; `step=shared` is there to reproduce it.

    >>> import onebit
    >>> tagger = onebit.Tagger(["a", "b", "c"], policy=BPAs(epsilon=0), seed=0)
    >>> tagger.learn(tagger.choose("some text"), ["a", "c"])
    >>> tagger.predict("some text")
    ('a', 'c')
    """

    name = "bpas"

    epsilon: float = parameter(0.1, Number(0, 1, "[]"), "The share of the proposals that is made at random.")
    C: float = aggressiveness_parameter(1.0)
    variant: str = variant_parameter()
    step: str = parameter("own", OneOf(("own", "shared")), "Each proposed tag's own step, or one for all.")
    max_tags: int | None = max_tags_parameter()

    def constants(self) -> dict[str, Any]:
        return step_constants(self.C, self.variant) | {"shared": self.step == "shared"}

    def recipe(self) -> Recipe:
        return Recipe(BPAsModel, linear_scores, greedy, explore, draw_within_cap, update, teach)


class BPAsModel(NamedTuple):
    weights: Weights
    epsilon: float
    cap: float
    damping: float
    shared: bool
    max_tags: int = MAX_ACTIONS


@kernel
def greedy(model: BPAsModel, scores: Singles, tags: Indices) -> int:
    return min(not_negative(model, scores, tags), model.max_tags)


@kernel
def explore(model: BPAsModel, round: int, scores: Singles, greedy: Indices, probabilities: Doubles) -> None:
    play_greedy_set(model, round, scores, greedy, probabilities)
    # At least one tag's worth, or an empty greedy set would stay empty for good.
    at_random = max(len(greedy), 1) / count_allowed(scores)
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            probabilities[k] += model.epsilon * (at_random - probabilities[k])


@kernel
def update(model: BPAsModel, row: Row, proposal: Proposal, right: Flags, generator: Generator) -> None:
    loss = 0.0
    for place in range(len(right)):
        tag = proposal.tags[place]
        score = score_to_correct(model, row, tag, proposal.scores[tag], proposal.late, right[place])
        if model.shared:
            loss += max(0.0, 1.0 - score if right[place] else 1.0 + score)
        else:
            push(model, row, tag, score, right[place])
    if model.shared:
        step = step_size(model, loss, len(right) * squared_norm(row))
        for place in range(len(right)):
            move(model, proposal.tags[place], step if right[place] else -step, row)


@kernel
def teach(model: BPAsModel, row: Row, answer: Flags, scores: Singles, generator: Generator) -> None:
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            push(model, row, k, scores[k], answer[k])

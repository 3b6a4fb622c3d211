from typing import Any

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Generator, Indices, Singles
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import routine
from onebit.engine.parameters import Number, parameter
from onebit.engine.parts import Parts
from onebit.engine.rounds import Storage, count_offered, forbid_others
from onebit.engine.rows import Row
from onebit.engine.updates.adaptive import fade_share
from onebit.tagger.auto.exploration import MOST_SPARE, explore, keep_allowance
from onebit.tagger.auto.linear import learn_linear
from onebit.tagger.auto.mixture import (
    exclusiveness,
    learn_first_example,
    learn_mixture,
    mix_signals,
    pool_signals,
)
from onebit.tagger.auto.model import (
    ANY_DESCRIBED,
    FIRST_EXAMPLES,
    HINGE,
    OFFERS,
    OTHER_ROWS,
    SPARE,
    YESES,
    AutoTaggerModel,
)
from onebit.tagger.auto.neighbours import store, used
from onebit.tagger.auto.pushes import pushes
from onebit.tagger.auto.signals import compute_signals, record
from onebit.tagger.policies.playing import draw_within_cap, max_tags_parameter
from onebit.tagger.rounds import Proposal, Recipe, TaggerPolicy
from onebit.tagger.sets import ranked

LEAST_EXCLUSIVE = 0.6
IMPLIED_NO, IMPLIED_SURPRISE = 0.6, 0.4
"""Past that exclusiveness, a yes counts as up to this much of a no for the tags that were not proposed."""


class Auto(TaggerPolicy):
    """The default: each tag's log-odds, mixed from its name and from several quick learners.

    A round costs O(tags x non-zeros) plus one pass over at most 2,048 kept rows in 128 dimensions.
    Every allowed tag has a probability of at least epsilon / allowed, for good.
    docs/explanations/classifier.md gives the rule. It has no regret bound.

    >>> import onebit
    >>> tagger = onebit.Tagger(["bug", "billing", "urgent"], seed=0)
    >>> for text, tags in [("crash now", {"bug", "urgent"}), ("refund", {"billing"})] * 30:
    ...     decision = tagger.choose(text)
    ...     tagger.learn(decision, tags.intersection(decision.action))
    >>> tagger.predict("refund")
    ('billing',)
    """

    name = "auto"
    relearns_first_examples = True

    epsilon: float = parameter(0.02, Number(0, 1, "(]"), "The share of the proposals that is made at random.")
    max_tags: int | None = max_tags_parameter()

    def advice_when_too_large(self) -> str:
        return "The policy bpas needs a fifth as much."

    def check_model(self, model: AutoTaggerModel) -> None:
        if model.stored[0] < 0:
            raise ValueError("the count of stored rows is negative")
        if (np.delete(model.totals, SPARE) < 0).any() or abs(model.totals[SPARE]) > MOST_SPARE:
            raise ValueError("a total is out of range")

    def after_describing(self, model: AutoTaggerModel) -> None:
        model.totals[ANY_DESCRIBED] = model.described.any()

    def weigh_descriptions(self, model: AutoTaggerModel, share: float) -> None:
        model.description_share[0] = share

    def pushes(self, model: AutoTaggerModel, parts: Parts, allowed: Flags) -> Doubles:
        return pushes(model, parts)

    def recipe(self) -> Recipe:
        return Recipe(
            AutoTaggerModel, score, greedy, explore, draw_within_cap, update, teach, Storage(used, 1)
        )


@routine
def score(model: AutoTaggerModel, row: Row, allowed: Flags, scores: Singles) -> None:
    for k in range(len(allowed)):
        model.offered[k] = allowed[k]
    compute_signals(model, row)
    mix_signals(model, scores)


@routine
def greedy(model: AutoTaggerModel, scores: Singles, tags: Indices) -> int:
    """The tags that are likelier right than wrong."""
    return min(ranked(scores, 1e-30, tags), model.max_tags)


@routine
def update(model: AutoTaggerModel, row: Row, proposal: Proposal, right: Flags, generator: Generator) -> None:
    """The row is scored anew, so that waiting decisions do not all correct one old error.

    `right` may hold numbers between 0 and 1: a yes or a no counts by their distance from 1/2.
    """
    scores, offered, confirmed = model.keys, model.offered, False
    for k in range(len(scores)):
        offered[k] = proposal.scores[k] != FORBIDDEN
    score(model, row, offered, scores)
    forbid_others(offered, scores)
    keep_allowance(model, scores)
    unit, point, heard = Row(row.indices, model.unit[0]), _begin_row(model, np.bool_(False)), 0.0
    for place in range(len(right)):
        tag: Any = np.int64(proposal.tags[place])
        is_right, weight = right[place] > 0.5, abs(2.0 * right[place] - 1.0)
        learn_mixture(model, tag, np.float64(scores[tag]), is_right, weight)
        learn_linear(model, unit, tag, is_right, weight)
        record(model, unit, point, tag, is_right, weight)
        scores[tag], heard, confirmed = FORBIDDEN, max(heard, weight), confirmed or right[place] == 1.0
    for k in range(len(scores)):
        model.tallies[OFFERS, k] += heard * offered[k]
    if confirmed:
        _rule_out(model, unit, point, scores)


@routine
def teach(model: AutoTaggerModel, row: Row, answer: Flags, scores: Singles, generator: Generator) -> None:
    is_first, tags = False, 0
    for k in range(len(scores)):
        is_first |= answer[k] and model.tallies[YESES, k] == 0.0
        tags += answer[k]
    if is_first:
        learn_first_example(model, tags)
    unit, point, whole = Row(row.indices, model.unit[0]), _begin_row(model, is_first), np.float64(1.0)
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            if not is_first:
                learn_mixture(model, k, np.float64(scores[k]), answer[k], whole)
            learn_linear(model, unit, k, answer[k], whole)
            record(model, unit, point, k, answer[k], whole)


@routine
def _begin_row(model: AutoTaggerModel, is_first_example: bool | np.bool_) -> int:
    """Gives the place where the row is stored."""
    model.totals[FIRST_EXAMPLES if is_first_example else OTHER_ROWS] += 1.0
    fade_share(model.description_share, count_offered(model.offered))
    pool_signals(model)
    return store(model)


@routine
def _rule_out(model: AutoTaggerModel, unit: Row, point: int, unproposed: Singles) -> None:
    """Only tags that claim the row are lowered, which spares the untried ones."""
    weight = IMPLIED_NO * (exclusiveness(model) - LEAST_EXCLUSIVE) / (1.0 - LEAST_EXCLUSIVE)
    for k in range(len(unproposed) if weight > 0.0 else 0):
        if unproposed[k] != FORBIDDEN and model.evidence[HINGE, k] > 0.0:
            learn_linear(model, unit, k, np.bool_(False), weight)
            model.surprises[point, k] = -IMPLIED_SURPRISE * weight

import math

from onebit.engine.arrays import Doubles, Flags, Generator, Indices, Singles
from onebit.engine.choice import FORBIDDEN, count_allowed, top_score
from onebit.engine.compiler import routine
from onebit.engine.parameters import Number, parameter
from onebit.engine.rounds import Storage
from onebit.engine.rows import Row, add_row, dot_all_singles
from onebit.engine.updates.adaptive import LEAST_VARIANCE, adaptive_step, at_unit_length, kalman_step, mix
from onebit.tagger.auto.model import (
    BASE_RATE,
    CENTROID,
    CONSTANT,
    HINGE,
    HINGE_VARIANCE,
    LOGISTIC,
    LOGISTIC_VARIANCE,
    NEIGHBOURS,
    NOES,
    OFFERS,
    OVERLAP,
    SIGNALS,
    SQUARED_LENGTH,
    START_VARIANCES,
    YESES,
    AutoTaggerModel,
)
from onebit.tagger.auto.neighbours import neighbour_signals, store, used
from onebit.tagger.policies.playing import draw_within_cap, max_tags_parameter
from onebit.tagger.rounds import Proposal, Recipe, TaggerPolicy
from onebit.tagger.sets import ranked, share_places

HINGE_SHRINK = 0.75
NOISE_OF_YES, NOISE_OF_NO = 1.1, 1.8
WEIGHT_OF_OFFER = 0.02
"""In the base rate, a round in which a tag was on offer counts as this much of a no."""

MARGIN_BONUS, COUNT_BONUS, AGE_POWER = 2.3, 5.0, 0.28
WEIGHT_OF_NO = 3.0
THRESHOLD = -0.15
ALLOWANCE = 1.22
"""It proposes at most this many times the tags that it expects the row to have."""


class Auto(TaggerPolicy):
    """The default: each tag's log-odds, mixed from linear, centroid and nearest-neighbour learners.

    A round costs O(tags x non-zeros) plus one pass over at most 2,048 kept rows in 128 dimensions.
    Every allowed tag has a probability of at least epsilon / allowed, for good.
    docs/auto.md gives the rule. It has no regret bound.

    >>> import onebit
    >>> tagger = onebit.Tagger(["bug", "billing", "urgent"], seed=0)
    >>> for text, tags in [("crash now", {"bug", "urgent"}), ("refund", {"billing"})] * 30:
    ...     decision = tagger.choose(text)
    ...     tagger.learn(decision, tags.intersection(decision.action))
    >>> tagger.predict("refund")
    ('billing',)
    """

    name = "auto"

    epsilon: float = parameter(0.02, Number(0, 1, "(]"), "The share of the proposals that is made at random.")
    max_tags: int | None = max_tags_parameter()

    def advice_when_too_large(self) -> str:
        return "The policy bpas needs a fifth as much."

    def check_model(self, model: AutoTaggerModel) -> None:
        if model.stored[0] < 0:
            raise ValueError("the count of stored rows is negative")

    def recipe(self) -> Recipe:
        return Recipe(
            AutoTaggerModel, score, greedy, explore, draw_within_cap, update, teach, Storage(used, 1)
        )


@routine
def score(model: AutoTaggerModel, row: Row, allowed: Flags, scores: Singles) -> None:
    _compute_signals(model, row, scores)


@routine
def greedy(model: AutoTaggerModel, scores: Singles, tags: Indices) -> int:
    """The tags that are likelier right than wrong."""
    return min(ranked(scores, 1e-30, tags), model.max_tags)


@routine
def explore(
    model: AutoTaggerModel, round: int, scores: Singles, greedy: Indices, probabilities: Doubles
) -> None:
    index, allowed, expected = model.keys, count_allowed(scores), 0.0
    age = (round / allowed + 1.0) ** AGE_POWER
    for k in range(len(scores)):
        expected += _chance(scores[k])
        unrefuted = min(max(model.evidence[HINGE, k] + 1.0, 0.0), 1.0)
        rarity = age / math.sqrt(1.0 + model.tallies[YESES, k] + WEIGHT_OF_NO * model.tallies[NOES, k])
        index[k] = scores[k] + MARGIN_BONUS * unrefuted + COUNT_BONUS * rarity
    promising = ranked(index, min(THRESHOLD, top_score(index)), model.ranking)
    places = min(promising, max(int(ALLOWANCE * expected + 0.5), 1), model.max_tags)
    share_places(index, model.ranking, places, probabilities)
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            probabilities[k] += model.epsilon * (places / allowed - probabilities[k])


@routine
def update(model: AutoTaggerModel, row: Row, proposal: Proposal, right: Flags, generator: Generator) -> None:
    """The row is scored anew, so that waiting decisions do not all correct one old error."""
    _compute_signals(model, row, model.keys)
    unit, point = Row(row.indices, model.unit[0]), store(model)
    for place in range(len(right)):
        _learn_tag(model, unit, point, proposal.tags[place], right[place])
    for k in range(len(proposal.scores)):
        model.tallies[OFFERS, k] += proposal.scores[k] != FORBIDDEN


@routine
def teach(model: AutoTaggerModel, row: Row, answer: Flags, scores: Singles, generator: Generator) -> None:
    unit, point = Row(row.indices, model.unit[0]), store(model)
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            _learn_tag(model, unit, point, k, answer[k])


@routine
def _chance(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(min(-log_odds, 700.0)))


@routine
def _compute_signals(model: AutoTaggerModel, row: Row, scores: Singles) -> None:
    (unit, squares), evidence, tallies = at_unit_length(row, model.unit), model.evidence, model.tallies
    for learner in (LOGISTIC, HINGE):
        dot_all_singles(model.weights[learner], unit, evidence[learner])
        dot_all_singles(model.variances[learner], squares, evidence[LOGISTIC_VARIANCE + learner])
    dot_all_singles(model.sums, unit, evidence[OVERLAP])
    neighbour_signals(model, unit, evidence[NEIGHBOURS])
    for k in range(len(scores)):
        against = tallies[NOES, k] + WEIGHT_OF_OFFER * tallies[OFFERS, k]
        evidence[CENTROID, k] = evidence[OVERLAP, k] / math.sqrt(max(tallies[SQUARED_LENGTH, k], 0.0) + 0.5)
        evidence[BASE_RATE, k] = math.log((tallies[YESES, k] + 0.5) / (against + 0.5))
        evidence[CONSTANT, k] = 1.0
    mix(model.mixture, evidence, scores)


@routine
def _learn_tag(model: AutoTaggerModel, unit: Row, point: int, tag: int, right: bool) -> None:
    evidence, log_odds = model.evidence[:, tag], 0.0
    for signal in range(SIGNALS):
        model.newton[0, signal] = evidence[signal]
        log_odds += model.mixture[signal] * evidence[signal]
    kalman_step(
        model.mixture,
        model.mixture_covariance,
        model.newton,
        START_VARIANCES,
        _chance(log_odds),
        right,
        False,
    )

    chance = _chance(evidence[LOGISTIC])
    curvature, prior = chance * (1.0 - chance), model.priors[LOGISTIC]
    gain = prior / (1.0 + curvature * prior * evidence[LOGISTIC_VARIANCE])
    weights, variances = model.weights[:, :, tag], model.variances[:, :, tag]
    adaptive_step(
        weights[LOGISTIC],
        variances[LOGISTIC],
        unit,
        gain * (right - chance),
        gain * curvature,
        LEAST_VARIANCE,
    )

    gap = max(0.0, 1.0 - evidence[HINGE]) if right else min(0.0, -1.0 - evidence[HINGE])
    if gap != 0.0:
        prior = model.priors[HINGE]
        gain = prior / (prior * evidence[HINGE_VARIANCE] + (NOISE_OF_YES if right else NOISE_OF_NO))
        adaptive_step(weights[HINGE], variances[HINGE], unit, gain * gap, HINGE_SHRINK * gain, LEAST_VARIANCE)

    model.tallies[YESES if right else NOES, tag] += 1.0
    yeses, noes = model.tallies[YESES, tag], model.tallies[NOES, tag]
    model.surprises[point, tag] = right - (yeses + 0.5) / (yeses + noes + 1.0)
    if right:
        model.tallies[SQUARED_LENGTH, tag] += 2.0 * evidence[OVERLAP] + 1.0
        add_row(model.sums[:, tag], 1.0, unit)

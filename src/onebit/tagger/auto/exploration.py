"""Which tags to propose, and how many."""

import math

from onebit.engine.arrays import Doubles, Indices, Singles
from onebit.engine.choice import FORBIDDEN, count_allowed, top_score
from onebit.engine.compiler import routine
from onebit.tagger.auto.mixture import chance_of, exclusiveness
from onebit.tagger.auto.model import HINGE, NOES, SPARE, YESES, AutoTaggerModel
from onebit.tagger.sets import ranked, share_places

MARGIN_BONUS, COUNT_BONUS, AGE_POWER = 3.4, 6.0, 0.33
WEIGHT_OF_NO = 3.0
THRESHOLD, LOWER_IF_EXCLUSIVE = 0.3, 2.0
"""The least index worth a place. Where tags exclude each other, the best one holds the others' down."""
ALLOWANCE, LEAST_ALLOWED = 1.23, 1.18
"""A set's mean size: this much for each tag that a row is expected to have, and at least this."""
SLIGHT, SLIGHT_IF_EXCLUSIVE = 0.004, 2.0
"""Chances below this are mostly not counted: they are seldom tested, and too high."""
DOUBT_PLACES = 1.5
"""The places go where the best tag is in doubt."""
EARLY_PLACES, EARLY_ROUNDS = 3.0, 1.5
"""On top of that, for about this many rounds a tag, since what is learned early serves longest."""
THRIFT, MOST_SPARE = 0.01, 1.0
"""What a place that is not taken adds to later sets."""


@routine
def explore(
    model: AutoTaggerModel, round: int, scores: Singles, greedy: Indices, probabilities: Doubles
) -> None:
    index, allowed = model.keys, count_allowed(scores)
    allowance, doubt = _estimate(model, scores)
    age = (round / allowed + 1.0) ** AGE_POWER
    for k in range(len(scores)):
        unrefuted = min(max(model.evidence[HINGE, k] + 1.0, 0.0), 1.0)
        rarity = age / math.sqrt(1.0 + model.tallies[YESES, k] + WEIGHT_OF_NO * model.tallies[NOES, k])
        index[k] = scores[k] + MARGIN_BONUS * unrefuted + COUNT_BONUS * rarity
    threshold = THRESHOLD - LOWER_IF_EXCLUSIVE * exclusiveness(model)
    promising = ranked(index, min(threshold, top_score(index)), model.ranking)
    early = EARLY_PLACES * math.exp(-round / (EARLY_ROUNDS * allowed))
    places = min(promising, _places(model, allowance, doubt * (DOUBT_PLACES + early)), model.max_tags)
    share_places(index, model.ranking, places, probabilities)
    for k in range(len(scores)):
        if scores[k] != FORBIDDEN:
            probabilities[k] += model.epsilon * (places / allowed - probabilities[k])


@routine
def keep_allowance(model: AutoTaggerModel, scores: Singles) -> None:
    """It goes by the places that it would now give, since late feedback on past ones would make it swing."""
    allowance, doubt = _estimate(model, scores)
    spare = model.totals[SPARE] + THRIFT * (allowance - _places(model, allowance, doubt * DOUBT_PLACES))
    model.totals[SPARE] = min(max(spare, -MOST_SPARE), MOST_SPARE)


@routine
def _estimate(model: AutoTaggerModel, scores: Singles) -> tuple[float, float]:
    """Fill in `estimates`. Gives the mean size allowed for a set, and the chance that the best is wrong."""
    expected, best, slight = 0.0, 0.0, SLIGHT + SLIGHT_IF_EXCLUSIVE * exclusiveness(model) ** 3
    for k in range(len(scores)):
        chance = model.estimates[k] = 0.0 if scores[k] == FORBIDDEN else chance_of(scores[k])
        expected, best = expected + chance * chance / (chance + slight), max(best, chance)
    return max(ALLOWANCE * expected, LEAST_ALLOWED), 1.0 - best


@routine
def _places(model: AutoTaggerModel, allowance: float, more: float) -> int:
    return max(int(allowance + more + model.totals[SPARE]), 1)

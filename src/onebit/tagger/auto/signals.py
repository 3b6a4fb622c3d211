"""What each learner says of each tag for a row, and the records behind the plainer ones."""

import math

from onebit.engine.compiler import routine
from onebit.engine.rows import Row, add_row, dot_all_singles, fill
from onebit.engine.updates.adaptive import at_unit_length
from onebit.tagger.auto import model as fields
from onebit.tagger.auto.linear import linear_signals
from onebit.tagger.auto.model import (
    CENTROID,
    MATCH,
    NOES,
    OVERLAP,
    SQUARED_LENGTH,
    START_WEIGHTS,
    YESES,
    AutoTaggerModel,
)
from onebit.tagger.auto.neighbours import neighbour_signals

WEIGHT_OF_OFFER = 0.02
"""In the base rate, a round in which a tag was on offer counts as this much of a no."""
DESCRIPTION_FADING, LIKENESS_FADING = 1.0, 0.3
TEST_OF_NO = 1.5
"""A no tests a description by this many times its match. A yes counts 1."""
FITTED = (fields.LOGISTIC, fields.HINGE, fields.NEIGHBOURS, fields.BASE_RATE)
"""With one example a tag, these signals only tell in which order the examples came."""
ROWS_TO_MATURE = 2.0
"""They count half after this many other rows for each first example."""


@routine
def compute_signals(model: AutoTaggerModel, row: Row) -> None:
    """All but RIVALS, for the tags that `offered` marks."""
    (unit, squares), evidence = at_unit_length(row, model.unit), model.evidence
    linear_signals(model, unit, squares)
    nearest = neighbour_signals(model, unit, evidence[fields.NEIGHBOURS])
    dot_all_singles(model.sums, unit, evidence[OVERLAP])
    if model.totals[fields.ANY_DESCRIBED]:
        dot_all_singles(model.described, unit, evidence[fields.RAW_MATCH])
    else:
        fill(evidence[fields.RAW_MATCH], 0.0)
    derive_signals(model, nearest)


@routine
def derive_signals(model: AutoTaggerModel, nearest: float) -> None:
    """Those that follow from the row's products with the weights, with no other look at the row."""
    evidence, tallies = model.evidence, model.tallies
    model.row_share[0] = model.description_share[0] * (1.0 - min(nearest, 1.0) ** 4)
    for k in range(evidence.shape[1]):
        against = tallies[NOES, k] + WEIGHT_OF_OFFER * tallies[fields.OFFERS, k]
        evidence[CENTROID, k] = evidence[OVERLAP, k] / math.sqrt(max(tallies[SQUARED_LENGTH, k], 0.0) + 0.5)
        evidence[fields.BASE_RATE, k] = math.log((tallies[YESES, k] + 0.5) / (against + 0.5))
        evidence[fields.CONSTANT, k], evidence[MATCH, k] = 1.0, evidence[fields.RAW_MATCH, k]
        evidence[fields.PLAIN_MATCH, k] = max(evidence[MATCH, k], 0.0) ** 2
    _contrast(model)
    _set_gains(model)


@routine
def _contrast(model: AutoTaggerModel) -> None:
    """Any two texts are somewhat alike, so a cosine counts by how far it is above the other tags'."""
    evidence, tallies = model.evidence, model.tallies
    matches, squares, offered, cosines, known = 0.0, 0.0, 1, 0.0, 1
    for k in range(len(model.offered)):
        if model.offered[k]:
            matches, squares = matches + evidence[MATCH, k], squares + evidence[fields.PLAIN_MATCH, k]
            offered += 1
            cosines, known = cosines + evidence[CENTROID, k], known + (tallies[YESES, k] > 0.0)
    for k in range(len(model.offered)):
        evidence[MATCH, k] -= matches / offered
        evidence[fields.PLAIN_MATCH, k] -= squares / offered
        evidence[fields.UNTAUGHT, k] = (
            START_WEIGHTS[fields.CONSTANT]
            + START_WEIGHTS[fields.DESCRIPTION] * evidence[MATCH, k]
            + START_WEIGHTS[fields.PLAIN_MATCH] * evidence[fields.PLAIN_MATCH, k]
        )
        fading = math.sqrt(1.0 + DESCRIPTION_FADING * tallies[fields.TESTS, k])
        evidence[fields.DESCRIPTION, k] = evidence[MATCH, k] / fading
        evidence[fields.PLAIN_MATCH, k] /= fading
        lead = evidence[CENTROID, k] - cosines / known if tallies[YESES, k] > 0.0 else 0.0
        evidence[fields.EXAMPLE, k] = lead
        evidence[fields.LIKENESS, k] = lead / math.sqrt(1.0 + LIKENESS_FADING * tallies[YESES, k])


@routine
def _set_gains(model: AutoTaggerModel) -> None:
    """What each signal is multiplied by, besides its weight."""
    needed = ROWS_TO_MATURE * model.totals[fields.FIRST_EXAMPLES]
    youth = needed / (needed + model.totals[fields.OTHER_ROWS] + 1e-9)
    fill(model.gains, 1.0 - model.row_share[0])
    for signal in FITTED:
        model.gains[signal] *= 1.0 - youth
    model.gains[fields.EXAMPLE] *= youth


@routine
def record(model: AutoTaggerModel, unit: Row, point: int, tag: int, right: bool, weight: float) -> None:
    """Enter `weight` of a yes or a no in the tag's counts, its centroid and the stored row."""
    tallies, evidence = model.tallies[:, tag], model.evidence[:, tag]
    tallies[YESES if right else NOES] += weight
    tallies[fields.TESTS] += weight * (1.0 if right else TEST_OF_NO * max(evidence[MATCH], 0.0))
    rate = (tallies[YESES] + 0.5) / (tallies[YESES] + tallies[NOES] + 1.0)
    model.surprises[point, tag] = weight * (right - rate)
    if right:
        tallies[SQUARED_LENGTH] += weight * (2.0 * evidence[OVERLAP] + weight)
        add_row(model.sums[:, tag], weight, unit)

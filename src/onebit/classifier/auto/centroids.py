"""Signals that serve from an action's first yes, or before it: its centroid, counts and description."""

import math

import numpy as np

from onebit.classifier.auto import model as fields
from onebit.classifier.auto.discriminant import learn_discriminant
from onebit.classifier.auto.model import MASS, OVERLAP, SEEN, SQUARED_LENGTH, SQUARES, YESES, AutoModel
from onebit.classifier.auto.posteriors import Surprise
from onebit.engine.arrays import Doubles
from onebit.engine.compiler import routine
from onebit.engine.fastmath import rough_log
from onebit.engine.rows import Row, dot_all_singles, fill

KEPT = 0.9
FORGOTTEN = 1e-3
"""A feature whose count has faded below this is cleared."""
CREDIT_POWER = 3.2
SMOOTHING, SMOOTHING_POWER = 1.0, 0.35
"""An action's base rate starts from this much mass, which grows with the mean mass."""


@routine
def centroid_signals(model: AutoModel, unit: Row) -> None:
    evidence, tallies, total, known = model.evidence, model.tallies, 0.0, 0
    dot_all_singles(model.sums, unit, evidence[OVERLAP])
    if model.counts[fields.ANY_DESCRIBED]:
        dot_all_singles(model.described, unit, evidence[fields.DESCRIPTION])
    else:
        fill(evidence[fields.DESCRIPTION], 0.0)
    for k in range(evidence.shape[1]):
        total += tallies[MASS, k]
        known += tallies[MASS, k] > 0.5
    smoothing = SMOOTHING * (total / max(known, 1) + 1.0) ** SMOOTHING_POWER
    for k in range(evidence.shape[1]):
        length = math.sqrt(max(tallies[SQUARED_LENGTH, k], 1e-30))
        evidence[fields.CENTROID, k] = min(max(evidence[OVERLAP, k] / length, -1.0), 1.0)
        evidence[fields.NEWNESS, k] = 1.0 / math.sqrt(1.0 + tallies[YESES, k])
        evidence[fields.DESCRIPTION, k] *= evidence[fields.NEWNESS, k]
        evidence[fields.BASE_RATE, k] = rough_log(1.0 + tallies[MASS, k] / smoothing)


@routine
def learn_centroids(
    model: AutoModel, row: Row, length: float, action: int, surprise: Surprise, posterior: Doubles
) -> None:
    """Credit the row to the action now thought likeliest, as far as that is sure."""
    model.tallies[YESES, action] += surprise.yes * surprise.after
    model.tallies[fields.NOES, action] += surprise.no
    likeliest, chance = 0, 0.0
    for k in range(len(posterior)):
        if posterior[k] > chance:
            likeliest, chance = k, posterior[k]
    share = 1.0 if chance == 1.0 else chance**CREDIT_POWER
    model.tallies[MASS, likeliest] += share
    added = share * length
    model.tallies[SQUARED_LENGTH, likeliest] += added * (2.0 * model.evidence[OVERLAP, likeliest] + added)
    for i in range(len(row.indices)):
        j, value = np.uint32(row.indices[i]), float(row.values[i])
        model.sums[j, likeliest] += share * value
        model.features[j, SQUARES] += share * value * value
        model.features[j, SEEN] += share
    learn_discriminant(model, likeliest, share)


@routine
def fade_centroids(model: AutoModel) -> None:
    for k in range(model.tallies.shape[1]):
        for tally in range(len(model.tallies)):
            model.tallies[tally, k] *= KEPT * KEPT if tally == SQUARED_LENGTH else KEPT
    for j in range(len(model.features)):
        if model.features[j, SEEN] > 0.0:
            kept = KEPT if model.features[j, SEEN] > FORGOTTEN else 0.0
            model.features[j, SEEN] *= kept
            model.features[j, SQUARES] *= kept
            for k in range(model.sums.shape[1]):
                model.sums[j, k] *= kept

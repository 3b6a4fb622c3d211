"""Nearest-centroid signals, useful from an action's first yes, and its counts of yeses and noes."""

import math

from onebit.classifier.auto.model import (
    CENTROID,
    MASS,
    NEWNESS,
    NOES,
    OVERLAP,
    SEEN,
    SQUARED_LENGTH,
    SQUARES,
    YESES,
    AutoModel,
)
from onebit.classifier.auto.posteriors import Feedback
from onebit.engine.arrays import Doubles
from onebit.engine.compiler import routine
from onebit.engine.rows import Row, dot_all_singles

KEPT = 0.9
FORGOTTEN = 1e-3
"""A feature whose count has faded below this is cleared."""


@routine
def centroid_signals(model: AutoModel, unit: Row) -> None:
    dot_all_singles(model.sums, unit, model.evidence[OVERLAP])
    for k in range(model.evidence.shape[1]):
        length = math.sqrt(max(model.tallies[SQUARED_LENGTH, k], 1e-30))
        model.evidence[CENTROID, k] = min(max(model.evidence[OVERLAP, k] / length, -1.0), 1.0)
        model.evidence[NEWNESS, k] = 1.0 / math.sqrt(1.0 + model.tallies[YESES, k])


@routine
def learn_centroids(
    model: AutoModel, row: Row, length: float, feedback: Feedback, posterior: Doubles
) -> None:
    """Credit the row to the action now thought likeliest, as far as that is sure."""
    model.tallies[YESES if feedback.right else NOES, feedback.action] += 1.0
    likeliest = 0
    for k in range(len(posterior)):
        likeliest = k if posterior[k] > posterior[likeliest] else likeliest
    share = posterior[likeliest] ** 2
    model.tallies[MASS, likeliest] += share
    added = share * length
    model.tallies[SQUARED_LENGTH, likeliest] += added * (2.0 * model.evidence[OVERLAP, likeliest] + added)
    for i in range(len(row.indices)):
        j, value = row.indices[i], float(row.values[i])
        model.sums[j, likeliest] += share * value
        model.features[j, SQUARES] += share * value * value
        model.features[j, SEEN] += share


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

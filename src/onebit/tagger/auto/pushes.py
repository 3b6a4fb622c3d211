"""What the scores lose without each part of a row, in one pass. Only the nearest rows are reweighed."""

from typing import Any

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Singles
from onebit.engine.compiler import entry
from onebit.engine.parts import Parts
from onebit.tagger.auto.mixture import mix_signals
from onebit.tagger.auto.model import (
    DIMENSIONS,
    HINGE,
    LOGISTIC,
    NEIGHBOURS,
    OVERLAP,
    RAW_MATCH,
    AutoTaggerModel,
)
from onebit.tagger.auto.neighbours import LEAST_COSINE, SHARPNESS, sign_of, used
from onebit.tagger.auto.signals import derive_signals

_MEASURED = LOGISTIC, HINGE, OVERLAP, RAW_MATCH, NEIGHBOURS
_MOST_NEIGHBOURS = 32


def pushes(model: AutoTaggerModel, parts: Parts) -> Doubles:
    """The row must be the last that was scored."""
    linear = model.weights[LOGISTIC], model.weights[HINGE], model.sums, model.described
    signals = np.empty((len(_MEASURED), parts.count + 1, len(model.offered)), np.float32)
    signals[:] = model.evidence[_MEASURED, None]
    for place, weights in enumerate(linear):
        signals[place, :-1] -= parts.lost_at_unit_length((weights, 1.0))
    signals[-1], nearest = _neighbours_without(model, parts)
    scores = np.empty_like(signals[0])
    _score_each(tuple(model), signals, nearest.astype(np.float64), scores)
    return np.asarray(scores[-1] - scores[:-1], np.float64)


def _neighbours_without(model: AutoTaggerModel, parts: Parts) -> tuple[Any, Any]:
    """Without each part, and last without none: the signal NEIGHBOURS, and the nearest row's cosine."""
    cosines = model.cosines[: used(model)[0]]
    near = np.argsort(-cosines)[:_MOST_NEIGHBOURS]
    by_entry = model.sketches.take(near, axis=1).take(parts.row.indices % DIMENSIONS, axis=0)
    _apply_signs(parts.row.indices, by_entry)
    left = np.vstack((cosines[near] - parts.by_entry().lost_at_unit_length((by_entry, 1.0)), cosines[near]))
    weights = _weight(cosines)
    change, total = _weight(left) - weights[near], 1.0 + weights.sum()
    summed = total * model.evidence[NEIGHBOURS] + change @ model.surprises[near]
    return summed / (total + change.sum(axis=1, keepdims=True)), left.max(axis=1, initial=0.0)


def _weight(cosines: Any) -> Any:
    return np.exp(SHARPNESS * (np.minimum(cosines, 1.0) - 0.5)) * (cosines > LEAST_COSINE)


@entry
def _apply_signs(indices: Indices, lines: Singles) -> None:
    for i in range(len(indices)):
        for place in range(lines.shape[1]):
            lines[i, place] *= sign_of(indices[i])


@entry
def _score_each(fields: tuple[Any, ...], signals: Singles, nearest: Doubles, scores: Singles) -> None:
    model = AutoTaggerModel(*fields)
    for part in range(len(scores)):
        for place in range(len(_MEASURED)):
            for k in range(scores.shape[1]):
                model.evidence[_MEASURED[place], k] = signals[place, part, k]
        derive_signals(model, nearest[part])
        mix_signals(model, scores[part])

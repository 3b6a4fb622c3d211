"""The weights that all items share, with their full covariance.

A *loading* is a vector over them. The one at work is `vectors[0]`.
"""

from onebit.engine.arrays import Doubles, Flags, Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import add_vector, assign, fill, inner, list_non_zero
from onebit.recommender.auto.model import (
    CARRIED,
    EXPECTED,
    FIRST_FEATURE,
    FORMER,
    INTERCEPT,
    LEVERAGE,
    WEIGHT_VARIANCE,
    AutoRecommenderModel,
)

INTERCEPT_VARIANCE, CARRIED_VARIANCE, START_WEIGHT_VARIANCE = 9.0, 1.0, 1.0
START_COUNT = 2.0
"""When the weights' variance is estimated, its start counts as this many well-known weights."""
LARGEST_VARIANCE = 50.0


@kernel
def side_of(model: AutoRecommenderModel) -> int:
    return FIRST_FEATURE + int(model.anchors.shape[1])


@kernel
def load_item(model: AutoRecommenderModel, item: int, features: Singles) -> None:
    loading = model.vectors[0]
    loading[INTERCEPT], loading[CARRIED] = 1.0, model.records[FORMER, item]
    assign(loading[FIRST_FEATURE : side_of(model)], 1.0, features)


@kernel
def load_move(model: AutoRecommenderModel, item: int, features: Singles) -> None:
    """From an item's anchor to these features."""
    loading = model.vectors[0]
    loading[INTERCEPT] = loading[CARRIED] = 0.0
    for j in range(model.anchors.shape[1]):
        loading[FIRST_FEATURE + j] = features[j] - model.anchors[item, j]


@routine
def loaded_moments(model: AutoRecommenderModel) -> tuple[float, float]:
    """The mean and variance of the loading times the weights. It leaves their covariance in `vectors[1]`."""
    loading, direction = model.vectors[0, : side_of(model)], model.vectors[1]
    for j in range(len(loading)):
        direction[j] = inner(loading, model.covariance[j])
    return inner(loading, model.weights), max(inner(loading, direction), 0.0)


@routine
def predict_item(model: AutoRecommenderModel, item: int) -> None:
    load_item(model, item, model.anchors[item])
    model.records[EXPECTED, item], model.records[LEVERAGE, item] = loaded_moments(model)


@routine
def add_evidence(model: AutoRecommenderModel, curvature: float, shift: float) -> None:
    """Along the loading. The weights follow at the next `solve`."""
    loading = model.vectors[0, : side_of(model)]
    add_vector(model.shifts[: len(loading)], shift, loading)
    for j in range(len(loading)):
        add_vector(model.precision[j, : len(loading)], curvature * loading[j], loading)


@routine
def pass_on(model: AutoRecommenderModel, curvature: float, shift: float, live: Flags) -> None:
    """`add_evidence`, with a Kalman step for the weights and for what they expect of the live items."""
    records, direction = model.records, model.vectors[1, : side_of(model)]
    add_evidence(model, curvature, shift)
    mean, variance = loaded_moments(model)
    gain = 1.0 / max(1.0 + curvature * variance, 1e-9)
    step, shrink = gain * (shift - curvature * mean), gain * curvature
    for j in range(len(direction)):
        model.weights[j] += step * direction[j]
        add_vector(model.covariance[j, : len(direction)], -shrink * direction[j], direction)
    for k in model.slots[: list_non_zero(model.cached_at, model.slots)]:
        if not live[k]:
            model.cached_at[k] = 0
        else:
            shared = _at_anchor(model, k, direction)
            records[EXPECTED, k] += step * shared
            records[LEVERAGE, k] = max(records[LEVERAGE, k] - shrink * shared * shared, 0.0)


@routine
def diffuse(model: AutoRecommenderModel, variance: float) -> None:
    """Weaken the evidence as if the weights had moved by the loading times a number of this variance."""
    loading, direction = model.vectors[0, : side_of(model)], model.vectors[1, : side_of(model)]
    for j in range(len(loading)):
        direction[j] = inner(loading, model.precision[j])
    gain = variance / (1.0 + variance * max(inner(loading, direction), 0.0))
    add_vector(model.shifts[: len(loading)], -gain * inner(loading, model.shifts), direction)
    for j in range(len(loading)):
        add_vector(model.precision[j, : len(loading)], -gain * direction[j], direction)


@routine
def solve(model: AutoRecommenderModel) -> None:
    """The weights and their covariance from prior and evidence, by Gauss-Jordan elimination."""
    side, matrix = side_of(model), model.covariance
    for j in range(side):
        assign(matrix[j], 1.0, model.precision[j])
        fixed = INTERCEPT_VARIANCE if j == INTERCEPT else CARRIED_VARIANCE
        matrix[j, j] += 1.0 / (fixed if j < FIRST_FEATURE else model.totals[WEIGHT_VARIANCE])
    for j in range(side):
        pivot, matrix[j, j] = 1.0 / matrix[j, j], 1.0
        assign(matrix[j, :side], pivot, matrix[j])
        for i in range(side):
            if i != j:
                factor, matrix[i, j] = matrix[i, j], 0.0
                add_vector(matrix[i, :side], -factor, matrix[j])
    fill(model.weights, 0.0)
    for j in range(side):
        add_vector(model.weights[:side], model.shifts[j], matrix[j])
    for k in range(len(model.cached_at)):
        if model.cached_at[k]:
            predict_item(model, k)


@routine
def estimate_weight_variance(model: AutoRecommenderModel) -> float:
    """MacKay's step: the weights' sum of squares over how many of them the data has determined."""
    squares, determined = START_COUNT * START_WEIGHT_VARIANCE, START_COUNT
    for j in range(FIRST_FEATURE, side_of(model)):
        squares += model.weights[j] ** 2
        determined += max(1.0 - model.covariance[j, j] / model.totals[WEIGHT_VARIANCE], 0.0)
    return min(squares / determined, LARGEST_VARIANCE)


@kernel
def _at_anchor(model: AutoRecommenderModel, item: int, vector: Doubles) -> float:
    carried = vector[CARRIED] * model.records[FORMER, item]
    return float(vector[INTERCEPT] + carried + inner(model.anchors[item], vector[FIRST_FEATURE:]))

"""An item's main effect on the log-odds: a linear function of its features, plus a random offset.

Each item's counts are summed up by a Gaussian *site*, exp(shift x - curvature x^2 / 2) in its effect x.
Given the sites the posterior is exact: with the offsets integrated out, only the shared weights
need a covariance matrix. Weight 0 is the intercept, and weight j + 1 belongs to item feature j.
"""

from onebit.engine.arrays import Doubles, Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import add_vector, assign, fill, inner
from onebit.recommender.auto.logistic import posterior_mode, sigmoid
from onebit.recommender.auto.model import (
    BLOCK,
    CURVATURE,
    EXPECTED,
    LEVERAGE,
    OFFSET_VARIANCE,
    PULLS,
    SHIFT,
    WEIGHT_VARIANCE,
    YESES,
    AutoRecommenderModel,
)

INTERCEPT_VARIANCE = 9.0
START_WEIGHT_VARIANCE = 1.0
START_COUNT = 2.0
"""When the weights' variance is estimated, its start counts as this many well-known weights."""
USUAL_OFFSET_VARIANCE, UNEXPLAINED = 0.4, 0.2
"""Where there are features, they are expected to leave only the second number's share of the first."""
OFFSET_HYPERPRIOR = 0.2
"""The variance of that expectation."""
LEAST_OFFSET_VARIANCE, LARGEST_VARIANCE = 0.04, 50.0


@kernel
def usual_offset(model: AutoRecommenderModel) -> float:
    return USUAL_OFFSET_VARIANCE * (UNEXPLAINED if model.traits.shape[1] else 1.0)


@kernel
def main_effect(model: AutoRecommenderModel, item: int, expected: float) -> tuple[float, float, float]:
    """The posterior mean, given what the shared weights expect, and the variance's own and shared parts."""
    records, offset = model.records, model.totals[OFFSET_VARIANCE]
    shrinkage = 1.0 / (1.0 + offset * records[CURVATURE, item])
    mean = shrinkage * (expected + offset * records[SHIFT, item])
    return mean, shrinkage * offset, shrinkage * shrinkage * records[LEVERAGE, item]


@routine
def count(model: AutoRecommenderModel, item: int, pulls: float, yeses: float) -> None:
    """Add to an item's counts, and pass the change in its site on to all items by one Kalman step."""
    records, features, direction = model.records, model.traits[item], model.direction
    records[PULLS, item] += pulls
    records[YESES, item] += yeses
    old_curvature, old_shift = _site_message(model, item, model.totals[OFFSET_VARIANCE])
    _renew_site(model, item)
    curvature, shift = _site_message(model, item, model.totals[OFFSET_VARIANCE])
    curvature, shift = curvature - old_curvature, shift - old_shift
    _add_evidence(model, features, curvature, shift)
    for j in range(_side(model)):
        direction[j] = linear(model.covariance[j], features)
    gain = 1.0 / (1.0 + curvature * records[LEVERAGE, item])
    step, shrink = gain * (shift - curvature * records[EXPECTED, item]), gain * curvature
    for j in range(_side(model)):
        model.weights[j] += step * direction[j]
        add_vector(model.covariance[j, : _side(model)], -shrink * direction[j], direction)
    for k in range(len(model.traits)):
        shared = linear(direction, model.traits[k])
        records[EXPECTED, k] += step * shared
        records[LEVERAGE, k] = max(records[LEVERAGE, k] - shrink * shared * shared, 0.0)


@routine
def refit(model: AutoRecommenderModel, kept: float) -> None:
    """Keep this share of the evidence, estimate the two variances, renew every site, and solve afresh."""
    records = model.records
    offset = _estimate_offset_variance(model)
    weight_variance = _estimate_weight_variance(model)
    for k in range(len(model.traits)):
        if records[PULLS, k] > 0.0:
            # The totals are about to fade as a whole, which is right only for items that have gone.
            curvature, shift = _site_message(model, k, model.totals[OFFSET_VARIANCE])
            _renew_site(model, k)
            for field in (PULLS, YESES, CURVATURE, SHIFT):
                records[field, k] *= kept
            new_curvature, new_shift = _site_message(model, k, offset)
            _add_evidence(model, model.traits[k], new_curvature / kept - curvature, new_shift / kept - shift)
    for j in range(_side(model)):
        model.shifts[j] *= kept
        assign(model.precision[j, : _side(model)], kept, model.precision[j])
    model.totals[OFFSET_VARIANCE], model.totals[WEIGHT_VARIANCE] = offset, weight_variance
    solve(model)


@routine
def solve(model: AutoRecommenderModel) -> None:
    """The shared weights and their covariance from prior and evidence, by Gauss-Jordan elimination."""
    side, matrix = _side(model), model.covariance
    for j in range(side):
        assign(matrix[j], 1.0, model.precision[j])
        matrix[j, j] += 1.0 / (model.totals[WEIGHT_VARIANCE] if j else INTERCEPT_VARIANCE)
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
    for k in range(len(model.traits)):
        predict_item(model, k)


@routine
def predict_item(model: AutoRecommenderModel, item: int) -> None:
    """Work out what the shared weights expect of an item, and the variance of that."""
    features = model.traits[item]
    for j in range(_side(model)):
        model.direction[j] = linear(model.covariance[j], features)
    model.records[EXPECTED, item] = linear(model.weights, features)
    model.records[LEVERAGE, item] = max(linear(model.direction, features), 0.0)


@kernel
def _side(model: AutoRecommenderModel) -> int:
    return 1 + min(int(model.traits.shape[1]), BLOCK)


@kernel
def linear(weights: Doubles, features: Singles) -> float:
    return float(weights[0] + inner(features[:BLOCK], weights[1:]))


@kernel
def _site_message(model: AutoRecommenderModel, item: int, offset: float) -> tuple[float, float]:
    """The curvature and shift that reach the shared weights from an item's site."""
    shrinkage = 1.0 / (1.0 + offset * model.records[CURVATURE, item])
    return shrinkage * model.records[CURVATURE, item], shrinkage * model.records[SHIFT, item]


@routine
def _renew_site(model: AutoRecommenderModel, item: int) -> None:
    """Fit the site at the mode of the item's counts times what all other items say of it."""
    records, offset = model.records, model.totals[OFFSET_VARIANCE]
    curvature, shift = _site_message(model, item, offset)
    without = 1.0 / max(1.0 - curvature * records[LEVERAGE, item], 1e-9)
    mean = without * (records[EXPECTED, item] - shift * records[LEVERAGE, item])
    pulls, yeses = records[PULLS, item], records[YESES, item]
    variance = offset + without * records[LEVERAGE, item]
    mode = posterior_mode(mean, variance, pulls, yeses, main_effect(model, item, records[EXPECTED, item])[0])
    chance = sigmoid(mode)
    records[CURVATURE, item] = pulls * chance * (1.0 - chance)
    records[SHIFT, item] = records[CURVATURE, item] * mode + yeses - pulls * chance


@routine
def _add_evidence(model: AutoRecommenderModel, features: Singles, curvature: float, shift: float) -> None:
    for j in range(_side(model)):
        value = float(features[j - 1]) if j else 1.0
        model.shifts[j] += shift * value
        model.precision[j, 0] += curvature * value
        add_vector(model.precision[j, 1 : _side(model)], curvature * value, features)


@routine
def _estimate_offset_variance(model: AutoRecommenderModel) -> float:
    """A step of Fisher scoring on the sites' marginal likelihood."""
    records, offset = model.records, model.totals[OFFSET_VARIANCE]
    slope, information = (usual_offset(model) - offset) / OFFSET_HYPERPRIOR, 1.0 / OFFSET_HYPERPRIOR
    for k in range(len(model.traits)):
        curvature, shift = _site_message(model, k, offset)
        residual = shift - curvature * records[EXPECTED, k]
        usual_square = curvature * max(1.0 - curvature * records[LEVERAGE, k], 0.0)
        slope += 0.5 * (residual * residual - usual_square)
        information += 0.5 * usual_square * usual_square
    stepped = min(max(offset + slope / information, offset / 1.5), offset * 1.5)
    return float(min(max(stepped, LEAST_OFFSET_VARIANCE), LARGEST_VARIANCE))


@routine
def _estimate_weight_variance(model: AutoRecommenderModel) -> float:
    """MacKay's step: the weights' sum of squares over how many of them the data has determined."""
    squares, determined = START_COUNT * START_WEIGHT_VARIANCE, START_COUNT
    for j in range(1, _side(model)):
        squares += model.weights[j] ** 2
        determined += max(1.0 - model.covariance[j, j] / model.totals[WEIGHT_VARIANCE], 0.0)
    return min(squares / determined, LARGEST_VARIANCE)

"""An item's main effect: a linear function of its features, plus a random offset.

Each item's counts are summed up by a Gaussian *site*, exp(shift x - curvature x^2 / 2) in its effect x at
its anchor. Given the sites the posterior is exact: with the offsets integrated out, only the shared weights
need a covariance matrix. What an item earns away from its anchor is evidence on those weights alone.
"""

from onebit.engine.arrays import Flags, Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.rows import add_vector, assign
from onebit.recommender.auto.likelihood import as_counts, forecast, posterior_mode, sigmoid
from onebit.recommender.auto.model import (
    CURVATURE,
    EXPECTED,
    FIRST_FEATURE,
    LEVERAGE,
    MOVED,
    NOISE,
    OFFSET_VARIANCE,
    PULLS,
    SHIFT,
    WEIGHT_VARIANCE,
    YESES,
    AutoRecommenderModel,
)
from onebit.recommender.auto.shared_weights import (
    LARGEST_VARIANCE,
    add_evidence,
    estimate_weight_variance,
    load_item,
    load_move,
    loaded_moments,
    pass_on,
    predict_item,
    side_of,
    solve,
)

USUAL_OFFSET_VARIANCE, UNEXPLAINED = 0.4, 0.2
"""Where there are features, they are expected to leave only the second number's share of the first."""
OFFSET_HYPERPRIOR = 0.2
"""The variance of that expectation."""
LEAST_OFFSET_VARIANCES, FEW_ITEMS = (0.002, 0.04), 20.0
"""A few items cannot show that they are all alike. Beyond so many, the least falls from the second number."""

Effect = tuple[float, float, float]
"""A posterior mean, and the parts of its variance that are the item's own and the shared weights'."""


@kernel
def usual_offset(model: AutoRecommenderModel) -> float:
    return USUAL_OFFSET_VARIANCE * (UNEXPLAINED if model.traits.shape[1] else 1.0)


@kernel
def posterior(offset: float, curvature: float, shift: float, expected: float, leverage: float) -> Effect:
    shrinkage = 1.0 / (1.0 + offset * curvature)
    return shrinkage * (expected + offset * shift), shrinkage * offset, shrinkage * shrinkage * leverage


@kernel
def anchored_effect(model: AutoRecommenderModel, item: int, expected: float, leverage: float) -> Effect:
    records, offset = model.records, model.totals[OFFSET_VARIANCE]
    return posterior(offset, records[CURVATURE, item], records[SHIFT, item], expected, leverage)


@kernel
def main_effect(model: AutoRecommenderModel, item: int) -> Effect:
    """Of an item whose cache is up to date."""
    if model.records[MOVED, item]:
        return effect_at(model, item, model.traits[item])
    return anchored_effect(model, item, model.records[EXPECTED, item], model.records[LEVERAGE, item])


@routine
def effect_at(model: AutoRecommenderModel, item: int, features: Singles) -> Effect:
    """With any features, and from no cache."""
    records, offset = model.records, model.totals[OFFSET_VARIANCE]
    shrinkage = 1.0 / (1.0 + offset * records[CURVATURE, item])
    load_item(model, item, features)
    loading = model.vectors[0, : side_of(model)]
    assign(loading[:FIRST_FEATURE], shrinkage, loading)
    add_vector(loading[FIRST_FEATURE:], shrinkage - 1.0, model.anchors[item])
    mean, shared = loaded_moments(model)
    return mean + shrinkage * offset * records[SHIFT, item], shrinkage * offset, shared


@routine
def count(model: AutoRecommenderModel, item: int, pulls: float, yeses: float, live: Flags) -> None:
    """Add to an item's counts, and pass the change in its site on to all items."""
    records = model.records
    records[PULLS, item] += pulls
    records[YESES, item] += yeses
    if pulls < 0.0:  # A no may have faded, or have counted for less than it now would.
        records[PULLS, item] = max(records[PULLS, item], records[YESES, item], 0.0)
    old_curvature, old_shift = site_message(model, item, model.totals[OFFSET_VARIANCE])
    _renew_site(model, item)
    curvature, shift = site_message(model, item, model.totals[OFFSET_VARIANCE])
    load_item(model, item, model.anchors[item])
    pass_on(model, curvature - old_curvature, shift - old_shift, live)


@routine
def count_moved(model: AutoRecommenderModel, item: int, curvature: float, shift: float, live: Flags) -> None:
    """Take in a site at an item's present traits, and move its anchor to the weighted mean.

    The two sites are exactly one at the new anchor, times one on the difference between their features.
    """
    records, offset, anchor = model.records, model.totals[OFFSET_VARIANCE], model.anchors[item]
    old_curvature, old_shift = site_message(model, item, offset)
    share = curvature / (records[CURVATURE, item] + curvature + 1e-300)
    load_move(model, item, model.traits[item])
    pass_on(model, (1.0 - share) * curvature, (1.0 - share) * shift - share * records[SHIFT, item], live)
    load_item(model, item, anchor)
    pass_on(model, -old_curvature, -old_shift, live)
    for j in range(len(anchor)):
        anchor[j] += share * (model.traits[item, j] - anchor[j])
    records[CURVATURE, item] += curvature
    records[SHIFT, item] += shift
    new_curvature, new_shift = site_message(model, item, offset)
    load_item(model, item, anchor)
    pass_on(model, new_curvature, new_shift, live)
    predict_item(model, item)
    mode = anchored_effect(model, item, records[EXPECTED, item], 0.0)[0]
    slope = records[SHIFT, item] - records[CURVATURE, item] * mode
    pulls, yeses = as_counts(records[CURVATURE, item], slope, mode, model.totals[NOISE])
    if model.totals[NOISE] == 0.0 and not 0.0 <= yeses <= pulls:  # The same slope, from one kind of outcome.
        pulls = abs(slope) / sigmoid(mode if slope < 0.0 else -mode)
        yeses = pulls * (slope > 0.0)
    records[PULLS, item], records[YESES, item] = pulls, yeses


@routine
def refit(model: AutoRecommenderModel, kept: float) -> None:
    """Keep this share of the evidence, estimate the two variances, renew every site, and solve afresh."""
    records = model.records
    predict_played(model)
    offset, weight_variance = _estimate_offset_variance(model), estimate_weight_variance(model)
    for k in range(len(model.traits)):
        if records[PULLS, k] > 0.0:
            # The totals are about to fade as a whole, which is right only for items that have gone.
            curvature, shift = site_message(model, k, model.totals[OFFSET_VARIANCE])
            _renew_site(model, k)
            for field in (PULLS, YESES, CURVATURE, SHIFT):
                records[field, k] *= kept
            new_curvature, new_shift = site_message(model, k, offset)
            load_item(model, k, model.anchors[k])
            add_evidence(model, new_curvature / kept - curvature, new_shift / kept - shift)
    for j in range(side_of(model)):
        model.shifts[j] *= kept
        assign(model.precision[j, : side_of(model)], kept, model.precision[j])
    model.totals[OFFSET_VARIANCE], model.totals[WEIGHT_VARIANCE] = offset, weight_variance
    solve(model)


@routine
def predict_played(model: AutoRecommenderModel) -> None:
    for k in range(len(model.traits)):
        if model.records[PULLS, k] > 0.0 and not model.cached_at[k]:
            predict_item(model, k)


@kernel
def site_message(model: AutoRecommenderModel, item: int, offset: float) -> tuple[float, float]:
    """The curvature and shift that reach the shared weights from an item's site."""
    shrinkage = 1.0 / (1.0 + offset * model.records[CURVATURE, item])
    return shrinkage * model.records[CURVATURE, item], shrinkage * model.records[SHIFT, item]


@routine
def _renew_site(model: AutoRecommenderModel, item: int) -> None:
    """Fit the site at the mode of the item's counts times what all other items say of it."""
    records, offset, noise = model.records, model.totals[OFFSET_VARIANCE], model.totals[NOISE]
    pulls, yeses = records[PULLS, item], records[YESES, item]
    mode = anchored_effect(model, item, records[EXPECTED, item], 0.0)[0]
    if noise == 0.0:  # A Gaussian's site is the same wherever it is fitted.
        curvature, shift = site_message(model, item, offset)
        without = 1.0 / max(1.0 - curvature * records[LEVERAGE, item], 1e-9)
        mean = without * (records[EXPECTED, item] - shift * records[LEVERAGE, item])
        mode = posterior_mode(mean, offset + without * records[LEVERAGE, item], pulls, yeses, mode)
    one = forecast(mode, 0.0, noise)
    records[CURVATURE, item] = pulls * one.information
    records[SHIFT, item] = records[CURVATURE, item] * mode + one.slope * (yeses - pulls * one.mean)


@routine
def _estimate_offset_variance(model: AutoRecommenderModel) -> float:
    """A step of Fisher scoring on the sites' marginal likelihood."""
    records, offset, played = model.records, model.totals[OFFSET_VARIANCE], 0.0
    slope, information = (usual_offset(model) - offset) / OFFSET_HYPERPRIOR, 1.0 / OFFSET_HYPERPRIOR
    for k in range(len(model.traits)):
        curvature, shift = site_message(model, k, offset)
        played += curvature > 0.0
        residual = shift - curvature * records[EXPECTED, k]
        usual_square = curvature * max(1.0 - curvature * records[LEVERAGE, k], 0.0)
        slope += 0.5 * (residual * residual - usual_square)
        information += 0.5 * usual_square * usual_square
    stepped = min(max(offset + slope / information, offset / 1.5), offset * 1.5)
    least = max(LEAST_OFFSET_VARIANCES[1] * FEW_ITEMS / max(played, FEW_ITEMS), LEAST_OFFSET_VARIANCES[0])
    return float(min(max(stepped, least), LARGEST_VARIANCE))

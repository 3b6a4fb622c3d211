"""Item features, centred and scaled so that one prior suits them whatever their units."""

import math

from onebit.engine.arrays import Singles
from onebit.engine.compiler import kernel, routine
from onebit.recommender.auto.model import CENTRE, FACTOR, LENGTH, AutoRecommenderModel

CLIP = 8.0


@routine
def measure_columns(model: AutoRecommenderModel, items: Singles, anew: bool) -> None:
    """Fix each column's scale once it varies, or all of them `anew`, so that items have length about 1.

    A column's size is sqrt(sum d^4 / sum d^2) over the deviations d: near 1 for a flag, however rare.
    """
    centres, factors, squared_length = model.columns[CENTRE], model.columns[FACTOR], 0.0
    if anew:
        model.totals[LENGTH] = 0.0
    for j in range(items.shape[1]):
        if anew:
            total = 0.0
            for k in range(len(items)):
                total += float(items[k, j]) - float(items[0, j])
            centres[j], factors[j] = items[0, j] + total / len(items), 0.0
        if factors[j] == 0.0:
            squares, fourths = 0.0, 0.0
            for k in range(len(items)):
                square = (items[k, j] - centres[j]) ** 2
                squares += square
                fourths += square * square
            if fourths > 0.0:
                factors[j] = math.sqrt(squares / fourths)
                squared_length += squares * factors[j] ** 2 / len(items)
    if model.totals[LENGTH] == 0.0:
        model.totals[LENGTH] = math.sqrt(squared_length)


@kernel
def scale_item(model: AutoRecommenderModel, raw: Singles, features: Singles) -> bool:
    """Scale one item's `raw` features into `features`, and say whether that changed them."""
    changed, length = False, model.totals[LENGTH] or 1.0
    for j in range(len(features)):
        old, value = features[j], (raw[j] - model.columns[CENTRE, j]) * model.columns[FACTOR, j]
        features[j] = min(max(value, -CLIP), CLIP) / length
        changed |= features[j] != old
    return changed

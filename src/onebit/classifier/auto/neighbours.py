"""Nearest-neighbour signals: the feedback on the stored rows closest to this one."""

import math

import numpy as np

from onebit.classifier.auto.memory import FAR, cosine_with, prefetch_stored, store, used
from onebit.classifier.auto.model import (
    ACTION,
    CONFIRMED,
    DIMENSIONS,
    KERNEL,
    LIKEST_NO,
    LIKEST_YES,
    LOCAL_UNCERTAINTY,
    NEAREST,
    REFUSED,
    RIGHT,
    AutoModel,
)
from onebit.classifier.auto.posteriors import Feedback, Surprise, before_and_after
from onebit.classifier.auto.projection import add_to
from onebit.engine.arrays import Indices, Singles
from onebit.engine.compiler import routine
from onebit.engine.fastmath import exp_negative
from onebit.engine.rows import Row, dot_all_singles, fill
from onebit.engine.simd import LANES, at_most, load, lowest_bit, minimum, spread
from onebit.engine.simd import store as store_lanes

GROUPS = 32
"""With an embedder there are twice as many, since the projection then shortlists less surely."""
GLOBAL_SHARPNESS, LOCAL_SHARPNESS = 3.0, 3.0
RATE = 3.2
SURE = 0.9
"""A yes is not stored if the kernel learner already gave it this probability."""
UNCONFIRMED = 0.03
WORTH_STORING, SETTLED = 0.05, 0.8
"""Silence is stored if it is worth this much of an answer, and counts as one if it leaves this belief."""


@routine
def neighbour_signals(model: AutoModel, row: Row, unit: Row) -> None:
    distances = model.distances[: used(model)[0]]
    _measure(model, row, distances)
    typical = model.typical_distance[0] + 1e-30
    radius = _radius(distances, model.query[1, : 2 * GROUPS if model.embedding_width else GROUPS])
    sharpness = GLOBAL_SHARPNESS / typical + LOCAL_SHARPNESS / (max(radius, 0.0) + 0.01 * typical)
    nearby = model.nearby[: _list_within(distances, radius, model.nearby)]
    closeness = model.closeness[: len(nearby)]
    for n in range(len(nearby)):
        prefetch_stored(model, nearby[n])
        closeness[n] = max(distances[np.uint32(nearby[n])], 0.0)  # Rounding can take it below.
    for n in range(len(nearby)):
        closeness[n] = exp_negative(np.float32(min(sharpness * closeness[n], 40.0)))

    evidence, confirmed = model.evidence, 0.0
    dot_all_singles(model.coefficients, Row(nearby, closeness), evidence[KERNEL])
    for k in range(evidence.shape[1]):
        evidence[CONFIRMED, k] = evidence[REFUSED, k] = evidence[LIKEST_YES, k] = evidence[LIKEST_NO, k] = 0.0
        evidence[NEAREST, k] = typical
    for i in range(len(unit.indices)):
        model.spread_out[np.uint32(unit.indices[i])] = unit.values[i]
    for n in range(len(nearby)):  # Yeses and noes come in no order, so it takes no branch on them.
        place = np.uint32(nearby[n])
        action, right = model.points[place, ACTION], model.points[place, RIGHT]
        confirmed += closeness[n] * right
        if action >= 0:
            played, likest = np.uint64(action), np.uint64(LIKEST_YES if right else LIKEST_NO)
            evidence[np.uint64(CONFIRMED if right else REFUSED), played] += closeness[n]
            nearest = evidence[NEAREST, played]
            evidence[NEAREST, played] = min(nearest, distances[place] + np.float32(FAR * (1 - right)))
            # The projection only shortlists rows: a text or an embedding has far more dimensions than it.
            evidence[likest, played] = max(evidence[likest, played], cosine_with(model, nearby[n]))
    for index in unit.indices:
        model.spread_out[np.uint32(index)] = 0.0
    for k in range(evidence.shape[1]):
        evidence[LOCAL_UNCERTAINTY, k] = 1.0 / math.sqrt(1.0 + confirmed + evidence[REFUSED, k])
        if evidence[CONFIRMED, k] > 0.0:
            evidence[CONFIRMED, k] = math.log(1.0 + evidence[CONFIRMED, k] / UNCONFIRMED)
        if evidence[REFUSED, k] > 0.0:
            evidence[REFUSED, k] = -math.log(1.0 + evidence[REFUSED, k])
        evidence[NEAREST, k] = -math.sqrt(max(evidence[NEAREST, k], 0.0) / typical)
        evidence[LIKEST_YES, k] = evidence[LIKEST_YES, k] ** 4
        evidence[LIKEST_NO, k] = -(evidence[LIKEST_NO, k] ** 4)


@routine
def learn_neighbours(model: AutoModel, row: Row, feedback: Feedback, surprise: Surprise) -> None:
    """A gradient step in the kernel's space, which stores the row."""
    before, after = before_and_after(model, KERNEL, feedback)
    yes = surprise.yes > 0.0
    foreseen = yes and before[feedback.action] > SURE
    if not foreseen and surprise.yes + surprise.no > WORTH_STORING:
        is_settled = surprise.after > SETTLED if yes else surprise.after < 1.0 - SETTLED and surprise.no > 0.5
        place = store(model, row, feedback.action if is_settled else -1, yes and is_settled)
        coefficients = model.coefficients[place]
        for k in range(len(coefficients)):
            step = RATE * (after[k] - before[k])
            coefficients[k] = step if abs(step) > 1e-9 else 0.0  # Subnormal numbers are slow.


@routine
def _measure(model: AutoModel, row: Row, distances: Singles) -> None:
    query = model.query[0]
    fill(query, 0.0)
    for i in range(len(row.indices)):
        add_to(model, row.indices[i], row.values[i], query)
    # |q - p|^2 = |q|^2 + |p|^2 - 2 q.p, so a dimension in which the query is 0 costs nothing.
    active, factors, count, own = model.nearby, model.query[1], 0, np.float32(0.0)
    for j in range(DIMENSIONS):
        active[count], factors[count] = j, -2.0 * query[j]
        count += query[j] != 0.0
        own += query[j] * query[j]
    active[count], factors[count] = DIMENSIONS, 1.0
    dot_all_singles(model.projected, Row(active[: count + 1], factors), distances)
    for i in range(len(distances)):
        distances[i] += own


@routine
def _list_within(distances: Singles, radius: np.float32, places: Indices) -> int:
    """Returns how many there are."""
    count, whole, limit = 0, len(distances) // 64 * 64, spread(radius)
    for start in range(0, whole, 64):
        within = 0
        for i in range(0, 64, LANES):
            within |= at_most(load(distances, start + i), limit) << i
        while within:
            places[np.uint32(count)] = start + lowest_bit(within)
            count, within = count + 1, within & (within - 1)
    for place in range(whole, len(distances)):
        places[np.uint32(count)] = place
        count += distances[np.uint32(place)] <= radius
    return count


@routine
def _radius(distances: Singles, minima: Singles) -> np.float32:
    """The mean of the least distance in each interleaved group, unsorted: with 32, about the 25th least."""
    groups = len(minima)
    if len(distances) < 2 * groups:
        return np.float32(FAR / 2.0)
    for i in range(0, groups, 2 * LANES):
        low = high = spread(math.inf)
        for start in range(i, len(distances) // groups * groups, groups):
            low, high = minimum(low, load(distances, start)), minimum(high, load(distances, start + LANES))
        store_lanes(minima, i, low)
        store_lanes(minima, i + LANES, high)
    total = 0.0
    for i in range(len(minima)):
        total += minima[i]
    # Rounding must not exclude rows that are all equally far.
    return np.float32((total + 1e-6 * abs(total)) / groups)

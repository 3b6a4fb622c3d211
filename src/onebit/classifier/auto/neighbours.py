"""Nearest-neighbour signals: the feedback on the stored rows closest to this one."""

import math

import numpy as np

from onebit.classifier.auto.memory import FAR, cosine_with, store, used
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
from onebit.engine.arrays import Singles
from onebit.engine.compiler import routine
from onebit.engine.fastmath import exp_negative
from onebit.engine.rows import Row, add_vector, fill

GROUPS = 32
"""With an embedder there are twice as many, since the projection then shortlists less surely."""
GLOBAL_SHARPNESS, LOCAL_SHARPNESS = 3.0, 3.0
RATE = 3.2
SURE, SURE_OF_ALL = 0.9, 0.99
"""A yes is not stored if the kernel learner, or the whole mixture, already gave it this probability."""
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
    count = 0
    for place in range(len(distances)):  # With no branch, which would often be mispredicted.
        model.nearby[np.uint32(count)] = place
        count += distances[place] <= radius

    evidence, confirmed = model.evidence, 0.0
    for signal in (KERNEL, CONFIRMED, REFUSED, LIKEST_YES, LIKEST_NO):
        fill(evidence[signal], 0.0)
    fill(evidence[NEAREST], 1.0)
    for i in range(len(unit.indices)):
        model.spread_out[unit.indices[i]] = unit.values[i]
    for place in model.nearby[:count]:
        distance = max(distances[place], 0.0)  # Rounding can take it below.
        closeness = exp_negative(np.float32(min(sharpness * distance, 40.0)))
        add_vector(evidence[KERNEL], closeness, model.coefficients[place])
        action, right = model.points[place, ACTION], model.points[place, RIGHT]
        confirmed += closeness * right
        if action >= 0:
            evidence[CONFIRMED if right else REFUSED, action] += closeness
            # The projection only shortlists rows: a text or an embedding has far more dimensions than it.
            likeness = max(cosine_with(model, place), 0.0) ** 4
            if right:
                evidence[NEAREST, action] = min(evidence[NEAREST, action], distance / typical)
                evidence[LIKEST_YES, action] = max(evidence[LIKEST_YES, action], likeness)
            else:
                evidence[LIKEST_NO, action] = min(evidence[LIKEST_NO, action], -likeness)
    for index in unit.indices:
        model.spread_out[index] = 0.0
    for k in range(evidence.shape[1]):
        evidence[LOCAL_UNCERTAINTY, k] = 1.0 / math.sqrt(1.0 + confirmed + evidence[REFUSED, k])
        if evidence[CONFIRMED, k] > 0.0:
            evidence[CONFIRMED, k] = math.log(1.0 + evidence[CONFIRMED, k] / UNCONFIRMED)
        if evidence[REFUSED, k] > 0.0:
            evidence[REFUSED, k] = -math.log(1.0 + evidence[REFUSED, k])
        evidence[NEAREST, k] = -math.sqrt(evidence[NEAREST, k])


@routine
def learn_neighbours(model: AutoModel, row: Row, feedback: Feedback, surprise: Surprise) -> None:
    """A gradient step in the kernel's space, which stores the row."""
    before, after = before_and_after(model, KERNEL, feedback)
    yes = surprise.yes > 0.0
    foreseen = yes and (before[feedback.action] > SURE or surprise.before > SURE_OF_ALL)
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
    active, count, own = model.nearby, 0, np.float32(0.0)
    for j in range(DIMENSIONS):
        active[count] = j
        count += query[j] != 0.0
        own += query[j] * query[j]
    lengths, factors = model.projected[DIMENSIONS], model.query[1]
    for i in range(len(distances)):
        distances[i] = lengths[i] + own
    for n in range(count + 3):  # Four dimensions go in a pass, and the last pass is padded.
        active[n] = active[n] if n < count else 0
        factors[n] = -2.0 * query[active[n]] if n < count else 0.0
    for n in range(0, count, 4):
        a, b = model.projected[active[n]], model.projected[active[n + 1]]
        c, d = model.projected[active[n + 2]], model.projected[active[n + 3]]
        by_a, by_b, by_c, by_d = factors[n], factors[n + 1], factors[n + 2], factors[n + 3]
        for i in range(len(distances)):
            distances[i] += by_a * a[i] + by_b * b[i] + by_c * c[i] + by_d * d[i]


@routine
def _radius(distances: Singles, minima: Singles) -> np.float32:
    """The mean of the least distance in each interleaved group, unsorted: with 32, about the 25th least."""
    groups = len(minima)
    if len(distances) < 2 * groups:
        return np.float32(FAR / 2.0)
    fill(minima, math.inf)
    for start in range(0, len(distances) - groups + 1, groups):
        block = distances[start : start + groups]
        for i in range(groups):
            minima[i] = block[i] if block[i] < minima[i] else minima[i]
    total = 0.0
    for i in range(len(minima)):
        total += minima[i]
    # Rounding must not exclude rows that are all equally far.
    return np.float32((total + 1e-6 * abs(total)) / groups)

"""What each score loses without each part of a row, in one pass.

Each signal is worked out as rescoring would, but the nearest stored rows stay those of the whole row.
"""

import math
from typing import Any

import numpy as np

from onebit.classifier.auto import model as fields
from onebit.classifier.auto.discriminant import discriminant_signal
from onebit.classifier.auto.memory import used
from onebit.classifier.auto.model import ACTION, DIMENSIONS, FACTORS, LENGTH, RANK, RIGHT, START, AutoModel
from onebit.classifier.auto.neighbours import GLOBAL_SHARPNESS, GROUPS, LOCAL_SHARPNESS, UNCONFIRMED, _radius
from onebit.classifier.auto.pairs import multiply, products
from onebit.classifier.auto.projection import add_to
from onebit.engine.arrays import Doubles, Flags, Indices, Singles
from onebit.engine.compiler import routine, step
from onebit.engine.fastmath import exp_negative
from onebit.engine.parts import Parts
from onebit.engine.rows import Row, add_vector, dot_all_singles, fill

_MOST_NEIGHBOURS = DIMENSIONS
"""There are about 25, unless many stored rows are equally far. A line of `query` has room for these."""


def pushes(model: AutoModel, parts: Parts, allowed: Flags) -> Doubles:
    """The row must be the last that was scored."""
    weights, count = model.mixture * model.gains, parts.count
    lengths = np.sqrt(np.maximum(model.tallies[fields.SQUARED_LENGTH], 1e-30))
    by_description = weights[fields.DESCRIPTION] * model.evidence[fields.NEWNESS] + model.unfaded_weight
    lost = parts.lost_at_unit_length(
        (model.weights[fields.SOFTMAX], weights[fields.SOFTMAX]),
        (model.weights[fields.HINGE], weights[fields.HINGE]),
        (model.sums, weights[fields.CENTROID] / lengths),
        (
            model.described,
            by_description,
        ),
    )
    # Kernels cannot allocate. The first five of `lines` are room to work in.
    curved = np.zeros((len(allowed), count + 1), np.float32)
    by_neighbour = np.empty((2, _MOST_NEIGHBOURS, count + 2), np.float32)
    shifts, lines = np.zeros((DIMENSIONS, count + 2), np.float32), np.empty((7, count + 1), np.float32)
    lines[5], lines[6] = 1.0 - parts.kept, parts.stretch
    room = np.empty((4, len(parts.owners)), np.int32), np.empty(len(parts.owners), np.float32)
    given = *parts.row, parts.owners, parts.length, weights
    _score_curved(tuple(model), *given, curved, by_neighbour, shifts, lines, *room)
    lost += (curved[:, count:] - curved[:, :count]).T
    return lost - lost @ (allowed / np.count_nonzero(allowed))[:, None]  # As `score` centres them.


@step
def _score_curved(
    packed: tuple[Any, ...],
    indices: Indices,
    values: Singles,
    owners: Indices,
    length: float,
    weights: Doubles,
    scores: Singles,
    by_neighbour: Singles,
    shifts: Singles,
    lines: Singles,
    room: Indices,
    room_values: Singles,
) -> None:
    """`scores` is actions x parts: the other signals' sum without each part, and last without none."""
    model, row = AutoModel(*packed), Row(indices, values)
    faded, stretch, distances, cosines = lines[5], lines[6], by_neighbour[0], by_neighbour[1]
    count, sharpness = _shortlist(model)
    _measure(model, row, owners, faded, shifts, distances[:count])
    _compare(model, row, owners, length, stretch, cosines[:count])
    for n in range(count):
        action = model.points[model.nearby[n], ACTION]
        is_first = action >= 0
        for earlier in range(n):
            is_first &= model.points[model.nearby[earlier], ACTION] != action
        if is_first:
            _add_votes(model, action, count, sharpness, by_neighbour, weights, lines, scores[action])
        closeness = lines[0]
        _closeness(sharpness, distances[n], closeness)
        for k, coefficient in enumerate(model.coefficients[model.nearby[n]]):
            if coefficient != 0.0:
                add_vector(scores[k], np.float32(weights[fields.KERNEL] * coefficient), closeness)
    _add_leading(model, row, owners, faded, weights, lines[0], room, room_values, scores)
    model.assessed[0] = 0


@routine
def _shortlist(model: AutoModel) -> tuple[int, float]:
    """Fill in `nearby` again, and give its length and the kernel's sharpness."""
    distances, typical, count = model.distances[: used(model)[0]], model.typical_distance[0] + 1e-30, 0
    radius = _radius(distances, model.query[1, :GROUPS])
    for place in range(len(distances) - 1, -1, -1):
        if distances[place] <= radius and count < _MOST_NEIGHBOURS:
            model.nearby[count] = place
            count += 1
    return count, GLOBAL_SHARPNESS / typical + LOCAL_SHARPNESS / (max(radius, 0.0) + 0.01 * typical)


@routine
def _measure(
    model: AutoModel, row: Row, owners: Indices, faded: Singles, shifts: Singles, distances: Singles
) -> None:
    """Each neighbour's squared distance from the row without each part."""
    none, twice = len(faded) - 1, model.query[1]
    for i in range(len(owners)):
        add_to(model, row.indices[i], row.values[i], shifts[:, owners[i]])
    for n in range(len(distances)):
        fill(distances[n], model.distances[model.nearby[n]])
    for j in range(DIMENSIONS):
        shift, embedded, position = shifts[j], shifts[j, none + 1], np.float32(0.0)
        for part in range(len(shift)):
            position += shift[part]
        shift[none] = 0.0
        for part in range(none):
            shift[part] += faded[part] * embedded
        for n in range(len(distances)):
            twice[n] = np.float32(2.0) * (position - model.projected[j, model.nearby[n]])
        for part in range(none):
            for n in range(len(distances) if shift[part] != 0.0 else 0):
                distances[n, part] += shift[part] * (shift[part] - twice[n])


@routine
def _compare(
    model: AutoModel, row: Row, owners: Indices, length: float, stretch: Singles, cosines: Singles
) -> None:
    """Each neighbour's cosine with the row without each part."""
    for i in range(len(owners)):
        model.spread_out[row.indices[i]] = i + 1
    for n in range(len(cosines)):
        point, line, squares = model.points[model.nearby[n]], cosines[n], np.float32(1e-30)
        fill(line, 0.0)
        is_whole = point[START] >= model.counts[fields.WRITTEN] - model.pool
        for i in range(point[START], point[START] + point[LENGTH] * is_whole):
            stored = np.uint64(i & (model.pool - 1))
            value, at = model.pool_values[stored], np.int32(model.spread_out[model.pool_indices[stored]])
            squares += value * value
            if at > 0:
                line[owners[at - 1]] += value * row.values[at - 1]
        rest, shrink = np.float32(0.0), np.float32(1.0 / (length * math.sqrt(squares)))
        for part in range(len(stretch)):
            rest += line[part]
        line[len(stretch) - 1], embedded = 0.0, line[len(stretch)]
        for part in range(len(stretch)):
            line[part] = shrink * (stretch[part] * (rest - line[part]) + embedded)
    for index in row.indices:
        model.spread_out[index] = 0.0


@routine
def _closeness(sharpness: float, distances: Singles, closeness: Singles) -> None:
    for part in range(len(closeness)):
        closeness[part] = exp_negative(np.float32(min(sharpness * max(distances[part], 0.0), 40.0)))


@routine
def _add_votes(
    model: AutoModel,
    action: int,
    count: int,
    sharpness: float,
    by_neighbour: Singles,
    weights: Doubles,
    lines: Singles,
    scores: Singles,
) -> None:
    """The signals of the neighbours on which this action was played."""
    closeness, votes, likest, nearest = lines[0], lines[1], lines[2], lines[3]
    typical, zero = np.float32(model.typical_distance[0] + 1e-30), np.float32(0.0)
    for right in range(2):
        fill(votes, 0.0)
        fill(likest, 0.0)
        fill(nearest, float(typical))
        voters = 0
        for n in range(count):
            if (
                model.points[model.nearby[n], ACTION] == action
                and model.points[model.nearby[n], RIGHT] == right
            ):
                distances, cosines, voters = by_neighbour[0, n], by_neighbour[1, n], voters + 1
                _closeness(sharpness, distances, closeness)
                for part in range(len(scores)):
                    votes[part] += closeness[part]
                    likest[part] = max(likest[part], cosines[part])
                    nearest[part] = min(nearest[part], max(distances[part], zero))
        for part in range(len(scores) if voters else 0):
            if right:
                scores[part] += (
                    weights[fields.CONFIRMED] * math.log(np.float32(1.0 + votes[part] / UNCONFIRMED))
                    + weights[fields.LIKEST_YES] * likest[part] ** 4
                    - weights[fields.NEAREST] * math.sqrt(nearest[part] / typical)
                )
            else:
                scores[part] -= (
                    weights[fields.REFUSED] * math.log(np.float32(1.0 + votes[part]))
                    + weights[fields.LIKEST_NO] * likest[part] ** 4
                )


@routine
def _add_leading(
    model: AutoModel,
    row: Row,
    owners: Indices,
    faded: Singles,
    weights: Doubles,
    touches: Singles,
    room: Indices,
    values: Singles,
    scores: Singles,
) -> None:
    """The pairs and the discriminant read few columns, so they are scored anew without each of those."""
    places, indices, is_factor, is_leading = room[0], room[1], room[2], room[3]
    none, few, best = len(faded) - 1, 0, 0
    # With an embedder the discriminant reads only the embedding, which no other part changes.
    leading = 0 if model.embedding_width else model.counts[fields.WHITENED_COLUMNS]
    for index in row.indices:
        best += 0 < model.features[index, RANK] <= FACTORS
    for i in range(len(owners)):
        is_factor[i] = (
            0 < model.features[row.indices[i], RANK] <= (FACTORS if best == FACTORS else DIMENSIONS)
        )
        is_leading[i] = 0 < row.indices[i] <= leading
    for signal, reads in ((fields.PAIRS, is_factor), (fields.DISCRIMINANT, is_leading)):
        fill(touches, 0.0)
        few = 0
        for i in range(len(owners)):
            if reads[i] or (signal == fields.PAIRS and model.features[row.indices[i], RANK] > 0):
                places[few] = i
                few += 1
            if reads[i] and owners[i] < none:
                touches[owners[i]] = 1.0
        whole, line, weight = model.scores[1], model.evidence[signal], np.float32(weights[signal])
        for k in range(len(whole)):
            whole[k] = line[k]
        for part in range(none):
            if touches[part]:
                length = 0
                for i in places[:few]:
                    gain = 1.0 - faded[part] if owners[i] > none else 1.0
                    indices[length], values[length] = row.indices[i], gain * row.values[i]
                    length += owners[i] != part
                rest = Row(indices[:length], values[:length])
                if signal == fields.PAIRS:
                    multiply(model, rest)
                    dot_all_singles(model.pair_weights, products(model)[0], line)
                else:
                    discriminant_signal(model, rest, rest)
                for k in range(len(whole)):
                    scores[k, part] += weight * (line[k] - whole[k])

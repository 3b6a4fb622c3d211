"""Scaling from past rows only. It goes by the values, never by whether they came dense or sparse.

A column that varies and is non-zero in most rows is *centred*: it becomes its distance from its running
mean, in units of its running mean deviation. Any other column (words, categories, rare counts) keeps
its zeros, so sparse rows stay sparse: it is divided by its usual size, and weighs more the rarer it is.
"""

import math
from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.classification import Scaling
from onebit.engine.compiler import kernel
from onebit.engine.rows import RawRow, Row, squared_norm
from onebit.engine.state import FEATURES, Array

CLIP = 6.0
"""The largest scaled value, in spreads. In the statistics, an outlier counts as twice this at most."""
MEMORY = 10_000.0
"""The statistics cover about this many of a column's latest values."""
YOUNG = 8.0
YOUNG_RATIO = 30.0
"""In its first YOUNG changes, a column's spread is cut to this multiple of each change.
Clipping cannot contain an outlier among the very first values; this forgets it."""
MEAN_DEVIATION = 0.8
"""Of a standard normal variable."""
LARGEST = 1e300
UNSCALED_RANGE = 1e12
"""Unscaled sizes are kept between this and its inverse, which keeps single-precision scores finite."""

# The fields of a column's record.
CENTRE, SPREAD, COUNT, NONZERO, PREVIOUS, CHANGES, PLACE = range(7)
# The fields of `totals`.
ROWS, CENTRED = range(2)


class Scaler(NamedTuple):
    columns: Doubles
    centred: Indices
    """The centred columns. PLACE is a column's position here plus 1, or else 0."""
    totals: Longs
    centred_values: Doubles
    row_indices: Indices
    row_values: Singles
    enabled: bool
    unit_rows: bool


LAYOUT = {
    "columns": Array((FEATURES, 7), np.float64),
    "centred": Array((FEATURES,), np.int32),
    "totals": Array((2,), np.int64),
    "centred_values": Array((FEATURES,), np.float64, scratch=True),
    "row_indices": Array((FEATURES,), np.int32, scratch=True),
    "row_values": Array((FEATURES,), np.float32, scratch=True),
}
EXTRA_FEATURES = 1
"""A scaled row starts with a constant at index 0, and holds column j at index j + 1."""


def check(scaler: Scaler) -> None:
    """Raise ValueError unless the list of centred columns and their places agree."""
    places = scaler.columns[:, PLACE]
    count = np.count_nonzero(places)
    centred = scaler.centred[:count]
    if not (
        count == scaler.totals[CENTRED]
        and np.all((centred >= 0) & (centred < len(places) - EXTRA_FEATURES))
        and np.array_equal(places[centred], np.arange(1, count + 1))
    ):
        raise ValueError("the scaler's columns are inconsistent")


@kernel
def prepare(scaler: Scaler, raw: RawRow, observe: bool) -> Row:
    """The row that a policy sees, in the scaler's own buffers. With `observe` it then counts as past."""
    length = _scale(scaler, raw, observe) if scaler.enabled else _copy(scaler, raw)
    row = Row(scaler.row_indices[:length], scaler.row_values[:length])
    if scaler.enabled and scaler.unit_rows:
        shrink = np.float32(1.0 / math.sqrt(squared_norm(row)))
        for i in range(length):
            row.values[i] *= shrink
    return row


@kernel
def _copy(scaler: Scaler, raw: RawRow) -> int:
    length = 0
    for i in range(len(raw.indices)):
        if abs(raw.values[i]) >= 1.0 / UNSCALED_RANGE:
            length = _emit(scaler, length, raw.indices[i], _clip(raw.values[i], UNSCALED_RANGE))
    return length


@kernel
def _scale(scaler: Scaler, raw: RawRow, observe: bool) -> int:
    rows, centred = float(scaler.totals[ROWS] + 1), scaler.totals[CENTRED]
    for place in range(centred):
        scaler.centred_values[place] = raw.absent
    length = _emit(scaler, 0, 0, 1.0)
    for i in range(len(raw.indices)):
        column, value = scaler.columns[raw.indices[i]], _clip(raw.values[i], LARGEST)
        if column[PLACE] > 0.0:
            scaler.centred_values[int(column[PLACE]) - 1] = value
        elif abs(value) > 0.0:
            size = _in_spreads(column, value) if column[COUNT] > 0.0 else math.copysign(1.0, value)
            length = _emit(scaler, length, raw.indices[i] + 1, size * _rarity(column[NONZERO] + 1.0, rows))
            if observe:
                _observe_uncentred(scaler, raw.indices[i], value, rows)
    # Backwards, since a column that leaves is replaced by the last.
    for place in range(centred - 1, -1, -1):
        index, value = scaler.centred[place], scaler.centred_values[place]
        column = scaler.columns[index]
        if not math.isnan(value):
            length = _emit(scaler, length, index + 1, MEAN_DEVIATION * _in_spreads(column, value))
            if observe:
                _observe_centred(column, value)
        if observe and 3.0 * column[NONZERO] < rows:
            _stop_centring(scaler, place)
    if observe:
        scaler.totals[ROWS] += 1
    return length


@kernel
def _emit(scaler: Scaler, length: int, index: int, value: float) -> int:
    scaler.row_indices[length], scaler.row_values[length] = index, value
    return length + 1


@kernel
def _clip(value: float, limit: float) -> float:
    """NaN stays NaN."""
    return limit if value > limit else (-limit if value < -limit else value)


@kernel
def _in_spreads(column: Doubles, value: float) -> float:
    deviation = value - column[CENTRE]
    return _clip(deviation / column[SPREAD], CLIP) if deviation != 0.0 else 0.0


@kernel
def _rarity(nonzero: float, rows: float) -> float:
    return math.log(1.0 + rows / nonzero)


@kernel
def _observe_spread(column: Doubles, value: float, change: float) -> float:
    """Move the spread towards this value's deviation, and return the step that the centre may take."""
    if column[CHANGES] < YOUNG and change > 0.0:
        column[CHANGES] += 1.0
        reach = YOUNG_RATIO * change
        if column[SPREAD] > reach:
            column[SPREAD] = reach
            if column[PLACE] > 0.0:
                column[CENTRE] = value + _clip(column[CENTRE] - value, reach)
    deviation = value - column[CENTRE]
    if column[SPREAD] > 0.0:
        deviation = _clip(deviation, 2.0 * CLIP * column[SPREAD])
    column[COUNT] = min(column[COUNT] + 1.0, MEMORY)
    rate = 1.0 / column[COUNT]
    column[SPREAD] += rate * (abs(deviation) - column[SPREAD])
    column[NONZERO] += value != 0.0
    column[PREVIOUS] = value
    return rate * deviation


@kernel
def _observe_centred(column: Doubles, value: float) -> None:
    step = _observe_spread(column, value, abs(value - column[PREVIOUS]))
    column[CENTRE] += step


@kernel
def _observe_uncentred(scaler: Scaler, index: int, value: float, rows: float) -> None:
    column = scaler.columns[index]
    previous = column[PREVIOUS]
    _observe_spread(column, value, abs(value))
    if 2.0 * column[NONZERO] > rows and previous != 0.0 and previous != value:
        scaler.centred[scaler.totals[CENTRED]] = index
        scaler.totals[CENTRED] += 1
        column[PLACE] = scaler.totals[CENTRED]
        _restart(column, (value + previous) / 2.0, abs(value - previous) / 2.0, 2.0)


@kernel
def _stop_centring(scaler: Scaler, place: int) -> None:
    scaler.totals[CENTRED] -= 1
    leaving, last = scaler.columns[scaler.centred[place]], scaler.centred[scaler.totals[CENTRED]]
    scaler.centred[place], scaler.columns[last, PLACE] = last, place + 1
    leaving[PLACE] = 0.0
    _restart(leaving, 0.0, 0.0, 0.0)


@kernel
def _restart(column: Doubles, centre: float, spread: float, count: float) -> None:
    column[CENTRE], column[SPREAD], column[COUNT], column[CHANGES] = centre, spread, count, 0.0


SCALING = Scaling(Scaler, prepare)

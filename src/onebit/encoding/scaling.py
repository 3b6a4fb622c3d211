"""Scaling from past rows only. It goes by the values, never by the kind of array that held them.

A column that varies and is non-zero in most rows is *centred*: it becomes its distance from its running
mean, in units of its running mean deviation. Any other column (words, categories, rare counts) keeps
its zeros, so sparse rows stay sparse: it is divided by its usual size, and weighs more the rarer it is.
Rows that all come sparse and of length 1, as TF-IDF does, are already weighted, and are left so.

A *run* is a stretch of a column's values that its statistics do not fit: far outside its spread, or bunched
well within it. After a long run, as from junk or a change of unit, the statistics restart from the run's.
"""

import math
from typing import NamedTuple

import numpy as np

from onebit.encoding.names import GRAM, LIGHT
from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.compiler import kernel, routine
from onebit.engine.fastmath import rough_log
from onebit.engine.rounds import Scaling
from onebit.engine.rows import RawRow, Row, fill, squared_norm
from onebit.engine.simd import prefetch
from onebit.engine.state import FEATURES, Array

CLIP = 6.0
"""The largest scaled value, in spreads. In the statistics, an outlier counts as twice this at most."""
MEMORY = 10_000.0
"""The statistics cover about this many of a column's latest sampled values."""
EARLY_ROWS, SAMPLED, SETTLED = 256.0, 0.0625, 12.0
"""After the early rows only this share of rows moves the statistics, which is most of the cost.
An uncentred column learns from every value until it has had SETTLED of them."""
GOLDEN = (math.sqrt(5.0) - 1.0) / 2.0
YOUNG = 8.0
YOUNG_RATIO = 30.0
"""In its first YOUNG changes, a column's spread is cut to this multiple of each change.
Clipping cannot contain an outlier among the very first values; this forgets it sooner than a run would."""
PROBED = 1.0 / 128.0
"""A centred column's run can begin only in this share of rows, so that most rows pay nothing for runs."""
FAR, MISFIT = 2.0, 4.0
"""At most half of any column's values are FAR spreads out. A spread that is MISFIT times off is wrong."""
RUN_ROWS, RUN_VALUES = 128.0, 32.0
"""A run restarts the statistics once it spans about this many rows, and has this many values."""
PATIENCE_GAIN, PATIENCE_KEPT = 4.0, 63.0 / 64.0
"""It must also be this many times as long as the column's earlier runs, which fade with each probe.
So a column that comes in bursts, or has a rare second mode, is left alone."""
FLAT = 32.0
"""A run with this many times less spread than its column looks constant when scaled."""
MEAN_DEVIATION = 0.8
"""Of a standard normal variable."""
SMALLEST, LARGEST = 1e-300, 1e300
WEIGHTED_LENGTH = 16.0
"""Beside the constant 1, which in a text should count as no more than a common word."""
EMBEDDING_SHARE = 0.83
"""An embedding's length, in a row of length 1."""
UNSCALED_RANGE = 1e12
"""Unscaled sizes are kept between this and its inverse, which keeps single-precision scores finite."""
CACHED_COLUMNS = 2048
"""The factors of more columns than this do not stay in the nearest cache."""

# The fields of a column's record.
CENTRE, SPREAD, COUNT, NONZERO, PREVIOUS, CHANGES = range(6)
# The fields of its run, after CENTRE and SPREAD. RISE is the mean change, and STEP its mean size.
LENGTH, FAR_SHARE, LATEST, STEP, RISE, PATIENCE = range(2, 8)
# The fields of `totals`.
ROWS, CENTRED = range(2)


class Scaler(NamedTuple):
    columns: Doubles
    runs: Doubles
    factors: Doubles
    """For a settled uncentred column, what its values are multiplied by and clipped at. The factor is 0
    until then, and during a run; for a centred column it is -1 less the column's place in `centred`."""
    centred: Indices
    totals: Longs
    centred_values: Doubles
    row_indices: Indices
    row_values: Singles
    enabled: bool
    unit_rows: bool
    embedding_width: int
    """This many first columns are an embedding, which is scaled as one."""


LAYOUT = {
    "columns": Array((FEATURES, 6), np.float64),
    "runs": Array((FEATURES, 8), np.float64),
    "factors": Array((FEATURES, 2), np.float64),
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
    places = np.maximum(-scaler.factors[:, 0], 0)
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
    if not scaler.enabled:
        length = _copy(scaler, raw, 0, 1.0)
    elif _comes_weighted(scaler, raw):
        length = _copy(scaler, raw, _emit(scaler, 0, 0, 1.0), WEIGHTED_LENGTH)
    else:
        rest = len(raw.indices)
        while rest > 0 and raw.indices[rest - 1] < scaler.embedding_width:
            rest -= 1
        length = _scale(scaler, RawRow(raw.indices[:rest], raw.values[:rest], raw.absent), observe)
        if rest < len(raw.indices):
            gain = math.sqrt(
                squared_norm(Row(scaler.row_indices, scaler.row_values[:length]))
                / (EMBEDDING_SHARE**-2 - 1.0)
            )
            for i in range(rest, len(raw.indices)):
                length = _emit(scaler, length, raw.indices[i] + 1, gain * raw.values[i])
    row = Row(scaler.row_indices[:length], scaler.row_values[:length])
    if scaler.enabled and scaler.unit_rows:
        shrink = np.float32(1.0 / math.sqrt(squared_norm(row)))
        for i in range(length):
            row.values[i] *= shrink
    return row


@kernel
def _comes_weighted(scaler: Scaler, raw: RawRow) -> bool:
    """Whether this row, like all before it, is an array's, mostly zeros, and of length 1 (or empty)."""
    if scaler.totals[ROWS] > 0 or raw.absent != 0.0:
        return False
    squared_length, nonzero = 0.0, 0
    for i in range(len(raw.values)):
        squared_length += raw.values[i] * raw.values[i]
        nonzero += raw.values[i] != 0.0
    return nonzero == 0 or (abs(squared_length - 1.0) < 0.01 and 4 * nonzero < len(scaler.factors))


@kernel
def _copy(scaler: Scaler, raw: RawRow, shift: int, gain: float) -> int:
    indices, values, zeros = scaler.row_indices[shift:], scaler.row_values[shift:], 0
    for i in range(len(raw.indices)):  # As if all were kept, which makes a loop that vectorises.
        indices[i], values[i] = raw.indices[i] + shift, gain * _clip(raw.values[i], UNSCALED_RANGE)
        zeros += not abs(raw.values[i]) >= 1.0 / UNSCALED_RANGE
    if zeros == 0:
        return shift + len(raw.indices)
    length = 0
    for i in range(len(raw.indices)):
        indices[length], values[length] = indices[i], values[i]
        length += abs(raw.values[i]) >= 1.0 / UNSCALED_RANGE
    return shift + length


@kernel
def _scale(scaler: Scaler, raw: RawRow, observe: bool) -> int:
    rows, centred = float(scaler.totals[ROWS] + 1), scaler.totals[CENTRED]
    # The golden ratio picks rows evenly, and never in step with data that repeats.
    phase = 0.0 if rows <= EARLY_ROWS else rows * GOLDEN - math.floor(rows * GOLDEN)
    sampled = observe and phase < SAMPLED
    fill(scaler.centred_values[:centred], raw.absent)
    if len(scaler.factors) > CACHED_COLUMNS:
        for i in range(len(raw.indices)):
            prefetch(scaler.factors[np.uint32(raw.indices[i])], 0)
    length = _emit(scaler, 0, 0, 1.0)
    for i in range(len(raw.indices)):
        index, value = np.uint32(raw.indices[i]), raw.values[i]
        factor = scaler.factors[index, 0]
        if factor < 0.0:
            scaler.centred_values[np.uint32(np.int32(-1.0 - factor))] = value
        elif value == LIGHT:
            length = _emit(scaler, length, index + 1, value)
        elif abs(value) > 0.0:
            scaled = _clip(value * factor, scaler.factors[index, 1])
            if sampled or factor == 0.0:
                column = scaler.columns[index]
                stands_for = 1.0 if factor == 0.0 or rows <= EARLY_ROWS else 1.0 / SAMPLED
                rarity = _rarity(column[NONZERO] + stands_for, rows)
                if factor == 0.0:
                    scaled = rarity * (
                        _in_spreads(column, value) if column[COUNT] else math.copysign(1.0, value)
                    )
                if observe:
                    column[NONZERO] += stands_for
                    _observe_uncentred(scaler, index, _clip(value, LARGEST), rows, rarity)
            length = _emit(scaler, length, index + 1, scaled * GRAM if value == GRAM else scaled)
    for place in range(centred):
        index, value = np.uint32(scaler.centred[place]), scaler.centred_values[place]
        if not math.isnan(value):
            column = scaler.columns[index]
            length = _emit(scaler, length, index + 1, MEAN_DEVIATION * _in_spreads(column, value))
            if observe:
                column[NONZERO] += value != 0.0
                if phase < PROBED or scaler.runs[index, LENGTH] > 0.0:
                    _follow_centred(column, scaler.runs[index], _clip(value, LARGEST))
    if sampled:
        # Backwards, since a column that leaves is replaced by the last.
        for place in range(centred - 1, -1, -1):
            column, value = scaler.columns[scaler.centred[place]], scaler.centred_values[place]
            if 3.0 * column[NONZERO] < rows:
                _stop_centring(scaler, place)
            elif not math.isnan(value):
                _observe_centred(column, _clip(value, LARGEST))
    if observe:  # Or else nothing is written, since threads may share the statistics.
        scaler.totals[ROWS] += 1
    return length


@kernel
def _emit(scaler: Scaler, length: int, index: int | np.uint32, value: float) -> int:
    scaler.row_indices[np.uint64(length)], scaler.row_values[np.uint64(length)] = index, value
    return length + 1


@kernel
def _clip(value: float, limit: float) -> float:
    value = value if value < limit else limit
    return value if value > -limit else -limit


@kernel
def _in_spreads(column: Doubles, value: float) -> float:
    deviation = value - column[CENTRE]
    return _clip(deviation / (column[SPREAD] + SMALLEST), CLIP)


@kernel
def _rarity(nonzero: float, rows: float) -> float:
    return rough_log(1.0 + rows / nonzero)


@kernel
def _observe_spread(column: Doubles, value: float, change: float, centred: bool) -> float:
    """Move the spread towards this value's deviation, and return the step that the centre may take."""
    if column[CHANGES] < YOUNG and change > 0.0:
        column[CHANGES] += 1.0
        reach = YOUNG_RATIO * change
        if column[SPREAD] > reach:
            column[SPREAD], column[COUNT] = reach, 2.0
            if centred:
                column[CENTRE] = value + _clip(column[CENTRE] - value, reach)
    deviation = value - column[CENTRE]
    # A spread that starts far too small must be free to jump, while there is time to undo an outlier.
    if column[SPREAD] > 0.0 and column[CHANGES] > YOUNG / 2.0:
        deviation = _clip(deviation, 2.0 * CLIP * column[SPREAD])
    column[COUNT] = min(column[COUNT] + 1.0, MEMORY)
    rate = 1.0 / column[COUNT]
    column[SPREAD] += rate * (abs(deviation) - column[SPREAD])
    column[PREVIOUS] = value
    return float(rate * deviation)


@kernel
def _observe_centred(column: Doubles, value: float) -> None:
    step = _observe_spread(column, value, abs(value - column[PREVIOUS]), True)
    column[CENTRE] += step


@kernel
def _observe_uncentred(scaler: Scaler, index: np.uint32, value: float, rows: float, rarity: float) -> None:
    column = scaler.columns[index]
    previous = column[PREVIOUS]
    _observe_spread(column, value, abs(value), False)
    if column[COUNT] >= SETTLED:
        in_run = _follow_uncentred(column, scaler.runs[index], abs(value), rows)
        scaler.factors[index, 0] = 0.0 if in_run else rarity / (column[SPREAD] + SMALLEST)
        scaler.factors[index, 1] = rarity * CLIP
    if 2.0 * column[NONZERO] > rows and previous != 0.0 and previous != value:
        scaler.centred[scaler.totals[CENTRED]] = index
        scaler.totals[CENTRED] += 1
        scaler.factors[index, 0] = -scaler.totals[CENTRED]
        _restart(column, (value + previous) / 2.0, abs(value - previous) / 2.0, 2.0)
        scaler.runs[index, LENGTH] = 0.0


@routine
def _follow_centred(column: Doubles, run: Doubles, value: float) -> None:
    """Begin, lengthen or end the column's run."""
    spread = column[SPREAD]
    far = 1.0 if abs(value - column[CENTRE]) > FAR * spread else 0.0
    if run[LENGTH] == 0.0:
        run[CENTRE], run[SPREAD], run[LENGTH], run[FAR_SHARE] = value, 0.0, 1.0, far
        run[LATEST], run[STEP], run[RISE] = value, 0.0, 0.0
        run[PATIENCE] *= PATIENCE_KEPT
        return
    rate, deviation = 1.0 / run[LENGTH], value - run[CENTRE]
    bunched = abs(deviation) < spread and MISFIT * run[SPREAD] < spread
    # A zero is the same in every unit, so it says nothing. The latest values count most, to end promptly.
    if value != 0.0:
        run[FAR_SHARE] += max(rate / 2.0, 0.125) * (far - run[FAR_SHARE])
    if not (bunched or run[FAR_SHARE] > 0.5):
        _end_run(run, run[SPREAD] > 0.0)
        return
    step = value - run[LATEST]
    if run[LENGTH] > YOUNG and run[SPREAD] > 0.0:
        limit = 2.0 * CLIP * run[SPREAD]
        deviation, step = _clip(deviation, limit), _clip(step, limit)
    run[LENGTH] += 1.0
    run[CENTRE] += deviation / run[LENGTH]
    run[SPREAD] += rate * (abs(deviation) - run[SPREAD])
    run[STEP] += rate * (abs(step) - run[STEP])
    run[RISE] += rate * (step - run[RISE])
    run[LATEST] = value
    if run[LENGTH] >= max(RUN_ROWS, run[PATIENCE]):
        restart = _needs_restart(column, run)
        if restart:
            # Values that each stay near the last are worth fewer.
            count = max(2.0, RUN_ROWS * min(1.0, run[STEP] / run[SPREAD]))
            column[CENTRE], column[SPREAD], column[COUNT] = run[CENTRE], run[SPREAD], count
        _end_run(run, restart)


@kernel
def _needs_restart(column: Doubles, run: Doubles) -> bool:
    if run[SPREAD] == 0.0:
        return False
    if 2.0 * run[STEP] > run[SPREAD]:
        return True
    # Small steps are a drift, which the statistics follow by themselves unless scaling has lost sight of it.
    # A clock or a sorted column looks flat in time too, but keeps its direction.
    clipped = abs(run[CENTRE] - column[CENTRE]) > CLIP * column[SPREAD]
    flat = FLAT * run[SPREAD] < column[SPREAD] and 2.0 * abs(run[RISE]) < run[STEP]
    return bool(clipped or flat)


@routine
def _follow_uncentred(column: Doubles, run: Doubles, size: float, rows: float) -> bool:
    """The same for the sizes of non-zero values. Returns whether a run goes on."""
    spread = column[SPREAD]
    if run[LENGTH] == 0.0:
        run[PATIENCE] *= PATIENCE_KEPT
        if spread < MISFIT * size and size < MISFIT * spread:
            return False
        run[SPREAD] = size
    run[LENGTH] += 1.0
    run[SPREAD] += _clip(size - run[SPREAD], 2.0 * CLIP * run[SPREAD]) / run[LENGTH]
    if not (FAR * max(size, run[SPREAD]) < spread or FAR * min(size, run[SPREAD] / FAR) > spread):
        _end_run(run, True)
    elif run[LENGTH] >= max(RUN_VALUES, RUN_ROWS * column[NONZERO] / rows, run[PATIENCE]):
        column[SPREAD], column[COUNT] = run[SPREAD], RUN_VALUES
        _end_run(run, True)
    return bool(run[LENGTH] > 0.0)


@kernel
def _end_run(run: Doubles, remember: bool) -> None:
    if remember:
        run[PATIENCE] = max(run[PATIENCE], PATIENCE_GAIN * run[LENGTH])
    run[LENGTH] = 0.0


@kernel
def _stop_centring(scaler: Scaler, place: int) -> None:
    scaler.totals[CENTRED] -= 1
    leaving, last = scaler.centred[place], scaler.centred[scaler.totals[CENTRED]]
    scaler.centred[place], scaler.factors[last, 0] = last, -1.0 - place
    scaler.factors[leaving, 0] = 0.0
    _restart(scaler.columns[leaving], 0.0, 0.0, 0.0)
    scaler.runs[leaving, LENGTH] = 0.0


@kernel
def _restart(column: Doubles, centre: float, spread: float, count: float) -> None:
    column[CENTRE], column[SPREAD], column[COUNT], column[CHANGES] = centre, spread, count, 0.0


@kernel
def prepare_with_constant(scaler: Scaler, raw: RawRow, observe: bool) -> Row:
    """The same, but an unscaled row starts with the constant too."""
    if scaler.enabled:
        return prepare(scaler, raw, observe)
    length = _copy(scaler, raw, _emit(scaler, 0, 0, 1.0), 1.0)
    return Row(scaler.row_indices[:length], scaler.row_values[:length])


SCALING = Scaling(Scaler, prepare)
SCALING_WITH_CONSTANT = Scaling(Scaler, prepare_with_constant)

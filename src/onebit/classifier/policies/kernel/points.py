"""Storing points, and dropping them."""

import numpy as np

from onebit.classifier.policies.kernel.model import (
    DROPPED,
    HEAD,
    STORED,
    STORED_ENTRIES,
    WAITING,
    KernelModel,
)
from onebit.engine.compiler import kernel
from onebit.engine.rounds import Storage
from onebit.engine.rows import Row, fingerprint

SWEEP_SHARE = 16
"""A sweep moves every point, so it waits until one in this many has been dropped."""


@kernel
def used(model: KernelModel) -> tuple[int, int]:
    return model.counts[STORED], model.counts[STORED_ENTRIES]


STORAGE = Storage(used, points_per_update=2)


@kernel
def store(model: KernelModel, action: int, coefficient: float, row: Row) -> None:
    """score[action] += coefficient * k(row, .), and past the budget the action's oldest point goes."""
    if coefficient == 0.0:
        return
    new = model.counts[STORED]
    _write(model, new, action, coefficient, row)
    # Under a budget a point's age counts, so a row that comes again is a new point.
    same = _earlier_copy(model, new) if model.budget == 0 else -1
    if same >= 0:
        model.coefficients[same] += coefficient
        return
    model.counts[STORED], model.counts[STORED_ENTRIES] = new + 1, model.tail_ends[new]
    if model.budget > 0:
        _keep_to_budget(model, action)
    if model.counts[WAITING] * SWEEP_SHARE > model.counts[STORED]:
        _sweep(model)


def forget(model: KernelModel, action: int) -> None:
    actions = model.actions[: model.counts[STORED]]
    model.counts[WAITING] += np.count_nonzero(actions == action)
    actions[actions == action] = DROPPED


@kernel
def _write(model: KernelModel, point: int, action: int, coefficient: float, row: Row) -> None:
    for j in range(len(model.heads)):
        model.heads[j, point] = 0.0
    end, norm = model.counts[STORED_ENTRIES], 0.0
    for i in range(len(row.indices)):
        index, value = row.indices[i], row.values[i]
        if index < HEAD:
            model.heads[index, point] = value
        else:
            model.tail_indices[end], model.tail_values[end] = index, value
            end += 1
            norm += np.float64(value) * np.float64(value)
    model.actions[point], model.coefficients[point] = action, coefficient
    model.tail_ends[point], model.tail_norms[point] = end, norm
    model.fingerprints[point] = fingerprint(row, np.uint64(action)) >> 1


@kernel
def _earlier_copy(model: KernelModel, new: int) -> int:
    """A point with the same row and action, or -1."""
    found, mark = np.int32(-1), model.fingerprints[new]
    for point in range(new):
        found = max(found, np.int32(point if model.fingerprints[point] == mark else -1))
    return int(found) if found >= 0 and _same(model, int(found), new) else -1


@kernel
def _same(model: KernelModel, old: int, new: int) -> bool:
    old_start, new_start = model.tail_ends[old - 1] if old > 0 else 0, model.tail_ends[new - 1]
    length = model.tail_ends[new] - new_start
    if model.actions[old] != model.actions[new] or model.tail_ends[old] - old_start != length:
        return False
    differences = 0
    for j in range(len(model.heads)):
        differences += model.heads[j, old] != model.heads[j, new]
    for i in range(length):
        differences += model.tail_indices[old_start + i] != model.tail_indices[new_start + i]
        differences += model.tail_values[old_start + i] != model.tail_values[new_start + i]
    return differences == 0


@kernel
def _keep_to_budget(model: KernelModel, action: int) -> None:
    held = 0
    for point in range(model.counts[STORED]):
        held += model.actions[point] == action
    if held > model.budget:
        oldest = 0
        while model.actions[oldest] != action:
            oldest += 1
        model.actions[oldest] = DROPPED
        model.counts[WAITING] += 1


@kernel
def _sweep(model: KernelModel) -> None:
    """Close the gaps that dropped points have left."""
    kept = entries = start = 0
    for point in range(model.counts[STORED]):
        end = model.tail_ends[point]
        if model.actions[point] != DROPPED:
            for j in range(len(model.heads)):
                model.heads[j, kept] = model.heads[j, point]
            for i in range(start, end):
                model.tail_indices[entries] = model.tail_indices[i]
                model.tail_values[entries] = model.tail_values[i]
                entries += 1
            model.actions[kept], model.coefficients[kept] = model.actions[point], model.coefficients[point]
            model.tail_ends[kept], model.tail_norms[kept] = entries, model.tail_norms[point]
            model.fingerprints[kept] = model.fingerprints[point]
            kept += 1
        start = end
    model.counts[STORED], model.counts[STORED_ENTRIES], model.counts[WAITING] = kept, entries, 0

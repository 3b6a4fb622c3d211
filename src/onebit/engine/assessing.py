"""Scoring rows with no effect on the model. One compiled loop serves one row or many, so the two agree."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numpy.typing import NDArray

from onebit.engine.arrays import Doubles, Flags, Indices, Longs
from onebit.engine.choice import nth_equal, top_score
from onebit.engine.compiler import kernel, step
from onebit.engine.rounds import Packed, Scaling
from onebit.engine.rows import Row, Rows, row_at

_TIMED_ROWS = 64
_LEAST_SECONDS, _MOST_SECONDS = 0.0005, 0.02
"""A thread's share of the work: long enough to pay for the thread, and in parts short enough for Ctrl-C."""


class Assessments(NamedTuple):
    """What is kept of each row. The last three are rows x actions, or have no columns if not wanted."""

    best: Indices
    """The first action that has the top score."""
    sizes: Indices
    """Of the greedy answer."""
    scores: Doubles
    estimates: Doubles
    sets: Indices
    """A tagger's greedy set, in the first places."""

    @classmethod
    def empty(cls, rows: int, scores: int = 0, estimates: int = 0, sets: int = 0) -> Self:
        best, sizes = np.empty((2, rows), np.int32)
        tables = np.empty((rows, scores)), np.empty((rows, estimates)), np.empty((rows, sets), np.int32)
        return cls(best, sizes, *tables)


AssessStep = Callable[[Packed, Packed, Packed, tuple[Doubles, Indices], Packed, Longs, Flags, Packed], int]
"""(model, scaler, workspace, where a row's estimates and greedy set are left, rows, which of them, allowed,
assessments) -> the size of the last greedy answer"""


def assess_step_for(
    Model: Callable[..., Any],
    Workspace: Callable[..., Any],
    scaling: Scaling,
    assess_row: Callable[[Any, Any, Row, Flags], int],
) -> AssessStep:
    """The kernel (model, workspace, row, allowed) fills in the scores, and gives the greedy answer's size."""
    Scaler, prepare = scaling

    @step
    def assess_step(
        packed_model: Packed,
        packed_scaler: Packed,
        packed_workspace: Packed,
        latest: tuple[Doubles, Indices],
        packed_rows: Packed,
        numbers: Longs,
        allowed: Flags,
        packed_kept: Packed,
    ) -> int:
        model, scaler, workspace = Model(*packed_model), Scaler(*packed_scaler), Workspace(*packed_workspace)
        rows, kept, size = Rows(*packed_rows), Assessments(*packed_kept), 0
        for i in range(len(numbers)):
            t = numbers[i]
            size = assess_row(model, workspace, prepare(scaler, row_at(rows, t), False), allowed)
            kept.best[t], kept.sizes[t] = nth_equal(workspace.scores, top_score(workspace.scores), 0), size
            _keep(kept.scores, t, workspace.scores)
            _keep(kept.estimates, t, latest[0])
            _keep(kept.sets, t, latest[1])
        return size

    return assess_step


@kernel
def _keep(table: NDArray[Any], t: int, line: NDArray[Any]) -> None:
    for k in range(table.shape[1]):
        table[t, k] = line[k]


def on_all_cores(numbers: Longs, work: Callable[[Longs], Any], helper: Callable[[], Any]) -> None:
    """Have each number worked on once: here by `work`, or on another thread by one that `helper` makes."""
    started = time.perf_counter()
    work(numbers[:_TIMED_ROWS])
    seconds_each, rest = (time.perf_counter() - started + 1e-9) / _TIMED_ROWS, numbers[_TIMED_ROWS:]
    threads = max(min(numba.config.NUMBA_NUM_THREADS, int(seconds_each * len(rest) / _LEAST_SECONDS)), 1)
    size = 1 + min(int(_MOST_SECONDS / seconds_each), len(rest) // (4 * threads))
    starts = iter(range(0, len(rest), size))  # Shared: the GIL hands each part to one thread.

    def take_parts(do: Callable[[Longs], Any]) -> None:
        for start in starts:
            do(rest[start : start + size])

    if threads == 1:
        take_parts(work)
        return
    helping: list[Future[None]] = []
    with ThreadPoolExecutor(threads - 1, "onebit") as pool:
        try:
            with suppress(RuntimeError):  # Once the main thread has ended, a pool takes no work.
                helping.extend(pool.submit(take_parts, helper()) for _ in range(threads - 1))
            take_parts(work)
        finally:
            take_parts(len)  # After Ctrl-C, this leaves the others nothing more to do.
    for each in helping:
        each.result()

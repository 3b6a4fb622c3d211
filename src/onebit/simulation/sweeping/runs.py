"""One setting played with one seed, and many such runs on this machine's threads."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onebit.engine.policy import Policy
from onebit.errors import Error
from onebit.simulation.comparison import models_at_once
from onebit.simulation.run import play
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import Problem, Task
from onebit.simulation.threads import Stopped, in_threads

_BLOCK = 256

Figures = Mapping[str, float]
Outcome = Figures | str
"""Each metric's value, or why the run failed."""


class Run(NamedTuple):
    policy: Policy
    seed: int


Keep = Callable[[Run, Outcome], None]
Runner = Callable[[Sequence[Run], Keep, Callable[[], None]], None]
"""(runs, keep, tick): passes each run to `keep` as it ends, from any thread, and calls `tick` meanwhile."""


class ExactTally(Tally):
    """Sums that are the same to the last bit, wherever the clock happened to cut the chunks."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._totals = dict.fromkeys(self._sums, 0.0)
        self._rests = dict.fromkeys(self._sums, np.empty(0))

    def add(self, measures: Sequence[NDArray[Any]], seconds: float) -> None:
        for name, values in zip(self._sums, measures, strict=True):
            if values.dtype == np.bool_:
                self._totals[name] += int(np.count_nonzero(values))
                continue
            joined = np.concatenate([self._rests[name], values])
            whole = len(joined) - len(joined) % _BLOCK
            self._rests[name] = joined[whole:].copy()
            if whole:
                blocks = joined[:whole].reshape(-1, _BLOCK).sum(axis=1)
                blocks[0] += self._totals[name]
                self._totals[name] = float(blocks.cumsum()[-1])  # Unlike `sum`, strictly in order.
        self.rounds += len(measures[0])

    def total(self, metric: str) -> float:
        return self._totals[metric] + float(self._rests[metric].sum())


def measure(task: Task, run: Run, stop: threading.Event) -> Outcome:
    totals = ExactTally(task.problem)
    try:
        for _ in play(task, run.policy, run.seed, totals, stop):
            pass
    except Stopped:
        raise
    except Exception as error:
        return reason_of(error)
    figures = {metric.name: totals.value(metric) for metric in task.problem.metrics}
    return figures if all(map(math.isfinite, figures.values())) else "Its results were not finite."


def reason_of(error: BaseException) -> str:
    return str(error) if isinstance(error, Error) else f"{type(error).__name__}: {error}".removesuffix(": ")


def on_threads(task: Task, runs: Sequence[Run], keep: Keep, tick: Callable[[], None]) -> None:
    def job(run: Run, stop: threading.Event) -> None:
        keep(run, measure(task, run, stop))

    at_once = models_at_once(task, {run.policy for run in runs})
    in_threads([partial(job, run) for run in runs], at_once=at_once, tick=tick)

"""`compare`: several policies over several seeds, in parallel, with only their curves kept."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import polars as pl
from numpy.typing import ArrayLike

from onebit.engine.policy import Policy
from onebit.limits import MAX_MODEL_BYTES
from onebit.simulation.arguments import Scenario, as_seeds, named_policies
from onebit.simulation.estimates import PolicyResult
from onebit.simulation.run import play
from onebit.simulation.table import ComparisonSummary
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import Problem, Task
from onebit.simulation.threads import in_threads, interruptibly
from onebit.text import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Each thread has a model of its own, so huge models get fewer threads.
_ALL_MODELS_BYTES = 2 * MAX_MODEL_BYTES


class Comparison:
    """What `compare` gives. It prints as a table."""

    def __init__(self, problem: Problem, results: Sequence[PolicyResult]) -> None:
        self._problem = problem
        self._results = results

    def to_frame(self) -> pl.DataFrame:
        """A row for each policy: each metric's mean over the seeds and its 95% interval, and speed."""
        frame = pl.DataFrame([result.record(self._problem.metrics) for result in self._results])
        return frame.cast({pl.Null: pl.Float64})

    def plot(self) -> "Figure":
        """A Matplotlib figure of each metric over the rounds, cumulative and windowed."""
        from onebit.simulation.plots import figure

        return figure(self._problem, self._results)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the table and the curves as one HTML page that needs no other file and no network."""
        from onebit.simulation.plots import write_report

        write_report(path, self._problem, self._results)

    def __rich__(self) -> ComparisonSummary:
        return ComparisonSummary(self._problem, self._results)

    def __repr__(self) -> str:
        return as_text(self)


def compare(
    data: object,
    policies: Iterable[Policy | str],
    *,
    seeds: int = 5,
    shuffle: bool = True,
    rounds: int | None = None,
    scale: bool = True,
    embedder: str | os.PathLike[str] | None = None,
    epsilon: ArrayLike | None = None,
    delta: float | None = None,
) -> Comparison:
    """Run `simulate` for each policy with the seeds 0 to `seeds` - 1, on all cores.

    With a given seed, every policy meets the rows in the same order, or an environment's same draws.

    >>> import onebit
    >>> table = onebit.compare("digits", ["bpa", "banditron"], seeds=3).to_frame()
    >>> table.sort("error_rate")["policy"].to_list()
    ['bpa', 'banditron']
    """
    seed_list = as_seeds(seeds)
    listed = [policies] if isinstance(policies, str) or not isinstance(policies, Iterable) else list(policies)
    task = interruptibly(Scenario(data, listed, rounds, shuffle, scale, epsilon, delta, embedder).task)
    return Comparison(*play_all(task, listed, seed_list))


def models_at_once(task: Task, policies: Iterable[Policy]) -> int:
    return _ALL_MODELS_BYTES // max(map(task.model_bytes, policies))


def play_all(
    task: Task,
    policies: Sequence[Policy | str],
    seeds: Sequence[int],
    progress: Callable[[float], None] = lambda share: None,
) -> tuple[Problem, list[PolicyResult]]:
    """Play each policy with each seed. `progress` is called, several times a second, with the share done."""
    named = named_policies(policies, task)
    # Compiling holds the GIL, and would be charged to the speed of any policy playing beside it.
    for _, policy in named:
        interruptibly(partial(task.start, policy, seeds[0]))

    def run(policy: Policy, seed: int, tally: Tally, stop: threading.Event) -> None:
        for _ in play(task, policy, seed, tally, stop):
            pass

    def tick() -> None:
        played = sum(tally.rounds for result in results for tally in result.tallies)
        progress(played / (len(jobs) * task.problem.rounds))

    results = [PolicyResult(spec, policy, [Tally(task.problem) for _ in seeds]) for spec, policy in named]
    jobs = [
        partial(run, result.policy, seed, tally)
        for result in results
        for seed, tally in zip(seeds, result.tallies, strict=True)
    ]
    in_threads(jobs, at_once=models_at_once(task, (policy for _, policy in named)), tick=tick)
    return task.problem.with_note(task.caveat(dict(named))), results

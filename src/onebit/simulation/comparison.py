"""`compare`: several policies over several seeds, in parallel, with only their curves kept."""

import os
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import polars as pl
from numpy.typing import ArrayLike

from onebit.engine.policy import Policy
from onebit.limits import MAX_MODEL_BYTES
from onebit.simulation.arguments import Entrant, as_entrants, as_list, as_seeds, as_task
from onebit.simulation.run import play
from onebit.simulation.standing import Standing
from onebit.simulation.table import Table
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import Problem, Task
from onebit.simulation.threads import in_threads, interruptibly

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from rich.console import RenderableType

# Each thread has a model of its own, so huge models get fewer threads.
_ALL_MODELS_BYTES = 2 * MAX_MODEL_BYTES


class Comparison:
    """What `compare` gives. It prints as a table."""

    def __init__(self, problem: Problem, standings: Sequence[Standing]) -> None:
        self._problem = problem
        self._standings = standings

    def to_frame(self) -> pl.DataFrame:
        """A row for each policy: each metric's mean over the seeds and its 95% interval, and speed."""
        frame = pl.DataFrame([standing.record(self._problem.metrics) for standing in self._standings])
        return frame.cast({pl.Null: pl.Float64})

    def plot(self) -> "Figure":
        """A Matplotlib figure of each metric over the rounds, cumulative and windowed."""
        from onebit.simulation.plots import figure

        return figure(self._problem, self._standings)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the table and the curves as one HTML page that needs no other file and no network."""
        from onebit.simulation.report import write_report

        write_report(path, self._problem, self._standings)

    def __rich__(self) -> "RenderableType":
        return Table.of(self._problem, self._standings).to_rich()

    def __repr__(self) -> str:
        return Table.of(self._problem, self._standings).to_text()


def compare(
    data: object,
    policies: Iterable[Policy | str],
    *,
    seeds: int = 5,
    shuffle: bool = True,
    rounds: int | None = None,
    scale: bool = True,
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
    seed_list, listed = as_seeds(seeds), as_list(policies)
    task = interruptibly(
        lambda: as_task(
            data, rounds=rounds, shuffle=shuffle, scale=scale, policies=listed, epsilon=epsilon, delta=delta
        )
    )
    return compare_on(task, as_entrants(listed, task), seed_list)


def models_at_once(task: Task, policies: Iterable[Policy]) -> int:
    return _ALL_MODELS_BYTES // max(map(task.model_bytes, policies))


def compare_on(
    task: Task,
    entrants: Sequence[Entrant],
    seeds: Sequence[int],
    progress: Callable[[float], None] = lambda share: None,
) -> Comparison:
    """`compare` for checked arguments. `progress` hears, several times a second, the share played."""
    # Compiling holds the GIL, and would be charged to the speed of any policy playing beside it.
    for entrant in entrants:
        interruptibly(partial(task.start, entrant.policy, seeds[0]))

    def run(policy: Policy, seed: int, tally: Tally, stop: threading.Event) -> None:
        for _ in play(task, policy, seed, tally, stop):
            pass

    def tick() -> None:
        played = sum(tally.rounds for standing in standings for tally in standing.tallies)
        progress(played / (len(jobs) * task.problem.rounds))

    standings = [Standing(spec, policy, [Tally(task.problem) for _ in seeds]) for spec, policy in entrants]
    jobs = [
        partial(run, standing.policy, seed, tally)
        for standing in standings
        for seed, tally in zip(seeds, standing.tallies, strict=True)
    ]
    in_threads(jobs, at_once=models_at_once(task, (entrant.policy for entrant in entrants)), tick=tick)
    caveat = task.caveat(dict(entrants))
    return Comparison(replace(task.problem, notes=[*task.problem.notes, *filter(None, [caveat])]), standings)

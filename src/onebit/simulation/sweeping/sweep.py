"""`sweep`, and what it gives."""

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import polars as pl
from numpy.typing import ArrayLike
from rich.console import Group
from rich.text import Text

from onebit.engine.policy import Policy
from onebit.simulation.arguments import Scenario
from onebit.simulation.sweeping.ranking import SweepRecord
from onebit.simulation.sweeping.search import search
from onebit.simulation.sweeping.summary import Summary
from onebit.text import as_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Sweep:
    """What `sweep` gives. It prints as a ranked table, with the winner's results on fresh seeds."""

    def __init__(self, findings: SweepRecord) -> None:
        self._findings = findings

    @property
    def best(self) -> str:
        """The spec of the setting that ranked first."""
        return self._findings.ranking[0].setting.spec

    def to_frame(self) -> pl.DataFrame:
        """A row a setting, the best first: its `parameters`, and each metric's mean and 95% interval.

        A setting that failed comes last, with the reason in `failure`.
        """
        records = self._findings.records()
        frame = pl.DataFrame(records, schema_overrides={"failure": pl.String}, infer_schema_length=None)
        return frame.cast({pl.Null: pl.Float64})

    def plot(self) -> "Figure":
        """A Matplotlib figure of the ranking metric against each parameter."""
        from onebit.simulation.sweeping.plots import figure

        return figure(self._findings)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write the tables and the plots as one HTML page that needs no other file and no network."""
        from onebit.simulation.sweeping.plots import write_report

        write_report(path, self._findings)

    def __rich__(self) -> Group:
        return Group(Summary(self._findings), Text(f"\nBest: {self.best}"))

    def __repr__(self) -> str:
        # The spec is never folded, so that it can be pasted.
        return f"{as_text(Summary(self._findings))}\n\nBest: {self.best}"


def sweep(
    data: object,
    policy: Policy | str,
    grid: Mapping[str, Iterable[object]],
    *,
    seeds: int = 5,
    cluster: object = None,
    metric: str | None = None,
    results: str | os.PathLike[str] | None = None,
    shuffle: bool = True,
    rounds: int | None = None,
    scale: bool = True,
    embedder: str | os.PathLike[str] | None = None,
    epsilon: ArrayLike | None = None,
    delta: float | None = None,
) -> Sweep:
    """Rank every combination of the grid's values over the seeds, then try the winner on fresh seeds.

    Args:
        policy: A spec or an object. Its parameters outside the grid stay as they are.
        grid: For each parameter, the values to try.
        cluster: A Dask scheduler's address, or a `distributed.Client`. Without it, all local cores play.
        metric: What to rank by. The default is `error_rate`, `hamming_loss` or `regret`, as the data has.
        results: A file that keeps each run as it ends. Runs that are already in it are not played again.

    The other arguments are those of `compare`.

    >>> import onebit
    >>> onebit.sweep("digits", "bpa:C=0.5", {"epsilon": [0.9, 0.5, 0.01]}, seeds=3).best
    'bpa:epsilon=0.01,C=0.5'
    """
    scenario = Scenario(data, [policy], rounds, shuffle, scale, epsilon, delta, embedder)
    try:
        return Sweep(search(scenario, grid, seeds=seeds, metric=metric, results=results, cluster=cluster))
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(
            f"The finished runs are in {results}. Make the same call again to resume."
            if results
            else "To be able to resume a sweep, give it results='runs.jsonl'."
        )
        raise

"""The table of results: its wording, which the report shares, and its form in a terminal."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

from rich import box, table
from rich.console import Group
from rich.padding import Padding
from rich.text import Text  # Unlike a plain string, never read as markup.

from onebit.simulation.estimates import CONFIDENCE, PolicyResult
from onebit.simulation.tasks.task import Metric, Problem
from onebit.text import abbreviated, arm_list, counted, printable

INTERVAL_NOTE = f"± gives the {CONFIDENCE:.0%} interval of the mean over the seeds."
_MOST_ROOMY_COLUMNS = 4
_CROWDED_WIDTH = 7


class Cell(NamedTuple):
    value: str
    margin: str = ""

    @classmethod
    def of(cls, metric: Metric, mean: float, margin: float | None) -> Self:
        return cls(format(mean, metric.style), "" if margin is None else f"± {margin:{metric.style}}")


class Row(NamedTuple):
    title: str
    cells: Sequence[Cell]


@dataclass(frozen=True)
class MetricTable:
    """The policies' figures for one group of metrics."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Row]
    baseline: Row | None

    @classmethod
    def of(cls, problem: Problem, results: Sequence[PolicyResult], group: str, *, speed: bool) -> Self:
        metrics, baseline = [metric for metric in problem.metrics if metric.group == group], problem.baseline
        headers = [metric.title for metric in metrics]
        columns = [[Cell.of(metric, *result.estimate(metric)) for result in results] for metric in metrics]
        baseline_cells = [
            Cell(format(baseline.values[each.name], each.style) if each.name in baseline.values else "")
            for each in metrics
        ]
        if speed:
            headers.append("Rounds/s")
            columns.append([Cell(abbreviated(result.rounds_per_second)) for result in results])
            baseline_cells.append(Cell(""))
        rows = [Row(result.title, cells) for result, *cells in zip(results, *columns, strict=True)]
        return cls(group or "Policy", headers, rows, Row(baseline.title, baseline_cells))

    @property
    def crowded(self) -> bool:
        """Whether the margins must go below their values, for the grid to fit in 80 columns."""
        return len(self.headers) > _MOST_ROOMY_COLUMNS

    def __rich__(self) -> table.Table:
        def beside(cell: Cell, width: int) -> Text:
            return Text.assemble(cell.value.rjust(width), " ", (cell.margin, "dim"))

        def below(cell: Cell) -> Text:
            return Text.assemble(cell.value, (cell.margin.replace("± ", "\n±"), "dim"))

        rows = [*self.rows, self.baseline] if self.baseline else self.rows
        grid = table.Table(
            box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=self.crowded, show_edge=not self.crowded
        )
        grid.add_column(self.title, overflow="fold")
        columns = []
        for index, header in enumerate(self.headers):
            cells = [row.cells[index] for row in rows]
            if self.crowded:
                lines = textwrap.wrap(header, _CROWDED_WIDTH, break_long_words=False)
                grid.add_column("\n".join(lines), no_wrap=True, justify="right")
                columns.append(list(map(below, cells)))
            else:
                grid.add_column(header, no_wrap=True)
                columns.append([beside(cell, max(len(each.value) for each in cells)) for cell in cells])
        for row, *texts in zip(rows, *columns, strict=True):
            grid.add_row(Text(row.title), *texts, style="dim" if row is self.baseline else None)
        return grid


class Heading:
    """What was played: the data's name and size, and the settings of the runs."""

    def __init__(self, problem: Problem, seeds: int, *first: str) -> None:
        self.name = printable(problem.name)
        self.data = ", ".join(counted(count, what) for what, count in problem.counts.items())
        sizes = counted(problem.rounds, "rounds"), counted(seeds, "seeds")
        self.method = ", ".join([*first, *sizes, *problem.settings])

    def __rich__(self) -> Text:
        return Text.assemble((self.name, "bold"), f": {self.data}\n{self.method}")


class ComparisonSummary:
    """A comparison in tables and notes, for the terminal and the report alike."""

    def __init__(self, problem: Problem, results: Sequence[PolicyResult]) -> None:
        seeds, baseline = len(results[0].tallies), problem.baseline
        groups = dict.fromkeys(metric.group for metric in problem.metrics)
        self.heading = Heading(problem, seeds)
        self.grids = [MetricTable.of(problem, results, group, speed=len(groups) == 1) for group in groups]
        self.notes = [f"The {baseline.title} is {printable(baseline.detail)}."] if baseline.detail else []
        self.notes.extend(_commonest_answer(result) for result in results if result.fronts)
        self.notes.extend(problem.notes)
        if len(groups) > 1:
            speeds = (f"{each.spec} {abbreviated(each.rounds_per_second)}" for each in results)
            self.notes.append(f"Rounds/s: {', '.join(speeds)}.")
        if seeds > 1:
            self.notes.append(INTERVAL_NOTE)
        if any(result.policy.full_label for result in results):
            self.notes.append("* is told the right answer in every round, not just right or wrong.")

    def __rich__(self) -> Group:
        grids = [Padding(grid, (0, 0, int(grid.crowded), 0), expand=False) for grid in self.grids]
        gap = [""] if self.grids[0].crowded else []
        return Group(self.heading, *gap, *grids, Text("\n".join(self.notes), "dim"))


def _commonest_answer(result: PolicyResult) -> str:
    [(front, times)] = Counter(result.fronts).most_common(1)
    return f"{result.spec} answered {arm_list(front)} in {times} of {counted(len(result.fronts), 'runs')}."

"""The table of results: its wording, which the report shares, and its form in a terminal."""

import io
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from onebit.simulation.standing import CONFIDENCE, Standing
from onebit.simulation.tasks.task import Metric, Problem
from onebit.text import abbreviated, arm_list, counted, printable

if TYPE_CHECKING:
    from rich.console import RenderableType

_MOST_ROOMY_COLUMNS = 4
_CROWDED_WIDTH = 7


@dataclass(frozen=True)
class Cell:
    value: str
    margin: str = ""

    @classmethod
    def of(cls, metric: Metric, mean: float, margin: float | None) -> Self:
        return cls(format(mean, metric.style), "" if margin is None else f"± {margin:{metric.style}}")


@dataclass(frozen=True)
class Row:
    title: str
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Grid:
    """The policies' figures for one group of metrics."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Row]
    floor: Row | None

    @classmethod
    def of(cls, problem: Problem, standings: Sequence[Standing], group: str, *, speed: bool) -> Self:
        metrics, floor = [metric for metric in problem.metrics if metric.group == group], problem.floor
        headers = [metric.title for metric in metrics]
        columns = [
            [Cell.of(metric, *standing.estimate(metric)) for standing in standings] for metric in metrics
        ]
        floor_cells = [
            Cell(format(floor.values[each.name], each.style) if each.name in floor.values else "")
            for each in metrics
        ]
        if speed:
            headers.append("Rounds/s")
            columns.append([Cell(abbreviated(standing.rounds_per_second)) for standing in standings])
            floor_cells.append(Cell(""))
        rows = [Row(standing.title, cells) for standing, *cells in zip(standings, *columns, strict=True)]
        return cls(group or "Policy", headers, rows, Row(floor.title, floor_cells))

    @property
    def crowded(self) -> bool:
        """Whether the margins must go below their values, for the grid to fit in 80 columns."""
        return len(self.headers) > _MOST_ROOMY_COLUMNS

    def to_rich(self) -> "RenderableType":
        from rich import box, table
        from rich.text import Text  # Unlike a plain string, never read as markup.

        def beside(cell: Cell, width: int) -> Text:
            return Text.assemble(cell.value.rjust(width), " ", (cell.margin, "dim"))

        def below(cell: Cell) -> Text:
            return Text.assemble(cell.value, (cell.margin.replace("± ", "\n±"), "dim"))

        rows = [*self.rows, self.floor] if self.floor else self.rows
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
            grid.add_row(Text(row.title), *texts, style="dim" if row is self.floor else None)
        return grid


@dataclass(frozen=True)
class Table:
    name: str
    data: str
    method: str
    grids: Sequence[Grid]
    notes: Sequence[str]

    @classmethod
    def of(cls, problem: Problem, standings: Sequence[Standing]) -> Self:
        seeds, floor = len(standings[0].tallies), problem.floor
        groups = dict.fromkeys(metric.group for metric in problem.metrics)
        notes = [f"The {floor.title} is {printable(floor.detail)}."] if floor.detail else []
        notes.extend(_commonest_answer(standing) for standing in standings if standing.fronts)
        notes.extend(problem.notes)
        if len(groups) > 1:
            speeds = (f"{each.spec} {abbreviated(each.rounds_per_second)}" for each in standings)
            notes.append(f"Rounds/s: {', '.join(speeds)}.")
        if seeds > 1:
            notes.append(f"± gives the {CONFIDENCE:.0%} interval of the mean over the seeds.")
        if any(standing.policy.full_label for standing in standings):
            notes.append("* is told the right answer in every round, not just right or wrong.")
        return cls(
            name=printable(problem.name),
            data=", ".join(counted(count, what) for what, count in problem.counts.items()),
            method=", ".join([counted(problem.rounds, "rounds"), counted(seeds, "seeds"), *problem.settings]),
            grids=[Grid.of(problem, standings, group, speed=len(groups) == 1) for group in groups],
            notes=notes,
        )

    def to_rich(self) -> "RenderableType":
        from rich.console import Group
        from rich.padding import Padding
        from rich.text import Text

        grids = [Padding(grid.to_rich(), (0, 0, int(grid.crowded), 0), expand=False) for grid in self.grids]
        heading = Text.assemble((self.name, "bold"), f": {self.data}\n{self.method}")
        if self.grids[0].crowded:
            heading.append("\n")
        return Group(heading, *grids, Text("\n".join(self.notes), "dim"))

    def to_text(self) -> str:
        return plain_text(self.to_rich())


def plain_text(renderable: "RenderableType") -> str:
    from rich.console import Console

    text = io.StringIO()
    Console(file=text, width=80, color_system=None, force_jupyter=False).print(renderable)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _commonest_answer(standing: Standing) -> str:
    [(front, times)] = Counter(standing.fronts).most_common(1)
    return (
        f"{standing.spec} answered {arm_list(front)} in {times} of {counted(len(standing.fronts), 'runs')}."
    )

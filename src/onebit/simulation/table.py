"""The table of results: its wording, which the report shares, and its form in a terminal."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from onebit.simulation.standing import CONFIDENCE, Standing
from onebit.simulation.task import Metric, Problem
from onebit.simulation.text import abbreviated, counted, printable

if TYPE_CHECKING:
    from rich.console import RenderableType


@dataclass(frozen=True)
class Cell:
    value: str
    margin: str = ""


@dataclass(frozen=True)
class Row:
    title: str
    cells: Sequence[Cell]


@dataclass(frozen=True)
class Table:
    name: str
    data: str
    method: str
    headers: Sequence[str]
    rows: Sequence[Row]
    floor: Row
    notes: Sequence[str]

    @classmethod
    def of(cls, problem: Problem, standings: Sequence[Standing]) -> Self:
        seeds, floor = len(standings[0].tallies), problem.floor
        columns = [[_cell(standing, metric) for standing in standings] for metric in problem.metrics]
        columns.append([Cell(abbreviated(standing.rounds_per_second)) for standing in standings])
        floor_cells = [Cell(format(floor.values[metric.name], metric.style)) for metric in problem.metrics]
        notes = [f"The {floor.title} is {printable(floor.detail)}."]
        if seeds > 1:
            notes.append(f"± gives the {CONFIDENCE:.0%} interval of the mean over the seeds.")
        if any(standing.policy.full_label for standing in standings):
            notes.append("* is told the right answer in every round, not just right or wrong.")
        return cls(
            name=printable(problem.name),
            data=", ".join(counted(count, what) for what, count in problem.counts.items()),
            method=", ".join([counted(problem.rounds, "rounds"), counted(seeds, "seeds"), *problem.settings]),
            headers=[*(metric.title for metric in problem.metrics), "Rounds/s"],
            rows=[Row(standing.title, cells) for standing, *cells in zip(standings, *columns, strict=True)],
            floor=Row(floor.title, [*floor_cells, Cell("")]),
            notes=notes,
        )

    def to_rich(self) -> "RenderableType":
        from rich import box, table
        from rich.console import Group
        from rich.text import Text  # Unlike a plain string, never read as markup.

        rows = [*self.rows, self.floor]
        grid = table.Table(box=box.SIMPLE_HEAD, pad_edge=False)
        grid.add_column("Policy", overflow="fold")
        columns = []
        for index, header in enumerate(self.headers):
            grid.add_column(header, no_wrap=True)
            cells = [row.cells[index] for row in rows]
            width = max(len(cell.value) for cell in cells)
            columns.append(
                [Text.assemble(cell.value.rjust(width), " ", (cell.margin, "dim")) for cell in cells]
            )
        for row, *texts in zip(rows, *columns, strict=True):
            grid.add_row(Text(row.title), *texts, style="dim" if row is self.floor else None)
        heading = Text.assemble((self.name, "bold"), f": {self.data}\n{self.method}")
        return Group(heading, grid, Text("\n".join(self.notes), "dim"))

    def to_text(self) -> str:
        from rich.console import Console

        text = io.StringIO()
        Console(file=text, width=80, color_system=None, force_jupyter=False).print(self.to_rich())
        return "\n".join(line.rstrip() for line in text.getvalue().splitlines())


def _cell(standing: Standing, metric: Metric) -> Cell:
    mean, margin = standing.estimate(metric)
    return Cell(format(mean, metric.style), "" if margin is None else f"± {margin:{metric.style}}")

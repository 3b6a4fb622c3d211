"""An experiment's result as a table for a terminal or a notebook."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text  # Unlike a plain string, never read as markup.

from onebit.agents.actions import Name
from onebit.text import as_text, counted, printable

if TYPE_CHECKING:
    from onebit.experiment.result import ExperimentResult

_WIDTH, _COLUMN_WIDTH = 80, 32


def estimates_table(result: "ExperimentResult", titles: tuple[str, str], marks: Mapping[Name, str]) -> Table:
    """`titles` head the first two columns: the names, and their `marks`."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(Text(printable(titles[0])), overflow="fold")
    table.add_column(titles[1], no_wrap=True)
    table.add_column("Samples", justify="right", no_wrap=True)
    for name, objective in result._objectives.declared.items():
        table.add_column(Text(f"{printable(name)} ({objective.direction})"), overflow="fold")
    for action, count in result.counts.items():
        estimates = zip(result.means[action].values(), result.intervals[action].values(), strict=True)
        cells = [_cell(mean, *interval) if count else Text("-") for mean, interval in estimates]
        table.add_row(Text(printable(str(action))), marks.get(action, ""), f"{count:,}", *cells)
    return table


def to_rich(result: "ExperimentResult") -> Group:
    table = estimates_table(result, ("Action", "Front"), dict.fromkeys(result.front, "yes"))
    standing = "Certain" if result.certain else "Done, not certain" if result._done else "Running"
    confidence = f"The intervals all hold with probability at least 1 - delta, for delta = {result._delta:g}."
    return Group(
        Text.assemble((standing, "bold"), f": {counted(result.samples, 'samples')}"),
        table,
        Text(f"{printable(result.note)}\n{confidence}", "dim"),
    )


def to_text(result: "ExperimentResult") -> str:
    return as_text(to_rich(result), _WIDTH + _COLUMN_WIDTH * max(0, len(result._objectives.names) - 2))


def _cell(mean: float, low: float, high: float) -> Text:
    """To the second digit of the interval's width, so that ends which differ also look it."""
    width = high - low
    style = f"z.{max(0, 1 - math.floor(math.log10(width)))}f" if 1e-7 < width < 1e9 else "z.6g"
    return Text.assemble(format(mean, style), (f" [{low:{style}}, {high:{style}}]", "dim"))

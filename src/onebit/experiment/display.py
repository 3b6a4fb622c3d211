"""An experiment's result as a table for a terminal or a notebook."""

import math
from collections.abc import Mapping

from rich import box
from rich.table import Table
from rich.text import Text  # Unlike a plain string, never read as markup.

from onebit.agents.actions import Name
from onebit.experiment.objectives import Objectives
from onebit.text import printable


def estimates_table(
    counts: Mapping[Name, int],
    means: Mapping[Name, Mapping[str, float]],
    intervals: Mapping[Name, Mapping[str, tuple[float, float]]],
    objectives: Objectives,
    titles: tuple[str, str],
    marks: Mapping[Name, str],
) -> Table:
    """`titles` head the first two columns: the names, and their `marks`."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(Text(printable(titles[0])), overflow="fold")
    table.add_column(titles[1], no_wrap=True)
    table.add_column("Samples", justify="right", no_wrap=True)
    for name, objective in objectives.declared.items():
        table.add_column(Text(f"{printable(name)} ({objective.direction})"), overflow="fold")
    for action, count in counts.items():
        estimates = zip(means[action].values(), intervals[action].values(), strict=True)
        cells = [_cell(mean, *interval) if count else Text("-") for mean, interval in estimates]
        table.add_row(Text(printable(str(action))), marks.get(action, ""), f"{count:,}", *cells)
    return table


def _cell(mean: float, low: float, high: float) -> Text:
    """To the second digit of the interval's width, so that ends which differ also look it."""
    width = high - low
    style = f"z.{max(0, 1 - math.floor(math.log10(width)))}f" if 1e-7 < width < 1e9 else "z.6g"
    return Text.assemble(format(mean, style), (f" [{low:{style}}, {high:{style}}]", "dim"))

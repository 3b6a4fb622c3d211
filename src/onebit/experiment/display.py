"""An experiment's result as a table for a terminal or a notebook."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from rich import box
from rich.table import Table
from rich.text import Text  # Unlike a plain string, never read as markup.

from onebit.agents.actions import Name
from onebit.experiment.objectives import Objectives
from onebit.experiment.summary import percent, relative
from onebit.text import printable

if TYPE_CHECKING:
    from onebit.experiment.result import ExperimentResult


def estimates_table(
    counts: Mapping[Name, int],
    means: Mapping[Name, Mapping[str, float]],
    intervals: Mapping[Name, Mapping[str, tuple[float, float]]],
    objectives: Objectives,
    titles: tuple[str, str],
    marks: Mapping[Name, str],
) -> Table:
    """`titles` head the first two columns: the names, and their `marks`."""
    table = _table(titles, objectives, "Samples")
    for action, count in counts.items():
        estimates = zip(means[action].values(), intervals[action].values(), strict=True)
        cells = [_cell(mean, *interval) if count else Text("-") for mean, interval in estimates]
        table.add_row(Text(printable(str(action))), marks.get(action, ""), f"{count:,}", *cells)
    return table


def lifts_tables(result: "ExperimentResult", title: str) -> list[Table]:
    """The differences from the control, absolute and in percent, or nothing if there are none."""
    if not result.lifts:
        return []
    table = _table((title, Text(f"Against {printable(str(result.control))}")), result.objectives)
    for action, lifts in result.lifts.items():
        cells = [_lift_cell(result, objective, lift) for objective, lift in lifts.items()]
        table.add_row(Text(printable(str(action))), result.verdicts[action], *cells)
    return [table]


def _table(titles: tuple[str, str | Text], objectives: Objectives, *counts: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column(Text(printable(titles[0])), overflow="fold")
    table.add_column(titles[1], overflow="fold", min_width=10 if counts == () else None, no_wrap=bool(counts))
    for title in counts:
        table.add_column(title, justify="right", no_wrap=True)
    for name, objective in objectives.declared.items():
        limit = "" if objective.guardrail is None else f", guardrail {objective.guardrail:g}"
        table.add_column(Text(f"{printable(name)} ({objective.direction}{limit})"), overflow="fold")
    return table


def _lift_cell(result: "ExperimentResult", objective: str, lift: tuple[float, float, float]) -> Text:
    if math.isnan(lift[0]):
        return Text("-")
    cell, (value, low, high) = _cell(*lift, sign="+"), (relative(result, objective, each) for each in lift)
    if math.isfinite(value):
        cell.append(f"\n{percent(value)}")
    if math.isfinite(high - low):
        cell.append(f" [{percent(low)}, {percent(high)}]", "dim")
    return cell


def _cell(mean: float, low: float, high: float, sign: str = "") -> Text:
    """To the second digit of the interval's width, so that ends which differ also look it."""
    width = high - low
    style = sign + (f"z.{max(0, 1 - math.floor(math.log10(width)))}f" if 1e-7 < width < 1e9 else "z.6g")
    return Text.assemble(format(mean, style), (f" [{low:{style}}, {high:{style}}]", "dim"))

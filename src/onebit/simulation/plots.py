"""Curves of each metric over the rounds.

No text from the user's data is drawn: Matplotlib reads `$` as mathematics, and lacks many scripts' glyphs.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from onebit.simulation.standing import Standing, mean_and_margin
from onebit.simulation.tally import Tally
from onebit.simulation.task import Metric, Problem
from onebit.simulation.text import abbreviated, counted

PANEL_INCHES = (5.2, 3.3)

# The first six are Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#222222", "#8c564b", "#9467bd", "#e41a5c", "#117733"),
)
_INK = "#57606a"
_RULE = "#e6e9ed"


@dataclass(frozen=True)
class Panel:
    metric: Metric
    view: str
    curve: Callable[[Tally, str], NDArray[np.float64]]

    @property
    def caption(self) -> str:
        return f"{self.metric.group.lower()}, {self.view}" if self.metric.group else self.view


def panel_rows(problem: Problem, standings: Sequence[Standing]) -> list[list[Panel]]:
    """For each title, the cumulative and the windowed panel of each metric that bears it."""
    window = f"window of {counted(standings[0].tallies[0].window, 'rounds')}"
    rows: dict[str, list[Panel]] = {}
    for metric in problem.metrics:
        pair = Panel(metric, "cumulative", Tally.cumulative), Panel(metric, window, Tally.windowed)
        rows.setdefault(metric.title, []).extend(pair)
    return list(rows.values())


def colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def draw(axes: Axes, panel: Panel, problem: Problem, standings: Sequence[Standing]) -> None:
    metric = panel.metric
    ends = standings[0].tallies[0].ends()
    for position, standing in enumerate(standings):
        mean, margin = mean_and_margin([panel.curve(tally, metric.name) for tally in standing.tallies])
        dashes = "--" if standing.policy.full_label else "-"
        axes.plot(ends, mean, dashes, color=colour(position), linewidth=1.6, label=standing.title)
        if margin is not None:
            low, high = np.clip([mean - margin, mean + margin], *metric.bounds)
            axes.fill_between(ends, low, high, color=colour(position), alpha=0.14, linewidth=0)
    floor = problem.floor
    axes.plot([0, problem.rounds], [floor.values[metric.name]] * 2, ":", color=_INK, label=floor.title)
    _style(axes, metric, problem.rounds)


def _style(axes: Axes, metric: Metric, rounds: int) -> None:
    axes.set_xlim(0, rounds)
    # The lines set the height. With few seeds the early bands are wide, and would flatten them.
    highest = max(np.max(np.asarray(line.get_ydata())) for line in axes.lines)
    axes.set_ylim(metric.bounds[0], min(1.15 * highest, 1.02 * metric.bounds[1]) or 1)
    axes.set_xlabel("Round", color=_INK)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: abbreviated(value)))
    if metric.style.endswith("%"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", color=_RULE)
    axes.set_axisbelow(True)
    axes.tick_params(colors=_INK, length=0, pad=5)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set_color(_INK)


def figure(problem: Problem, standings: Sequence[Standing]) -> Figure:
    """Every panel in one figure, made through pyplot so that notebooks and `pyplot.show` display it."""
    from matplotlib import pyplot

    width, height = PANEL_INCHES
    rows = panel_rows(problem, standings)
    down, across = len(rows), len(rows[0])
    whole, grid = pyplot.subplots(
        down, across, figsize=(across * width, down * height + 0.5), squeeze=False, layout="constrained"
    )
    for panels, line in zip(rows, grid, strict=True):
        for panel, axes in zip(panels, line, strict=True):
            draw(axes, panel, problem, standings)
            axes.set_title(f"{panel.metric.title}, {panel.caption}", loc="left")
    whole.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return whole

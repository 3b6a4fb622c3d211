"""Curves of each metric over the rounds.

No text from the user's data is drawn: Matplotlib reads `$` as mathematics, and lacks many scripts' glyphs.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter
from numpy.typing import ArrayLike, NDArray

from onebit.simulation.standing import Standing, mean_and_margin
from onebit.simulation.tally import window_means
from onebit.simulation.tasks.task import Floor, Metric, Problem
from onebit.text import abbreviated, counted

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
    windowed: bool

    @property
    def summed(self) -> bool:
        return self.metric.summed and not self.windowed

    def curve(self, totals: NDArray[np.float64], ends: NDArray[np.int64]) -> NDArray[np.float64]:
        """What is drawn, from the metric's sum up to each of the rounds `ends`."""
        if self.windowed:
            return window_means(totals, ends)
        return totals if self.summed else totals / ends

    @property
    def caption(self) -> str:
        return f"{self.metric.group.lower()}, {self.view}" if self.metric.group else self.view


def panel_rows(problem: Problem, standings: Sequence[Standing]) -> list[list[Panel]]:
    """For each title, the cumulative and the windowed panel of each metric that bears it."""
    window = f"window of {counted(standings[0].tallies[0].window, 'rounds')}"
    rows: dict[str, list[Panel]] = {}
    for metric in (each for each in problem.metrics if each.drawn):
        recent = f"per round, {window}" if metric.summed else window
        pair = Panel(metric, "cumulative", windowed=False), Panel(metric, recent, windowed=True)
        rows.setdefault(metric.title, []).extend(pair)
    return list(rows.values())


def colour(position: int) -> str:
    return _COLOURS[position % len(_COLOURS)]


def draw(axes: Axes, panel: Panel, problem: Problem, standings: Sequence[Standing]) -> None:
    metric = panel.metric
    ends = standings[0].tallies[0].ends()
    for position, standing in enumerate(standings):
        mean, margin = mean_and_margin(
            [panel.curve(tally.totals(metric.name), ends) for tally in standing.tallies]
        )
        dashes = "--" if standing.policy.full_label else "-"
        axes.plot(ends, mean, dashes, color=colour(position), linewidth=1.6, label=standing.title)
        if margin is not None:
            low, high = np.clip([mean - margin, mean + margin], *metric.bounds)
            axes.fill_between(ends, low, high, color=colour(position), alpha=0.14, linewidth=0)
    if panel.summed and (bound := problem.bound) and bound.metric == metric.name:
        axes.plot(ends, bound.constant * np.log(ends), "--", color=_INK, linewidth=1.2, label=bound.title)
    # A summed floor soon dwarfs a policy that learns, so it is left to run off the top.
    in_view = len(axes.lines) if metric.summed else None
    axes.plot(*_floor_line(panel, problem.floor, ends), ":", color=_INK, label=problem.floor.title)
    heights = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines[:in_view]])
    _style(axes, metric, problem.rounds, heights)


def _floor_line(panel: Panel, floor: Floor, ends: NDArray[np.int64]) -> tuple[ArrayLike, ArrayLike]:
    name = panel.metric.name
    if name in floor.sums:
        return ends, panel.curve(floor.sums[name](ends), ends)
    return [0, ends[-1]], [floor.values[name]] * 2


def _height_range(metric: Metric, heights: NDArray[np.float64]) -> tuple[float, float]:
    """The lines set it. With few seeds the early bands are wide, and would flatten them."""
    lowest, highest = float(heights.min()), float(heights.max())
    if np.isfinite(metric.bounds[0]):
        return metric.bounds[0], min(1.15 * highest, 1.02 * metric.bounds[1]) or 1
    room = 0.1 * (highest - lowest) + 1e-6 * abs(highest) or 1
    return lowest - room, highest + room


def _style(axes: Axes, metric: Metric, rounds: int, heights: NDArray[np.float64]) -> None:
    axes.set_xlim(0, rounds)
    axes.set_ylim(*_height_range(metric, heights))
    axes.set_xlabel("Round", color=_INK)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: abbreviated(value)))
    if metric.style.endswith("%"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif heights.max() >= 1000 and metric.summed:
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: abbreviated(value)))
    lighten(axes)


def lighten(axes: Axes) -> None:
    """Faint rules in place of a frame."""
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

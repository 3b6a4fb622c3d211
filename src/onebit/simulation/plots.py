"""Curves of each metric over the rounds, as a figure and as an HTML report.

No text from the user's data is drawn: Matplotlib reads `$` as mathematics, and lacks many scripts' glyphs.
"""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter
from numpy.typing import NDArray

from onebit.reporting.destination import write_text
from onebit.reporting.pages import render, svg_address
from onebit.reporting.style import INK, colour, lighten
from onebit.simulation.estimates import PolicyResult, mean_and_margin
from onebit.simulation.table import ComparisonSummary
from onebit.simulation.tally import window_means
from onebit.simulation.tasks.task import Metric, Problem
from onebit.text import abbreviated, counted

PANEL_INCHES = (5.2, 3.3)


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


def panel_rows(problem: Problem, results: Sequence[PolicyResult]) -> list[list[Panel]]:
    """For each title, the cumulative and the windowed panel of each metric that bears it."""
    window = f"window of {counted(results[0].tallies[0].window, 'rounds')}"
    rows: dict[str, list[Panel]] = {}
    for metric in (each for each in problem.metrics if each.drawn):
        recent = f"per round, {window}" if metric.summed else window
        pair = Panel(metric, "cumulative", windowed=False), Panel(metric, recent, windowed=True)
        rows.setdefault(metric.title, []).extend(pair)
    return list(rows.values())


def draw(axes: Axes, panel: Panel, problem: Problem, results: Sequence[PolicyResult]) -> None:
    metric, baseline = panel.metric, problem.baseline
    ends = results[0].tallies[0].ends()
    for position, result in enumerate(results):
        mean, margin = mean_and_margin(
            [panel.curve(tally.totals(metric.name), ends) for tally in result.tallies]
        )
        dashes = "--" if result.policy.full_label else "-"
        axes.plot(ends, mean, dashes, color=colour(position), linewidth=1.6, label=result.title)
        if margin is not None:
            low, high = np.clip([mean - margin, mean + margin], *metric.bounds)
            axes.fill_between(ends, low, high, color=colour(position), alpha=0.14, linewidth=0)
    if panel.summed and (constant := problem.lai_robbins):
        axes.plot(ends, constant * np.log(ends), "--", color=INK, linewidth=1.2, label=_bound_title(problem))
    # A summed baseline soon dwarfs a policy that learns, so it is left to run off the top.
    in_view = len(axes.lines) if metric.summed else None
    if sums := baseline.sums.get(metric.name):
        axes.plot(ends, panel.curve(sums(ends), ends), ":", color=INK, label=baseline.title)
    else:
        axes.plot([0, ends[-1]], [baseline.values[metric.name]] * 2, ":", color=INK, label=baseline.title)
    heights = np.concatenate([np.asarray(line.get_ydata()) for line in axes.lines[:in_view]])
    _style(axes, metric, problem.rounds, heights)


def _bound_title(problem: Problem) -> str:
    return f"Lai-Robbins bound, {problem.lai_robbins:.4g} ln t" if problem.lai_robbins else ""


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
    axes.set_xlabel("Round", color=INK)
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: abbreviated(value)))
    if metric.style.endswith("%"):
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    elif heights.max() >= 1000 and metric.summed:
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: abbreviated(value)))
    lighten(axes)


def figure(problem: Problem, results: Sequence[PolicyResult]) -> Figure:
    """Every panel in one figure, made through pyplot so that notebooks and `pyplot.show` display it."""
    from matplotlib import pyplot

    width, height = PANEL_INCHES
    rows = panel_rows(problem, results)
    down, across = len(rows), len(rows[0])
    whole, grid = pyplot.subplots(
        down, across, figsize=(across * width, down * height + 0.5), squeeze=False, layout="constrained"
    )
    for panels, line in zip(rows, grid, strict=True):
        for panel, axes in zip(panels, line, strict=True):
            draw(axes, panel, problem, results)
            axes.set_title(f"{panel.metric.title}, {panel.caption}", loc="left")
    whole.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    return whole


def write_report(path: str | os.PathLike[str], problem: Problem, results: Sequence[PolicyResult]) -> None:
    figures = {
        row[0].metric: {panel.caption: panel_image(draw, panel, problem, results) for panel in row}
        for row in panel_rows(problem, results)
    }
    page = render(
        "onebit.simulation",
        "report.html",
        summary=ComparisonSummary(problem, results),
        results=results,
        colour=colour,
        figures=figures,
        bound=_bound_title(problem),
    )
    write_text(path, page)


def panel_image(paint: Callable[..., None], *arguments: object) -> str:
    """What `paint(axes, *arguments)` draws, as an SVG in a data URL."""
    with style.context("default"):  # The page is white, whatever the user's own Matplotlib style.
        panel = Figure(figsize=PANEL_INCHES)
        paint(panel.add_axes((0.1, 0.14, 0.86, 0.83)), *arguments)
        return svg_address(panel)

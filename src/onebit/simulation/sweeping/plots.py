"""How much each parameter matters, as a figure and as an HTML report.

Only values that a policy accepted are drawn, so no text is the user's.
"""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from onebit.engine.parameters import to_text
from onebit.reporting.destination import write_text
from onebit.reporting.pages import render
from onebit.reporting.style import colour, lighten
from onebit.simulation.plots import PANEL_INCHES, panel_image
from onebit.simulation.sweeping.ranking import Score, SweepRecord
from onebit.simulation.sweeping.summary import Summary, title_of
from onebit.text import abbreviated

_OTHERS = "#aab2bb"
_MOST_TICKS = 9
_MOST_ACROSS = 3
_MOST_REPORT_ROWS = 500


def draw(axes: Axes, findings: SweepRecord, parameter: str) -> None:
    """The line joins the best setting at each value: what the value costs once the rest are tuned."""
    metric, ranking = findings.metric, findings.ranking
    best: dict[Any, Score] = {}
    for score in ranking:
        best.setdefault(score.setting.values[parameter], score)
    values = sorted(best, key=lambda value: (0, value) if _is_number(value) else (1, to_text(value)))
    places = dict(zip(values, _lay_out(axes, values), strict=True))
    heights = [score.estimate(metric)[0] for score in ranking]
    across = [places[score.setting.values[parameter]] for score in ranking]
    if len(ranking) > len(best):
        axes.plot(across, heights, ".", color=_OTHERS, label="other settings")
    estimates = [best[value].estimate(metric) for value in values]
    means, margins = np.array([(mean, margin or 0.0) for mean, margin in estimates]).T
    style = "o-" if any(map(_is_number, values)) else "o"
    axes.plot(list(places.values()), means, style, color=colour(0), markersize=4, label="best at each value")
    low, high = np.clip([means - margins, means + margins], *metric.bounds)
    axes.vlines(list(places.values()), low, high, color=colour(0), alpha=0.5)
    axes.plot(across[0], heights[0], "o", color=colour(1), markersize=8, label="winner")
    axes.set_xlabel(parameter)
    if metric.style.endswith("%"):
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{round(100 * value, 9):g}%"))
    elif min(heights) >= 0 and np.ptp(heights) >= max(1000, max(heights) / 10):
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: abbreviated(value)))
    lighten(axes)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _lay_out(axes: Axes, values: Sequence[Any]) -> Sequence[float]:
    """Choose the axis for these sorted values, and give each its place on it."""
    measured = all(_is_number(value) and math.isfinite(value) for value in values)
    places = values if measured else range(len(values))
    if not measured:
        axes.set_xlim(-0.5, len(values) - 0.5)
    elif _suit_log_scale(values):
        if values[0] > 0:
            axes.set_xscale("log")
        else:
            axes.set_xscale("symlog", linthresh=values[1], linscale=0.6)
        axes.xaxis.set_minor_locator(NullLocator())
    if not measured or len(values) <= _MOST_TICKS:
        step = math.ceil(len(values) / _MOST_TICKS)
        labels = [f"{value:.3g}" if isinstance(value, float) else to_text(value) for value in values]
        axes.set_xticks(places[::step], labels[::step])
    return places


def _suit_log_scale(values: Sequence[float]) -> bool:
    """Whether they would be more evenly spread that way. A zero among them gets a place of its own."""
    positive = np.array([value for value in values if value > 0], np.float64)
    if values[0] < 0 or len(positive) < 2 or positive[-1] < 8 * positive[0]:
        return False
    plain, logarithms = np.array(values, np.float64), np.log(positive)
    if len(positive) == 2:
        return len(values) > 2
    return bool(np.diff(logarithms).min() / np.ptp(logarithms) > np.diff(plain).min() / np.ptp(plain))


def figure(findings: SweepRecord) -> Figure:
    """A panel a parameter, made through pyplot so that notebooks and `pyplot.show` display it."""
    from matplotlib import pyplot

    (width, height), count = PANEL_INCHES, len(findings.parameters)
    across, down = min(count, _MOST_ACROSS), math.ceil(count / _MOST_ACROSS)
    whole = pyplot.figure(figsize=(across * width, down * height + 0.5), layout="constrained")
    for position, parameter in enumerate(findings.parameters, start=1):
        axes = whole.add_subplot(down, across, position)
        draw(axes, findings, parameter)
        axes.set_title(f"{title_of(findings.metric)} by {parameter}", loc="left")
    labelled = {line.get_label(): line for axes in whole.axes for line in axes.lines}
    whole.legend(handles=list(labelled.values()), loc="outside lower center", ncols=3, frameon=False)
    return whole


def write_report(path: str | os.PathLike[str], findings: SweepRecord) -> None:
    legend = {"winner": colour(1), "best at each value, with its interval": colour(0)}
    if len(findings.parameters) > 1:
        legend["other settings"] = _OTHERS
    page = render(
        "onebit.simulation",
        "sweep.html",
        summary=Summary(findings, _MOST_REPORT_ROWS),
        metric=title_of(findings.metric),
        meaning=findings.metric.meaning,
        figures={parameter: panel_image(draw, findings, parameter) for parameter in findings.parameters},
        legend=legend,
    )
    write_text(path, page)

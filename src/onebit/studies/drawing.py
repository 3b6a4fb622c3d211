"""Figures in the reports' look, made without pyplot."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from onebit.reporting.style import INK, colour, lighten
from onebit.simulation.estimates import mean_and_margin
from onebit.studies.study import Chart

_INCHES = (5.2, 3.9)


def chart(caption: str, x_label: str, y_label: str) -> tuple[Chart, Axes]:
    """An empty panel. The report adds a legend of whatever is drawn on it with a `label`."""
    figure = Figure(figsize=_INCHES, layout="constrained")
    axes = figure.add_subplot()
    axes.set_xlabel(x_label, color=INK)
    axes.set_ylabel(y_label, color=INK)
    lighten(axes, "both")
    return Chart(caption, figure), axes


def band(axes: Axes, x: ArrayLike, curves: ArrayLike, label: str, position: int, style: str = "-") -> None:
    """The mean of `curves`, one a seed, and its 95% interval, in the palette's colour at `position`."""
    values = np.asarray(curves, float)
    mean, margin = mean_and_margin(list(values))
    axes.plot(x, mean, style, color=colour(position), linewidth=1.6, markersize=4, label=label)
    if margin is not None:
        # Cut to what was seen: with few seeds an interval can go below zero, which a log scale cannot show.
        low, high = np.clip([mean - margin, mean + margin], values.min(), values.max())
        axes.fill_between(x, low, high, color=colour(position), alpha=0.14, linewidth=0)

"""Figures in the reports' look, made without pyplot."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from onebit.reporting.pages import svg_address
from onebit.reporting.style import INK, colour, lighten
from onebit.simulation.estimates import mean_and_margin

_INCHES = (5.2, 3.9)


class Chart:
    """A published figure, redrawn in one panel."""

    def __init__(self, caption: str, x_label: str, y_label: str) -> None:
        self.caption = caption
        self.figure = Figure(figsize=_INCHES, layout="constrained")
        self.axes = self.figure.add_subplot()
        self.axes.set_xlabel(x_label, color=INK)
        self.axes.set_ylabel(y_label, color=INK)
        lighten(self.axes, "both")

    def band(self, x: ArrayLike, curves: ArrayLike, label: str, position: int, style: str = "-") -> None:
        """The mean of `curves`, one a seed, and its 95% interval, in the palette's colour at `position`."""
        values = np.asarray(curves, float)
        mean, margin = mean_and_margin(list(values))
        self.axes.plot(x, mean, style, color=colour(position), linewidth=1.6, markersize=4, label=label)
        if margin is not None:
            # Cut to what was seen: with few seeds an interval can go below 0, which a log scale cannot show.
            low, high = np.clip([mean - margin, mean + margin], values.min(), values.max())
            self.axes.fill_between(x, low, high, color=colour(position), alpha=0.14, linewidth=0)

    def image(self) -> str:
        """Add a legend of whatever was drawn with a `label`, and give the SVG in a data URL."""
        if labels := self.axes.get_legend_handles_labels()[1]:
            columns = 3 if max(map(len, labels)) <= 18 else 2
            self.figure.legend(loc="outside lower center", ncols=columns, frameon=False, fontsize=9)
        return svg_address(self.figure)

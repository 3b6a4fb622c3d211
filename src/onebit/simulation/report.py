"""The HTML report: one page, with its style and its figures inside it."""

import base64
import io
import os
from collections.abc import Callable, Sequence

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from onebit.reporting.destination import write_text
from onebit.reporting.pages import render
from onebit.simulation import plots
from onebit.simulation.standing import Standing
from onebit.simulation.table import Table
from onebit.simulation.tasks.task import Problem


def write_report(path: str | os.PathLike[str], problem: Problem, standings: Sequence[Standing]) -> None:
    figures = {
        panels[0].metric: {panel.caption: _image(panel, problem, standings) for panel in panels}
        for panels in plots.panel_rows(problem, standings)
    }
    page = render(
        "onebit.simulation",
        "report.html",
        table=Table.of(problem, standings),
        standings=standings,
        colour=plots.colour,
        figures=figures,
        bound=problem.bound,
    )
    write_text(path, page)


def _image(panel: plots.Panel, problem: Problem, standings: Sequence[Standing]) -> str:
    return svg_address(lambda axes: plots.draw(axes, panel, problem, standings))


def svg_address(draw: Callable[[Axes], None]) -> str:
    """One panel as an SVG in a data address."""
    svg = io.BytesIO()
    with style.context("default"):  # The page is white, whatever the user's own Matplotlib style.
        figure = Figure(figsize=plots.PANEL_INCHES)
        draw(figure.add_axes((0.1, 0.14, 0.86, 0.83)))
        figure.savefig(svg, format="svg", transparent=True)
    return f"data:image/svg+xml;base64,{base64.b64encode(svg.getvalue()).decode()}"

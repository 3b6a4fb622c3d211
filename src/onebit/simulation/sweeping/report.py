"""A sweep as one HTML page."""

import os
from functools import partial

from onebit.reporting.destination import write_text
from onebit.reporting.pages import render
from onebit.simulation.plots import colour
from onebit.simulation.report import svg_address
from onebit.simulation.sweeping import plots
from onebit.simulation.sweeping.ranking import Findings
from onebit.simulation.sweeping.summary import Summary, title_of

_MOST_ROWS = 500


def write_report(path: str | os.PathLike[str], findings: Findings) -> None:
    figures = {
        parameter: svg_address(partial(plots.draw, findings=findings, parameter=parameter))
        for parameter in findings.parameters
    }
    legend = {"winner": colour(1), "best at each value, with its interval": colour(0)}
    if len(figures) > 1:
        legend["other settings"] = plots.OTHERS
    page = render(
        "onebit.simulation.sweeping",
        "sweep.html",
        summary=Summary.of(findings, _MOST_ROWS),
        metric=title_of(findings.metric),
        meaning=findings.metric.meaning,
        figures=figures,
        legend=legend,
    )
    write_text(path, page)

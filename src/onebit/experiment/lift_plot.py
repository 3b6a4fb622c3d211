"""The differences from the control, with their intervals: a panel for each objective."""

import math
from typing import TYPE_CHECKING

from onebit.experiment.summary import percent, relative
from onebit.pareto.plots import literal

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from onebit.agents.actions import Name
    from onebit.experiment.result import ExperimentResult

_COLOURS = {"better": "#0072b2", "worse": "#d55e00", "unsafe": "#d55e00", "trade-off": "#009e73"}
_INK = "#57606a"
_MOST_ACTIONS, _MOST_OBJECTIVES = 40, 6


def draw_lifts(result: "ExperimentResult") -> "Figure":
    """Of very many actions and objectives it draws the first, the front's actions before the others."""
    from matplotlib.figure import Figure

    names = sorted(result.lifts, key=lambda name: name not in result.front)[:_MOST_ACTIONS]
    objectives = result.objectives.names[:_MOST_OBJECTIVES]
    figure = Figure(figsize=(2.6 + 3.8 * len(objectives), 1.5 + 0.45 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(objectives), sharey=True, squeeze=False)[0]
    for axes, objective in zip(panels, objectives, strict=True):
        _panel(axes, result, names, objective)
    panels[0].set_yticks(range(len(names)), [f"{literal(name)}: {result.verdicts[name]}" for name in names])
    panels[0].set_ylim(len(names) - 0.5, -0.7)
    figure.suptitle(f"Difference from {literal(result.control)}")
    return figure


def _panel(axes: "Axes", result: "ExperimentResult", names: list["Name"], objective: str) -> None:
    declared = result.objectives.declared[objective]
    larger = declared.direction == "max"
    axes.axvline(0, color=_INK, linewidth=0.8)
    if declared.guardrail is not None:
        limit = -declared.guardrail if larger else declared.guardrail
        axes.axvline(limit, color=_COLOURS["unsafe"], linewidth=0.8, linestyle="--")
    for place, name in enumerate(names):
        (value, low, high), colour = result.lifts[name][objective], _COLOURS.get(result.verdicts[name], _INK)
        if math.isnan(value):
            continue
        axes.plot(value, place, "o", color=colour)
        if math.isfinite(high - low):
            axes.hlines(place, low, high, color=colour)
        else:
            axes.axhline(place, color=colour, linestyle=":")
        if math.isfinite(share := relative(result, objective, value)):
            axes.annotate(percent(share), (value, place), (0, 6), textcoords="offset points", ha="center")
    dashed = "" if declared.guardrail is None else "; dashed: guardrail"
    axes.set_xlabel(
        f"{literal(objective)}\n({'higher' if larger else 'lower'} is better{dashed})", color=_INK
    )
    axes.locator_params(axis="x", nbins=5)
    axes.spines[["top", "right"]].set_visible(False)

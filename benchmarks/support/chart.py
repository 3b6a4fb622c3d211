"""The pictures of the README and the manual."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

IMAGES = Path(__file__).resolve().parents[2] / "docs" / "images"
_STYLE = {"svg.hashsalt": "onebit", "svg.fonttype": "none", "font.size": 10}
_NO_METADATA = {"Date": None, "Creator": None}
_WINDOW = 500


class Routed(NamedTuple):
    text: str
    action: str
    right: bool


def draw_mistakes(errors: dict[str, tuple[float, float]]) -> None:
    """For each data set, onebit's error and Vowpal Wabbit's."""
    names = sorted(errors, key=lambda name: errors[name][1])
    ours, theirs = ([100 * errors[name][side] for name in names] for side in (0, 1))
    with rc_context(_STYLE):
        figure = Figure(figsize=(7.5, 3.8), layout="constrained")
        axes = figure.subplots()
        axes.hlines(names, ours, theirs, color="#c9ced4", linewidth=2)
        axes.plot(theirs, names, "o", color="#d55e00", label="Vowpal Wabbit, tuned for each set")
        axes.plot(ours, names, "o", color="#0072b2", label="onebit, no tuning")
        axes.set(xlabel="Wrong decisions in one pass, hearing only right or wrong (%)", xlim=(0, None))
        axes.legend(loc="lower right", frameon=False, reverse=True)
        axes.grid(axis="x", color="#e6e9ed")
        axes.set_axisbelow(True)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        figure.savefig(IMAGES / "mistakes.svg", metadata=_NO_METADATA)


def draw_routing(examples: list[Routed], right: dict[str, np.ndarray]) -> None:
    """Some routed messages, and for each router whether each of its decisions was right."""
    with rc_context(_STYLE | {"svg.fonttype": "path"}):  # Another font would overflow the columns.
        figure = Figure(figsize=(9.2, 3.3), layout="constrained")
        messages, curves = figure.subplots(1, 2, width_ratios=[1, 1.15])
        _draw_messages(messages, examples)
        _draw_curves(curves, right)
        credit = "Banking77: Casanueva, Temčinas, Gerz, Henderson and Vulić 2020, CC BY 4.0"
        figure.supxlabel(credit, x=0.005, ha="left", size=7.5, color="#6b7280")
        figure.savefig(IMAGES / "routing.svg", metadata=_NO_METADATA)


def _draw_messages(axes: Axes, examples: list[Routed]) -> None:
    axes.set_title("Real questions, routed among 77 intents", loc="left", size=11, weight="bold")
    axes.set(xlim=(0, 1), ylim=(len(examples) - 0.55, -0.3))
    axes.set_axis_off()
    for line, each in enumerate(examples):
        mark, color = ("✓", "#0072b2") if each.right else ("✗", "#6b7280")
        axes.text(0, line + 0.1, f"“{each.text}”", parse_math=False)
        axes.text(0.03, line + 0.5, f"→ {each.action}  {mark}", size=9, color=color)


def _draw_curves(axes: Axes, right: dict[str, np.ndarray]) -> None:
    axes.set_title("It learns from “right” or “wrong” alone", loc="left", size=11, weight="bold")
    for (name, outcomes), color in zip(right.items(), ["#0072b2", "#d55e00"], strict=True):
        ends = range(200, len(outcomes), 100)
        shares = [100 * outcomes[max(0, end - _WINDOW) : end].mean() for end in ends]
        axes.plot(ends, shares, color=color, linewidth=2, label=name)
    axes.set(
        xlabel="Messages seen", ylabel=f"Routed right, of the last {_WINDOW}", ylim=(40, 100), xlim=(0, None)
    )
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.yaxis.set_major_formatter("{x:.0f}%")
    axes.legend(loc="lower right", frameon=False)
    axes.grid(axis="y", color="#e6e9ed")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)

"""Points in their objectives, with the front picked out."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from onebit.pareto.checks import Maximize, signs
from onebit.pareto.panels import Scene, pairs, parallel, ranking

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".png", ".svg", ".pdf")
_MOST_IN_PAIRS = 4


def draw(
    points: ArrayLike,
    on_front: ArrayLike,
    objective_names: Sequence[str],
    *,
    maximize: Maximize,
    names: Sequence[object] | None = None,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
) -> Figure:
    """One objective is drawn as a ranking, two to four as a panel for each pair, and more as parallel axes.

    `points`, `low` and `high` have a row for each point, in the objectives' own units. A point with a NaN
    or infinite value is left out, and an infinite end of an interval runs off the panel.
    """
    from matplotlib.figure import Figure

    objectives = len(objective_names)
    values, lows, highs = (
        np.asarray(points if each is None else each, np.float64).reshape(-1, objectives)
        for each in (points, low, high)
    )
    shown = np.isfinite(values).all(axis=1)
    directions = signs(maximize, objectives)
    titles = [
        f"{literal(name)}\n({'higher' if sign > 0 else 'lower'} is better)"
        for name, sign in zip(objective_names, directions, strict=True)
    ]
    labels = None if names is None else [literal(name) for name in compress(names, np.ravel(shown))]
    flags = np.asarray(on_front, bool)[shown]
    scene = Scene(values[shown], lows[shown], highs[shown], flags, directions, titles, labels)
    figure = Figure(layout="constrained")
    (ranking if objectives == 1 else pairs if objectives <= _MOST_IN_PAIRS else parallel)(figure, scene)
    handles, entries = figure.axes[0].get_legend_handles_labels()
    if handles:
        figure.legend(handles[::-1], entries[::-1], loc="outside upper right", ncols=5, frameon=False)
    return figure


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings():
        # A name in a script that the font lacks shows as boxes, which says as much as a warning a letter.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure.savefig(path, dpi=150)


def literal(name: object) -> str:
    """A user's text on one short line, with nothing for Matplotlib to read as mathematics."""
    text = "".join(each if each.isprintable() else " " for each in str(name))
    return (text if len(text) <= 32 else text[:31] + "…").replace("$", r"\$")

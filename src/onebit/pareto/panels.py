"""The three ways to draw points: a ranking, pairs of objectives, and parallel axes."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.pareto.fronts import front

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_FRONT, _OTHER, _INK, _RULE = "#0072b2", "#a5adb6", "#57606a", "#e6e9ed"
_MOST_NAMES = 30
_MOST_VECTOR_POINTS = 5000  # Past this an SVG or PDF holds them as a picture.
_LINE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288", "#882255")


@dataclass(frozen=True)
class Scene:
    points: Doubles
    low: Doubles
    high: Doubles
    on_front: Flags
    directions: Doubles
    titles: list[str]
    names: list[str] | None

    def groups(self) -> list[tuple[Flags, dict[str, Any]]]:
        """The rows and the style of the other points, then of the front, which is drawn over them."""
        groups = []
        for rows, colour, title in ((~self.on_front, _OTHER, "Others"), (self.on_front, _FRONT, "Front")):
            if count := rows.sum():
                label, rasterized = f"{title} ({count:,})", count > _MOST_VECTOR_POINTS
                groups.append((rows, {"color": colour, "label": label, "rasterized": rasterized}))
        return groups


def ranking(figure: Figure, scene: Scene) -> None:
    count = len(scene.points)
    order = np.argsort(-scene.directions[0] * scene.points[:, 0], kind="stable")
    places = np.argsort(order) + 1.0
    figure.set_size_inches(6.4, 1.8 + 0.2 * min(count, _MOST_NAMES))
    axes = figure.subplots()
    _dots(axes, scene, *(np.c_[each, places] for each in (scene.points, scene.low, scene.high)))
    axes.set_ylim(1.02 * count + 0.6, 0.4 - 0.02 * count)
    if scene.names is not None and count <= _MOST_NAMES:
        axes.set_yticks(places, scene.names)
    else:
        axes.locator_params(axis="y", integer=True, min_n_ticks=1)
        axes.set_ylabel("Place", color=_INK)
    axes.set_xlabel(scene.titles[0].replace("\n", " "), color=_INK)


def pairs(figure: Figure, scene: Scene) -> None:
    side = len(scene.titles) - 1
    figure.set_size_inches(4.4 + 2.2 * side, 2.8 + 2.0 * side)
    grid = figure.subplots(side, side, squeeze=False, sharex="col", sharey="row")
    for (down, across), axes in np.ndenumerate(grid):
        if across > down:
            axes.remove()
            continue
        pair = [across, down + 1]
        _dots(axes, scene, scene.points[:, pair], scene.low[:, pair], scene.high[:, pair])
        _name_dots(axes, scene, scene.points[:, pair])
        if down == side - 1:
            axes.set_xlabel(scene.titles[across].replace("\n", " "), color=_INK)
        if across == 0:
            axes.set_ylabel(scene.titles[down + 1].replace("\n", " " if side == 1 else "\n"), color=_INK)
    if side == 1:
        _staircase(grid[0, 0], scene)


def _dots(axes: Axes, scene: Scene, points: Doubles, low: Doubles, high: Doubles) -> None:
    # Matplotlib drops a bar with an infinite end, so it gets a far one that the view does not follow.
    ends = np.stack([points, low, high])
    reach = 1e3 * (1 + np.abs(ends[np.isfinite(ends)]).max(initial=0))
    axes.update_datalim(np.where(np.isfinite(ends), ends, points).reshape(-1, 2))
    for rows, style in scene.groups():
        axes.plot(*points[rows].T, "o", markersize=6 if rows.sum() < 300 else 3, markeredgewidth=0, **style)
    axes.margins(0.08)
    axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
    low, high = np.clip([low, high], -reach, reach)
    for rows, style in scene.groups():
        for axis in (0, 1):
            bars = axes.vlines if axis else axes.hlines
            wide = rows & (high[:, axis] > low[:, axis])
            line = points[wide, 1 - axis], low[wide, axis], high[wide, axis]
            bars(*line, color=style["color"], linewidth=1, alpha=0.55, zorder=1.8)
    _style(axes)


def _name_dots(axes: Axes, scene: Scene, points: Doubles) -> None:
    """The front is named first, and a name that would cover another is left out."""
    if scene.names is None:
        return
    rows = np.argsort(~scene.on_front, kind="stable")
    if len(rows) > _MOST_NAMES:
        rows = rows[: min(scene.on_front.sum(), 10 * _MOST_NAMES)]
    taken: list[tuple[float, float, float]] = []
    panel_width = axes.bbox.width * 72 / axes.figure.dpi
    for row, (x, y) in zip(rows, axes.transLimits.transform(points[rows]), strict=True):
        width = 4.8 * len(scene.names[row]) / panel_width
        leftward = x + width > 1
        start = x - width if leftward else x
        if any(start < right and left < start + width and abs(y - at) < 0.04 for left, right, at in taken):
            continue
        taken.append((start, start + width, y))
        axes.annotate(
            scene.names[row],
            tuple(points[row]),
            xytext=(-4 if leftward else 4, 4),
            textcoords="offset points",
            ha="right" if leftward else "left",
            fontsize=8,
            color=_FRONT if scene.on_front[row] else _INK,
        )


def _staircase(axes: Axes, scene: Scene) -> None:
    """The edge of the region that the front dominates."""
    chosen = scene.points[scene.on_front]
    corners = chosen[front(chosen * scene.directions)]
    corners = corners[np.argsort(corners[:, 0] * scene.directions[0])]
    axes.step(*corners.T, where="pre", color=_FRONT, linewidth=1, linestyle=":", zorder=1.9)


def parallel(figure: Figure, scene: Scene) -> None:
    """A line for each point, over axes that each run from the worst value up to the best."""
    objectives = len(scene.titles)
    figure.set_size_inches(min(1 + 1.5 * objectives, 40), 4.8)
    axes = figure.subplots()
    ends = np.concatenate([scene.points, scene.low, scene.high]) * scene.directions
    ends = np.ma.masked_invalid(ends if len(ends) else np.zeros((1, objectives)))
    worst, best = (np.array(end) * scene.directions for end in (ends.min(axis=0), ends.max(axis=0)))
    span = np.where(best == worst, 1, best - worst)
    heights, low, high = (
        np.clip((each - worst) / span + 0.5 * (best == worst), 0, 1)
        for each in (scene.points, scene.low, scene.high)
    )
    groups = scene.groups()
    if scene.names is not None and 0 < scene.on_front.sum() <= len(_LINE_COLOURS):
        groups[-1:] = [
            (np.arange(len(heights)) == row, {"color": colour, "label": f"Front: {scene.names[row]}"})
            for row, colour in zip(np.flatnonzero(scene.on_front), _LINE_COLOURS, strict=False)
        ]
    # Side by side, so that intervals on one axis do not hide each other.
    aside = np.linspace(-0.1, 0.1, len(heights)) * (low != high).any()
    across = np.arange(objectives) + aside[:, None]
    for rows, style in groups:
        broken = (np.c_[each[rows], np.full(rows.sum(), np.nan)].ravel() for each in (across, heights))
        axes.plot(*broken, linewidth=1.5 if rows.sum() < 30 else 0.5, **style)
        wide = rows[:, None] & (low != high)
        axes.vlines(across[wide], low[wide], high[wide], color=style["color"], linewidth=1, alpha=0.55)
    for place in range(objectives):
        axes.text(place, 1.02, f"{best[place]:.4g}", ha="center", va="bottom", color=_INK)
        axes.text(place, -0.02, f"{worst[place]:.4g}", ha="center", va="top", color=_INK)
    axes.set_xticks(range(objectives), [textwrap.fill(title, 18) for title in scene.titles], fontsize=9)
    axes.set(yticks=[0, 1], yticklabels=["worst", "best"], ylim=(-0.09, 1.09))
    _style(axes)


def _style(axes: Axes) -> None:
    axes.grid(color=_RULE)
    axes.set_axisbelow(True)
    axes.tick_params(colors=_INK, length=0, pad=5)
    axes.spines[:].set_visible(False)

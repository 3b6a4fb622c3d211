"""Random points under a frontier, and their picture. The thesis names three shapes, but prints no points."""

from collections.abc import Callable, Mapping

import numpy as np

from onebit import pareto
from onebit.engine.arrays import Doubles, Flags
from onebit.reporting.style import INK, colour
from onebit.studies.drawing import Chart

_HEIGHTS: Mapping[str, Callable[[Doubles], Doubles]] = {
    "linear": lambda x: 1 - x,
    "convex": lambda x: np.sqrt(1 - x**2),
    "concave": lambda x: 1 - np.sqrt(1 - (1 - x) ** 2),
}
SHAPES = tuple(_HEIGHTS)
SETTING = (
    "The points are unpublished, so each seed draws its own, uniformly in the unit square under a straight "
    "line (linear), a quarter circle that bulges (convex) or one that is hollow (concave)."
)


def points(shape: str, count: int, seed: int) -> Doubles:
    generator, kept = np.random.default_rng([seed, SHAPES.index(shape), count]), np.empty((0, 2))
    while len(kept) < count:
        drawn = generator.random((count, 2))
        kept = np.vstack([kept, drawn[drawn[:, 1] <= _HEIGHTS[shape](drawn[:, 0])]])
    return kept[:count]


def picture(caption: str, values: Doubles, answers: Mapping[str, Flags]) -> Chart:
    """The points and their front, with a ring of its own size round what each method returned."""
    chart = Chart(caption, "First objective", "Second objective")
    front = values[pareto.front(values)]
    chart.axes.plot(*values.T, ".", color=INK, alpha=0.4, markersize=4)
    chart.axes.plot(*front[np.argsort(front[:, 0])].T, ".-", color=INK, linewidth=0.8, label="True front")
    for position, (title, answer) in enumerate(answers.items()):
        size = 7 + 3.5 * position
        chart.axes.plot(*values[answer].T, "o", color=colour(position), mfc="none", ms=size, label=title)
    chart.axes.set(xlim=(-0.05, 1.05), ylim=(-0.06, 1.06))
    return chart

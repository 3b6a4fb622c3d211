"""An experiment's result as a table of intervals, and with two objectives as a scatter plot."""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

from onebit.service.dashboard.axes import Axis, Tick
from onebit.service.dashboard.lifts import LiftRow, lift_rows
from onebit.service.dashboard.wording import label, style_at
from onebit.service.events import Body
from onebit.text import printable

_MOST_OBJECTIVES = 12
_LETTER_WIDTH, _LINE_HEIGHT = 2.6, 7.0
"""In per cent of the plane, on a phone."""


class Estimate(NamedTuple):
    """`low`, `at` and `high` are places along the objective's axis."""

    mean: str
    interval: str
    low: float
    at: float
    high: float


class Row(NamedTuple):
    name: str
    on_front: bool
    samples: int
    estimates: list[Estimate]
    """Empty until it has been measured."""


class Caption(NamedTuple):
    x: float
    y: float
    side: int
    below: bool
    text: str


@dataclass(frozen=True)
class Front:
    standing: str
    summary: str
    refused: int
    control: str
    lifts: list[LiftRow]
    aims: list[str]
    note: str
    confidence: str
    size: int
    objectives: list[str]
    more_objectives: int
    rows: list[Row]
    more_rows: int
    more_on_front: int
    plotted: list[Row]
    ticks: list[list[Tick]]
    captions: list[Caption]


def front_of(result: Body, most_rows: int, most_plotted: int) -> Front:
    """Lay out a result: the Pareto front first, then the most sampled actions, its closest rivals."""
    arms = sorted(result["actions"], key=lambda arm: (not arm["on_front"], -arm["samples"]))
    every = list(arms[0]["objectives"])
    objectives, plane = every[:_MOST_OBJECTIVES], len(every) == 2
    shown = arms[: max(most_rows, most_plotted) if plane else most_rows]
    axes = {objective: _axis(shown, objective) for objective in objectives}
    rows = [_row(arm, axes) for arm in shown]
    plotted = [row for row in rows if row.estimates and plane]
    return Front(
        standing="certain" if result["certain"] else "uncertain" if result["done"] else "running",
        summary=printable(result["summary"]),
        refused=result["refused"],
        control=label(result["control"]),
        lifts=lift_rows(arms[:most_rows], objectives),
        aims=[_aim(result["objectives"][objective]) for objective in objectives],
        note=printable(result["note"]),
        confidence=f"{100 * (1 - result['delta']):.10g}%",
        size=len(result["front"]),
        objectives=[label(objective, 40) for objective in objectives],
        more_objectives=len(every) - len(objectives),
        rows=rows[:most_rows],
        more_rows=len(arms[most_rows:]),
        more_on_front=sum(arm["on_front"] for arm in arms[most_rows:]),
        plotted=plotted,
        ticks=[axis.ticks() for axis in axes.values()],
        captions=_captions(plotted),
    )


def _aim(objective: Body) -> str:
    limit = "" if objective["guardrail"] is None else f", guardrail {objective['guardrail']:g}"
    tie = f", epsilon {objective['epsilon']:g}" if objective["epsilon"] else ""
    return f"{objective['direction']}{tie}{limit}"


def _axis(arms: list[Body], objective: str) -> Axis:
    """An axis for all means, and the front's intervals. A barely measured action's would dwarf the rest."""
    values = [
        arm["objectives"][objective][part]
        for arm in arms
        if arm["samples"]
        for part in (("mean", "low", "high") if arm["on_front"] else ("mean",))
    ]
    return Axis.around([value for value in values if value is not None])


def _row(arm: Body, axes: dict[str, Axis]) -> Row:
    measured = arm["samples"] > 0
    estimates = [_estimate(arm["objectives"][name], axis) for name, axis in axes.items() if measured]
    return Row(label(arm["action"]), arm["on_front"], arm["samples"], estimates)


def _estimate(given: Body, axis: Axis) -> Estimate:
    size = max(-axis.low, axis.high)
    style = "z.3g" if size < 0.02 else style_at(size)
    low = float("-inf") if given["low"] is None else given["low"]
    high = float("inf") if given["high"] is None else given["high"]
    interval = f"{low:{style}} to {high:{style}}".replace("inf", "∞")
    mean = format(given["mean"], "z.3g" if abs(given["mean"]) < 0.02 else style)
    return Estimate(mean, interval, *map(axis.across, (low, given["mean"], high)))


def _captions(rows: list[Row]) -> list[Caption]:
    """Names beside their points, for as many as fit without covering each other."""
    captions, taken = [], list[tuple[float, float, float]]()
    for row in rows[:20]:
        x, y, text = row.estimates[0].at, round(100 - row.estimates[1].at, 1), label(row.name, 18)
        for below, side in product((False, True), (1, -1)):
            left, right = sorted((x, x + side * _LETTER_WIDTH * (len(text) + 1)))
            level = y + below * _LINE_HEIGHT
            beside = [(start, end) for start, end, at in taken if abs(level - at) < _LINE_HEIGHT - 0.5]
            if left >= 0 and right <= 100 and not any(left < end and start < right for start, end in beside):
                taken.append((left, right, level))
                captions.append(Caption(x, y, side, below, text))
                break
    return captions

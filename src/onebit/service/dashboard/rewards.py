"""The chart of an agent's rewards in the order that they came, so that a burst shows as well as a trickle."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from onebit.service.dashboard.axes import Axis, Tick
from onebit.service.dashboard.wording import duration, moment, percent, style_at
from onebit.service.events import Body
from onebit.text import abbreviated

MIN_REWARDS = 10
"""A mean of fewer rewards is mostly noise, so it is kept off the line and does not set the scale."""
_MOST_POINTS, _FEWEST_POINTS, _TARGET_SIZE = 60, 15, 50
_LABEL_WIDTH = 8
"""In per cent of the chart."""


class Stretch(NamedTuple):
    start: int
    time: float
    rewards: int
    mean: float


class Point(NamedTuple):
    x: float
    y: float
    mark: str
    time: str
    value: str
    rewards: int


@dataclass(frozen=True)
class RewardChart:
    points: list[Point]
    line: str
    levels: list[Tick]
    counts: list[Tick]
    versions: list[Tick]
    size: int
    recent: str
    idle: str | None
    description: str


def is_share(status: Body) -> bool:
    return bool(status["kind"] != "experiment" and status["rewards"] != "amount")


def reward_chart(status: Body, now: float) -> RewardChart | None:
    if not (curve := status["curve"]):
        return None
    shares = is_share(status)
    # Where a yes is rare, it is the yeses that must be enough.
    target = max(_TARGET_SIZE, MIN_REWARDS / max(status["recent_reward"], 1e-6)) if shares else _TARGET_SIZE
    size, first, end = status["curve_step"], curve[0]["start"], curve[-1]["start"] + curve[-1]["feedback"]
    while size < MIN_REWARDS or (end - first) / size > (_FEWEST_POINTS if size < target else _MOST_POINTS):
        size *= 2
    stretches = _pooled(curve, size)
    enough = max(MIN_REWARDS, size // 2)
    means = [each.mean for each in stretches if each.rewards >= enough] or [stretches[0].mean]
    levels = Axis.around([0.0, *means] if shares else means)
    counts = Axis(first, end, max(round(Axis.around([first, end]).step), 1))
    style = style_at(max(map(abs, means)))
    write: Callable[[float], str] = percent if shares else lambda value: format(value, style)
    points = [
        Point(
            counts.across(start + rewards / 2),
            levels.down(mean),
            "solid" if rewards >= enough else _thin_mark(mean, levels),
            moment(time),
            write(mean),
            rewards,
        )
        for start, time, rewards, mean in stretches
    ]
    idle = now - status["history"][-1]["time"] - status["period_seconds"]
    return RewardChart(
        points=points,
        line="L".join(f"{point.x} {point.y}" for point in points if point.mark == "solid"),
        levels=levels.ticks(shares=shares),
        counts=[Tick(counts.across(each), abbreviated(each)) for each in counts.marks()],
        versions=_swaps(status["versions"], curve, counts),
        size=size,
        recent=write(status["recent_reward"]),
        idle=duration(idle) if idle >= 120 else None,
        description=f"From {points[0].value} at {points[0].time} to {points[-1].value} at {points[-1].time} "
        f"UTC. Lowest {write(min(means))}, highest {write(max(means))}.",
    )


def _thin_mark(mean: float, levels: Axis) -> str:
    slack = levels.step / 1000
    return "above" if mean > levels.high + slack else "below" if mean < levels.low - slack else "thin"


def _pooled(curve: list[Body], size: int) -> list[Stretch]:
    stretches = []
    for _, group in groupby(curve, lambda each: each["start"] // size):
        parts = list(group)
        mean = sum(each["weight"] * each["reward"] for each in parts) / sum(each["weight"] for each in parts)
        stretches.append(
            Stretch(parts[0]["start"], parts[0]["time"], sum(each["feedback"] for each in parts), mean)
        )
    return stretches


def _swaps(versions: list[Body], curve: list[Body], counts: Axis) -> list[Tick]:
    """Where each later version went live. Of those too close to tell apart, the latest has the label."""
    swaps: list[Tick] = []
    for version in reversed(versions):
        if version["time"] > curve[0]["time"]:
            at = counts.across(
                next((each["start"] for each in curve if each["time"] >= version["time"]), counts.high)
            )
            if not swaps or swaps[-1].at - at >= _LABEL_WIDTH:
                swaps.append(Tick(at, f"v{version['version']}"))
    return swaps

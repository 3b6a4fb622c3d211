"""The chart of an agent's reward over time."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from onebit.service.dashboard.axes import Axis, Tick
from onebit.service.dashboard.wording import duration, moment, percent, style_at
from onebit.service.events import Body

MIN_REWARDS = 10
"""A mean of fewer rewards is mostly noise, so it is kept off the line and does not set the scale."""
_MOST_POINTS, _FEWEST_POINTS, _TARGET_SIZE = 60, 15, 50


class Period(NamedTuple):
    start: int
    rewards: int
    mean: float


class Point(NamedTuple):
    x: float
    y: float
    volume: float
    """Its number of rewards, in per cent of the busiest period's."""
    mark: str
    time: str
    value: str
    rewards: int


@dataclass(frozen=True)
class RewardChart:
    points: list[Point]
    line: str
    width: float
    levels: list[Tick]
    times: list[Tick]
    period: str
    recent: str
    idle: str | None
    description: str


def reward_chart(status: Body, now: float) -> RewardChart | None:
    if not status["history"]:
        return None
    shares = status["kind"] != "experiment" and status.get("rewards") != "amount"
    # Where a yes is rare, it is the yeses that must be enough.
    target = max(_TARGET_SIZE, MIN_REWARDS / max(status["recent_reward"], 1e-6)) if shares else _TARGET_SIZE
    periods, seconds = _pooled(status["history"], status["period_seconds"], target)
    means = [each.mean for each in periods if each.rewards >= MIN_REWARDS] or [each.mean for each in periods]
    levels = Axis.around([0.0, *means] if shares else means)
    times = Axis.of_time(periods[0].start, periods[-1].start + seconds)
    style = style_at(max(map(abs, means)))
    write: Callable[[float], str] = percent if shares else lambda value: format(value, style)
    busiest = max(each.rewards for each in periods)
    points, line, joins_at = [], [], None
    for start, rewards, mean in periods:
        x, y, mark = times.across(start + seconds / 2), levels.down(mean), _mark(rewards, mean, levels)
        volume = max(round(100 * rewards / busiest), 5)
        points.append(Point(x, y, volume, mark, moment(start), write(mean), rewards))
        if mark == "solid":
            line.append(f"{'L' if start == joins_at else 'M'}{x} {y}")
            joins_at = start + seconds
    idle = now - status["history"][-1]["time"] - status["period_seconds"]
    first, last = points[0], points[-1]
    return RewardChart(
        points=points,
        line="".join(line),
        width=round(min(80 * seconds / (times.high - times.low), 6), 2),
        levels=levels.ticks(shares=shares),
        times=times.times(),
        period=duration(seconds),
        recent=write(status["recent_reward"]),
        idle=duration(idle) if idle >= 120 else None,
        description=f"From {first.value} at {first.time} to {last.value} at {last.time} UTC. "
        f"Lowest {write(min(means))}, highest {write(max(means))}.",
    )


def _mark(rewards: int, mean: float, levels: Axis) -> str:
    if rewards >= MIN_REWARDS:
        return "solid"
    slack = levels.step / 1000
    return "above" if mean > levels.high + slack else "below" if mean < levels.low - slack else "thin"


def _pooled(history: list[Body], seconds: int, target: float) -> tuple[list[Period], int]:
    """Periods double in length while they are too many to see, or mostly too small to show a trend."""
    periods = [Period(each["time"], each["feedback"], each["reward"]) for each in history]
    while True:
        span = (periods[-1].start - periods[0].start) // seconds + 1
        typical = sorted(each.rewards for each in periods)[len(periods) // 2]
        if span <= _MOST_POINTS and (typical >= target or span <= _FEWEST_POINTS):
            return periods, seconds
        seconds *= 2
        periods = _merged(periods, seconds)


def _merged(shorter: list[Period], seconds: int) -> list[Period]:
    periods = []
    for place, group in groupby(shorter, lambda each: each.start // seconds):
        parts = list(group)
        rewards = sum(each.rewards for each in parts)
        total = sum(each.rewards * each.mean for each in parts)
        periods.append(Period(place * seconds, rewards, total / rewards))
    return periods

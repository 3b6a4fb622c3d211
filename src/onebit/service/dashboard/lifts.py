"""An experiment's actions against its control: their verdicts, and their lifts on a shared axis."""

from typing import NamedTuple

from onebit.experiment.summary import figure, percent
from onebit.service.dashboard.axes import Axis
from onebit.service.dashboard.wording import label
from onebit.service.events import Body


class Lift(NamedTuple):
    """`low`, `at`, `high` and `zero` are places along the objective's axis."""

    value: str
    interval: str
    low: float
    at: float
    high: float
    zero: float


class LiftRow(NamedTuple):
    name: str
    on_front: bool
    verdict: str
    lifts: list[Lift]
    """Empty until it and the control have been measured."""


def lift_rows(arms: list[Body], objectives: list[str]) -> list[LiftRow]:
    compared = [arm for arm in arms if arm["lifts"]]
    axes = {}
    for name in objectives:
        ends = [arm["lifts"][name][part] for arm in compared for part in ("value", "low", "high")]
        axes[name] = Axis.around([0.0, *(each for each in ends if each is not None)])
    return [
        LiftRow(
            label(arm["action"]),
            arm["on_front"],
            arm["verdict"],
            [
                _lift(lift, axis)
                for name, axis in axes.items()
                if (lift := arm["lifts"][name])["value"] is not None
            ],
        )
        for arm in compared
    ]


def _lift(given: Body, axis: Axis) -> Lift:
    low = float("-inf") if given["low"] is None else given["low"]
    high = float("inf") if given["high"] is None else given["high"]
    share = "" if given["relative"] is None else f" ({percent(given['relative'])})"
    interval = f"{figure(low)} to {figure(high)}".replace("inf", "∞")
    return Lift(figure(given["value"]) + share, interval, *map(axis.across, (low, given["value"], high, 0.0)))

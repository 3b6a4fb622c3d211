"""An agent's status as the figures and sentences at the top of its part of the page."""

from typing import NamedTuple

from onebit.service.dashboard.rewards import RewardChart, is_share
from onebit.service.dashboard.wording import percent, style_at
from onebit.service.events import Body

_LEAST_UNHEARD, _USUAL_GAPS = 20, 10
"""Silence is called out after this many decisions, and this many times the usual gap between feedback."""


class Figure(NamedTuple):
    title: str
    value: str
    detail: str = ""
    is_alarming: bool = False


class Lift(NamedTuple):
    value: str
    interval: str
    verdict: str


def heard(status: Body) -> int:
    """The feedback that someone gave in time. The status's own count includes the timeouts."""
    return int(status["feedback"] - status["timeouts"])


def unit(status: Body) -> str:
    if status["kind"] == "recommender":
        return "mean reward" if is_share(status) else "a decision"
    return {"classifier": "right", "tagger": "of tags right", "experiment": "a sample"}[status["kind"]]


def is_silent(status: Body) -> bool:
    """Whether feedback seems to have stopped. Where only clicks are reported, long gaps are usual."""
    unheard, answers = status["unheard"], heard(status) + status["late"]
    usual_gap = (status["decisions"] - unheard) / answers if answers else 0
    return bool(unheard >= max(_LEAST_UNHEARD, _USUAL_GAPS * usual_gap))


def figures(status: Body, chart: RewardChart | None) -> list[Figure]:
    def count(title: str, value: int, is_alarming: bool = False) -> Figure:
        return Figure(title, f"{value:,}", "", is_alarming)

    silent, recent = is_silent(status), "Recent mean" if status["kind"] == "experiment" else "Recent reward"
    shown = [
        Figure(recent, chart.recent if chart else "–"),  # noqa: RUF001
        count("Decisions", status["decisions"]),
        count("Feedback", heard(status), silent),
        count("Pending", status["pending"]),
    ]
    if status["timeouts"] or status["wait_seconds"] is not None:
        late = f"{status['late']:,} then heard late" if status["late"] else ""
        shown.append(Figure("Timed out", f"{status['timeouts']:,}", late, silent and status["timeouts"] > 0))
    if status["dropped"]:
        shown.append(count("Dropped", status["dropped"], True))
    if status["taught"]:
        shown.append(count("Taught", status["taught"]))
    if status["handed_over"] or status["max_error"]:
        shown.append(_handed_over(status))
    if (budget := status["max_mean_cost"]) is not None:
        spent = status["mean_cost"]
        value = "–" if spent is None else f"{spent:.3g}"  # noqa: RUF001
        shown.append(
            Figure("Mean cost", value, f"of a budget of {budget:.3g}", float(f"{spent or 0:.3g}") > budget)
        )
    return shown


def _handed_over(status: Body) -> Figure:
    recent = 1 - sum(each["share"] for each in status["recent_shares"])
    value = percent(round(recent, 9)) if status["recent_decisions"] else "–"  # noqa: RUF001
    return Figure("To a person", value, f"lately; {status['handed_over']:,} in all")


def lift_of(given: Body | None, status: Body) -> Lift | None:
    if given is None:
        return None
    scale, points = (100, " points") if is_share(status) else (1, "")
    style = "+z.1f" if points else f"+z{style_at(given['high'] - given['low'])}"
    value, low, high = (format(scale * given[part], style) for part in ("value", "low", "high"))
    verdict = (
        "better than"
        if given["low"] > 0
        else "worse than"
        if given["high"] < 0
        else "not yet distinguishable from"
    )
    return Lift(value + points, f"{low} to {high}", verdict)

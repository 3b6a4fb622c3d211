"""Renders the dashboard from the agents' statuses. It runs in a thread, away from the event loop."""

import base64
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse

from onebit.reporting.pages import render
from onebit.service.dashboard import figures, wording
from onebit.service.dashboard.commands import Shell
from onebit.service.dashboard.front import front_of
from onebit.service.dashboard.latest import Row
from onebit.service.dashboard.rewards import reward_chart
from onebit.service.dashboard.trial import Trial
from onebit.service.events import Body
from onebit.service.stats import RECENT
from onebit.text import counted

REFRESH_SECONDS = 30
_PACKAGE = "onebit.service.dashboard"


@dataclass(frozen=True)
class AgentReport:
    name: str
    status: Body | None = None
    result: Body | None = None
    as_of: float | None = None
    trouble: str = ""
    latest: Sequence[Row] = ()
    trial: Trial | None = None


class PageState(NamedTuple):
    agent: str | None
    paused: bool
    trying: bool = False

    @property
    def link(self) -> str:
        query = {
            "agent": self.agent,
            "paused": "1" if self.paused else None,
            "try": "1" if self.trying else None,
        }
        given = {key: value for key, value in query.items() if value is not None}
        return f"?{urlencode(given, errors='replace')}" if given else "./"


class Page(NamedTuple):
    place: PageState
    status: HTTPStatus
    reports: list[AgentReport]
    healthy: bool
    shell: Shell
    now: float


class DisplayLimits(NamedTuple):
    """How many actions each part has room for."""

    shares: int
    rows: int
    plotted: int


_OVERVIEW = DisplayLimits(shares=6, rows=6, plotted=30)
_FULL = DisplayLimits(shares=50, rows=200, plotted=200)


def respond(page: Page) -> HTMLResponse:
    place, status, reports, healthy, shell, now = page
    limits, (style, policy) = _OVERVIEW if place.agent is None else _FULL, _style_and_policy()
    html = render(
        _PACKAGE,
        "dashboard.html",
        agents=[_view(report, limits, now) for report in reports],
        place=place,
        PageState=PageState,
        store_down=status == HTTPStatus.SERVICE_UNAVAILABLE,
        healthy=healthy,
        shell=shell,
        now=now,
        style=style,
        refresh=REFRESH_SECONDS,
        recent=RECENT,
        wording=wording,
        counted=counted,
    )
    headers = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "same-origin",
        "X-Content-Type-Options": "nosniff",
    }
    return HTMLResponse(html, status, headers)


def _view(report: AgentReport, limits: DisplayLimits, now: float) -> Body:
    status, result = report.status, report.result
    if status is None:
        return vars(report)
    shares, chart = status["recent_shares"], reward_chart(status, report.as_of or now)
    return vars(report) | {
        "chart": chart,
        "figures": figures.figures(status, chart),
        "unit": figures.unit(status),
        "heard": figures.heard(status),
        "is_silent": figures.is_silent(status),
        "lift": figures.lift_of(status["lift"], status),
        "versions": [(each, figures.lift_of(each["lift"], status)) for each in reversed(status["versions"])],
        "shares": shares[: limits.shares],
        "other_shares": [each["share"] for each in shares[limits.shares :]],
        "front": front_of(result, limits.rows, limits.plotted) if result else None,
    }


@cache
def _style_and_policy() -> tuple[str, str]:
    """The browser may apply this very style sheet, and may run and fetch nothing. The icon is `data:`."""
    style = render(_PACKAGE, "dashboard.css")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return style, (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )

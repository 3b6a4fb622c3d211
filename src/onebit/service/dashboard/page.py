"""From what the service said to a finished page. It runs in a thread, away from the event loop."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cache
from http import HTTPStatus
from typing import NamedTuple
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse

from onebit.reporting.pages import render
from onebit.service.dashboard import wording
from onebit.service.dashboard.front import front_of
from onebit.service.dashboard.rewards import THIN, reward_chart
from onebit.service.events import Body
from onebit.service.stats import RECENT
from onebit.text import counted

REFRESH_SECONDS = 30
_PACKAGE = "onebit.service.dashboard"


@dataclass(frozen=True)
class Reading:
    name: str
    status: Body | None = None
    result: Body | None = None
    trouble: str = ""


class Place(NamedTuple):
    agent: str | None
    paused: bool

    @property
    def link(self) -> str:
        query = {"agent": self.agent, "paused": "1" if self.paused else None}
        given = {key: value for key, value in query.items() if value is not None}
        return f"?{urlencode(given, errors='replace')}" if given else "./"


class Room(NamedTuple):
    """How many actions each part has room for."""

    shares: int
    rows: int
    plotted: int


_GLANCE, _FULL = Room(shares=6, rows=6, plotted=30), Room(shares=50, rows=200, plotted=200)


def respond(
    place: Place, status: HTTPStatus, readings: list[Reading], healthy: bool, now: float
) -> HTMLResponse:
    room, (style, policy) = _GLANCE if place.agent is None else _FULL, _style_and_policy()
    html = render(
        _PACKAGE,
        "dashboard.html",
        agents=[_view(reading, room, now) for reading in readings],
        place=place,
        Place=Place,
        store_down=status == HTTPStatus.SERVICE_UNAVAILABLE,
        healthy=healthy,
        now=now,
        style=style,
        refresh=REFRESH_SECONDS,
        thin=THIN,
        recent=RECENT,
        wording=wording,
        counted=counted,
    )
    headers = {
        "Content-Security-Policy": policy,
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
    }
    return HTMLResponse(html, status, headers)


def _view(reading: Reading, room: Room, now: float) -> Body:
    status, result = reading.status, reading.result
    view = {"name": reading.name, "status": status, "trouble": reading.trouble}
    if status is None:
        return view
    shares = status["recent_shares"]
    return view | {
        "chart": reward_chart(status, now),
        "shares": shares[: room.shares],
        "other_shares": [each["share"] for each in shares[room.shares :]],
        "front": front_of(result, room.rows, room.plotted) if result else None,
    }


@cache
def _style_and_policy() -> tuple[str, str]:
    """The browser may apply this very style sheet, and may run and fetch nothing. The icon is `data:`."""
    style = render(_PACKAGE, "dashboard.css")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return style, (
        f"default-src 'none'; style-src 'sha256-{digest}'; img-src data:; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    )

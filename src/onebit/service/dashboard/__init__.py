"""The pages at `/`: every agent at a glance, one agent in full, and a context to try."""

import asyncio
import logging
import time
from dataclasses import replace
from http import HTTPStatus
from urllib.parse import parse_qs

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from onebit.service.core import Service
from onebit.service.dashboard import latest, page, trial
from onebit.service.dashboard.commands import Shell
from onebit.service.dashboard.page import AgentReport, PageState
from onebit.service.errors import NotFound, Unavailable
from onebit.service.web.reading import MAX_BODY_BYTES, read_bytes

TIMEOUT_SECONDS = 5.0

_log = logging.getLogger(__name__)


def routes(service: Service) -> APIRouter:
    """One path and relative links, so that it also works under a proxy's prefix."""
    router = APIRouter(include_in_schema=False)

    # A context to try is posted, since a proxy would log it as part of an address.
    @router.api_route("/", methods=["GET", "POST"])
    async def dashboard(request: Request) -> HTMLResponse:
        query, typed = request.query_params, None
        place = PageState(query.get("agent"), "paused" in query, "agent" in query and "try" in query)
        if request.method == "POST":
            form = parse_qs((await read_bytes(request, MAX_BODY_BYTES)).decode(errors="replace"))
            typed = form.get("context", [""])[0]
        status, reports = await _read_all(service, place, typed)
        shown = page.Page(place, status, reports, service.healthy, Shell.of(request), time.time())
        return await asyncio.to_thread(page.respond, shown)

    return router


async def _read_all(
    service: Service, place: PageState, typed: str | None
) -> tuple[HTTPStatus, list[AgentReport]]:
    try:
        names = await asyncio.wait_for(service.names(), TIMEOUT_SECONDS)
    except (Unavailable, TimeoutError):
        return HTTPStatus.SERVICE_UNAVAILABLE, []
    wanted = sorted((name for name in names if place.agent in (None, name)), key=str.casefold)
    read = await asyncio.gather(*(_read(service, name, place, typed) for name in wanted))
    reports = [each for each in read if each]
    return HTTPStatus.OK if reports or place.agent is None else HTTPStatus.NOT_FOUND, reports


async def _read(service: Service, name: str, place: PageState, typed: str | None) -> AgentReport | None:
    """One agent's report, or None if it is gone. Its failure must not spoil the page for the others."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            if place.agent is None:
                return AgentReport(name, *await service.overview(name))
            status = await service.status(name)
            result = await service.result(name) if status["kind"] == "experiment" else None
            report = AgentReport(name, status, result)
            if not place.trying:
                return replace(report, latest=await latest.latest(service, name, status))
            if typed is not None:
                return replace(report, trial=await trial.try_context(service, name, status, typed))
            last = await asyncio.to_thread(latest.read, service, name, 1)
            return replace(
                report, trial=trial.Trial(trial.as_typed(last[0].body["context"] if last else None))
            )
    except NotFound:
        return None
    except Unavailable as error:
        return AgentReport(name, trouble=str(error))
    except TimeoutError:
        return AgentReport(name, trouble="It did not answer in time. It may still be loading.")
    except Exception:
        _log.exception("Cannot read the agent %r for the dashboard.", name)
        return AgentReport(name, trouble="It cannot be read. The server's log says why.")

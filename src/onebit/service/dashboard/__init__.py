"""The pages at `/`: every agent at a glance, and one agent in full."""

import asyncio
import logging
import time
from http import HTTPStatus

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from onebit.service.core import Service
from onebit.service.dashboard import page
from onebit.service.dashboard.page import AgentReport
from onebit.service.errors import NotFound, Unavailable

TIMEOUT_SECONDS = 5.0

_log = logging.getLogger(__name__)


def routes(service: Service) -> APIRouter:
    """One route and relative links, so that it also works under a proxy's prefix."""
    router = APIRouter(include_in_schema=False)

    @router.get("/")
    async def dashboard(agent: str | None = None, paused: str | None = None) -> HTMLResponse:
        status, reports = await _read_all(service, agent)
        place = page.PageState(agent, paused is not None)
        return await asyncio.to_thread(page.respond, place, status, reports, service.healthy, time.time())

    return router


async def _read_all(service: Service, only: str | None) -> tuple[HTTPStatus, list[AgentReport]]:
    try:
        names = await asyncio.wait_for(service.names(), TIMEOUT_SECONDS)
    except (Unavailable, TimeoutError):
        return HTTPStatus.SERVICE_UNAVAILABLE, []
    wanted = sorted((name for name in names if only in (None, name)), key=str.casefold)
    reports = [each for each in await asyncio.gather(*(_read(service, name) for name in wanted)) if each]
    return HTTPStatus.OK if reports or only is None else HTTPStatus.NOT_FOUND, reports


async def _read(service: Service, name: str) -> AgentReport | None:
    """One agent's report, or None if it is gone. Its failure must not spoil the page for the others."""
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            status = await service.status(name)
            result = await service.result(name) if status["kind"] == "experiment" else None
    except NotFound:
        return None
    except Unavailable as error:
        return AgentReport(name, trouble=str(error))
    except TimeoutError:
        return AgentReport(name, trouble="It did not answer in time. It may still be loading.")
    except Exception:
        _log.exception("Cannot read the agent %r for the dashboard.", name)
        return AgentReport(name, trouble="It cannot be read. The server's log says why.")
    return AgentReport(name, status, result)

"""The web application: routes, guards and metrics around one service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.convertors import PathConvertor, register_url_convertor
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from onebit.errors import Error, quote
from onebit.service import dashboard
from onebit.service.core import Service
from onebit.service.refusals import Unavailable
from onebit.service.web import spec
from onebit.service.web.guards import Guards, check_token
from onebit.service.web.metrics import ROUTE, Metrics, Timing
from onebit.service.web.replies import problem, refusal, reply
from onebit.service.web.routes import OPERATIONS, Handler, Operation
from onebit.service.web.server import serve

__all__ = ["create_app", "serve"]


class _AnyText(PathConvertor):
    regex = r"[\s\S]+"


register_url_convertor("onebit_text", _AnyText())


def create_app(service: Service, *, token: str | None = None) -> FastAPI:
    """Its lifespan starts and stops the service."""
    if token is not None:
        check_token(token)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        await asyncio.to_thread(service.start)
        try:
            yield
        finally:
            await asyncio.to_thread(service.stop)

    app = FastAPIOffline(
        title="onebit",
        lifespan=lifespan,
        redirect_slashes=False,
        redoc_url=None,
        static_url="/docs/assets",
        swagger_ui_parameters={"validatorUrl": None},  # Or the page may send its address to another site.
    )
    app.state.has_token, app.state.service = token is not None, service
    app.openapi = cache(partial(spec.describe, secured=token is not None))  # type: ignore[method-assign]
    metrics, pages = Metrics(service), app.router.routes.copy()
    app.router.routes.clear()  # Routes are tried in order, and the OpenAPI pages can wait.
    for path in dict.fromkeys(operation.path for operation in OPERATIONS):
        by_method = {each.method: each for each in OPERATIONS if each.path == path}
        _add(app, path, partial(_dispatch, service, by_method), list(by_method))
    _add(app, "/healthz", partial(_health, service), ["GET"])
    _add(app, "/metrics", partial(_metrics, metrics), ["GET"])
    app.router.routes.extend(pages)
    app.include_router(dashboard.routes(service))
    for kind in (Error, HTTPException, ClientDisconnect, Exception):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Guards, token=token)
    app.add_middleware(Timing, metrics=metrics)
    return app


def _add(app: FastAPI, path: str, handler: Handler, methods: list[str]) -> None:
    """As a plain route, without the dependency injection that would cost more than a decision does."""

    async def endpoint(request: Request) -> Response:
        request.scope[ROUTE] = route.path_format
        return await handler(request)

    app.router.routes.append(route := Route(path, endpoint, methods=methods))


async def _dispatch(service: Service, by_method: dict[str, Operation], request: Request) -> Response:
    return await by_method["GET" if request.method == "HEAD" else request.method].serve(service, request)


async def _health(service: Service, _: Request) -> Response:
    if not service.healthy:
        raise Unavailable("The store cannot be used just now.")
    return reply({"status": "ok"})


async def _metrics(metrics: Metrics, _: Request) -> Response:
    return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)


async def _explain(request: Request, error: Any) -> Response:
    if isinstance(error, Error):
        return refusal(error)
    if isinstance(error, HTTPException):
        methods = sorted(allowed.split(", ")) if (allowed := (error.headers or {}).get("Allow")) else []
        hint = f"It takes {', '.join(methods)}." if methods else "The routes are at /docs."
        message = f"{error.detail}: {request.method} {quote(request.scope['path'])}. {hint}"
        return problem(error.status_code, message, None, error.headers)
    if isinstance(error, ClientDisconnect):
        return problem(400, "body: it was cut short.", "body")
    return problem(500, "The server has met a defect. Its log says more.")

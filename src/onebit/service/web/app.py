"""The web application: routes, guards and metrics around one service."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache, partial

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline

from onebit.service import dashboard
from onebit.service.core import Service
from onebit.service.web import docs, metrics, replies
from onebit.service.web.guards import Guards, check_tokens
from onebit.service.web.routes import router


def create_app(service: Service, *, token: str | None = None, app_token: str | None = None) -> FastAPI:
    """Build the ASGI application, whose lifespan starts and stops the service."""
    check_tokens(token, app_token)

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
        exception_handlers=dict.fromkeys(replies.ERROR_TYPES, replies.handle_error),
        redirect_slashes=False,
        redoc_url=None,
        docs_url=None,
        static_url=docs.ASSETS,
    )
    app.state.has_token, app.state.service = token is not None, service
    app.state.registry = metrics.ServiceCollector(service).registry
    app.openapi = cache(partial(docs.describe, secured=token is not None))  # type: ignore[method-assign]
    app.router.routes[:0] = router.routes  # Routes are tried in order, and the OpenAPI pages can wait.
    app.add_route("/docs", docs.page, include_in_schema=False)
    app.include_router(dashboard.routes(service))
    app.add_middleware(Guards, token=token, app_token=app_token)
    app.add_middleware(metrics.RequestTimer, registry=app.state.registry)
    return app

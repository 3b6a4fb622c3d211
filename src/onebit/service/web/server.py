"""Running the application under Uvicorn."""

import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from typing import Any, cast

import uvicorn
from fastapi import FastAPI

from onebit.errors import InputError, quote
from onebit.service.web.guards import is_loopback

_GRACE_SECONDS = 10
_KEEP_ALIVE_SECONDS = 75
"""Longer than a load balancer's usual minute, so that it never reuses a connection as we close it."""


def check_host(host: str, *, has_token: bool) -> None:
    if not (has_token or is_loopback(host)):
        raise InputError(f"To listen on {quote(host)}, beyond loopback, set ONEBIT_TOKEN to a long secret.")


def serve(app: FastAPI, host: str, port: int) -> None:
    """Until SIGINT or SIGTERM, after which open requests are finished. Port 0 picks a free one."""
    check_host(host, has_token=app.state.has_token)
    config = uvicorn.Config(
        app,
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    with bind(host, port) as listener:
        _Server(config).run([listener])


def bind(host: str, port: int) -> socket.socket:
    """Reserve the port. Uvicorn listens once it can answer, so that until then requests go to another."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        listener = _bound_socket(address, family)
    except (OSError, UnicodeError) as error:
        number = getattr(error, "errno", None) or 0
        cause = os.strerror(number) if number > 0 else "there is no such host"
        raise InputError(f"Cannot listen on {quote(host)}, port {port}: {cause}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _bound_socket(address: Any, family: socket.AddressFamily) -> socket.socket:
    with socket.socket(family) as bound:
        if os.name == "posix":  # On Windows it would let two servers share the port.
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        if family == socket.AF_INET6:
            bound.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 1)
        bound.bind(address)
        return bound.dup()


class _Server(uvicorn.Server):
    def run(self, sockets: list[socket.socket] | None = None) -> None:
        # Uvicorn raises the signal again once it has stopped, which would make a clean stop look a failure.
        stops = (
            (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        )
        before = {each: signal.signal(each, self.handle_exit) for each in stops}
        try:
            super().run(sockets)
        finally:
            for each, handler in before.items():
                signal.signal(each, handler)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        cast(FastAPI, self.config.app).state.service.drain()
        await super().shutdown(sockets)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self.started and sockets:
            host, port = sockets[0].getsockname()[:2]
            address = f"[{host}]" if ":" in host else host
            with suppress(OSError):
                print(f"Serving on http://{address}:{port}", file=sys.stderr, flush=True)

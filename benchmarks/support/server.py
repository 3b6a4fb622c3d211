"""The service in a process of its own, on loopback."""

import json
import multiprocessing
import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_PRELOADED = [
    "onebit.cli",
    "onebit.service.web.app",
    "onebit.service.web.server",
    "sqlalchemy.dialects.postgresql",
    "psycopg",
    "scipy.linalg",
    "numba.np.linalg",
    "numba.np.arraymath",
]


def serve_with(add_routes: Callable[[Any, Any], None]) -> None:
    """For a script given to Server as its program: `onebit serve`, with routes added to its app."""
    from onebit.cli import main
    from onebit.service.web import app as web

    def create_app(service: Any, **options: Any) -> Any:
        add_routes(app := plain(service, **options), service)
        return app

    plain, web.create_app = web.create_app, create_app
    main()


class Server:
    def __init__(self, store: object, program: str = "-monebit") -> None:
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port: int = free.getsockname()[1]
        self._command = [sys.executable, program, "serve", "--store", str(store), "--port", str(self.port)]

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> float:
        """The seconds until it answered."""
        started = time.perf_counter()
        self._launch()
        while self._is_running() and time.perf_counter() - started < 120:
            try:
                self.call("GET", "/healthz")
            except OSError:
                time.sleep(0.02)
            else:
                return time.perf_counter() - started
        raise RuntimeError(f"The server did not start:\n{self.kill()}")

    def _launch(self) -> None:
        environment = {name: value for name, value in os.environ.items() if not name.startswith("ONEBIT_")}
        self.process: Any = subprocess.Popen(
            self._command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )

    def _is_running(self) -> bool:
        return self.process.poll() is None

    def kill(self) -> str:
        """As `kill -9`. Gives what it had printed."""
        self.process.kill()
        return "" if self.process.stdout.closed else self.process.communicate()[0]

    def call(self, method: str, path: str, body: object = None) -> bytes:
        content = None if body is None else json.dumps(body).encode()
        url, headers = f"http://127.0.0.1:{self.port}{path}", {"Content-Type": "application/json"}
        with _DIRECT.open(urllib.request.Request(url, content, headers, method=method), timeout=120) as reply:
            return reply.read()

    def cpu_seconds(self) -> float:
        """On Linux."""
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        """On Linux."""
        pages = Path(f"/proc/{self.process.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")


class ForkedServer(Server):
    """Forked from a process that has done the imports, which are most of a start. It prints nothing."""

    def _launch(self) -> None:
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(_PRELOADED)
        self.process = context.Process(target=_run_command, args=(self._command[2:],), daemon=True)
        self.process.start()

    def _is_running(self) -> bool:
        return self.process.is_alive()

    def kill(self) -> str:
        self.process.kill()
        self.process.join()
        return ""


def _run_command(arguments: list[str]) -> None:
    from onebit.cli import main

    os.environ.pop("ONEBIT_TOKEN", None)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
    sys.argv[1:] = arguments
    main()

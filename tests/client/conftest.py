import asyncio
import itertools
import threading
from concurrent.futures import wait
from contextlib import ExitStack

import httpx
import pytest
from http_server import listening
from starlette.responses import Response

import onebit
from onebit.client import decider, transport
from onebit.service.core import Service
from onebit.service.limits import Limits
from onebit.service.web.app import create_app

_numbers = itertools.count()


class Clock:
    """The client's. Only its pauses and a stalled request move it, however busy the machine is."""

    def __init__(self):
        self.now, self.stalled = 0.0, None

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds

    def wait(self, futures, seconds):
        while not (found := wait(futures, 0.005)).done:
            if stalled := self.stalled:
                self.now, self.stalled = self.now + seconds, None
                stalled.set()
                break
        return found

    async def stall(self):
        """Until the client has given up."""
        self.stalled = stalled = threading.Event()
        await asyncio.to_thread(stalled.wait, 120)


class Network:
    """Stands before the service. Each of `faults` befalls one POST, and then `weather` all the rest."""

    def __init__(self, app):
        self.app, self.released = app, threading.Event()
        self.reset()

    def reset(self):
        self.faults, self.weather, self.posts, self.parked = [], None, [], set()
        self.clock = Clock()

    async def __call__(self, scope, receive, send):
        fault = None
        if scope.get("method") == "POST":
            self.posts.append(scope["path"].rpartition("/")[2])
            fault = self.faults.pop(0) if self.faults else self.weather
        await (getattr(self, fault) if fault else self.app)(scope, receive, send)

    async def down(self, scope, receive, send):
        await Response("<h1>Bad Gateway</h1>", 502)(scope, receive, send)

    async def foreign(self, scope, receive, send):
        await Response('{"status": "maintenance"}')(scope, receive, send)

    async def no_records(self, scope, receive, send):
        await (self.down if scope["path"].endswith(("/record", "/batch")) else self.app)(scope, receive, send)

    async def defect(self, scope, receive, send):
        await Response('{"error": "A defect.", "field": null}', 500)(scope, receive, send)

    async def reply_lost(self, scope, receive, send):
        await self.app(scope, receive, lambda _: asyncio.sleep(0))
        await self.down(scope, receive, send)

    async def reply_late(self, scope, receive, send):
        await self.app(scope, receive, lambda _: asyncio.sleep(0))
        await self.clock.stall()
        await self.down(scope, receive, send)

    async def request_late(self, scope, receive, send):
        request = await receive()

        async def arrive():
            await asyncio.to_thread(self.released.wait, 120)
            await self.app(scope, lambda: asyncio.sleep(0, request), lambda _: asyncio.sleep(0))

        self.parked.add(task := asyncio.create_task(arrive()))
        task.add_done_callback(self.parked.discard)
        await self.clock.stall()
        await self.down(scope, receive, send)

    async def trickle(self, scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b" ", "more_body": True})
        await self.clock.stall()
        await send({"type": "http.response.body"})


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    service = Service(str(tmp_path_factory.mktemp("store") / "store.db"), Limits(agents=1000))
    with (
        listening(network := Network(create_app(service))) as address,
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
    ):
        client.network = network
        yield client


@pytest.fixture
def network(http, connect, monkeypatch):
    http.network.released.clear()
    http.network.reset()
    for module in transport, decider:
        monkeypatch.setattr(module, "time", http.network.clock)
    monkeypatch.setattr(transport, "wait", http.network.clock.wait)
    monkeypatch.setattr(transport, "longer", lambda pause: 2 * pause + 1)  # Few tries use a minute up.
    yield http.network
    http.network.released.set()
    http.network.reset()


@pytest.fixture
def upload(http, tmp_path):
    """Puts a local agent on the service, and gives its name."""

    def upload(agent):
        agent.save(path := tmp_path / "upload.onebit")
        name = f"agent{next(_numbers)}"
        http.put(f"/v1/agents/{name}/model", content=path.read_bytes()).raise_for_status()
        return name

    return upload


@pytest.fixture
def connect(http):
    with ExitStack() as opened:
        yield lambda name, **options: opened.enter_context(
            onebit.connect(str(http.base_url), name, **{"timeout": 60} | options)
        )

"""The service under Uvicorn, on loopback and in a thread of the test's own process."""

import socket
import threading
import time
from contextlib import contextmanager

import httpx
import uvicorn

from onebit.service.core import Service
from onebit.service.web.app import create_app

AGENTS = {
    "router": {"kind": "classifier", "actions": ["a", "b", "c"], "policy": "bpa", "seed": 0},
    "tags": {"kind": "tagger", "actions": ["a", "b", "c"], "policy": "bpas", "seed": 0},
    "feed": {"kind": "recommender", "actions": ["a", "b", 3], "policy": "ucb1", "seed": 0},
    "trial": {
        "kind": "experiment",
        "actions": ["a", "b"],
        "objectives": {"speed": "max", "cost": {"direction": "min", "high": 5}},
        "policy": "uniform",
        "budget": 20,
        "seed": 0,
    },
}


@contextmanager
def listening(app):
    """Gives the application's address."""
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        (thread := threading.Thread(target=server.run, args=([listener],))).start()
        try:
            while thread.is_alive() and not server.started:
                time.sleep(0.005)
            yield address
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def serving(folder, limits=None, token=None, app_token=None):
    """Gives a client, whose `service` is the one behind the routes."""
    service = Service(str(folder / "store.db"), limits)
    with (
        listening(create_app(service, token=token, app_token=app_token)) as address,
        httpx.Client(base_url=address, timeout=120, trust_env=False) as client,
    ):
        client.service = service
        yield client


def create(client, name, like="router", **changes):
    """Gives the agent's path."""
    response = client.put(path := f"/v1/agents/{name}", json=AGENTS[like] | changes)
    assert response.status_code == 201, response.text
    return path


def refused(response):
    assert response.json().keys() == {"error", "field"}
    return response.status_code, response.json()["field"]

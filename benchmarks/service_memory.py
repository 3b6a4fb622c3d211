"""A million decisions with no feedback: the server's resident memory, and its restart after kill -9.

A classifier with `auto` on SQLite, and the default of 100,000 waiting decisions. Linux only.
A tenth come as requests of their own. To save time, an added route asks the service for the rest.
"""

import asyncio
import json
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from fastapi import FastAPI
from support.load import TEAMS, post, send_all, ticket
from support.measure import at_most
from support.server import Server, serve_with

from onebit.service.core import Service

AGENT = "/v1/agents/tickets"
STRETCH, A_SAMPLE, SINGLY = 200_000, 10_000, 1000
CONTEXTS = [ticket(random.Random(seed))[0] for seed in range(SINGLY)]


def add_routes(app: FastAPI, service: Service) -> None:
    @app.post("/many")
    async def many() -> None:
        for _ in range(A_SAMPLE // SINGLY - 1):
            await asyncio.gather(*(service.choose("tickets", context) for context in CONTEXTS))


def restart(store: Path, decisions: int) -> float:
    """Of a second server, so that the first one's memory is that of one long run."""
    server = Server(store)
    try:
        started = time.perf_counter()
        server.start()
        assert json.loads(server.call("GET", AGENT))["decisions"] == decisions
        seconds = time.perf_counter() - started
    finally:
        server.kill()
    return seconds


if __name__ == "__main__":
    if sys.argv[1:]:
        serve_with(add_routes)
        sys.exit()
    print(__doc__)
    resident, restarts = {}, {}
    requests = [post(f"{AGENT}/choose", {"context": context}) for context in CONTEXTS]
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(store := Path(folder, "store.db"), __file__) as server,
    ):
        server.call("PUT", AGENT, {"kind": "classifier", "actions": TEAMS, "seed": 0})
        for decisions in range(STRETCH, 1_000_001, STRETCH):
            samples, slowest = [], 0.0
            for _ in range(STRETCH // A_SAMPLE):
                slowest = max(slowest, *send_all(server.port, iter(requests)).latencies)
                server.call("POST", "/many")
                samples.append(server.resident_bytes() / 2**20)
            resident[decisions] = statistics.median(samples)
            print(
                f"  To {decisions:>9,}: median {resident[decisions]:.0f} MiB, most {max(samples):.0f} MiB; "
                f"slowest request {slowest:.2f} s",
                flush=True,
            )
            if decisions == STRETCH:
                restarts[decisions] = restart(store, decisions)
        server.kill()
        restarts[decisions] = restart(store, decisions)
    # The waiting decisions are still filling up in the first stretch.
    at_most(
        "Memory in the last stretch, to the second", resident[decisions] / resident[2 * STRETCH], 1.1, "x"
    )
    for count, seconds in restarts.items():
        print(f"  A start after {count:>9,} decisions: {seconds:.1f} s")

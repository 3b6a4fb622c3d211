"""Choose and feedback, with durable commits on SQLite, against an empty route of the same server.

32 connections on loopback. A classifier with `auto` routes tickets of four fields, one of them six words.
A batch has 100 calls, and its rates and processor times are of calls.
"""

import json
import random
import sys
import tempfile
import time
from collections import defaultdict
from itertools import repeat
from pathlib import Path

import numpy as np
from fastapi import FastAPI, Response
from support.load import TEAMS, Run, post, send_all, ticket
from support.measure import at_least
from support.server import Server, serve_with

ROUNDS, REQUESTS, BATCH, BATCHED = 5, 2000, 100, 10_000
AGENT = "/v1/agents/tickets"
EMPTY = b"GET /empty HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"


def add_routes(app: FastAPI, _: object) -> None:
    @app.get("/empty")
    async def empty() -> Response:
        return Response(status_code=204)

    app.router.routes.insert(0, app.router.routes.pop())  # Or it would pay for trying all the others.
    app.get("/cpu")(lambda: time.process_time())


def answers(decisions: list[dict], tickets: list[tuple[dict, str]]) -> list[dict]:
    pairs = zip(decisions, tickets, strict=True)
    return [{"id": decision["id"], "reward": decision["action"] == team} for decision, (_, team) in pairs]


def measure(server: Server) -> dict[str, list[tuple[Run, float]]]:
    """Each route's runs, with the server's processor time. They take turns, after a round to warm up."""
    generator, runs = random.Random(0), defaultdict(list)

    def run(route: str, requests: list[bytes]) -> Run:
        before, done = float(server.call("GET", "/cpu")), send_all(server.port, iter(requests))
        runs[route].append((done, float(server.call("GET", "/cpu")) - before))
        return done

    def run_batches(verb: str, bodies: list[dict]) -> list[dict]:
        calls = [{verb: body} for body in bodies]
        batches = [
            post(f"{AGENT}/batch", {"calls": calls[at : at + BATCH]}) for at in range(0, BATCHED, BATCH)
        ]
        done = run(f"{verb} in batches", batches)
        return [each for _, reply in sorted(done.replies.items()) for each in json.loads(reply)["results"]]

    server.call("PUT", AGENT, {"kind": "classifier", "actions": TEAMS, "seed": 0})
    for _ in range(1 + ROUNDS):
        tickets = [ticket(generator) for _ in range(REQUESTS)]
        run("empty", list(repeat(EMPTY, 2 * REQUESTS)))
        chosen = run("choose", [post(f"{AGENT}/choose", {"context": context}) for context, _ in tickets])
        decisions = [json.loads(chosen.replies[number]) for number in range(REQUESTS)]
        run("feedback", [post(f"{AGENT}/feedback", answer) for answer in answers(decisions, tickets)])
        tickets = [ticket(generator) for _ in range(BATCHED)]
        decisions = run_batches("choose", [{"context": context} for context, _ in tickets])
        run_batches("feedback", answers(decisions, tickets))
    status = json.loads(server.call("GET", AGENT))
    assert status["feedback"] == (1 + ROUNDS) * (REQUESTS + BATCHED)
    assert status["recent_reward"] > 0.8
    return {route: each[1:] for route, each in runs.items()}


def summary(runs: list[tuple[Run, float]], calls: int) -> tuple[float, str]:
    latencies = np.concatenate([run.latencies for run, _ in runs])
    rate = calls * len(latencies) / sum(run.seconds for run, _ in runs)
    median, tail = 1e3 * np.percentile(latencies, [50, 99])
    server, client = (
        1e6 * np.sum([(cpu, run.client_seconds) for run, cpu in runs], axis=0) / (calls * len(latencies))
    )
    return rate, (
        f"{rate:,.0f} a second, median {median:.1f} ms, 99th percentile {tail:.1f} ms; "
        f"CPU a call: server {server:.0f} us, client {client:.0f} us"
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        serve_with(add_routes)
        sys.exit()
    print(__doc__)
    with tempfile.TemporaryDirectory() as folder, Server(Path(folder, "store.db"), __file__) as server:
        results = {
            route: summary(runs, BATCH if "batches" in route else 1)
            for route, runs in measure(server).items()
        }
    empty_rate, detail = results.pop("empty")
    print(f"  The empty route\n      {detail}")
    for verb in "choose", "feedback":
        (rate, detail), (batched, batched_detail) = results[verb], results[f"{verb} in batches"]
        at_least(f"{verb}, of the empty route's rate", 100 * rate / empty_rate, 40, "%", detail)
        if verb == "choose":
            at_least("choose in batches, to singly", batched / rate, 5, "x", batched_detail)
        else:
            print(f"  feedback in batches, to singly: {batched / rate:.1f}x\n      {batched_detail}")

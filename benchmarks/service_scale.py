"""24 agents on PostgreSQL behind nginx, as in docs/guides/operate.md: one server, then two, then a kill.

It needs Linux, nginx, and in ONEBIT_TEST_POSTGRES the URL of a database in which it may make a schema.
How the hash divides the agents depends on the servers' ports, which differ from run to run.
Each agent is a classifier with `auto` and has one client, which sends batches of 100 decisions under its own
ids, and retries after a 502. Where cores are few, a server's processor time shows what it could carry.
"""

import json
import os
import random
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.error import HTTPError

import psycopg
from sqlalchemy import make_url
from support.load import TEAMS, ticket
from support.measure import at_most
from support.server import Server

AGENTS = [f"team-{number}" for number in range(24)]
BATCHES, BATCH = 20, 100
CONTEXTS = [ticket(random.Random(seed))[0] for seed in range(BATCH)]
NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")


@contextmanager
def new_store(url: str) -> Iterator[str]:
    schema = f"scale_{os.getpid()}"
    with psycopg.connect(url, autocommit=True) as admin:
        admin.execute(f"CREATE SCHEMA {schema}")
        try:
            yield (
                make_url(url)
                .update_query_dict({"options": f"-csearch_path={schema}"})
                .render_as_string(False)
            )
        finally:
            admin.execute(f"DROP SCHEMA {schema} CASCADE")


@contextmanager
def balancer(servers: list[Server]) -> Iterator[Server]:
    front, manual = Server(None), (Path(__file__).parents[1] / "docs/guides/operate.md").read_text()
    block = re.findall(r"```nginx\n(map .*?)```", manual, re.DOTALL)[0].replace(":8000;", f":{front.port};")
    upstream = "".join(f"server 127.0.0.1:{each.port};" for each in servers)
    block = re.sub(r"server \S+:8001;\s*server \S+:8002;", upstream, block)
    with tempfile.TemporaryDirectory() as folder:
        paths = "".join(
            f"{each}_temp_path {folder};" for each in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        head = f"daemon off; master_process off; pid {folder}/pid; events {{}}"
        (config := Path(folder, "nginx.conf")).write_text(
            f"{head} http {{ access_log off; {paths} {block} }}"
        )
        with subprocess.Popen([str(NGINX), "-e", f"{folder}/errors", "-c", config]) as process:
            try:
                while process.poll() is None and not is_listening(front.port):
                    time.sleep(0.05)
                yield front
            finally:
                process.terminate()


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def client(front: Server, name: str, run: str, batches: int) -> tuple[int, float]:
    """How many requests it had to retry, and its longest wait for a batch."""
    retries, longest = 0, 0.0
    for batch in range(batches):
        calls = [{"choose": {"id": f"{run}-{batch}-{n}", "context": each}} for n, each in enumerate(CONTEXTS)]
        started, reply = time.perf_counter(), None
        while reply is None:
            try:
                reply = front.call("POST", f"/v1/agents/{name}/batch", {"calls": calls})
            except HTTPError as error:
                if error.code != 502 or (retries := retries + 1) > 100:
                    raise
        assert {each["status"] for each in json.loads(reply)["results"]} == {200}
        longest = max(longest, time.perf_counter() - started)
    return retries, longest


def measure(url: str, count: int) -> float:
    """The processor time of the busiest server."""
    with ExitStack() as stack:
        store = stack.enter_context(new_store(url))
        servers = [stack.enter_context(Server(store)) for _ in range(count)]
        front, pool = (
            stack.enter_context(balancer(servers)),
            stack.enter_context(ThreadPoolExecutor(len(AGENTS))),
        )
        for name in AGENTS:
            front.call("PUT", f"/v1/agents/{name}", {"kind": "classifier", "actions": TEAMS, "seed": 0})
            client(front, name, "warm", 1)
        before, started = (
            [(each.cpu_seconds(), each.resident_bytes()) for each in servers],
            time.perf_counter(),
        )
        list(pool.map(lambda name: client(front, name, "timed", BATCHES), AGENTS))
        rate = len(AGENTS) * BATCHES * BATCH / (time.perf_counter() - started)
        print(f"  {count} server(s): {rate:,.0f} decisions a second")
        used = [each.cpu_seconds() - cpu for each, (cpu, _) in zip(servers, before, strict=True)]
        for server, seconds, (_, resident) in zip(servers, used, before, strict=True):
            loaded, now = server.call("GET", "/metrics").count(b"onebit_pending{"), server.resident_bytes()
            print(f"      {loaded} agents, {seconds:.1f} s of CPU, from {resident >> 20} to {now >> 20} MiB")
        if count > 1:
            running = [pool.submit(client, front, name, "killed", BATCHES // 2) for name in AGENTS]
            time.sleep(0.5)
            servers[used.index(max(used))].kill()
            retries, waits = zip(*(each.result() for each in running), strict=True)
            counts = {json.loads(front.call("GET", f"/v1/agents/{name}"))["decisions"] for name in AGENTS}
            assert counts == {(1 + BATCHES + BATCHES // 2) * BATCH}
            print(f"  A kill: {sum(retries)} retries, longest wait {max(waits):.1f} s, none lost or repeated")
        return max(used)


if __name__ == "__main__":
    print(__doc__)
    if not (NGINX and (postgres := os.environ.get("ONEBIT_TEST_POSTGRES"))):
        print("  Skipped.")
        sys.exit()
    alone = measure(postgres, 1)
    at_most("The busier of two servers' CPU, to one alone", measure(postgres, 2) / alone, 0.8, "x")

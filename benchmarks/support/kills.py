"""Servers that fail under load, and the check of what they had acknowledged against their log."""

import asyncio
import itertools
import json
import random
import resource
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import create_engine, make_url

import onebit
from onebit.agents.saving import model_file

from .load import CONNECTIONS, TEAMS, Exchange, post, ticket
from .server import ForkedServer, Server

AGENT = "/v1/agents/tickets"
POLICY, WAIT_SECONDS, MAX_PENDING = "bpa:epsilon=0.2", 2, 20
SETTINGS = {
    "kind": "classifier",
    "actions": TEAMS,
    "policy": POLICY,
    "seed": 0,
    "wait_seconds": WAIT_SECONDS,
    "default_reward": 0,
    "max_pending": MAX_PENDING,
}
_OUTAGE_SECONDS = 1.25 * WAIT_SECONDS


@dataclass
class Acknowledged:
    decisions: dict[str, dict] = field(default_factory=dict)
    rewards: dict[str, bool] = field(default_factory=dict)
    """Those sent on time: at once, and again until a server took them."""
    late: set[str] = field(default_factory=set)
    retries: int = 0
    timeouts: int = 0
    spilled: int = 0
    """On-time rewards for decisions that had left memory."""


class _Client:
    """It repeats a request, at each server in turn, until one answers."""

    def __init__(self, ports: list[int], seed: int, seen: Acknowledged) -> None:
        self._ports, self._seed, self._seen = itertools.cycle(ports), seed, seen
        self._generator = random.Random(seed)
        self._links: dict[int, tuple[asyncio.Transport, asyncio.Queue]] = {}

    async def play(self, stop: asyncio.Event) -> None:
        for number in itertools.count():
            (context, team), id = ticket(self._generator), f"{self._seed}.{number}"
            status, body = await self._ask("choose", {"context": context, "id": id})
            assert status == 200, body
            self._seen.decisions[id] = decision = json.loads(body) | {"context": context}
            reward = decision["action"] == team
            # Some get no feedback, and some get it twice.
            for _ in range(self._generator.choice([0, 1, 1, 1, 2])):
                status, body = await self._ask("feedback", {"id": id, "reward": reward})
                assert status == 204, body
                self._seen.rewards[id] = reward
            if stop.is_set():
                break
        for transport, _ in self._links.values():
            transport.close()

    async def _ask(self, verb: str, body: dict) -> tuple[int, bytes]:
        while True:
            port = next(self._ports)
            with suppress(OSError):
                transport, replies = self._links.get(port) or await self._connect(port)
                if not transport.is_closing():
                    transport.write(post(f"{AGENT}/{verb}", body))
                    if (reply := await replies.get())[0] not in (0, 503):
                        return reply
                    self._seen.retries += 1
                self._links.pop(port)[0].close()
            await asyncio.sleep(0.2)

    async def _connect(self, port: int) -> tuple[asyncio.Transport, asyncio.Queue]:
        replies: asyncio.Queue = asyncio.Queue()
        transport, _ = await asyncio.get_running_loop().create_connection(
            lambda: Exchange(lambda *reply: replies.put_nowait(reply)), "127.0.0.1", port
        )
        self._links[port] = transport, replies
        return transport, replies


@contextmanager
def _full(store: object, servers: list[Server]) -> Iterator[None]:
    """For SQLite the server may write to no file. PostgreSQL is made to answer each insert as a full disk."""
    if isinstance(store, Path):
        pid, limits = servers[0].process.pid, resource.getrlimit(resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        yield
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
        return
    url = make_url(str(store)).set(drivername="postgresql+psycopg")
    engine = create_engine(url, isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(
            "CREATE OR REPLACE FUNCTION full_disk() RETURNS trigger LANGUAGE plpgsql "
            "AS 'BEGIN RAISE disk_full; END'"
        )
        for table in (tables := ("onebit_snapshots", "onebit_events")):
            connection.exec_driver_sql(
                f"CREATE TRIGGER full_disk BEFORE INSERT ON {table} EXECUTE FUNCTION full_disk()"
            )
        yield
        for table in tables:
            connection.exec_driver_sql(f"DROP TRIGGER full_disk ON {table}")
    engine.dispose()


async def _load_and_kill(store: object, servers: list[Server], rounds: int) -> Acknowledged:
    """Each round ends in a kill. In one of five all stay down, and in another the store fills first."""
    seen, stop, generator = Acknowledged(), asyncio.Event(), random.Random(0)

    async def traffic() -> None:
        enough = len(seen.decisions) + generator.randrange(50, 250)
        while len(seen.decisions) < enough:
            await asyncio.sleep(0.01)

    async with asyncio.TaskGroup() as clients:
        for seed in range(CONNECTIONS):
            clients.create_task(_Client([server.port for server in servers], seed, seen).play(stop))
        for round in range(rounds):
            await traffic()
            if round % 5 == 1:
                with _full(store, servers):
                    await asyncio.sleep(_OUTAGE_SECONDS)
                await traffic()
            victims = servers if round % 5 == 0 else [servers[round % len(servers)]]
            for victim in victims:
                victim.kill()
            await asyncio.sleep(_OUTAGE_SECONDS if round % 5 == 0 else 0)
            for victim in victims:
                await asyncio.to_thread(victim.start)
        stop.set()
    while _status(servers[0])["pending"]:
        await asyncio.sleep(0.1)
    seen.late = set(sorted(seen.decisions.keys() - seen.rewards.keys())[::20])
    for id in seen.late:
        servers[0].call("POST", f"{AGENT}/feedback", {"id": id, "reward": True})
    return seen


def _status(server: Server) -> dict:
    return json.loads(server.call("GET", AGENT))


def survive(store: object, count: int, rounds: int, folder: Path) -> Acknowledged:
    """Raises AssertionError unless all holds. The exported log is left in the folder, as log.jsonl."""
    with ExitStack() as stack:
        servers = [stack.enter_context(ForkedServer(store)) for _ in range(count)]
        servers[0].call("PUT", AGENT, SETTINGS)
        seen = asyncio.run(asyncio.wait_for(_load_and_kill(store, servers, rounds), 60 + 20 * rounds))
        (folder / "log.jsonl").write_bytes(log := servers[-1].call("GET", f"{AGENT}/log"))
        (model,), status = {server.call("GET", f"{AGENT}/model") for server in servers}, _status(servers[0])
    records = [json.loads(line) for line in log.splitlines()[1:]]
    assert Counter(record["id"] for record in records) == Counter(seen.decisions.keys())
    for record in records:
        id = record["id"]
        assert all(record[name] == value for name, value in seen.decisions[id].items() if name != "estimate")
        assert record["reward"] == seen.rewards.get(id, id in seen.late)
        assert ("timeout" in record, "late" in record) == (id not in seen.rewards, id in seen.late), record
    assert status["decisions"] == status["feedback"] == len(records)
    assert (status["timeouts"], status["late"]) == (len(records) - len(seen.rewards), len(seen.late))
    seen.timeouts = status["timeouts"]
    assert _arrays(model) == _arrays(_replay(records, seen, folder))
    return seen


def _arrays(model: bytes) -> dict[str, bytes]:
    return {name: array.tobytes() for name, array in model_file.decode(model, "The model").arrays.items()}


def _replay(records: list[dict], seen: Acknowledged, folder: Path) -> bytes:
    """The model file of a plain agent that meets the log's events in their order, and chooses for itself."""
    agent, in_memory = onebit.Classifier(TEAMS, policy=POLICY, seed=0), dict[str, None]()
    steps = {record[key]: record for record in records for key in ("seq", "feedback_seq")}
    assert sorted(steps) == list(range(1, 2 * len(records) + 1))
    for seq, record in sorted(steps.items()):
        id, played = record["id"], (record["action"], record["probability"])
        if seq == record["seq"]:
            decision, in_memory[id] = agent.choose(record["context"], id=id), None
            assert (decision.action, decision.probability) == played
            if len(in_memory) > MAX_PENDING:
                agent.cancel(oldest := next(iter(in_memory)))
                del in_memory[oldest]
            continue
        if id in in_memory:
            del in_memory[id]
        else:
            agent.record(record["context"], *played, id=id)
            seen.spilled += id in seen.rewards
        agent.learn(id, seen.rewards.get(id, False))
    agent.save(folder / "replayed.onebit")
    return (folder / "replayed.onebit").read_bytes()

"""The service without HTTP: each method returns only once what it did is committed."""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from onebit.encoding.embedder import Embedder
from onebit.errors import Error, InputError
from onebit.service import batcher, calls, export
from onebit.service.calls import Call
from onebit.service.catalogue import ChangesSince
from onebit.service.committer import Committer, Request
from onebit.service.creation import Creator
from onebit.service.embedders import Embedders, Unembedded, Vectors
from onebit.service.errors import TooLarge, Unavailable
from onebit.service.events import Body
from onebit.service.limits import Limits
from onebit.service.maintenance import Maintenance
from onebit.service.replica import Overview
from onebit.service.replicas import Replicas
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.transaction import AgentTransaction

Reply = TypeVar("Reply")
Given = ParamSpec("Given")

_EMBEDDING_THREADS = 8

_log = logging.getLogger(__name__)


def _verb(
    make: Callable[Given, Call[Reply]],
) -> Callable[Concatenate["Service", str, Given], Coroutine[Any, Any, Reply]]:
    """A method that takes an agent's name, and then what `make` does."""

    async def method(self: "Service", name: str, /, *given: Given.args, **named: Given.kwargs) -> Reply:
        return await self.run(name, make(*given, **named))

    return method


class Service:
    """Takes and gives finite JSON values. Raises InputError, NotFound, Conflict, TooLarge or Unavailable."""

    def __init__(
        self,
        location: str,
        limits: Limits | None = None,
        *,
        retention_seconds: float | None = None,
        embedders: Embedders | None = None,
    ) -> None:
        self.embedders = embedders or Embedders()
        self._embedding = ThreadPoolExecutor(_EMBEDDING_THREADS, "onebit-embed")
        self.limits, self.database = limits or Limits(), Database(location)
        self.replicas = Replicas(self.database, self.embedders)
        self.committer = Committer(self.database, self.replicas, self.limits)
        self.maintenance = Maintenance(self.database, self.replicas, self.committer, retention_seconds)
        self._creator = Creator(self.database, self.limits, self.embedders)
        self._batcher: batcher.Batcher | None = None

    def start(self) -> None:
        """Begin to serve. An agent is loaded when it is first needed."""
        self.committer.start(batcher.reply, self.maintenance.tick)

    def drain(self) -> None:
        """Say that no new request can reach it, so that it stops the waiting clock."""
        self.committer.draining = True

    def stop(self) -> None:
        self._embedding.shutdown(cancel_futures=True)
        self.committer.stop()
        self.replicas.close()
        try:
            self.replicas.save_all()
        except Unavailable as error:
            _log.warning(
                "Took no last snapshot, so the next start will replay some events: %s", error.__cause__
            )
        self.database.close()

    @property
    def healthy(self) -> bool:
        return not (self.committer.failing or self.committer.stuck())

    def counts(self) -> dict[str, dict[str, int]]:
        """Each loaded agent's counts, without asking the store. They may lag another server by a moment."""
        names = "decisions", "handed_over", "feedback", "timeouts", "late", "cancelled", "dropped"
        return {
            name: {count: getattr(each.stats, count) for count in names} | {"pending": each.pending}
            for name, each in self.replicas.loaded.copy().items()
        }

    async def create(self, name: str, settings: Body, model: bytes | None = None) -> bool:
        """Create an agent. False if it exists with the same settings, which override a model file's own."""
        return await asyncio.to_thread(self._creator.create, name, settings, model)

    async def delete(self, name: str) -> None:
        await self._query(
            lambda each: queries.remove(each, queries.get(each, name, lock=True).id), write=True
        )

    async def names(self) -> list[str]:
        return [row.name for row in await self._query(queries.all_agents)]

    async def log(self, name: str) -> Iterator[bytes]:
        """The log in pieces, which are read from the store on demand, so iterate in a thread."""
        about = await self._read(name, lambda each: each.replica.first_start or each.agent.log_start())
        row = await self._query(lambda connection: queries.get(connection, name))
        definition = await self._query(lambda connection: queries.definition(connection, row))
        return export.pages(self.database, row, definition, about)

    choose = _verb(calls.choose)
    rank = _verb(calls.rank)
    record = _verb(calls.record)
    feedback = _verb(calls.feedback)
    cancel = _verb(calls.cancel)
    confirm = _verb(calls.confirm)
    expire = _verb(calls.expire)
    teach = _verb(calls.teach)
    add_action = _verb(calls.add_action)
    update_action = _verb(calls.update_action)
    remove_action = _verb(calls.remove_action)
    predict = _verb(calls.predict)
    estimate = _verb(calls.estimate)
    explain = _verb(calls.explain)

    async def status(self, name: str) -> Body:
        return {"name": name} | await self._read(name, lambda each: each.replica.status())

    async def overview(self, name: str) -> Overview:
        """It neither loads the agent nor keeps it in memory, unless its snapshot is from an older release."""

        def stored(connection: Connection) -> Overview | None:
            row = queries.get(connection, name)
            return Overview.stored(queries.service_state(connection, row), is_latest=row.saved == row.head)

        found = None if name in self.replicas.loaded else await self._query(stored)
        call = calls.plain(lambda each: each.replica.overview(), writes=False, keeps_loaded=False)
        return found or await self.run(name, call)

    async def configure(self, name: str, settings: Body) -> Body:
        """Change some settings, and give the status."""
        return {"name": name} | await self.run(name, calls.plain(lambda each: each.configure(settings)))

    async def result(self, name: str) -> Body:
        return await self._read(name, AgentTransaction.result)

    async def model(self, name: str) -> bytes:
        return await asyncio.to_thread(await self._read(name, lambda each: each.agent.draft()))

    async def swap(self, name: str, model: bytes, restoring: ChangesSince | None = None) -> int:
        """Put a model file live, and give its version. The old one serves until its code is compiled."""
        job = await self._read(name, lambda each: each.agent.job())
        successor = await asyncio.to_thread(self._creator.successor, model, job)
        return await self.run(name, calls.plain(lambda each: each.swap(successor(), restoring), alone=True))

    async def restore(self, name: str, version: int) -> int:
        """Put an earlier version live again, under a new number and with the later changes of actions."""
        if await self._read(name, lambda each: each.check_version(version)):
            return version
        model = await self._query(lambda each: queries.model(each, queries.get(each, name), version))
        changes = ChangesSince(version)
        await self._query(lambda each: changes.read(each, queries.get(each, name)))
        return await self.swap(name, model, changes)

    async def erase(self, name: str, id: str) -> None:
        await self.run(name, calls.plain(lambda each: each.erase(id), keys=[id], alone=True))
        await asyncio.to_thread(self.database.purge)

    async def run(self, name: str, call: Call[Reply]) -> Reply:
        queries.check_key(name, "name")
        # What is loaded is only a hint: the agent may be absent, or another may have taken its name.
        embedder = replica.agent.embedder if (replica := self.replicas.loaded.get(name)) else None
        vectors = await self._embed_ahead(call, embedder) if embedder else None
        return await self._outcome(name, call, self._submit(name, call, vectors))

    async def batch(self, name: str, given: Sequence[Call[Any]]) -> list[Any]:
        """Each call's reply or its Error. They are served in order, and committed together."""
        replica = self.replicas.loaded.get(name)
        embedder = (replica.agent if replica else await self._read(name, lambda each: each.agent)).embedder
        vectors: Sequence[Vectors | None] = [None] * len(given)
        if embedder:
            vectors = await asyncio.gather(*(self._embed_ahead(call, embedder) for call in given))
        submitted = [self._submit(name, *each) for each in zip(given, vectors, strict=True)]
        outcomes = []
        for call, future in zip(given, submitted, strict=True):
            try:
                outcomes.append(await self._outcome(name, call, future))
            except Error as error:
                outcomes.append(error.with_traceback(None))
        return outcomes

    async def _read(self, name: str, serve: Callable[[AgentTransaction], Reply]) -> Reply:
        return await self.run(name, calls.plain(serve, writes=False))

    async def _embed_ahead(self, call: Call[Any], embedder: Embedder) -> Vectors | None:
        with suppress(InputError, TooLarge):  # A repeat gets its first answer, whatever its context.
            return await self._embed(call, embedder)
        return None

    async def _embed(self, call: Call[Any], embedder: Embedder) -> Vectors | None:
        return await asyncio.wrap_future(self._embedding.submit(call.embed, embedder)) if call.embed else None

    async def _outcome(self, name: str, call: Call[Reply], submitted: asyncio.Future[Reply]) -> Reply:
        while True:
            try:
                return await submitted
            except Unembedded as needed:
                submitted = self._submit(name, call, await self._embed(call, needed.embedder))

    def _submit(self, name: str, call: Call[Reply], vectors: Vectors | None) -> asyncio.Future[Reply]:
        if id := call.keys[0] if call.keys else call.decision:
            queries.check_key(id, "id")
        loop, current = asyncio.get_running_loop(), self._batcher
        if current is None or current.loop is not loop:
            current = self._batcher = batcher.Batcher(loop, self.committer)
        return current.submit(Request(name, call, vectors))

    async def _query(self, statements: Callable[[Connection], Reply], *, write: bool = False) -> Reply:
        def run() -> Reply:
            with self.database.transaction(write=write) as connection:
                return statements(connection)

        return await asyncio.to_thread(run)

"""The service without HTTP: each method returns only once what it did is committed."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from sqlalchemy import Connection

from onebit.agents.hosts.hosted import Made, Offered
from onebit.encoding.embedder import Embedder
from onebit.errors import InputError
from onebit.service import batcher, export
from onebit.service.committer import Committer, Request
from onebit.service.creation import Creator
from onebit.service.embedders import Embedders, Unembedded, Vectors, action_vectors, context_vectors
from onebit.service.errors import TooLarge, Unavailable
from onebit.service.events import Body
from onebit.service.limits import Limits
from onebit.service.maintenance import Maintenance
from onebit.service.replicas import Replicas
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.transaction import AgentTransaction, keys_of

Reply = TypeVar("Reply")
Serve = Callable[[AgentTransaction, Vectors | None], Reply]

_EMBEDDING_THREADS = 8

_log = logging.getLogger(__name__)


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
        """Load every agent, and begin to serve."""
        with self.database.transaction(write=False) as connection:
            rows = queries.all_agents(connection)
        wait([self.replicas.load(row.name) for row in rows])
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
        return not (self.committer.failing or self.committer.stuck)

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
        about = await self._call(name, lambda each: each.agent.log_start(), writes=False)
        row = await self._query(lambda connection: queries.get(connection, name))
        definition = await self._query(lambda connection: queries.definition(connection, row))
        return export.pages(self.database, row, definition, about)

    async def choose(
        self,
        name: str,
        context: Any = None,
        offered: Offered = None,
        id: str | None = None,
        baseline: Any = None,
    ) -> Body:
        return await self._on_context(
            name,
            context,
            offered,
            lambda each, vectors: each.choose(context, offered, id, baseline, vectors),
            keys_of(id),
        )

    async def rank(
        self, name: str, context: Any, k: int, offered: Offered = None, id: str | None = None
    ) -> list[Body]:
        self.limits.check_actions(k, "k")
        return await self._on_context(
            name,
            context,
            offered,
            lambda each, vectors: each.rank(context, k, offered, id, vectors),
            keys_of(id, k),
        )

    async def record(
        self,
        name: str,
        context: Any,
        action: Any,
        probability: Any = None,
        offered: Offered = None,
        id: str | None = None,
    ) -> Body:
        made = Made(id, action, probability)
        return await self._on_context(
            name,
            context,
            offered,
            lambda each, vectors: each.record(context, offered, made, vectors),
            keys_of(id),
        )

    async def cancel(self, name: str, id: str) -> None:
        await self._call(name, lambda each: each.cancel(id), decision=id)

    async def expire(self, name: str, id: str) -> None:
        await self._call(name, lambda each: each.expire(id), decision=id)

    async def feedback(
        self, name: str, id: str, reward: Any = None, answer: Any = None, cost: float | None = None
    ) -> None:
        await self._call(name, lambda each: each.feedback(id, reward, answer, cost), decision=id)

    async def teach(self, name: str, context: Any, answer: Any, id: str | None = None) -> None:
        await self._on_context(
            name, context, None, lambda each, vectors: each.teach(context, answer, id, vectors), keys_of(id)
        )

    async def add_action(
        self,
        name: str,
        action: str | int,
        features: Any = None,
        description: Any = None,
        cost: float | None = None,
    ) -> None:
        embed = partial(action_vectors, action, features, description)
        await self._embedded(
            name, embed, lambda each, vectors: each.add_action(action, features, description, cost, vectors)
        )

    async def update_action(self, name: str, spelling: str, features: Any) -> None:
        embed = partial(action_vectors, spelling, features, None)
        await self._embedded(
            name, embed, lambda each, vectors: each.update_action(spelling, features, vectors)
        )

    async def remove_action(self, name: str, spelling: str) -> None:
        await self._call(name, lambda each: each.remove_action(spelling))

    async def predict(self, name: str, context: Any = None, offered: Offered = None) -> Any:
        return await self._on_context(
            name,
            context,
            offered,
            lambda each, vectors: each.predict(context, offered, vectors),
            writes=False,
        )

    async def estimate(self, name: str, context: Any = None, offered: Offered = None) -> list[Body]:
        return await self._on_context(
            name,
            context,
            offered,
            lambda each, vectors: each.estimate(context, offered, vectors),
            writes=False,
        )

    async def explain(self, name: str, context: Any = None, top: int = 5) -> list[Body]:
        return await self._on_context(
            name, context, None, lambda each, vectors: each.explain(context, top, vectors), writes=False
        )

    async def status(self, name: str) -> Body:
        return {"name": name} | await self._call(name, AgentTransaction.status, writes=False)

    async def configure(self, name: str, settings: Body) -> Body:
        """Change some settings, and give the status."""
        return {"name": name} | await self._call(name, lambda each: each.configure(settings))

    async def result(self, name: str) -> Body:
        return await self._call(name, AgentTransaction.result, writes=False)

    async def model(self, name: str) -> bytes:
        return await asyncio.to_thread(await self._call(name, lambda each: each.agent.draft(), writes=False))

    def _on_context(
        self,
        name: str,
        context: Any,
        offered: Offered,
        serve: Serve[Reply],
        keys: Sequence[str] = (),
        writes: bool = True,
    ) -> Awaitable[Reply]:
        return self._embedded(name, partial(context_vectors, context, offered), serve, keys, writes)

    async def _embedded(
        self,
        name: str,
        embed: Callable[[Embedder], Vectors],
        serve: Serve[Reply],
        keys: Sequence[str] = (),
        writes: bool = True,
    ) -> Reply:
        """`_call`, with the vectors that `embed` makes in a thread of its own if the agent has an embedder.

        What is loaded is only a hint: the agent may be absent, or another may have taken its name.
        """
        replica, vectors, loop = self.replicas.loaded.get(name), None, asyncio.get_running_loop()
        if replica and replica.agent.embedder:
            with suppress(InputError, TooLarge):  # A repeat gets its first answer, whatever its context.
                vectors = await loop.run_in_executor(self._embedding, embed, replica.agent.embedder)
        while True:
            try:
                return await self._call(name, lambda each: serve(each, vectors), keys, writes=writes)  # noqa: B023
            except Unembedded as needed:
                vectors = await loop.run_in_executor(self._embedding, embed, needed.embedder)

    def _call(
        self,
        name: str,
        serve: Callable[[AgentTransaction], Reply],
        keys: Sequence[str] = (),
        decision: str | None = None,
        writes: bool = True,
    ) -> asyncio.Future[Reply]:
        """Have the committer's thread run `serve` on an agent. `Request` explains the other arguments."""
        queries.check_key(name, "name")
        if id := keys[0] if keys else decision:
            queries.check_key(id, "id")
        loop, current = asyncio.get_running_loop(), self._batcher
        if current is None or current.loop is not loop:
            current = self._batcher = batcher.Batcher(loop, self.committer)
        return current.submit(Request(name, serve, writes, keys, decision))

    async def _query(self, statements: Callable[[Connection], Reply], *, write: bool = False) -> Reply:
        def run() -> Reply:
            with self.database.transaction(write=write) as connection:
                return statements(connection)

        return await asyncio.to_thread(run)

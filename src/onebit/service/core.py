"""The service without HTTP: each method returns only once what it did is committed."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

from sqlalchemy import Connection

from onebit.agents.hosting import HostedAgent, Names
from onebit.errors import InputError, ModelFileError, quote
from onebit.service import batcher, export
from onebit.service.committer import Committer, Request
from onebit.service.errors import Conflict, TooLarge, Unavailable
from onebit.service.events import Body
from onebit.service.limits import Limits
from onebit.service.maintenance import Maintenance
from onebit.service.replica import Replica
from onebit.service.replicas import Replicas
from onebit.service.stats import Stats
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import Definition
from onebit.service.transaction import AgentTransaction, keys_of

Reply = TypeVar("Reply")

_log = logging.getLogger(__name__)


class Service:
    """Takes and gives finite JSON values. Raises InputError, NotFound, Conflict, TooLarge or Unavailable."""

    def __init__(
        self, location: str, limits: Limits | None = None, *, retention_seconds: float | None = None
    ) -> None:
        self.limits, self.database = limits or Limits(), Database(location)
        self.replicas = Replicas(self.database)
        self.committer = Committer(self.database, self.replicas, self.limits)
        self.maintenance = Maintenance(self.database, self.replicas, self.committer, retention_seconds)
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
        names = "decisions", "feedback", "timeouts", "late", "cancelled", "dropped"
        return {
            name: {count: getattr(each.stats, count) for count in names} | {"pending": each.pending}
            for name, each in self.replicas.loaded.copy().items()
        }

    async def create(self, name: str, settings: Body, model: bytes | None = None) -> bool:
        """Create an agent. False if it exists with the same settings, which override a model file's own."""
        return await asyncio.to_thread(self._create, name, settings, model)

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
        self, name: str, context: Any = None, allowed: Names = None, id: str | None = None
    ) -> Body:
        return await self._call(name, lambda each: each.choose(context, allowed, id), keys_of(id))

    async def rank(
        self, name: str, context: Any, k: int, allowed: Names = None, id: str | None = None
    ) -> list[Body]:
        self.limits.check_actions(k, "k")
        return await self._call(name, lambda each: each.rank(context, k, allowed, id), keys_of(id, k))

    async def record(
        self,
        name: str,
        context: Any,
        action: Any,
        probability: Any = None,
        allowed: Names = None,
        id: str | None = None,
    ) -> Body:
        return await self._call(
            name, lambda each: each.record(context, action, probability, allowed, id), keys_of(id)
        )

    async def cancel(self, name: str, id: str) -> None:
        await self._call(name, lambda each: each.cancel(id), decision=id)

    async def expire(self, name: str, id: str) -> None:
        await self._call(name, lambda each: each.expire(id), decision=id)

    async def feedback(self, name: str, id: str, reward: Any) -> None:
        await self._call(name, lambda each: each.feedback(id, reward), decision=id)

    async def teach(self, name: str, context: Any, answer: Any, id: str | None = None) -> None:
        await self._call(name, lambda each: each.teach(context, answer, id), keys_of(id))

    async def add_action(self, name: str, action: str | int, features: Any = None) -> None:
        await self._call(name, lambda each: each.add_action(action, features))

    async def remove_action(self, name: str, spelling: str) -> None:
        await self._call(name, lambda each: each.remove_action(spelling))

    async def predict(self, name: str, context: Any = None, allowed: Names = None) -> Any:
        return await self._call(name, lambda each: each.predict(context, allowed), writes=False)

    async def status(self, name: str) -> Body:
        return {"name": name} | await self._call(name, AgentTransaction.status, writes=False)

    async def result(self, name: str) -> Body:
        return await self._call(name, AgentTransaction.result, writes=False)

    async def model(self, name: str) -> bytes:
        return await asyncio.to_thread(await self._call(name, lambda each: each.agent.draft(), writes=False))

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

    def _create(self, name: str, settings: Body, model: bytes | None) -> bool:
        queries.check_key(name, "name")
        if model is not None:
            settings = settings | {"model": hashlib.sha256(model).hexdigest()}
        with self.database.transaction(write=False) as connection:
            if self._exists(connection, name, settings):
                return False
        agent, now = self._new_agent(settings, model), time.time()
        first = Replica(agent, now, Stats(decisions=len(agent.pending))).snapshot()()
        agent.warm_up()
        with self.database.transaction(write=True) as connection:
            self.database.lock_catalogue(connection)
            if self._exists(connection, name, settings):
                return False
            queries.create(
                connection, name, Definition(settings, agent.kind, list(agent.actions), now), first
            )
        return True

    def _new_agent(self, settings: Body, model: bytes | None) -> HostedAgent:
        veto = self.limits.veto("actions")
        if model is None:
            self.limits.check_actions(len(settings["actions"]), "actions")
            agent = HostedAgent.build(settings, veto)
        else:
            try:
                agent = HostedAgent.from_file(model, "The body", waiting=settings)
            except ModelFileError as error:
                raise InputError(str(error)) from None
            self.limits.check_actions(len(agent.actions), "actions")
            for id in agent.pending:  # Its timeout will be stored under it.
                queries.check_key(id, "body")
        veto(agent.cost())
        agent.cap_names(self.limits.fits)
        return agent

    def _exists(self, connection: Connection, name: str, settings: Body) -> bool:
        """Refuses a name that has other settings, and a new one past the limit."""
        if not (row := queries.find(connection, [name], lock=False).get(name)):
            if len(queries.all_agents(connection)) >= self.limits.agents:
                raise TooLarge(f"name: the service may have {self.limits.agents:,} agents.")
            return False
        known = queries.definition(connection, row).settings
        if differing := sorted(key for key in known | settings if known.get(key) != settings.get(key)):
            raise Conflict(
                f"The agent {quote(name)} exists, and differs in {', '.join(differing)}. Delete it first."
            )
        return True

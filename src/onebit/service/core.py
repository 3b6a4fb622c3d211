"""The service without HTTP: each method returns only once what it did is committed."""

import asyncio
import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

from sqlalchemy import Connection

from onebit.agents.hosting import HostedAgent
from onebit.errors import InputError, ModelFileError, quote
from onebit.service import export, intake, store
from onebit.service.committer import Committer, Request
from onebit.service.database import Database
from onebit.service.events import CHOOSE, RANK, Body
from onebit.service.memory import Limits
from onebit.service.refusals import Conflict, NotFound, TooLarge, Unavailable
from onebit.service.replica import Replica
from onebit.service.replicas import Replicas
from onebit.service.snapshots import Draft
from onebit.service.store import AgentRow, Origin
from onebit.service.turn import Turn, keys_of
from onebit.service.upkeep import Upkeep

Reply = TypeVar("Reply")
Names = list[str | int] | None

_log = logging.getLogger(__name__)


class Service:
    """Values are finite JSON. It raises InputError, NotFound, Conflict, TooLarge or Unavailable."""

    def __init__(
        self, location: str, limits: Limits | None = None, *, retention_seconds: float | None = None
    ) -> None:
        self.limits, self.database = limits or Limits(), Database(location)
        try:
            store.claim(self.database)
        except Unavailable as error:
            self.database.close()
            raise InputError(f"Cannot use the store {self.database.name}: {error.__cause__}") from None
        self._replicas = Replicas(self.database)
        self._committer = Committer(self.database, self._replicas, self.limits)
        self._upkeep = Upkeep(self.database, self._replicas, self._committer, retention_seconds)
        self._intake: intake.Intake | None = None

    def start(self) -> None:
        """Load every agent, and begin to serve."""
        with store.transaction(self.database, write=False) as connection:
            rows = store.all_agents(connection)
        wait([self._replicas.load(row.name) for row in rows])
        self._committer.start(intake.reply, self._upkeep.tick)

    def drain(self) -> None:
        """Say that no new request can reach it, so that it stops the waiting clock."""
        self._committer.draining = True

    def stop(self) -> None:
        self._committer.stop()
        self._replicas.close()
        try:
            self._upkeep.save_all()
        except Unavailable as error:
            _log.warning(
                "Took no last snapshot, so the next start will replay some events: %s", error.__cause__
            )
        self.database.close()

    @property
    def healthy(self) -> bool:
        return not (self._committer.failing or self._committer.stuck)

    def counts(self) -> dict[str, dict[str, int]]:
        """For each loaded agent, without asking the store. They may lag another server by a moment."""
        replicas = {name: held.replica for name, held in self._replicas.held.copy().items()}
        tallies = "decisions", "feedback", "timeouts", "late", "cancelled", "dropped"
        return {
            name: {tally: getattr(each.tallies, tally) for tally in tallies} | {"pending": each.pending}
            for name, each in replicas.items()
        }

    async def create(self, name: str, settings: Body, model: bytes | None = None) -> bool:
        """False if it exists with the same settings. With a model file, those override its own."""
        return await asyncio.to_thread(self._create, name, settings, model)

    async def delete(self, name: str) -> None:
        await self._ask(
            lambda connection: store.remove(connection, _row(connection, name, lock=True).id), write=True
        )

    async def names(self) -> list[str]:
        return [row.name for row in await self._ask(store.all_agents, write=False)]

    async def log(self, name: str) -> Iterator[bytes]:
        """The pieces are read from the store as they are asked for, so iterate in a thread."""
        about = await self._turn(name, lambda turn: turn.agent.log_start(), False)
        row, origin = await self._ask(lambda connection: _row_and_origin(connection, name), write=False)
        return export.pages(self.database, row, origin, about)

    async def choose(
        self, name: str, context: Any = None, allowed: Names = None, id: str | None = None
    ) -> Body:
        return await self._turn(
            name, lambda turn: turn.choose(context, allowed, id), True, keys_of(CHOOSE, id, 1)
        )

    async def rank(
        self, name: str, context: Any, k: int, allowed: Names = None, id: str | None = None
    ) -> list[Body]:
        if k > self.limits.actions:
            raise TooLarge(f"k: an agent may have {self.limits.actions:,} actions.")
        return await self._turn(
            name, lambda turn: turn.rank(context, k, allowed, id), True, keys_of(RANK, id, k)
        )

    async def record(
        self,
        name: str,
        context: Any,
        action: Any,
        probability: Any = None,
        allowed: Names = None,
        id: str | None = None,
    ) -> Body:
        return await self._turn(
            name,
            lambda turn: turn.record(context, action, probability, allowed, id),
            True,
            keys_of(CHOOSE, id, 1),
        )

    async def cancel(self, name: str, id: str) -> None:
        await self._turn(name, lambda turn: turn.cancel(id), True, answers=id)

    async def expire(self, name: str, id: str) -> None:
        await self._turn(name, lambda turn: turn.expire(id), True, answers=id)

    async def feedback(self, name: str, id: str, reward: Any) -> None:
        await self._turn(name, lambda turn: turn.feedback(id, reward), True, answers=id)

    async def teach(self, name: str, context: Any, answer: Any, id: str | None = None) -> None:
        await self._turn(name, lambda turn: turn.teach(context, answer, id), True, keys_of(CHOOSE, id, 1))

    async def add_action(self, name: str, action: str | int, features: Any = None) -> None:
        await self._turn(name, lambda turn: turn.add_action(action, features), True)

    async def remove_action(self, name: str, spelling: str) -> None:
        await self._turn(name, lambda turn: turn.remove_action(spelling), True)

    async def predict(self, name: str, context: Any = None, allowed: Names = None) -> Any:
        return await self._turn(name, lambda turn: turn.predict(context, allowed), False)

    async def status(self, name: str) -> Body:
        return {"name": name} | await self._turn(name, Turn.status, False)

    async def result(self, name: str) -> Body:
        return await self._turn(name, Turn.result, False)

    async def model(self, name: str) -> bytes:
        return await asyncio.to_thread(await self._turn(name, lambda turn: turn.agent.draft(), False))

    def _turn(
        self,
        name: str,
        serve: Callable[[Turn], Reply],
        writes: bool,
        keys: Sequence[str] = (),
        answers: str | None = None,
    ) -> asyncio.Future[Reply]:
        store.check_key(name, "name")
        if id := keys[0] if keys else answers:
            store.check_key(id, "id")
        loop, current = asyncio.get_running_loop(), self._intake
        if current is None or current.loop is not loop:
            current = self._intake = intake.Intake(loop, self._committer)
        return current.submit(Request(name, serve, writes, keys, answers))

    async def _ask(self, statements: Callable[[Connection], Reply], *, write: bool) -> Reply:
        def run() -> Reply:
            with store.transaction(self.database, write=write) as connection:
                return statements(connection)

        return await asyncio.to_thread(run)

    def _create(self, name: str, settings: Body, model: bytes | None) -> bool:
        store.check_key(name, "name")
        if model is not None:
            settings = settings | {"model": hashlib.sha256(model).hexdigest()}
        with store.transaction(self.database, write=False) as connection:
            if self._exists(connection, name, settings):
                return False
        agent, now = self._new_agent(settings, model), time.time()
        first = Draft(Replica(agent, now)).finish()
        agent.warm_up()
        with store.transaction(self.database, write=True) as connection:
            self.database.lock_catalogue(connection)
            if self._exists(connection, name, settings):
                return False
            store.create(connection, name, Origin(settings, agent.kind, list(agent.actions), now), first)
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
                store.check_key(id, "body")
        veto(agent.cost())
        agent.cap_names(self.limits.fits)
        return agent

    def _exists(self, connection: Connection, name: str, settings: Body) -> bool:
        """Refuses a name that has other settings, and a new one past the limit."""
        if not store.find(connection, [name], lock=False):
            if len(store.all_agents(connection)) >= self.limits.agents:
                raise TooLarge(f"name: the service may have {self.limits.agents:,} agents.")
            return False
        known = _row_and_origin(connection, name)[1].settings
        if differing := sorted(key for key in known | settings if known.get(key) != settings.get(key)):
            raise Conflict(
                f"The agent {quote(name)} exists, and differs in {', '.join(differing)}. Delete it first."
            )
        return True


def _row(connection: Connection, name: str, *, lock: bool) -> AgentRow:
    store.check_key(name, "name")
    row = store.find(connection, [name], lock=lock).get(name)
    if row is None:
        raise NotFound.agent(name)
    return row


def _row_and_origin(connection: Connection, name: str) -> tuple[AgentRow, Origin]:
    row = _row(connection, name, lock=False)
    if (origin := store.origin(connection, row.id)) is None:
        raise NotFound.agent(name)
    return row, origin

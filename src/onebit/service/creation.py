"""Making an agent from its settings or a model file. It is slow, and stays off the committer's threads."""

import hashlib
import time
from collections.abc import Callable
from functools import partial

from sqlalchemy import Connection

from onebit.agents.hosts.hosted import HostedAgent
from onebit.errors import InputError, ModelFileError, quote
from onebit.service.embedders import Embedders, NotOffered
from onebit.service.errors import Conflict, TooLarge
from onebit.service.events import Body
from onebit.service.limits import Limits, check_amount
from onebit.service.replica import Replica, Version
from onebit.service.splitting import check_can_share
from onebit.service.stats import Stats
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import Definition
from onebit.service.versions import check_same_job


class Creator:
    def __init__(self, database: Database, limits: Limits, embedders: Embedders) -> None:
        self._database, self._limits, self._embedders = database, limits, embedders

    def create(self, name: str, settings: Body, model: bytes | None) -> bool:
        queries.check_key(name, "name")
        if model is not None:
            settings = settings | {"model": hashlib.sha256(model).hexdigest()}
        with self._database.transaction(write=False) as connection:
            if self._exists(connection, name, settings):
                return False
        agent, now = self._new_agent(settings, model), time.time()
        stats, versions = Stats(decisions=len(agent.pending)), [Version(1, now, agent.policy)]
        stats.inherited = None if model is None else agent.rounds
        first = Replica(agent, now, stats, versions, settings.get("share")).snapshot()()
        agent.warm_up()
        with self._database.transaction(write=True) as connection:
            self._database.lock_catalogue(connection)
            if self._exists(connection, name, settings):
                return False
            described = () if model is None else list(agent.descriptions.items())
            definition = Definition(settings, agent.kind, list(agent.actions), now, described)
            queries.create(
                connection, name, definition, first, timed=bool(agent.wait_seconds and agent.pending)
            )
        return True

    def successor(self, model: bytes, job: Body) -> Callable[[], HostedAgent]:
        """Checks and compiles a model. The function makes it afresh, since a transaction may be retried."""
        agent = self._new_agent({}, model)
        check_same_job(job, agent.job())
        agent.warm_up()
        agent.spill_all()  # The live agent's wait in its store.
        return partial(HostedAgent.from_file, agent.draft()(), "The body", self._embedders.locate)

    def _new_agent(self, settings: Body, model: bytes | None) -> HostedAgent:
        try:
            agent = self._checked_agent(settings, model)
        except NotOffered as error:
            raise InputError(str(error)) from None
        agent.await_only_pending()
        return agent

    def _checked_agent(self, settings: Body, model: bytes | None) -> HostedAgent:
        veto = self._limits.veto("actions")
        if model is None:
            self._limits.check_actions(len(settings.get("actions", ())), "actions")
            if (embedder := settings.get("embedder")) is not None:
                settings = settings | {"embedder": self._embedders.named(embedder).name}
            agent = HostedAgent.build(settings, veto)
            if agent.embedder:
                self._embedders.check_unchanged(agent.embedder)
        else:
            try:
                agent = HostedAgent.from_file(model, "The body", self._embedders.locate, waiting=settings)
            except ModelFileError as error:
                raise InputError(str(error)) from None
            self._limits.check_actions(len(agent.actions), "actions")
            for id in agent.pending:  # Its timeout will be stored under it.
                queries.check_key(id, "body")
        check_can_share(agent, settings.get("share"))
        check_amount(agent.default_reward, "default_reward")
        veto(agent.cost())
        agent.cap_names(self._limits.fits)
        return agent

    def _exists(self, connection: Connection, name: str, settings: Body) -> bool:
        """Refuses a name that has other settings, and a new one past the limit."""
        if not (row := queries.find(connection, [name], lock=False).get(name)):
            if len(queries.all_agents(connection)) >= self._limits.agents:
                raise TooLarge(f"name: the service may have {self._limits.agents:,} agents.")
            return False
        known = queries.definition(connection, row).settings
        if differing := sorted(key for key in known | settings if known.get(key) != settings.get(key)):
            raise Conflict(
                f"The agent {quote(name)} exists, and differs in {', '.join(differing)}. "
                "Change its settings with PATCH, give it a new model with POST /versions, or delete it first."
            )
        return True

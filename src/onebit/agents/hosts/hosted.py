"""All that a host, such as the service, needs of an agent of any job. Here: its model and its settings."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Self, cast

from onebit.agents.agent import KINDS, agent_class, from_snapshot
from onebit.agents.hosts.actions import HostedActions
from onebit.agents.hosts.base import Clock
from onebit.agents.hosts.cost import Cost, Veto
from onebit.agents.hosts.embedding import Locate, relocate_embedders
from onebit.agents.hosts.questions import HostedQuestions
from onebit.agents.hosts.rewards import HostedRewards
from onebit.agents.hosts.warm_up import warm_up
from onebit.agents.saving import model_file
from onebit.agents.waiting.pending import check_wait
from onebit.engine.registry import resolve
from onebit.errors import InputError
from onebit.logs.writer import Record

_LIMITS = "max_error", "max_mean_cost"


class HostedAgent(HostedRewards, HostedQuestions, HostedActions):
    """An agent that times nothing out and drops nothing by itself, since its host must store each step.

    Values are JSON. A refusal changes nothing. Only one thread may use it.
    """

    @classmethod
    def build(cls, settings: Mapping[str, Any], veto: Veto) -> Self:
        """`settings` are `kind` and the arguments of that job's class. `veto` comes before the making."""
        job = agent_class(kind := settings["kind"])
        arguments = {name: value for name, value in settings.items() if name not in ("kind", "share")}
        if arguments.get("costs"):  # They may be pairs, since JSON has no integer keys.
            arguments["costs"] = dict(arguments["costs"])
        veto(job._least_cost(resolve(arguments.get("policy", "auto"), kind), arguments))
        return cls(cast(Any, job)(**arguments), 0.0)

    @classmethod
    def from_file(
        cls,
        content: bytes,
        source: str,
        locate: Locate,
        seconds: float = 0.0,
        *,
        pinned: Collection[str] | None = None,
        lineage: str | None = None,
        renamed: Mapping[str, Sequence[Any]] | None = None,
        waiting: Mapping[str, Any] | None = None,
    ) -> Self:
        """From a model file's content, with the host's clock at `seconds`.

        Args:
            locate: Says which embedder to open, if it has one.
            lineage: In place of the file's.
            renamed: From the id of each pending decision to its new id, and when by the clock it was made.
            waiting: `wait_seconds`, `default_reward` or both, in place of the file's.
        """
        snapshot = model_file.decode(content, source)
        relocate_embedders(snapshot.description, locate)
        agent = from_snapshot(snapshot, source, clock := Clock(seconds))
        given = {
            "wait_seconds": agent.wait_seconds,
            "default_reward": agent.default_reward,
            **(waiting or {}),
        }
        agent._default_reward = agent._checked_default(given["default_reward"], given["wait_seconds"])
        agent._lineage, pending = lineage or agent._lineage, agent._pending
        ages = pending.ages()
        if renamed is not None:
            ages = [round(1000 * (seconds - renamed[id][1])) for id in pending.choices]
            pending.choices = OrderedDict((renamed[id][0], each) for id, each in pending.choices.items())
        pending.restart(ages, given["wait_seconds"], clock)
        return cls(agent, seconds, pinned)

    # What it is.

    @property
    def policy(self) -> str:
        return str(self._agent.policy)

    @property
    def compiled_as(self) -> object:
        """Equal for agents that `warm_up` would compile the same code for."""
        return self.kind, self.policy, self.embedder is None, getattr(self._agent.policy, "conditions", None)

    @staticmethod
    def kinds_with(verb: str) -> list[str]:
        return [kind for kind in KINDS if hasattr(agent_class(kind), verb)]

    def describe(self) -> Record:
        about: Record = {"kind": self.kind, "policy": self.policy, "actions": list(self.actions)}
        about |= {"wait_seconds": self.wait_seconds, "default_reward": self.default_reward}
        about |= {
            name: getattr(self._agent, name, None)
            for name in ("max_error", "embedder", "rewards", "max_mean_cost")
        }
        about |= {"max_pending": self._pending.limit, "mean_cost": self._agent._mean_cost()}
        return about | ({"done": self._agent.done} if self.has("done") else {})

    def log_start(self) -> Record:
        """What the start of its log says of it."""
        return dict(self._agent._log_start(self._agent._lineage))

    def job(self) -> Record:
        """What a model must share with this one to take its place."""
        about = {"kind": self.kind, "kind of reward": getattr(self._agent, "rewards", None)}
        objectives = self._agent._log_settings().get("objectives")
        return about | {"set of objectives": objectives, "embedder": self.embedder and self.embedder.digest}

    def take_over(self, old: "HostedAgent") -> None:
        """Go on with its clock and its settings. A budget on costs cannot be dropped, and starts afresh."""
        settings, own = old.describe(), self.describe()
        if settings["max_mean_cost"] is None:
            settings["max_mean_cost"] = own["max_mean_cost"]
        limits = [name for name in _LIMITS if (settings[name], own[name]) != (None, None)]
        self.clock.seconds = old.clock.seconds
        self._pending.timed_out = old._pending.timed_out.copy()
        self.configure(
            {name: settings[name] for name in ("wait_seconds", "default_reward", "max_pending", *limits)}
        )

    def draft(self, *, with_pending: bool = True) -> Callable[[], bytes]:
        """A quick copy. The function makes its model file, in any thread, whatever the agent does next."""
        finish = self._agent._draft(with_pending=with_pending)
        return lambda: model_file.encode(finish())

    def configure(self, changes: Mapping[str, Any]) -> None:
        """Any of `wait_seconds`, `default_reward`, `max_pending`, `max_error` and `max_mean_cost`."""
        agent, pending, budgets = self._agent, self._pending, []
        wait_seconds = check_wait(changes.get("wait_seconds", self.wait_seconds))
        default = agent._checked_default(changes.get("default_reward", self.default_reward), wait_seconds)
        for setting in changes.keys() & _LIMITS:
            try:
                budgets.append(agent._budget_with(setting, changes[setting]))
            except InputError as error:
                raise InputError(f"{setting}: {error}") from None
        if budgets:
            (agent._budget,) = budgets
        agent._default_reward, pending.limit = default, changes.get("max_pending", pending.limit)
        if wait_seconds != self.wait_seconds:
            pending.restart(pending.ages(), wait_seconds, self.clock)

    # Cost.

    def cost(self, picks: int = 1) -> Cost:
        """As it stands, with `picks` decisions a call."""
        return self._agent._cost(picks=picks)  # type: ignore[no-any-return]

    def cap_names(self, fits: Callable[[Cost], bool]) -> None:
        """Cap its words and categories, so that new ones never take it to a cost that does not fit."""
        self._agent._cap_names(fits)

    def recap_names(self, fits: Callable[[Cost], bool]) -> int | None:
        """Each word costs more once candidates have added to its slots. Gives the cap, if that has fallen."""
        vocabulary, slots = self._agent._encoder.vocabulary, self._agent._learner.actions
        if slots == self._slots_when_capped:
            return None
        before, self._slots_when_capped = vocabulary.limit, slots
        self.cap_names(fits)
        return int(vocabulary.limit) if vocabulary.limit < before else None

    def set_names_cap(self, cap: int) -> None:
        self._agent._encoder.vocabulary.narrow(cap)

    def warm_up(self) -> None:
        warm_up(self._agent)

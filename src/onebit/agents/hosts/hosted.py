"""All that a host, such as the service, needs of an agent of any job."""

import math
import secrets
from collections import OrderedDict, deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, NamedTuple, Self, cast

import numpy as np

from onebit.agents.actions import Name
from onebit.agents.agent import KINDS, agent_class, from_snapshot
from onebit.agents.decisions import Decision, new_prefix
from onebit.agents.explanations import compile_pushes
from onebit.agents.hosts.cost import Cost, Veto, cost_to_explain
from onebit.agents.hosts.embedding import Locate, embedded_ahead, relocate_embedders
from onebit.agents.saving import model_file
from onebit.agents.waiting.pending import check_wait
from onebit.encoding.embedder import Embedder
from onebit.engine.arrays import Singles
from onebit.engine.registry import resolve
from onebit.errors import InputError
from onebit.logs.writer import Record

MAX_PENDING_BYTES = 2**28
_LIMITS = "max_error", "max_mean_cost"

Offered = list[Name] | dict[Name, Any] | None
"""The names that are allowed, or a recommender's candidates with their features, or None for all actions."""


class Made(NamedTuple):
    """A decision as JSON. One that is yet to be recorded may have no id."""

    id: Any
    action: Any
    probability: Any
    estimate: Any = None


class Past(NamedTuple):
    """A decision that only the host's store holds."""

    context: Any
    offered: Offered
    excluded: list[Name]
    """The actions before it in its ranking."""
    made: Made
    item: Singles | None
    """The row that its action had, if that has been updated since."""
    charged: float | None


class Feedback(NamedTuple):
    reward: Any
    cost: float | None
    timeout: bool


class Clock:
    """The host sets it."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds

    def __call__(self) -> float:
        return self.seconds


class HostedAgent:
    """An agent that times nothing out and drops nothing by itself, since its host must store each step.

    Values are JSON. A refusal changes nothing. Only one thread may use it.
    """

    def __init__(self, agent: Any, seconds: float, pinned: Collection[str] | None = None) -> None:
        """`pinned` are the pending decisions that the host's store lacks: by default, all of them."""
        self._agent, self._pending, self.clock = agent, agent._pending, Clock(seconds)
        self.kind: str = agent.kind
        self.takes_answers: bool = agent._takes_answers
        self.has_descriptions = self.has("teach")
        self.has_features = self.has("update_action")
        self.embedder: Embedder | None = agent._encoder.embedder if self.has("predict") else None
        """If it has one, each context must come `with_vector`, or this thread would embed it."""
        agent._is_hosted, agent._lineage = True, agent._lineage or secrets.token_hex(8)
        self._pending.most_bytes = MAX_PENDING_BYTES
        self._pending.restart(self._pending.ages(), agent.wait_seconds, self.clock)
        # A bounded queue would lose decisions that a replica restored later still watches.
        if unanswered := getattr(agent, "_unanswered", None):
            unanswered._queue = deque(unanswered._queue)
        self._slots_when_capped = 0
        self._vetted: object = None
        self.pinned = set(self.pending if pinned is None else pinned)
        self._spillable = OrderedDict.fromkeys(id for id in self.pending if id not in self.pinned)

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
    def actions(self) -> Collection[Name]:
        return self._agent._actions.slots.keys()  # type: ignore[no-any-return]

    @property
    def descriptions(self) -> dict[Name, list[str]]:
        return {name: each["features"] for name, each in self._agent._logged_descriptions().items()}

    @property
    def policy(self) -> str:
        return str(self._agent.policy)

    @property
    def compiled_as(self) -> object:
        """Equal for agents that `warm_up` would compile the same code for."""
        return self.kind, self.policy, self.embedder is None, getattr(self._agent.policy, "conditions", None)

    @property
    def wait_seconds(self) -> float | None:
        return self._pending.wait_seconds  # type: ignore[no-any-return]

    @property
    def default_reward(self) -> Any:
        return self._agent.default_reward

    @property
    def rounds(self) -> int:
        """The number of the latest decision."""
        return int(self._agent._learner.rounds)

    @property
    def pending(self) -> Collection[str]:
        """The ids of the decisions that wait in memory."""
        return self._pending.choices  # type: ignore[no-any-return]

    def has(self, verb: str) -> bool:
        return hasattr(self._agent, verb)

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

    # Decisions. `veto` is asked before a context makes the model grow.

    def choose(self, context: Any, offered: Offered, id: str | None, veto: Veto) -> list[Made]:
        return self._hold([self._vetoed(veto, self._agent.choose, context, **_offer(offered), id=id)], id)

    def rank(self, context: Any, k: int, offered: Offered, id: str | None, veto: Veto) -> list[Made]:
        return self._hold(self._vetoed(veto, self._agent.rank, context, k, **_offer(offered), id=id), id)

    def record(self, context: Any, offered: Offered, made: Sequence[Made], veto: Veto | None) -> list[Made]:
        """The decisions of one request, as they were made. It draws nothing."""
        given = [each[:3] for each in made]
        return self._hold(
            self._vetoed(veto, self._agent._record_ranking, context, given, **_offer(offered)), made[0].id
        )

    def record_baseline(
        self, context: Any, offered: Offered, made: Made, veto: Veto | None
    ) -> tuple[Made, Any]:
        """Also gives the probability that `choose` had of the same action, or of each of its tags."""
        self._agent._own_chances = own = list[float]()
        try:
            with self._spending_nothing():
                (made,) = self.record(context, offered, [made], veto)
        finally:
            self._agent._own_chances = None
        return made, own if isinstance(made.action, list) else own[0]

    def charged(self, id: str) -> float | None:
        """What a decision in memory has taken from the budget on costs."""
        return self._agent._charged(self._pending.find(id))  # type: ignore[no-any-return]

    def refund(self, charged: float) -> None:
        self._agent._refund(charged)

    def overdue(self, grace_seconds: float) -> Iterator[str]:
        """The oldest id, for as long as it has waited too long. The host must settle each."""
        return self._pending.overdue(grace_seconds)  # type: ignore[no-any-return]

    def excess(self) -> Iterator[str]:
        """The oldest id that is not pinned, for as long as too many wait. The host must spill each."""
        for _ in self._pending.excess():
            if not self._spillable:
                return
            yield next(iter(self._spillable))

    def cancel(self, id: str) -> None:
        self._agent.cancel(id)
        self._release(id)

    def spill(self, id: str) -> None:
        """Let a decision leave memory, to wait in the host's store."""
        self._agent._spill(id)
        self._release(id)

    # Rewards.

    def check_reward(self, reward: Any) -> None:
        self._agent._checked_reward(reward)

    def checked_cost(self, cost: object) -> float:
        return float(self._agent._checked_cost(cost))

    def refusal(self, reward: Any) -> str | None:
        """Why an experiment would refuse this reward, if that must mark its decision."""
        return self._agent._refusal(reward) if self.has("result") else None

    def is_refused(self, id: str) -> bool:
        return self.has("result") and id in self._agent._refused

    def mark_refused(self, id: str, reason: str | None) -> None:
        self._agent._mark_refused(id, reason)

    def tags_of(self, id: str) -> int | None:
        """How many a tagger's decision in memory proposed."""
        return self._agent._tags(self._pending.find(id))  # type: ignore[no-any-return]

    def learn(self, id: str, feedback: Feedback) -> float | None:
        """Gives the reward as one number, if there is one."""
        agent, choice, timeout = self._agent, self._pending.find(id), feedback.timeout
        checked = agent._checked_reward(feedback.reward)
        implied = {} if timeout else agent._implied(id, checked)
        agent._settle(id, checked, "timeout" if timeout else None, feedback.cost)
        agent._counts.timeouts += timeout
        agent._counts.feedback += not timeout
        for each in id, *implied:
            self._release(each)
        return agent._score(choice, checked)  # type: ignore[no-any-return]

    def learn_spilled(self, past: Past, feedback: Feedback) -> float | None:
        """As `learn`, for a decision that was spilled. Removed actions learn nothing."""
        agent, offered, (id, action, probability, _) = self._agent, past.offered, past.made
        checked = agent._checked_reward(feedback.reward)
        if not feedback.timeout:
            agent._check_spilled(id, action, checked)
        excluded = past.excluded if agent._excludes_earlier_places(checked) else []
        if isinstance(offered, dict):
            offered = {name: each for name, each in offered.items() if name not in excluded}
        else:
            if offered is not None or excluded:
                names = self.actions if offered is None else offered
                offered = [name for name in names if name in self.actions and name not in excluded]
            if offered == [] or (part := agent._offered_part(action, probability, checked)) is None:
                return None
            action, probability, checked = part
        try:
            with self._spending_nothing():
                self.record(past.context, offered, [Made(id, action, probability)], None)
        except InputError:  # Another model made it, from a context that this one cannot read.
            return None
        agent._mark_spilled(id, past.charged)
        if past.item is not None:
            choice = self._pending.find(id)
            self._pending.grow(past.item.nbytes - choice.item.nbytes)
            choice.item = past.item
        return self.learn(id, feedback._replace(reward=checked))

    def settles_ranking(self, id: str, reward: Any) -> bool:
        """Whether this feedback settles other places. A decision that has left memory may have some."""
        if not self.takes_answers or self._agent._checked_reward(reward) is False:
            return False
        return id not in self.pending or bool(self._pending.find(id).ranking)

    def implied(self, id: str, reward: Any) -> dict[str, bool]:
        """The rewards of the decisions in memory that `learn` would settle with this one."""
        return dict(self._agent._implied(id, self._agent._checked_reward(reward)))

    def close_implied(self, id: str) -> None:
        """End a decision that another of its ranking has settled, if `learn` has left it in memory."""
        if id in self.pending:
            self._agent._close_implied(id)
            self._release(id)

    def action_of(self, id: str) -> Name | None:
        """Of a ranked decision in memory. None if that action has been removed."""
        choice, actions = self._pending.find(id), self._agent._actions
        return actions.names[choice.action] if actions.still_holds(choice.action, choice.number) else None

    def timed_out_elsewhere(self, id: str) -> bool:
        """Whether the model file came with this id as one that may yet get late feedback."""
        return id in self._pending.timed_out

    def count_late(self, id: str, reward: Any, cost: float | None) -> None:
        """Feedback after a timeout is checked and counted, but not learned."""
        self.check_reward(reward)
        self._agent._take_cost(id, cost)
        self._pending.timed_out.pop(id, None)
        self._agent._counts.late += 1

    def same_reward(self, accepted: Any, other: Any) -> bool:
        agent = self._agent
        try:
            return bool(agent._same_reward(agent._checked_reward(accepted), agent._checked_reward(other)))
        except InputError:
            return False

    def reward_for(self, action: Any, answer: Any) -> Any:
        """What an action earns, given the answer that `teach` takes."""
        return self._agent._reward_for(action, answer)

    # The other verbs.

    def teach(self, context: Any, answer: Any, veto: Veto | None) -> None:
        self._vetoed(veto, self._agent.teach, context, answer)

    def predict(self, context: Any, offered: Offered, veto: Veto) -> Any:
        return self._asked(veto, self._agent.predict, context, **_offer(offered))

    def need_estimates(self) -> None:
        self._agent._need_estimates("estimate")

    def estimate(self, context: Any, offered: Offered, veto: Veto) -> list[Record]:
        estimates = self._asked(veto, self._agent.estimate, context, **_offer(offered))
        return [{"action": action, "estimate": estimate} for action, estimate in estimates.items()]

    def explain(self, context: Any, top: int, veto: Veto) -> list[Record]:
        """JSON has no infinity, which some policies score an untried action with."""
        veto(cost_to_explain(self._agent, context, top))
        with np.errstate(invalid="ignore"):
            found = self._agent.explain(context, top=top)
        return [
            {
                "action": action,
                "score": score if math.isfinite(score) else None,
                "reasons": [each._asdict() for each in found.reasons[action] if math.isfinite(each.push)],
            }
            for action, score in found.scores.items()
        ]

    def result(self) -> Record:
        return dict(self._agent.result().to_json())

    def add_action(self, name: Name, description: Any, vectors: Singles | None) -> None:
        """`vectors` are from `embed_description`."""
        agent = self._agent
        with nullcontext() if vectors is None else embedded_ahead(agent._encoder.descriptions, vectors):
            agent._add_logged(name, description)

    def add_item(self, name: Name, features: Any, cost: float | None) -> None:
        self._agent.add_action(name, features, cost=cost)

    def update_item(self, name: Name, features: Any) -> None:
        self._agent.update_action(name, features)

    def item(self, name: Name) -> Singles:
        """An action's features, as the policy sees them."""
        return cast(Singles, self._agent._learner.items[self._agent._actions.slot(name)])

    def lacks_cost(self, name: Name) -> bool:
        costs = getattr(self._agent, "costs", None)
        return costs is not None and name not in costs

    def remove_action(self, name: Name) -> None:
        self._agent.remove_action(name)

    def takes_context(self, context: Any) -> bool:
        """To tell which argument a refusal was about."""
        try:
            self._agent._check_context(context)
        except InputError:
            return False
        return True

    # Cost.

    def cost(self, picks: int = 1) -> Cost:
        """As it stands, with `picks` decisions a call."""
        return self._agent._cost(picks=picks)  # type: ignore[no-any-return]

    def cost_with(self, name: Name, features: Any) -> Cost:
        """With one more action. Raises InputError if it cannot have those features."""
        return self._agent._cost_with(name, features)  # type: ignore[no-any-return]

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
        """Play a round on a copy, which compiles its code. Refuses an agent that cannot play one."""
        if self.actions:
            self._play_a_round()
            return
        name = next(iter(self._agent.costs or [""]))
        self._play_a_round(candidates={name: None})
        with suppress(InputError):  # Its first features will give the model another shape, if it takes any.
            self._play_a_round(candidates={name: [1.0]})

    def _play_a_round(self, **offer: Any) -> None:
        twin: Any = from_snapshot(self._agent._draft(with_pending=False)(), "The model")
        if twin.policy.full_label:
            raise InputError(
                f"policy: {twin.policy.name} is a full-label baseline, which learns no feedback."
            )
        decision = twin.choose(**offer)
        if not np.isfinite(decision.probability).all():
            raise InputError("body: the model's weights give no probabilities. It was not written by onebit.")
        twin._warm_up(decision)
        if self.has_features:  # Some policies have a step for a baseline's chance.
            twin._own_chances = []
            twin.record(None, decision.action, 1.0, **offer)
        if self.embedder and self.has_descriptions and twin._learner.takes_descriptions:
            twin._learner.describe(())
        if self.has("explain") and not offer:  # Or a look at the dashboard would hold its decisions up.
            compile_pushes(twin._encoder, twin._learner, twin._actions.live)

    @contextmanager
    def _spending_nothing(self) -> Iterator[None]:
        self._agent._spends = False
        try:
            yield
        finally:
            self._agent._spends = True

    def _vetoed(self, veto: Veto | None, verb: Callable[..., Any], *given: Any, **named: Any) -> Any:
        # Such a model grows only by getting new arrays.
        if veto and (state := self._agent._learner.state) is not self._vetted:
            if cost := self._agent._stored_cost():
                veto(cost)
            self._vetted = state
        return self._asked(veto, verb, *given, **named)

    def _asked(self, veto: Veto | None, verb: Callable[..., Any], *given: Any, **named: Any) -> Any:
        """Even a question needs room in the model, if it brings candidates."""
        agent = self._agent
        agent._veto = veto
        try:
            return verb(*given, **named)
        finally:
            agent._veto = None

    def _hold(self, decisions: list[Decision[Any, Any]], given_id: str | None) -> list[Made]:
        if given_id and given_id.startswith(self._agent._prefix):  # Or the agent might come to issue it too.
            self._agent._prefix = new_prefix()
        made = []
        for each in decisions:
            self._spillable[each.id] = None
            figures = each.action, each.probability, each.estimate
            made.append(Made(each.id, *(map(_listed, figures) if type(each.action) is tuple else figures)))
        return made

    def _release(self, id: str) -> None:
        self._spillable.pop(id, None)
        self.pinned.discard(id)


def _offer(offered: Offered) -> dict[str, Any]:
    return {"allowed": None, "candidates": offered} if isinstance(offered, dict) else {"allowed": offered}


def _listed(value: Any) -> Any:
    return list(value) if type(value) is tuple else value

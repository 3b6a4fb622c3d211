"""The requests that change an agent, as they are served within one transaction."""

import json
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from onebit.agents import Experiment
from onebit.agents.items import parse_features
from onebit.encoding.contexts import Numbers, parse
from onebit.errors import InputError, quote
from onebit.service import effort, kinds, memory
from onebit.service.events import (
    ADD,
    CHOOSE,
    DECISIONS,
    FEEDBACK,
    RANK,
    REMOVE,
    REWARDS,
    TEACH,
    TIMEOUT,
    Body,
    Event,
    encode,
)
from onebit.service.kinds import field
from onebit.service.memory import Limits
from onebit.service.refusals import Conflict, NotFound
from onebit.service.replica import Replica, ranked_key

_MOST_TIMEOUTS = 2000
"""In one turn, so that a backlog does not hold up requests."""


class Turn:
    """`past` must hold the stored events on every id that is asked about, but for awaited feedback."""

    def __init__(self, replica: Replica, past: Iterable[Event], limits: Limits, now: float) -> None:
        self.replica, self.agent = replica, replica.agent
        self.events: list[Event] = []
        """What is to be committed before any reply goes out."""
        self._limits, self._now = limits, max(now, replica.time)
        self._weighed: object = None
        """The arrays that were last found to fit. A model that grows gets new ones."""
        self._by_key: defaultdict[str | None, list[Event]] = defaultdict(list)
        for event in past:
            self._by_key[event.key].append(event)

    def choose(self, context: Any, allowed: list[Any] | None, id: str | None) -> Body:
        return self._decide(CHOOSE, context, allowed, id, 1)[0]

    def rank(self, context: Any, k: int, allowed: list[Any] | None, id: str | None) -> list[Body]:
        self._need("rank")
        learner, policy = self.agent._learner, self.agent.policy
        effort.check(effort.steps(self.agent, policy, learner.actions, learner.features, k), policy, "k")
        return self._decide(RANK, context, allowed, id, k)

    def feedback(self, id: str, reward: Any) -> None:
        if id in self.replica.waiting:
            try:
                self._record(FEEDBACK, id, {"reward": reward})
            except InputError as error:
                raise InputError(f"reward: {error}") from None
            return
        earlier = self._latest(id, REWARDS)
        if earlier is None:
            raise NotFound(
                f"id: no decision {quote(id)} is waiting. It was never issued, has been pruned, "
                "or was dropped because too many were waiting."
            )
        known = json.loads(earlier.body)["reward"]
        if not kinds.same_reward(self.agent, known, reward):
            how = (
                "timed out, and got the default reward"
                if earlier.kind == TIMEOUT
                else "already has the reward"
            )
            raise Conflict(f"reward: decision {quote(id)} {how} {quote(known)}.")

    def teach(self, context: Any, answer: Any, id: str | None) -> None:
        """With an id, a repeat is not learned again."""
        self._need("teach")
        body = {"context": context, "answer": answer}
        if id is not None and (earlier := self._latest(id, (TEACH,))):
            if json.loads(earlier.body) != body:
                raise Conflict(f"id: {quote(id)} already taught something else.")
            return
        self._check_context(context)
        self._record_naming(TEACH, id, body, "answer")

    def predict(self, context: Any, allowed: list[Any] | None) -> Any:
        self._need("predict")
        try:
            return self.agent.predict(context, allowed=allowed)
        except InputError as error:
            raise self._blame(error, context, "allowed") from None

    def add_action(self, action: Any, features: Any) -> None:
        body = {"action": action}
        if action in self.agent._actions.slots:
            raise Conflict(f"action: there is already an action {quote(action)}.")
        if features is not None:
            if self.agent.kind != "recommender":
                raise InputError("features: only a recommender's actions have features.")
            body["features"] = features
            with field("features"):
                parsed, slots = parse_features(action, features), self.agent._learner.actions + 1
                width = self.agent._items.width_with(action, parsed, slots)
            if width > self.agent._items.width:
                memory.check(self.agent, self._limits, "features", more_actions=1, item_features=width)
        memory.check(self.agent, self._limits, "action", more_actions=1)
        with field("action" if features is None else "features"):
            self._record(ADD, None, body)

    def remove_action(self, spelling: str) -> None:
        """A name in a URL is text, whether the action's is a string or an integer."""
        names = sorted(
            (name for name in self.agent.actions if str(name) == spelling), key=lambda name: name != spelling
        )
        if not names:
            raise NotFound(f"action: there is no action {quote(spelling)}.")
        with field("action"):
            self._record(REMOVE, None, {"action": names[0]})

    def result(self) -> Body:
        self._need("result")
        return dict(self.agent.result()._to_json())

    def status(self) -> Body:
        agent, settings = self.agent, self.replica.settings
        about = {"kind": agent.kind, "policy": str(agent.policy), "actions": list(agent.actions)}
        waiting = {name: settings.get(name) for name in ("wait_seconds", "default_reward")}
        done = {"done": agent.done} if isinstance(agent, Experiment) else {}
        return about | waiting | done | {"pending": len(self.replica.waiting)} | self.replica.tallies.report()

    def expire(self) -> None:
        while len(self.events) < _MOST_TIMEOUTS and (key := self.replica.overdue(self._now)) is not None:
            self._time_out(key)

    def _decide(
        self, kind: str, context: Any, allowed: list[Any] | None, id: str | None, count: int
    ) -> list[Body]:
        earlier = None if id is None else self._latest(id, DECISIONS)
        if earlier and earlier.kind == kind:
            return _replies(json.loads(earlier.body))
        for key in keys_of(kind, id, count):
            if key in self.replica.waiting or self._latest(key, DECISIONS + REWARDS):
                raise Conflict(f"id: {quote(key)} belongs to another decision.")
        self._check_context(context)
        body = {"context": context, "allowed": allowed, "count": count}
        self._record_naming(kind, id, body, "allowed" if kind == CHOOSE else "k or allowed")
        for oldest in self.replica.overflow():
            self._time_out(oldest)
        return _replies(body)

    def _time_out(self, key: str) -> None:
        self._record(TIMEOUT, key, {"reward": self.replica.settings["default_reward"]})

    def _record(self, kind: str, key: str | None, body: Body) -> None:
        self.replica.apply(kind, key, self._now, body)
        if kind == CHOOSE:
            key = body["decisions"][0][0]
        self.events.append(event := Event(self.replica.seq, kind, self._now, key, encode(body)))
        self._by_key[key].append(event)

    def _record_naming(self, kind: str, key: str | None, body: Body, otherwise: str) -> None:
        try:
            self._record(kind, key, body)
        except InputError as error:
            raise self._blame(error, body["context"], otherwise) from None

    def _blame(self, error: InputError, context: Any, otherwise: str) -> InputError:
        """Name the field at fault. Finding it costs a second parse, so it is done only on a refusal."""
        try:
            fine = context is None
            if not isinstance(self.agent, Experiment):
                encoder, parsed, fine = self.agent._encoder, parse(context), True
                encoder.check_form(parsed)
                if not isinstance(parsed, Numbers):
                    encoder.needed(encoder.read(parsed, learn=True))
        except InputError:
            fine = False
        return InputError(f"{otherwise if fine else 'context'}: {error}")

    def _latest(self, key: str, among: tuple[str, ...]) -> Event | None:
        return next((event for event in reversed(self._by_key.get(key, ())) if event.kind in among), None)

    def _need(self, verb: str) -> None:
        if not hasattr(self.agent, verb):
            able = " or ".join(kind for kind, each in kinds.KINDS.items() if hasattr(each, verb))
            raise Conflict(f"kind: this agent's is {self.agent.kind}, and {verb} needs {able}.")

    def _check_context(self, context: Any) -> None:
        """The first array fixes the model's width, and a kernel model grows with the rows that it stores."""
        if isinstance(self.agent, Experiment):
            return
        if type(context) is list and self.agent._encoder.width is None:
            width = len(context[0]) if context and type(context[0]) is list else len(context)
            memory.check(self.agent, self._limits, "context", features=width)
        elif (learner := self.agent._learner)._storage and learner.state is not self._weighed:
            if memory.model_bytes(self.agent) > self._limits.model_bytes:
                memory.check(self.agent, self._limits, "context")
            self._weighed = learner.state


def keys_of(kind: str, id: str | None, count: int) -> list[str]:
    """The ids that a request would take."""
    if id is None:
        return []
    return [id] if kind == CHOOSE else [id, *(ranked_key(id, place) for place in range(count))]


def _replies(body: Body) -> list[Body]:
    return [{"id": id, "action": action, "probability": chance} for id, action, chance in body["decisions"]]

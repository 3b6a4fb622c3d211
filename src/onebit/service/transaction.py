"""The rules of each request on an agent: retries, conflicts, timeouts and the events that it adds."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

from onebit.agents.decisions import looks_issued, ranked_id
from onebit.agents.hosting import Made, Names
from onebit.errors import Error, InputError, quote
from onebit.service import events
from onebit.service.errors import Conflict, NotFound, field
from onebit.service.events import DECISIONS, ENDINGS, Body, Event
from onebit.service.journal import Journal, decision_in
from onebit.service.limits import Limits
from onebit.service.replica import Replica
from onebit.service.store.queries import is_key

_MOST_TIMEOUTS = 2000
"""In one transaction, so that a backlog does not hold up requests."""


class AgentTransaction:
    """One agent within one database transaction.

    The journal must hold the events on every id that is asked about, unless it waits in memory.
    """

    def __init__(self, replica: Replica, journal: Journal, limits: Limits, now: float) -> None:
        self.replica, self.agent = replica, replica.agent
        self._journal, self._limits = journal, limits
        self._now, self._veto = max(now, replica.time), limits.veto("context")

    def choose(self, context: Any, allowed: Names, id: str | None) -> Body:
        make = partial(self.agent.choose, context, allowed, id, self._veto)
        return self._decide(events.CHOOSE, context, allowed, keys_of(id), make, "allowed")[0]

    def rank(self, context: Any, k: int, allowed: Names, id: str | None) -> list[Body]:
        self._need("rank")
        self._limits.check(self.agent.cost(picks=k)._replace(bytes=0), "k")
        make = partial(self.agent.rank, context, k, allowed, id, self._veto)
        return self._decide(events.RANK, context, allowed, keys_of(id, k), make, "k or allowed")

    def record(self, context: Any, action: Any, probability: Any, allowed: Names, id: str | None) -> Body:
        make = partial(self.agent.record, context, allowed, [[id, action, probability]], self._veto)
        (made,) = self._decide(events.RECORD, context, allowed, keys_of(id), make, "action or allowed")
        if made["action"] != action:
            raise Conflict(f"id: {quote(id)} already recorded the action {quote(made['action'])}.")
        return made

    def feedback(self, id: str, reward: Any) -> None:
        with field("reward"):
            if self._is_pending(id):
                self._reward(events.FEEDBACK, id, reward)
            elif self._may_be_late(id):
                self._apply(events.LATE, id, {"reward": reward})
            else:
                earlier = self._journal.latest(id, (events.FEEDBACK, events.LATE))
                if not (earlier and self.agent.same_reward(json.loads(earlier.body)["reward"], reward)):
                    raise self._not_waiting(id, "reward")

    def cancel(self, id: str) -> None:
        if self._is_pending(id):
            decision = self._journal.pending_decision(id)
            self._apply(events.CANCEL, id, {"action": decision.action} if decision else {})
        elif not self._journal.latest(id, (events.CANCEL,)):
            raise self._not_waiting(id, "id")

    def expire(self, id: str) -> None:
        if self.agent.default_reward is None:
            raise InputError("expire needs the agent's default_reward. To withdraw a decision, use cancel.")
        if self._is_pending(id):
            self._reward(events.TIMEOUT, id, self.agent.default_reward)
        elif not self._journal.latest(id, (events.TIMEOUT,)):
            raise self._not_waiting(id, "id")

    def expire_overdue(self) -> None:
        agent, reading = self.agent, self.agent.clock.seconds
        if agent.wait_seconds is None:
            return
        grace = self.replica.clock.grace(reading, agent.wait_seconds)
        if self.replica.spilled:
            for id in self._journal.pending_since(reading - agent.wait_seconds - grace, _MOST_TIMEOUTS):
                self.expire(id)
        for id in agent.overdue(grace):
            if len(self._journal.events) >= _MOST_TIMEOUTS:
                break
            self.expire(id)

    def teach(self, context: Any, answer: Any, id: str | None) -> None:
        """Learn an answer, once for each id. A decision's id with no context corrects that decision."""
        self._need("teach")
        if id and (earlier := self._journal.latest(id, (events.TEACH,))):
            taught = json.loads(earlier.body)
            if answer != taught["answer"] or context not in (None, taught["context"]):
                raise Conflict(f"id: {quote(id)} already taught something else.")
            return
        corrected = None
        if id and context is None:
            if made := self._journal.latest(id, DECISIONS):
                context = (corrected := decision_in(made, id)).context
            elif self._is_pending(id) or self._journal.latest(id, ENDINGS):
                raise InputError(
                    f"context: the store does not have that of decision {quote(id)}. "
                    "Give the decision its feedback, and teach with the context that it had."
                )
        if (
            not corrected
            and isinstance(context, str)
            and (looks_issued(context) or self._is_pending(context))
        ):
            raise InputError(
                f"context: {quote(context)} is a decision. To correct it, give that as id alone."
            )
        try:
            self.agent.teach(context, answer, self._veto)
        except InputError as error:
            raise self._blame(error, context, "answer") from None
        self._add(events.TEACH, id, {"context": context, "answer": answer})
        if id and corrected and (self._is_pending(id) or self._may_be_late(id)):
            self.feedback(id, self.agent.reward_for(corrected.action, answer))

    def predict(self, context: Any, allowed: Names) -> Any:
        self._need("predict")
        try:
            return self.agent.predict(context, allowed)
        except InputError as error:
            raise self._blame(error, context, "allowed") from None

    def add_action(self, action: Any, features: Any) -> None:
        if action in self.agent.actions:
            raise Conflict(f"action: there is already an action {quote(action)}.")
        with field(blamed := "action" if features is None else "features"):
            cost = self.agent.cost_with(action, features)
            self._limits.check_actions(len(self.agent.actions) + 1, "action")
            self._limits.check(cost, blamed)
            self._apply(
                events.ADD, None, {"action": action} | ({} if features is None else {"features": features})
            )

    def remove_action(self, spelling: str) -> None:
        """A name in a URL is text, whether the action's is a string or an integer."""
        names = [name for name in self.agent.actions if str(name) == spelling]
        if not names:
            raise NotFound(f"action: there is no action {quote(spelling)}.")
        with field("action"):
            self._apply(events.REMOVE, None, {"action": spelling if spelling in names else names[0]})

    def result(self) -> Body:
        self._need("result")
        return self.agent.result()

    def status(self) -> Body:
        return self.agent.describe() | {"pending": self.replica.pending} | self.replica.stats.report()

    def _decide(
        self,
        kind: str,
        context: Any,
        allowed: Names,
        keys: list[str],
        make: Callable[[], list[Made]],
        otherwise: str,
    ) -> list[Body]:
        key = keys[0] if keys else None
        if key and (earlier := self._journal.latest(key, DECISIONS)) and earlier.kind == kind:
            return _replies(json.loads(earlier.body)["decisions"])
        for id in keys:
            if self._is_pending(id) or self._journal.latest(id, (*DECISIONS, *ENDINGS, events.LATE)):
                raise Conflict(f"id: {quote(id)} belongs to another decision.")
        try:
            made = make()
        except InputError as error:
            raise self._blame(error, context, otherwise) from None
        self.replica.count(made)
        number = self.agent.rounds + 1 - len(made)
        body = {"context": context, "allowed": allowed, "decisions": made, "number": number}
        if spilled := self.replica.spill(self.agent.excess()):
            body["spilled"] = spilled
        self._add(kind, key if kind == events.RANK else made[0][0], body)
        return _replies(made)

    def _is_pending(self, id: str) -> bool:
        if id in self.agent.pending:
            return True
        return self.replica.spilled > 0 and is_key(id) and self._journal.pending_decision(id) is not None

    def _may_be_late(self, id: str) -> bool:
        last = self._journal.latest(id, (*ENDINGS, events.LATE))
        return last.kind == events.TIMEOUT if last else self.agent.timed_out_elsewhere(id)

    def _not_waiting(self, id: str, blamed: str) -> Error:
        last = self._journal.latest(id, (*ENDINGS, events.LATE))
        if last is None or last.kind == events.CANCEL:
            why = "It was cancelled." if last else "It was never issued, or has been pruned."
            return NotFound(f"id: no decision {quote(id)} is waiting. {why}")
        how = "timed out, and got the default" if last.kind == events.TIMEOUT else "already has the"
        return Conflict(
            f"{blamed}: decision {quote(id)} {how} reward {quote(json.loads(last.body)['reward'])}."
        )

    def _reward(self, kind: str, id: str, reward: Any) -> None:
        """The event carries a spilled decision, so that a replay has nothing to look up."""
        spilled = None if id in self.agent.pending else self._journal.pending_decision(id)
        self._apply(kind, id, {"reward": reward} | ({"spilled": spilled._asdict()} if spilled else {}))

    def _apply(self, kind: str, key: str | None, body: Body) -> None:
        self.replica.apply(kind, key or "", self._now, body)
        self._add(kind, key, body)

    def _add(self, kind: str, key: str | None, body: Body) -> None:
        replica = self.replica
        replica.seq, replica.time = replica.seq + 1, self._now
        self._journal.add(
            Event(replica.seq, kind, self._now, key, events.encode(body), self.agent.clock.seconds), body
        )

    def _blame(self, error: InputError, context: Any, otherwise: str) -> InputError:
        """Name the field at fault. Finding it costs a second parse, so it is done only on a refusal."""
        if "probability" in str(error) and otherwise.startswith("action"):
            otherwise = "probability"
        return InputError(f"{otherwise if self.agent.takes_context(context) else 'context'}: {error}")

    def _need(self, verb: str) -> None:
        if not self.agent.has(verb):
            able = " or ".join(self.agent.kinds_with(verb))
            raise Conflict(f"kind: this agent's is {self.agent.kind}, and {verb} needs {able}.")


def keys_of(id: str | None, ranked: int = 0) -> list[str]:
    """The ids that a request would take: its own, and those of the decisions that it ranks."""
    return [] if id is None else [id, *(ranked_id(id, place) for place in range(ranked))]


def _replies(made: list[Made]) -> list[Body]:
    return [{"id": id, "action": action, "probability": chance} for id, action, chance in made]

"""The rules of the requests that end a decision: feedback, cancel and timeouts, and their retries."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from onebit.agents.decisions import looks_issued
from onebit.errors import Error, InputError, quote
from onebit.service import events
from onebit.service.errors import Conflict, NotFound, field
from onebit.service.events import ENDINGS, Body, Event, Spilled, feedback_in, present
from onebit.service.journal import Journal
from onebit.service.limits import check_amount
from onebit.service.replica import Replica
from onebit.service.store.queries import is_key
from onebit.service.waiting import CONFIRM_SECONDS

_LAST_WORDS = *ENDINGS, events.LATE
_MOST_TIMEOUTS = 2000
"""In one transaction, so that a backlog does not hold up requests."""


class Endings:
    """The journal must hold the events on every id that is asked about, unless it waits in memory."""

    def __init__(self, replica: Replica, journal: Journal, now: float) -> None:
        self.replica, self.agent, self._journal = replica, replica.agent, journal
        self._now = max(now, replica.time)

    def feedback(
        self, id: str, reward: Any, answer: Any = None, cost: float | None = None, early: bool = False
    ) -> None:
        """If `early`, its decision may be yet to be recorded."""
        if answer is not None and not self.agent.takes_answers:
            raise InputError(
                f"answer: only a classifier takes one, and this is a {self.agent.kind}. Give reward."
            )
        if answer is not None and reward is not None:
            raise InputError("answer: give reward or answer, not both: the answer says whether it was right.")
        check_amount(reward, "reward")
        blamed, given = ("reward", reward) if answer is None else ("answer", answer)
        body = {blamed: given, **present(cost=self._checked_cost(cost))}
        with field(blamed):
            if self._is_pending(id):
                if reason := self.agent.refusal(given):
                    self._note_refusal(id, reason)
                self._learn(id, body)
            elif self._may_be_late(id):
                if answer is not None:
                    self.agent.check_answer(id, answer)
                self._apply(events.LATE, id, body)
                self._note_refusal(id, None)
            elif early and not self._journal.latest(id, (*_LAST_WORDS, events.BAR)):
                self._keep_early(id, body, blamed)
            elif not self._is_repeat(id, reward, answer):
                raise self._not_waiting(id, blamed)
            elif cost is not None and cost != self._heard(id).get("cost"):
                raise Conflict(f"cost: decision {quote(id)} already has its feedback, without this cost.")

    def _keep_early(self, id: str, body: Body, blamed: str) -> None:
        if (earlier := self._journal.latest(id, (events.EARLY,))) is None:
            self.agent.check_reward(feedback_in(body))
            self._add(events.EARLY, id, body)
        elif json.loads(earlier.body) != body:
            raise Conflict(f"{blamed}: decision {quote(id)} already has other feedback.")

    def _take_early(self, id: str) -> None:
        if (early := self._journal.latest(id, (events.EARLY,))) and self._is_pending(id):
            given = json.loads(early.body)
            with suppress(Error):  # It does not fit the decision, which goes on waiting.
                self.feedback(id, given.get("reward"), given.get("answer"), given.get("cost"))

    def cancel(self, id: str) -> None:
        """Of a decision, of a ranking's places that wait, or of a client's id that is yet to arrive."""
        latest = self._journal.latest
        if self._is_pending(id):
            self._cancel(id)
        elif not looks_issued(id) and (ranking := latest(id, (events.RANK,))):
            places = [place for place, _, _ in json.loads(ranking.body)["decisions"]]
            stored = {each.key: each for each in self._journal.stored(places) if each.kind in _LAST_WORDS}
            for place in places:
                if self._journal.pending_decision(place):
                    self._cancel(place)
                else:
                    self._cancel_if_timed_out(latest(place, _LAST_WORDS) or stored.get(place))
        elif not (looks_issued(id) or latest(id, (*ENDINGS, events.LATE, events.BAR))):
            self._add(events.BAR, id, {})
        elif not (
            self._cancel_if_timed_out(latest(id, _LAST_WORDS))
            or latest(id, (events.CANCEL, events.BAR))
            or self.agent.is_refused(id)
        ):
            raise self._not_waiting(id, "id")
        self._note_refusal(id, None)

    def _cancel(self, id: str) -> None:
        self._apply(events.CANCEL, id, self._withdrawal(id))

    def _withdrawal(self, id: str) -> Body:
        if not (made := self._waiting(id)) or made.version == events.FROM_A_FILE:
            return {}
        body = {"action": made.action} | present(arm=made.arm)
        return body if id in self.agent.pending else body | present(refund=made.charged, number=made.number)

    def _cancel_if_timed_out(self, last: Event | None) -> bool:
        """The model cannot unlearn the default, but the log must not say that the action earned it."""
        if last is None or last.kind != events.TIMEOUT:
            return False
        self._apply(events.CANCEL, last.key, {"timed_out": True})
        return True

    def confirm(self, ids: Sequence[str]) -> None:
        """These decisions have reached their client. Any that need no such word are passed over."""
        if waiting := [id for id in ids if id in self.replica.unconfirmed]:
            self._apply(events.CONFIRM, None, {"ids": waiting})
        for id in ids:
            last = self._journal.latest(id, (*_LAST_WORDS, events.CONFIRM))
            if last and last.kind == events.TIMEOUT and "unconfirmed" in json.loads(last.body):
                self._apply(events.CONFIRM, id, {"ids": [id]})

    def expire(self, id: str) -> None:
        if self.agent.default_reward is None:
            raise InputError("expire needs the agent's default_reward. To withdraw a decision, use cancel.")
        if self._is_pending(id):
            self._reward(events.TIMEOUT, id, {"reward": self.agent.default_reward})
        elif not self._journal.latest(id, (events.TIMEOUT,)):
            raise self._not_waiting(id, "id")

    def expire_overdue(self) -> None:
        agent, reading = self.agent, self.agent.clock.seconds
        if agent.wait_seconds is None:
            return
        grace = self.replica.clock.grace(reading, agent.wait_seconds)
        if self.replica.spilled:
            for id in self._journal.pending_since(reading - agent.wait_seconds - grace, _MOST_TIMEOUTS):
                if not self._time_out(id, grace):
                    return
        for id in agent.overdue(grace):
            if len(self._journal.events) >= _MOST_TIMEOUTS or not self._time_out(id, grace):
                return

    def _time_out(self, id: str, grace: float) -> bool:
        """False if it must wait a little longer. An action that may not have been played learns nothing."""
        if (made_at := self.replica.unconfirmed.get(id)) is None:
            self.expire(id)
        elif self.agent.clock.seconds < made_at + CONFIRM_SECONDS + grace:
            return False
        else:
            body = {"reward": self.agent.default_reward, "unconfirmed": True}
            self._apply(events.TIMEOUT, id, body | self._withdrawal(id))
        return True

    def _note_refusal(self, id: str, reason: str | None) -> None:
        """The one event that a refused request adds."""
        if bool(reason) != self.agent.is_refused(id):
            self._apply(events.REFUSED, id, {"reason": reason})

    def _checked_cost(self, cost: float | None) -> float | None:
        with field("cost"):
            return None if cost is None else self.agent.checked_cost(cost)

    def _learn(self, id: str, given: Body) -> None:
        settled = self._settled_by(id, given)
        self._reward(events.FEEDBACK, id, given)
        for other, body in settled.items():
            self._apply(events.SETTLED, other, body)

    def _settled_by(self, id: str, given: Body) -> dict[str, Body]:
        """The events for the other waiting places of a ranking, if this feedback settles them."""
        agent, feedback = self.agent, feedback_in(given)
        if not agent.settles_ranking(id, feedback):
            return {}
        stored = self._journal.pending_places(id) if self.replica.spilled else {}
        in_memory = agent.implied(id, feedback) if id in agent.pending else {}
        answer = given.get("answer", stored[id] if id in stored else agent.action_of(id))
        rewards = {other: action == answer for other, action in stored.items() if other != id} | in_memory
        return {
            other: {"reward": reward, "answer": answer}
            | ({} if other in agent.pending else {"spilled": True})
            for other, reward in rewards.items()
        }

    def _waiting(self, id: str) -> Spilled | None:
        made = self._journal.pending_decision(id)
        if made and made.version != self.replica.version:  # Each has a budget and a numbering of its own.
            return made._replace(charged=None, number=None)
        return made

    def _store_bare(self, id: str) -> None:
        """Let a decision that came in a model file wait in the store, which will never have its context."""
        made = {"decisions": [[id, None, None]], "version": events.FROM_A_FILE}
        self._add(events.RECORD, id, {"context": None, "allowed": None, "erased": True, **made})

    def _is_pending(self, id: str) -> bool:
        if id in self.agent.pending:
            return True
        return self.replica.spilled > 0 and is_key(id) and self._journal.pending_decision(id) is not None

    def _may_be_late(self, id: str) -> bool:
        last = self._journal.latest(id, _LAST_WORDS)
        return last.kind == events.TIMEOUT if last else self.agent.timed_out_elsewhere(id)

    def _heard(self, id: str) -> Body:
        earlier = self._journal.latest(id, (events.FEEDBACK, events.LATE, events.SETTLED))
        return json.loads(earlier.body) if earlier else {}

    def _is_repeat(self, id: str, reward: Any, answer: Any) -> bool:
        """An answer also stands for the reward that it implies."""
        if not (had := self._heard(id)):
            return False
        if answer is not None:
            return bool(answer == had.get("answer"))
        if "reward" in had:
            return self.agent.same_reward(had["reward"], reward)
        made = self._journal.decision(id)
        return made is not None and self.agent.same_reward(made.action == had["answer"], reward)

    def _not_waiting(self, id: str, blamed: str) -> Error:
        last = self._journal.latest(id, (*ENDINGS, events.LATE, events.BAR))
        if last is None or last.kind in (events.CANCEL, events.BAR):
            why = "It was cancelled." if last else "It was never issued, or has been pruned."
            return NotFound(f"id: no decision {quote(id)} is waiting. {why}")
        had = json.loads(last.body)
        how = {
            events.TIMEOUT: "timed out, and got the default",
            events.SETTLED: "was settled with its ranking, by the",
        }.get(last.kind, "already has the")
        what = "answer" if "answer" in had else "reward"
        advice = " To correct it, use teach with its id." if blamed == "answer" != what else ""
        return Conflict(f"{blamed}: decision {quote(id)} {how} {what} {quote(had[what])}.{advice}")

    def _reward(self, kind: str, id: str, given: Body) -> None:
        """The event carries a spilled decision, so that a replay has nothing to look up."""
        in_memory = id in self.agent.pending
        made = self._waiting(id) if self.replica.lift.waiting or not in_memory else None
        if made and made.arm:
            given = given | {"arm": made.arm, "action": made.action}
        if made and not in_memory:
            given = given | {"spilled": made._asdict()}
            if self.agent.has_features and made.candidates is None and made.version == self.replica.version:
                given |= present(item=self._journal.replaced_item(id, made.action))
        if in_memory:
            given = given | present(tags=self.agent.tags_of(id))
        elif made and isinstance(made.action, list):
            given = given | {"tags": len(made.action)}
        self._apply(kind, id, given)

    def _apply(self, kind: str, key: str | None, body: Body) -> None:
        self.replica.apply(kind, key or "", self._now, body)
        self._add(kind, key, body)

    def _add(self, kind: str, key: str | None, body: Body) -> None:
        replica = self.replica
        replica.seq, replica.time = replica.seq + 1, self._now
        self._journal.add(
            Event(replica.seq, kind, self._now, key, events.encode(body), self.agent.clock.seconds), body
        )

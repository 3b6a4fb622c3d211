"""Decisions and their feedback through an outage. A reward never goes to an action that was not played."""

import json
import re
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from onebit.agents.decisions import Decision, check_id, ranked_id
from onebit.client.backlog import Backlog, confirmation
from onebit.client.transport import Address, Call, Transport, Unsent
from onebit.client.wire import Body, Offer, post
from onebit.errors import Error, InputError, Unavailable, UnknownDecision, quote

Decisions = list[Decision[Any, Any]]

_CHOSEN, _RECORDED = "-c", "-r"
_AT_ONCE, _AT_ONCE_A_SECOND = 50.0, 2.0
"""So many decisions are confirmed before they are given, and so many more a second. A process that makes
few may be frozen or ended before its threads run. A busier one confirms many in a request."""


class Decider:
    """All that a connection keeps in one process. Safe to share between threads."""

    def __init__(self, address: Address, timeout: float, max_held: int) -> None:
        self.transport, self._timeout, self._max_held = Transport(address), timeout, max_held
        self.backlog = Backlog(self.transport, max_held, timeout)
        self._lock = threading.Lock()
        self._successors: OrderedDict[str, Decision[Any, Any] | None] = OrderedDict()
        """From the caller's own ids that were given up, to the decisions that took their places."""
        self._at_once, self._counted_at = _AT_ONCE, time.monotonic()

    def close(self) -> None:
        self.backlog.close()
        self.transport.close()

    def decide(
        self, body: Body, offer: Offer, own_id: str | None, k: int | None, fallbacks: Sequence[Any] | None
    ) -> Decisions:
        """`choose`, or with `k` `rank`. `fallbacks` has an action for each decision."""
        own_ids = [] if own_id is None else _ids_of(check_id(own_id), k)
        if earlier := self._successors_of(own_ids):
            return earlier
        id = self._id_to_send(own_id, own_ids)
        body = body | offer.fields | {"id": id, "k": k, "confirm": True}
        call, deadline = post("/choose" if k is None else "/rank", body), time.monotonic() + self._timeout
        try:
            reply = self._ask(call, has_fallback=fallbacks is not None)
            made = [offer.decision(each) for each in reply.get("decisions", [reply])]
            if "confirm" in reply.get("decisions", [reply])[0]:
                self._confirm([each.id for each in made], deadline)
        except BaseException as error:
            is_unanswered = isinstance(error, Unavailable) or not isinstance(error, Exception)  # As Ctrl-C.
            if is_unanswered and not isinstance(error, Unsent):
                # The service may have made the decision, or may yet.
                self.backlog.hold(id, post("/cancel", {"id": id}))
                self._replace(own_ids, [None] * len(own_ids))
            if fallbacks is None or not isinstance(error, Unavailable):
                raise
            made = [self._fall_back(body["context"], offer, action) for action in fallbacks]
        self._replace(own_ids, made)
        return made

    def record(self, body: Body, offer: Offer, own_id: str | None) -> Decision[Any, Any]:
        own_ids = [] if own_id is None else [check_id(own_id)]
        for earlier in self._successors_of(own_ids):
            if earlier.action != offer.named(body["action"]):
                raise InputError(f"id: {quote(own_id)} already has the action {quote(earlier.action)}.")
            return earlier
        id = self._id_to_send(own_id, own_ids, _RECORDED)
        call = post("/record", body | offer.fields | {"id": id})
        made = offer.decision(self.send_or_hold(id, call) or json.loads(call.body))
        self._replace(own_ids, [made])
        return made

    def end(self, path: str, id: str, body: Body) -> None:
        """Feedback, `cancel` or `expire`."""
        with self._lock:
            if id in self._successors:
                if (successor := self._successors[id]) is None:
                    raise UnknownDecision(f"Decision {quote(id)} was cancelled, as it did not come in time.")
                id = successor.id
        if path == "/feedback" and id.endswith(_RECORDED) and is_new_id(id):
            body = body | {"early": True}  # Another process may still hold its record.
        self.send_or_hold(id, post(path, body | {"id": id}))
        if id not in self.backlog:
            self.backlog.skip_confirming(id)

    def send_or_hold(self, id: str, call: Call) -> Any:
        if self.backlog.follow(id, call):
            return None
        try:
            return self.transport.call(call, self._timeout, has_fallback=True)
        except Unavailable:
            self.backlog.hold(id, call)
            return None

    def _confirm(self, ids: list[str], deadline: float) -> None:
        """Until it hears this, the service teaches them no default reward."""
        with self._lock:
            now = time.monotonic()
            self._at_once = min(self._at_once + _AT_ONCE_A_SECOND * (now - self._counted_at), _AT_ONCE)
            is_at_once = self._at_once >= 1 and deadline - now > self._timeout / 2
            self._at_once, self._counted_at = self._at_once - is_at_once, now
        if is_at_once:
            with suppress(Error):
                self.transport.call(confirmation(ids), deadline - now, has_fallback=True)
                return
        self.backlog.confirm_soon(ids)

    def _successors_of(self, own_ids: list[str]) -> Decisions:
        """A repeat gets the first answer, as it would from the service."""
        with self._lock:
            found = [each for each in map(self._successors.get, own_ids) if each]
        return found if len(found) == len(own_ids) else []

    def _id_to_send(self, own_id: str | None, own_ids: list[str], ending: str = _CHOSEN) -> str:
        if own_id is None or any(id in self._successors for id in own_ids):
            return new_id(ending)
        if any(id in self.backlog for id in own_ids):
            raise InputError(f"id: {quote(own_id)} belongs to a decision that is held for the service.")
        return own_id

    def _ask(self, call: Call, *, has_fallback: bool) -> Any:
        if self.transport.is_down and self.backlog.is_full:  # Or its cancellations would have no bound.
            raise Unsent("The service is not answering, and no more can be held for it.")
        return self.transport.call(call, self._timeout, has_fallback=has_fallback)

    def _fall_back(self, context: Any, offer: Offer, action: Any) -> Decision[Any, Any]:
        certain = [1.0] * len(action) if isinstance(action, list) else 1.0
        body = {
            "id": new_id(_RECORDED),
            "context": context,
            "action": action,
            "probability": certain,
            **offer.fields,
        }
        self.backlog.hold(body["id"], post("/record", body))
        return offer.decision(body)

    def _replace(self, own_ids: list[str], successors: Sequence[Decision[Any, Any] | None]) -> None:
        with self._lock:
            for id, successor in zip(own_ids, successors, strict=False):
                if successor is None or successor.id != id:
                    self._successors[id] = successor
            while len(self._successors) > max(self._max_held, len(own_ids)):
                self._successors.popitem(last=False)


def new_id(ending: str = _CHOSEN) -> str:
    return secrets.token_hex(12) + ending


def is_new_id(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"[0-9a-f]{24}-[cr](:[0-9]+)?", text) is not None


def _ids_of(id: str, k: int | None) -> list[str]:
    return [id] if k is None else [ranked_id(id, place) for place in range(k)]

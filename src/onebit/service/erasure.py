"""Erasing a decision's context from every event that holds it, and from the snapshot."""

import json

from onebit.errors import quote
from onebit.service import events
from onebit.service.endings import Endings
from onebit.service.errors import NotFound
from onebit.service.events import Body


class Erasure(Endings):
    def erase(self, id: str) -> None:
        """It needs a transaction to itself. A ranking's places share their context, and all lose it."""
        journal, agent = self._journal, self.agent
        made = journal.decision_event(id) or journal.latest(id, (events.RANK,))
        places = [each[0] for each in json.loads(made.body)["decisions"]] if made else [id]
        related = {*journal.stored({id, *places}), *([made] if made else [])}
        waiting = [place for place in places if self._is_pending(place)]
        if not (related or waiting):
            raise NotFound(f"id: there is no decision {quote(id)}. It was never issued, or has been pruned.")
        bodies = {event.seq: _erased(json.loads(event.body)) for event in related}
        if not (any(bodies.values()) or id in agent.pinned or (made is None and self._is_recent(related))):
            return
        for seq, body in bodies.items():
            if body:
                journal.rewrite(seq, body)
        if id in agent.pinned:
            self._store_bare(id)
        self._apply(events.ERASE, None, {"spilled": [place for place in waiting if place in agent.pending]})
        # The last snapshot may hold its row, or leave to a replay the events that have lost their context.
        if waiting or self._is_recent(related):
            journal.snapshot = self.replica.snapshot()()

    def _is_recent(self, related: set[events.Event]) -> bool:
        return any(event.seq > self._journal.row.saved for event in related)


def _erased(body: Body) -> Body | None:
    """None if it holds no context."""
    if isinstance(body.get("spilled"), dict):
        inner = _erased(body["spilled"])
        return inner and body | {"spilled": inner, "erased": True}
    if "context" not in body or body.get("erased"):
        return None
    kept = {name: each for name, each in body.items() if name not in ("embedding", "candidate_embeddings")}
    if candidates := body.get("candidates"):  # Their features may be the user's too, such as a distance.
        kept["candidates"] = [[name, None] for name, _ in candidates]
    return kept | {"context": None, "erased": True}

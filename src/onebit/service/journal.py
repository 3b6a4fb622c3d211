"""One agent's stored events as a transaction sees them: those from before it, and those that it adds."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection

from sqlalchemy import Connection

from onebit.agents.actions import Name
from onebit.agents.decisions import looks_issued
from onebit.service.catalogue import ChangesSince
from onebit.service.events import DECISIONS, ENDINGS, UPDATE, Body, Event, Spilled, arm_in, encode, update_key
from onebit.service.limits import MAX_RANKED
from onebit.service.store import queries
from onebit.service.store.queries import AgentRow, Snapshot


class Journal:
    """Reads the events on the ids in `keys` in one query, and buffers new events until `write`."""

    def __init__(
        self, connection: Connection, row: AgentRow, keys: Collection[str], waiting: Collection[str]
    ) -> None:
        """The decisions that may wait under the ids in `waiting` are read ahead, to save a query each."""
        self.events: list[Event] = []
        """What is to be committed before any reply goes out."""
        self._connection, self.row = connection, row
        self._by_key: defaultdict[str | None, list[Event]] = defaultdict(list)
        for event in queries.keyed(connection, row.id, keys):
            self._by_key[event.key].append(event)
        self.snapshot: Snapshot | None = None
        """One that must be committed with the events."""
        self._statements: list[Callable[[Connection], None]] = []
        self._opened: dict[str, Event] = {}
        self._closed: list[str] = []
        self._pending: dict[str, Event | None] = {}
        self._look_up(waiting)

    def latest(self, key: str, among: tuple[str, ...]) -> Event | None:
        return next((event for event in reversed(self._by_key.get(key, ())) if event.kind in among), None)

    def pending_decision(self, id: str) -> Spilled | None:
        """The decision with this id, if it waits and the store has it."""
        if id not in self._pending:
            self._look_up([id])
        return (event := self._pending[id]) and decision_in(event, id)

    def replaced_item(self, id: str, action: Name) -> str | None:
        """The row that a waiting decision's action had then, if it has been updated since."""
        key, made = update_key(action), self._pending[id]
        assert made
        unwritten = (
            each for each in self._by_key.get(key, ()) if each.kind == UPDATE and each.seq > made.seq
        )
        update = queries.next_update(self._connection, self.row.id, key, made.seq) or next(unwritten, None)
        return json.loads(update.body)["replaced"] if update else None

    def pending_places(self, id: str) -> dict[str, Name]:
        """The action of each waiting decision of this one's request."""
        self._look_up({id} - self._pending.keys())
        if not (event := self._pending[id]):
            return {}
        actions = {made[0]: made[1] for made in json.loads(event.body)["decisions"]}
        self._look_up(actions.keys() - self._pending.keys())
        return {other: action for other, action in actions.items() if self._pending[other] == event}

    def decision(self, id: str) -> Spilled | None:
        """The decision with this id, waiting or not, if the store has it."""
        return (event := self.decision_event(id)) and decision_in(event, id)

    def decision_event(self, id: str) -> Event | None:
        found = self._by_key.get(id, [])
        if not any(event.kind in DECISIONS for event in found):
            if self.pending_decision(id):
                return self._pending[id]
            keys = _ranking_keys(id)
            found = self.stored(keys) + [event for event in self.events if event.key in keys]
        for event in reversed(found):
            if event.kind in DECISIONS and any(made[0] == id for made in json.loads(event.body)["decisions"]):
                return event
        return None

    def stored(self, keys: Collection[str]) -> list[Event]:
        return queries.keyed(self._connection, self.row.id, keys)

    def pending_since(self, clock: float, most: int) -> list[str]:
        """The ids of the oldest waiting decisions made by `clock`. Call it before `add`."""
        self._pending |= (found := queries.pending_since(self._connection, self.row.id, clock, most))
        return list(found)

    def read_changes(self, changes: ChangesSince) -> None:
        changes.read(self._connection, self.row)

    def add(self, event: Event, body: Body) -> None:
        self.events.append(event)
        self._by_key[event.key].append(event)
        if event.kind in DECISIONS:
            for id, _, _ in body["decisions"]:
                self._opened[id] = self._pending[id] = event
        elif event.kind in ENDINGS and event.key:
            self._pending[event.key] = None
            if not self._opened.pop(event.key, None):
                self._closed.append(event.key)

    def rewrite(self, seq: int, body: Body) -> None:
        self._statements.append(
            lambda connection: queries.rewrite(connection, self.row.id, seq, encode(body))
        )

    def keep_model(self, version: int, model: bytes, most: int) -> None:
        self._statements.append(lambda each: queries.keep_model(each, self.row.id, version, model, most))

    def write(self, connection: Connection, row: AgentRow) -> None:
        """`row` is as it is to be."""
        queries.append(connection, row.id, self.events)
        queries.close_decisions(connection, row, self._closed)
        queries.open_decisions(connection, row.id, self._opened)
        queries.advance(connection, row)
        for statement in self._statements:
            statement(connection)
        if self.snapshot:
            queries.save(connection, row.id, self.snapshot)

    def _look_up(self, ids: Collection[str]) -> None:
        self._pending |= dict.fromkeys(ids) | queries.pending_decisions(self._connection, self.row.id, ids)


def decision_in(event: Event, id: str) -> Spilled:
    body = json.loads(event.body)
    ids, actions, probabilities = zip(*body["decisions"], strict=True)
    place = ids.index(id)
    return Spilled(
        body["context"],
        body["allowed"],
        list(actions[:place]),
        actions[place],
        probabilities[place],
        body.get("embedding"),
        body.get("candidates"),
        body.get("candidate_embeddings"),
        body["charged"][place] if "charged" in body else None,
        body.get("version", 1),
        arm_in(event.seq, body),
        "erased" in body,
        body["number"] + place if "number" in body else None,
    )


def _ranking_keys(id: str) -> list[str]:
    """The keys that the event of a ranking with this decision may have."""
    if not looks_issued(id):
        return [id.rpartition(":")[0]]
    prefix, _, number = id.rpartition("-")
    return [f"{prefix}-{int(number) - place}" for place in range(1, MAX_RANKED)]

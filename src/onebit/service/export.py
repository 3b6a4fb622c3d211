"""An agent's events as the log that `evaluate` reads, each decision joined to its reward."""

import json
from collections.abc import Iterator

from onebit.logs.writer import Record, line, start_record
from onebit.recommender.items import as_context
from onebit.service.events import CANCEL, DECISIONS, FEEDBACK, LATE, REWARDS, TIMEOUT, Event
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import AgentRow, Definition


def pages(database: Database, row: AgentRow, definition: Definition, about: Record) -> Iterator[bytes]:
    """The log up to event `row.head`. Each page has its own transaction, to hold up nobody."""
    given = definition.settings.get("actions")
    actions = {
        name: _features(given[name] if isinstance(given, dict) else None) for name in definition.actions
    }
    yield line(start_record(about, actions, definition.time))
    seq = 0
    while seq < row.head:
        with database.transaction(write=False) as connection:
            events = [event for event in queries.after(connection, row.id, seq) if event.seq <= row.head]
            bodies = [json.loads(event.body) for event in events]
            keys = [made[0] for body in bodies for made in body.get("decisions", ())]
            later = queries.keyed(connection, row.id, keys)
            queries.definition(connection, row)  # Raises if it is deleted, or a part would look whole.
        if not events:
            return
        rewards = {
            (each.key, each.kind): each for each in later if each.kind in REWARDS and each.seq <= row.head
        }
        yield b"".join(
            line(record)
            for event, body in zip(events, bodies, strict=True)
            # Pruning spares only the unanswered, which are no fair sample of their time.
            if event.seq > row.pruned or event.kind not in DECISIONS
            for record in _records(event, body, rewards)
        )
        seq = events[-1].seq


def _records(event: Event, body: Record, rewards: dict[tuple[str | None, str], Event]) -> Iterator[Record]:
    """`seq` and `feedback_seq` give the order in which the agent met them."""
    when = {"seq": event.seq, "time": round(event.time, 3)}
    if event.kind in DECISIONS:
        for place, (id, action, probability) in enumerate(body["decisions"]):
            record = {"id": id, **when, "context": body["context"], "allowed": body["allowed"]}
            if "number" in body:
                record["number"] = body["number"] + place
            if place:
                record["excluded"] = [made[1] for made in body["decisions"][:place]]
            record |= {"action": action, "probability": probability, "reward": None}
            if answer := rewards.get((id, FEEDBACK)) or rewards.get((id, TIMEOUT)):
                late = rewards.get((id, LATE))
                record |= {"reward": json.loads((late or answer).body)["reward"], "feedback_seq": answer.seq}
                record |= {mark: True for mark in (TIMEOUT, LATE) if (id, mark) in rewards}
            yield record
    elif event.kind == CANCEL:
        yield {"event": CANCEL, **when, "id": event.key}
    elif event.kind not in REWARDS:
        yield {"event": event.kind, **when, **body, **_features(body.get("features"))}


def _features(features: object) -> Record:
    context = as_context(features)
    return {} if context is None else {"features": context}

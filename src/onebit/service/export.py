"""An agent's events as the log that `evaluate` reads, each decision joined to its reward."""

import json
from collections.abc import Iterator, Mapping

from onebit.agents.actions import Name
from onebit.encoding.descriptions import checked_texts
from onebit.logs.writer import Record, line, start_record
from onebit.recommender.candidates import as_context
from onebit.service.events import (
    CANCEL,
    CHANGES,
    CONFIRM,
    DECISIONS,
    FEEDBACK,
    FROM_A_FILE,
    LATE,
    REWARDS,
    SETTLED,
    SWAP,
    TEACH,
    TIMEOUT,
    Event,
    present,
    shown_decisions,
)
from onebit.service.store import queries
from onebit.service.store.database import Database
from onebit.service.store.queries import AgentRow, Definition


def pages(database: Database, row: AgentRow, definition: Definition, about: Record) -> Iterator[bytes]:
    """The log up to event `row.head`. Each page has its own transaction, to hold up nobody."""
    kind, given = definition.kind, definition.settings.get("actions")
    given = given if isinstance(given, dict) else dict(definition.descriptions)
    actions = _described(kind, definition.actions, given)
    if costs := definition.settings.get("costs"):  # Those of now have followed the reports.
        about = about | {"settings": about["settings"] | {"costs": costs}}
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
            (each.key, each.kind): each
            for each in later
            if each.kind in (*REWARDS, CANCEL, CONFIRM) and each.seq <= row.head
        }
        yield b"".join(
            line(record)
            for event, body in zip(events, bodies, strict=True)
            # Pruning spares only the unanswered, which are no fair sample of their time.
            if event.seq > row.pruned or event.kind not in DECISIONS
            for record in _records(kind, event, body, rewards)
        )
        seq = events[-1].seq


def _records(
    kind: str, event: Event, body: Record, rewards: dict[tuple[str | None, str], Event]
) -> Iterator[Record]:
    """`seq` and `feedback_seq` give the order in which the agent met them."""
    when = {"seq": event.seq, "time": round(event.time, 3)}
    if body.get("version") == FROM_A_FILE or (event.kind == TEACH and "erased" in body):
        return
    if event.kind in DECISIONS:
        offer = _offer(kind, body) | present(erased=body.get("erased"))
        for place, shown in enumerate(shown_decisions(body)):
            record = {"id": (id := shown["id"]), **when, "context": body["context"], **offer}
            if "number" in body:
                record["number"] = body["number"] + place
            if place:
                record["excluded"] = [made[1] for made in body["decisions"][:place]]
            record |= shown | {"reward": None}
            if split := body.get("split"):
                record |= {"baseline": split["baseline"], "share": split["share"]}
            yield record | _outcome(id, rewards)
    elif event.kind == SWAP:
        actions = _described(kind, body["actions"], dict(body["described"]))
        yield start_record(body["about"], actions, event.time) | when | {"version": body["version"]}
    elif event.kind == CANCEL:
        yield {"event": CANCEL, **when, "id": event.key}
    elif event.kind in (*CHANGES, TEACH):
        fields: Record = {
            name: body[name] for name in ("action", "context", "answer", "cost") if name in body
        }
        yield {
            "event": event.kind,
            **when,
            **fields,
            **_features(kind, body.get("action"), body.get("features")),
        }


def _outcome(id: str, rewards: dict[tuple[str | None, str], Event]) -> Record:
    """Empty while it waits, and for an action that may not have been played."""
    ending = rewards.get((id, FEEDBACK)) or rewards.get((id, TIMEOUT)) or rewards.get((id, SETTLED))
    if not ending or (id, CANCEL) in rewards:
        return {}
    heard = json.loads(rewards.get((id, LATE), ending).body)
    if "unconfirmed" in heard and (id, CONFIRM) not in rewards:
        return {}
    what = "reward" if "reward" in heard else "answer"
    marks = {mark: True for mark in (TIMEOUT, LATE) if (id, mark) in rewards}
    return {what: heard[what], "feedback_seq": ending.seq} | present(cost=heard.get("cost")) | marks


def _offer(kind: str, body: Record) -> Record:
    if "candidates" not in body:
        return {"allowed": body["allowed"]}
    return {
        "candidates": [{"action": name, **_features(kind, name, each)} for name, each in body["candidates"]]
    }


def _described(kind: str, names: list[Name], given: Mapping[Name, object]) -> dict[Name, Record]:
    return {name: _features(kind, name, given.get(name)) for name in names}


def _features(kind: str, name: object, given: object) -> Record:
    """An item's features, or an action's description, as an agent's own log has them."""
    features = as_context(given) if kind == "recommender" else checked_texts(name, given) or None
    return {} if features is None else {"features": features}

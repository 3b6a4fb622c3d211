"""An agent's latest decisions, from the store: who made each, on what, and what came of it."""

import asyncio
import json
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import select

from onebit.errors import Error
from onebit.service import events
from onebit.service.core import Service
from onebit.service.dashboard.wording import amount, label, labels, moment, reasons
from onebit.service.events import Body, Event
from onebit.service.store import queries, schema

MOST_DECISIONS = 10
_MOST_EVENTS = 20_000
"""To look back through, so that a long run of other events does not make the page slow."""
_MOST_ACTIONS, _LONGEST_CONTEXT = 200, 10_000
"""To explain, which holds the agent's decisions up for a time that grows with both."""


class Stored(NamedTuple):
    event: Event
    body: Body
    shown: Body
    """As its reply had it."""
    ending: Event | None


class Row(NamedTuple):
    id: str
    time: str
    context: str
    action: str
    why: str
    reasons: str
    outcome: str


async def latest(service: Service, name: str, status: Body) -> list[Row]:
    stored = await asyncio.to_thread(read, service, name)
    return [
        Row(
            label(each.shown["id"], 40),
            moment(each.event.time),
            _context(each.body),
            "a person decides" if each.shown["action"] is None else labels(each.shown["action"]),
            _why(each, status),
            await _reasons(service, name, each, status),
            _outcome(each.ending),
        )
        for each in stored
    ]


def read(service: Service, name: str, most: int = MOST_DECISIONS) -> list[Stored]:
    """Latest first. Those that came in a model file, of which only the id is known, are left out."""
    columns = schema.events.c
    with service.database.transaction(write=False) as connection:
        row = queries.get(connection, name)
        newest = (
            select(*(columns[field] for field in Event._fields))
            .where(columns.agent == row.id, columns.seq > row.head - _MOST_EVENTS)
            .where(columns.kind.in_(events.DECISIONS))
            .order_by(columns.seq.desc())
            .limit(most)
        )
        made = []
        for event in map(Event._make, connection.execute(newest)):
            estimates = (body := json.loads(event.body)).get("estimates")
            for place, shown in enumerate(events.shown_decisions(body)):
                if shown["version"]:
                    made.append((event, body, shown | {"estimate": estimates and estimates[place]}))
        later = queries.keyed(connection, row.id, [shown["id"] for _, _, shown in made[:most]])
    endings = {each.key: each for each in later if each.kind in (*events.ENDINGS, events.LATE)}
    return [Stored(*each, endings.get(each[2]["id"])) for each in made[:most]]


def _context(body: Body) -> str:
    if (context := body["context"]) is None:
        return "erased" if body.get("erased") else ""
    return label(context if isinstance(context, str) else json.dumps(context, ensure_ascii=False), 200)


def _why(stored: Stored, status: Body) -> str:
    shown = stored.shown
    if stored.event.kind == events.RECORD:
        return "Chosen elsewhere, and recorded."
    if shown.get("by") == "baseline":
        return "The baseline's choice."
    if shown["action"] is None:
        return f"Version {shown['version']} was not sure enough."
    chance = _figures(shown["probability"], is_share=True)
    estimate = _figures(shown["estimate"], is_share=status["rewards"] != "amount")
    parts = [chance and f"drew it with a chance of {chance}", estimate and f"expected {estimate}"]
    return f"Version {shown['version']} {', and '.join(filter(None, parts)) or 'proposed none'}."


def _figures(given: Any, *, is_share: bool) -> str:
    """One, or a tagger's one for each tag."""
    listed = given[:5] if isinstance(given, list) else [] if given is None else [given]
    return " / ".join(amount(each, is_share=is_share) for each in listed)


async def _reasons(service: Service, name: str, stored: Stored, status: Body) -> str:
    """By the model as it is now, and for a tagger's first tag."""
    context, action = stored.body["context"], stored.shown["action"]
    action = next(iter(action), None) if isinstance(action, list) else action
    is_quick = len(status["actions"]) <= _MOST_ACTIONS and len(json.dumps(context)) <= _LONGEST_CONTEXT
    if context and is_quick and action in status["actions"]:
        with suppress(Error):
            explained = await service.explain(name, context, 3)
            return next((reasons(each["reasons"]) for each in explained if each["action"] == action), "")
    return ""


def _outcome(ending: Event | None) -> str:
    if ending is None or ending.kind in (events.CANCEL, events.TIMEOUT):
        return "waiting" if ending is None else "cancelled" if ending.kind == events.CANCEL else "timed out"
    body, late = json.loads(ending.body), ", late" * (ending.kind == events.LATE)
    match body.get("reward"):
        case None:
            return f"answer: {label(body['answer'], 40)}{late}"
        case bool() as is_yes:
            return f"{'yes' if is_yes else 'no'}{late}"
        case list() as tags:
            return f"right: {labels(tags)}{late}"
        case dict() as values:
            return label(", ".join(f"{name} {value:g}" for name, value in values.items())) + late
        case reward:
            return f"{reward:g}{late}"

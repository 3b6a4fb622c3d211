"""Every statement that the service runs. Each takes part in the caller's transaction."""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple, cast

from sqlalchemy import Connection, CursorResult, bindparam, delete, func, insert, select, update

from onebit.errors import InputError
from onebit.service.errors import NotFound
from onebit.service.events import CHANGES, SWAP, VERSION, Event
from onebit.service.store.schema import IS_UPDATE, agents, events, models, pending, snapshots

PAGE = 2000
MOST_PRUNED = 20_000
_KEY = re.compile("[^\\0\\ud800-\\udfff]{0,512}")


class AgentRow(NamedTuple):
    """An agent's row of the catalogue. `schema.agents` explains the columns."""

    id: int
    name: str
    head: int
    saved: int
    pruned: int
    clock: float
    clock_time: float
    timed: bool


class Definition(NamedTuple):
    """How an agent was created."""

    settings: dict[str, Any]
    """As they were given. A model file stands in them as its digest."""
    kind: str
    actions: list[str | int]
    time: float
    descriptions: Sequence[tuple[str | int, list[str]]] = ()
    """Of an agent from a model file: the name and the texts of each action that had some."""


class Snapshot(NamedTuple):
    """An agent after event `seq`: its model file, and compressed JSON of what only the service knows."""

    seq: int
    model: bytes
    service_state: bytes


_ROWS = select(*(agents.c[name] for name in AgentRow._fields))
_EVENTS = select(*(events.c[name] for name in Event._fields)).where(events.c.agent == bindparam("agent"))
_AFTER = _EVENTS.where(events.c.seq > bindparam("seq")).order_by(events.c.seq).limit(PAGE)

# What runs at every commit is plain SQL, which costs SQLAlchemy a third as much.
# Every server locks agents in the order of their ids, so none can wait for another in a ring.
_NAMED = f"SELECT {', '.join(AgentRow._fields)} FROM {agents.name} WHERE name IN ({{}}) ORDER BY id"
_KEYED = f"SELECT {', '.join(Event._fields)} FROM {events.name} WHERE agent = ? AND key IN ({{}})"
_APPEND = f"INSERT INTO {events.name} (agent, version, {', '.join(Event._fields)}) VALUES "
_ADVANCE = f"UPDATE {agents.name} SET head = ?, clock = ?, clock_time = ?, timed = ? WHERE id = ?"
_OPEN = f"INSERT INTO {pending.name} (agent, key, seq) VALUES "
_PENDING = f"FROM {pending.name} WHERE agent = ? AND key IN ({{}})"
_WITH_EVENTS = f"""
    SELECT p.key, {", ".join(f"e.{name}" for name in Event._fields)}
    FROM (SELECT agent, key, seq {{}}) AS p JOIN {events.name} AS e ON e.agent = p.agent AND e.seq = p.seq
"""
_OLDEST = (
    _WITH_EVENTS.format(f"FROM {pending.name} WHERE agent = ? ORDER BY seq LIMIT ?")
    + "WHERE coalesce(e.clock, e.time) <= ? ORDER BY p.seq, p.key"
)
_NOT_PENDING = (
    ~select(pending).where(pending.c.agent == events.c.agent, pending.c.seq == events.c.seq).exists()
)
_ROWS_AN_INSERT = 128
# It hops along the index from one agent to the next, where DISTINCT would read every event.
_DELETED = f"""
    WITH RECURSIVE owners (id) AS (
        SELECT min(agent) FROM {events.name}
        UNION ALL
        SELECT (SELECT min(agent) FROM {events.name} WHERE agent > id) FROM owners WHERE id IS NOT NULL
    )
    SELECT min(id) FROM owners WHERE id NOT IN (SELECT id FROM {agents.name})
"""


def _run(connection: Connection, statement: str, *values: object) -> CursorResult[Any]:
    if connection.dialect.paramstyle != "qmark":
        statement = statement.replace("?", "%s")
    return connection.exec_driver_sql(statement, values)


def _marks(count: int) -> str:
    return ",".join("?" * count)


def _for_keys(connection: Connection, statement: str, agent: int, keys: Collection[str]) -> list[Any]:
    listed, found = list(keys), list[Any]()
    for start in range(0, len(listed), PAGE):
        some = listed[start : start + PAGE]
        result = _run(connection, statement.format(_marks(len(some))), agent, *some)
        found += result.all() if result.returns_rows else ()
    return found


def _insert(connection: Connection, statement: str, rows: Sequence[Sequence[object]]) -> None:
    # Many rows a statement, since the driver gives up the interpreter's lock at each one.
    for start in range(0, len(rows), _ROWS_AN_INSERT):
        some = rows[start : start + _ROWS_AN_INSERT]
        marks = ",".join([f"({_marks(len(some[0]))})"] * len(some))
        _run(connection, statement + marks, *(value for row in some for value in row))


def is_key(text: str) -> bool:
    return _KEY.fullmatch(text) is not None


def check_key(text: str, field: str) -> None:
    """Refuse a name or id that a database cannot index, which would fail every request of its commit."""
    if not is_key(text):
        raise InputError(f"{field}: it must be valid Unicode of up to 512 characters, with no NUL.")


def all_agents(connection: Connection) -> list[AgentRow]:
    return list(map(AgentRow._make, connection.execute(_ROWS.order_by(agents.c.name))))


def find(connection: Connection, names: Collection[str], *, lock: bool) -> dict[str, AgentRow]:
    suffix = " FOR UPDATE" if lock and connection.dialect.name != "sqlite" else ""
    rows = _run(connection, _NAMED.format(_marks(len(names))) + suffix, *names).all()
    return {row.name: row for row in map(AgentRow._make, rows)}


def get(connection: Connection, name: str, *, lock: bool = False) -> AgentRow:
    check_key(name, "name")
    if (row := find(connection, [name], lock=lock).get(name)) is None:
        raise NotFound.agent(name)
    return row


def definition(connection: Connection, row: AgentRow) -> Definition:
    if (text := connection.scalar(select(agents.c.definition).where(agents.c.id == row.id))) is None:
        raise NotFound.agent(row.name)
    return Definition(**json.loads(text))


def create(
    connection: Connection, name: str, definition: Definition, first: Snapshot, *, timed: bool
) -> None:
    row = {"name": name, "definition": json.dumps(definition._asdict()), "head": 0, "saved": 0, "pruned": 0}
    connection.execute(insert(agents), row | {"timed": timed})
    connection.execute(insert(snapshots), {"agent": get(connection, name).id, **first._asdict()})


def remove(connection: Connection, agent: int) -> None:
    """Delete an agent. A long history is left for `sweep`, so as not to hold up other agents."""
    for column in agents.c.id, snapshots.c.agent, models.c.agent:
        connection.execute(delete(column.table).where(column == agent))
    sweep(connection, agent)


def sweep(connection: Connection, agent: int) -> None:
    """Delete the last MOST_PRUNED events of an agent that is gone."""
    own = events.c.agent == agent
    last = connection.scalar(select(func.max(events.c.seq)).where(own)) or 0
    for table in events, pending:
        connection.execute(delete(table).where(table.c.agent == agent, table.c.seq > last - MOST_PRUNED))


def deleted_with_events(connection: Connection) -> int | None:
    return cast(int | None, _run(connection, _DELETED).scalar())


def snapshot(connection: Connection, row: AgentRow) -> Snapshot:
    columns = (snapshots.c[name] for name in Snapshot._fields)
    if (found := connection.execute(select(*columns).where(snapshots.c.agent == row.id)).first()) is None:
        raise NotFound.agent(row.name)
    return Snapshot._make(found)


def service_state(connection: Connection, row: AgentRow) -> bytes:
    """Of its snapshot, without the model."""
    found = connection.scalar(select(snapshots.c.service_state).where(snapshots.c.agent == row.id))
    if found is None:
        raise NotFound.agent(row.name)
    return cast(bytes, found)


def save(connection: Connection, agent: int, saved: Snapshot) -> None:
    """Store a snapshot, unless another server has stored a later one."""
    newer = update(agents).where(agents.c.id == agent, agents.c.saved < saved.seq).values(saved=saved.seq)
    if connection.execute(newer).rowcount:
        connection.execute(update(snapshots).where(snapshots.c.agent == agent).values(saved._asdict()))


def keep_model(connection: Connection, agent: int, version: int, content: bytes, most: int) -> None:
    """Store a version that has been replaced, and delete all but the `most` latest."""
    connection.execute(insert(models), {"agent": agent, "version": version, "model": content})
    connection.execute(delete(models).where(models.c.agent == agent, models.c.version <= version - most))


def model(connection: Connection, row: AgentRow, version: int) -> bytes:
    found = connection.scalar(
        select(models.c.model).where(models.c.agent == row.id, models.c.version == version)
    )
    if found is None:
        raise NotFound(f"version: version {version} is no longer kept.")
    return cast(bytes, found)


def after(connection: Connection, agent: int, seq: int) -> list[Event]:
    """The next page of events."""
    return list(map(Event._make, connection.execute(_AFTER, {"agent": agent, "seq": seq})))


def changes_after(connection: Connection, agent: int, seq: int, through: int) -> list[Event]:
    """The next page of swaps and changes of actions, which pruning spares."""
    wanted = _AFTER.where(events.c.kind.in_((*CHANGES, SWAP)), events.c.seq <= through)
    return list(map(Event._make, connection.execute(wanted, {"agent": agent, "seq": seq})))


def keyed(connection: Connection, agent: int, keys: Collection[str]) -> list[Event]:
    """The events on these decisions, oldest first."""
    return sorted(map(Event._make, _for_keys(connection, _KEYED, agent, keys)))


def next_update(connection: Connection, agent: int, key: str, seq: int) -> Event | None:
    """The first update with this key after event `seq`."""
    first = _AFTER.where(IS_UPDATE, events.c.key == key).limit(1)
    found = connection.execute(first, {"agent": agent, "seq": seq}).first()
    return Event._make(found) if found else None


def pending_decisions(connection: Connection, agent: int, ids: Collection[str]) -> dict[str, Event]:
    """For those of these decisions that wait, the event that made each."""
    rows = _for_keys(connection, _WITH_EVENTS.format(_PENDING), agent, ids)
    return {row[0]: Event._make(row[1:]) for row in rows}


def pending_since(connection: Connection, agent: int, clock: float, most: int) -> dict[str, Event]:
    """The oldest waiting decisions made by `clock`, with the event that made each."""
    return {row[0]: Event._make(row[1:]) for row in _run(connection, _OLDEST, agent, most, clock).all()}


def append(connection: Connection, agent: int, new: Sequence[Event]) -> None:
    _insert(connection, _APPEND, [(agent, VERSION, *event) for event in new])


def rewrite(connection: Connection, agent: int, seq: int, body: str) -> None:
    connection.execute(update(events).where(events.c.agent == agent, events.c.seq == seq).values(body=body))


def advance(connection: Connection, row: AgentRow) -> None:
    _run(connection, _ADVANCE, row.head, row.clock, row.clock_time, row.timed, row.id)


def hold_clock(connection: Connection, name: str, until: float) -> None:
    connection.execute(update(agents).where(agents.c.name == name).values(clock_time=until))


def open_decisions(connection: Connection, agent: int, made: Mapping[str, Event]) -> None:
    _insert(connection, _OPEN, [(agent, id, event.seq) for id, event in made.items()])


def close_decisions(connection: Connection, row: AgentRow, ids: Collection[str]) -> None:
    """Mark decisions as no longer waiting, and delete the events that pruning kept only for them."""
    made = _for_keys(connection, f"SELECT seq {_PENDING}", row.id, ids) if row.pruned else []
    _for_keys(connection, f"DELETE {_PENDING}", row.id, ids)
    if old := [seq for (seq,) in made if seq <= row.pruned]:
        connection.execute(
            delete(events).where(events.c.agent == row.id, events.c.seq.in_(old), _NOT_PENDING)
        )


def last_before(connection: Connection, row: AgentRow, time: float) -> int:
    """The number of the last event older than `time`, up to MOST_PRUNED past what is already pruned."""
    near = events.c.seq.between(row.pruned + 1, row.pruned + MOST_PRUNED)
    last = select(func.max(events.c.seq)).where(events.c.agent == row.id, near, events.c.time < time)
    return connection.scalar(last) or row.pruned


def prune(connection: Connection, row: AgentRow, through: int) -> None:
    """Delete old events, but for waiting decisions and the changes of actions that a log's reader needs."""
    connection.execute(
        update(agents).where(agents.c.id == row.id, agents.c.pruned < through).values(pruned=through)
    )
    old = events.c.seq.between(row.pruned + 1, through)
    needless = events.c.kind.not_in((*CHANGES, SWAP)), _NOT_PENDING
    connection.execute(delete(events).where(events.c.agent == row.id, old, *needless))
    # Of an action's old updates, the reader needs only the last.
    updates = events.c.agent == row.id, IS_UPDATE
    latest = select(events.c.key, func.max(events.c.seq)).where(*updates, old).group_by(events.c.key)
    if last := [{"of": key, "last": seq} for key, seq in connection.execute(latest)]:
        earlier = events.c.key == bindparam("of"), events.c.seq < bindparam("last")
        connection.execute(delete(events).where(*updates, *earlier), last)


def probe(connection: Connection) -> None:
    """Test that the store takes writes, leaving nothing behind. No agent has the id 0."""
    connection.execute(
        insert(snapshots), {"agent": 0, "seq": 0, "model": os.urandom(2**15), "service_state": b""}
    )
    connection.execute(delete(snapshots).where(snapshots.c.agent == 0))

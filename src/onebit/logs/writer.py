"""Appending to onebit's own log. docs/reference/logs.md gives the format."""

import json
import os
import stat
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from onebit.encoding.contexts import Embedded, Numbers, Parsed, plain
from onebit.errors import Error, InputError, quote
from onebit.files.private import OWNER_ONLY
from onebit.logs.history import Answer, Name
from onebit.logs.stamp import FORMAT, START, is_own

Record = dict[str, Any]

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=plain).encode


class LogWriteError(Error, OSError):
    pass


def line(record: Record) -> bytes:
    return f"{_encode({'onebit': FORMAT, **record})}\n".encode()


def described(parsed: Parsed, key: str = "context") -> Record:
    """The field that records a checked context, or an action's features."""
    if isinstance(parsed, Embedded):
        parsed = parsed.context
    if not isinstance(parsed, Numbers):
        return {key: None if parsed == {} else plain(parsed)}
    if len(parsed.indices) == parsed.width:
        return {key: parsed.values.tolist()}
    return {
        "sparse": {
            "width": parsed.width,
            "indices": parsed.indices.tolist(),
            "values": parsed.values.tolist(),
        }
    }


def offered(allowed: Sequence[Name] | Mapping[Name, Parsed] | None) -> Record:
    """The field that records a request's allowed actions, or its candidates with their features."""
    if not isinstance(allowed, Mapping):
        return {"allowed": allowed}
    return {"candidates": [{"action": name, **featured(each)} for name, each in allowed.items()]}


def featured(features: Parsed) -> Record:
    record = described(features, "features")
    return {} if record == {"features": None} else record


def start_record(about: Record, actions: Mapping[Name, Record], when: float) -> Record:
    """`about` has the job, the lineage and the settings, and `actions` each one's `described` features."""
    items = [{"action": name, **features} for name, features in actions.items() if features]
    return {"event": "start", "time": when, **about, "actions": list(actions), "items": items}


class Writer(ABC):
    """Makes the records of what an agent decides and learns."""

    def decisions(
        self,
        context: Parsed,
        allowed: Sequence[Name] | Mapping[Name, Parsed] | None,
        number: int,
        made: Sequence[tuple[str, Any, Any]],
    ) -> None:
        """Each of a ranking's (id, action, probability) was drawn from what those before it left."""
        records, shared = [], {"time": _now(), **described(context), **offered(allowed)}
        for place, (id, action, probability) in enumerate(made):
            record = {"id": id, "number": number + place, **shared}
            if place:
                record["excluded"] = [name for _, name, _ in made[:place]]
            records.append(record | {"action": action, "probability": probability})
        self.write(records)

    def feedback(
        self,
        id: str,
        reward: object,
        mark: str | None,
        cost: float | None = None,
        *,
        implied: Mapping[str, bool] = {},
    ) -> None:
        """`mark` is "timeout" for a default reward, and "late" for feedback that came after one.

        `implied` has the rewards of the other decisions that it settles.
        """
        record: Record = {"id": id, "time": _now()}
        if isinstance(reward, Answer):
            record["answer"] = reward.action
        else:
            record["reward"] = float(reward) if isinstance(reward, bool) else reward
        if cost is not None:
            record["cost"] = cost
        others = [
            {"id": other, "time": record["time"], "reward": float(each)} for other, each in implied.items()
        ]
        self.write([record | {mark: True} if mark else record, *others])

    def cancelled(self, id: str) -> None:
        self.write([{"event": "cancel", "time": _now(), "id": id}])

    def taught(self, context: Parsed, answer: object) -> None:
        self.write([{"event": "teach", "time": _now(), **described(context), "answer": answer}])

    def added(self, name: Name, features: Record) -> None:
        self.write([{"event": "add", "time": _now(), "action": name, **features}])

    def updated(self, name: Name, features: Record) -> None:
        self.write([{"event": "update", "time": _now(), "action": name, **features}])

    def removed(self, name: Name) -> None:
        self.write([{"event": "remove", "time": _now(), "action": name}])

    @abstractmethod
    def write(self, records: Sequence[Record]) -> None: ...


class ImportWriter(Writer):
    """Holds what `learn_from` learns, to be appended to the agent's log once all of it is learned."""

    def __init__(self) -> None:
        self.records: list[Record] = []

    def write(self, records: Sequence[Record]) -> None:
        self.records += [
            record | {"imported": True} if "probability" in record else record for record in records
        ]


class FileWriter(Writer):
    """Each call is one unbuffered append. The file is opened afresh for it, and so may be rotated."""

    def __init__(self, path: object, about: Record, actions: Mapping[Name, Record]) -> None:
        if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
            raise InputError(f"log is the path of a file to append to, not {quote(path)}.")
        self.path, self._about, self._actions = Path(path).absolute(), about, dict(actions)
        self._restart = True
        try:
            self._check_existing()
            self._append(())
        except OSError as error:
            raise InputError(f"Cannot write the log {path}: {error.strerror}.") from error

    def write(self, records: Sequence[Record]) -> None:
        """A change of actions that cannot be written is not lost: the next line that can be restates them."""
        is_change = len(records) == 1 and records[0].get("event") in ("add", "update", "remove")
        try:
            self._append(records)
        except OSError as error:
            if not is_change:
                message = (
                    f"Cannot write the log {self.path}: {error.strerror}. Nothing was decided or learned."
                )
                raise LogWriteError(message) from error
        for record in records:
            if record.get("event") == "add":
                self._actions[record["action"]] = _picked(record, "features", "sparse", "cost")
            elif record.get("event") == "update":
                cost = _picked(self._actions[record["action"]], "cost")
                self._actions[record["action"]] = (
                    {"features": None} | cost | _picked(record, "features", "sparse")
                )
            elif record.get("event") == "remove":
                del self._actions[record["action"]]

    def _append(self, records: Sequence[Record]) -> None:
        content, restart, self._restart = b"".join(map(line, records)), self._restart, True
        file = os.open(self.path, _APPEND, OWNER_ONLY)
        try:
            status = os.fstat(file)
            if restart or (status.st_size == 0 and stat.S_ISREG(status.st_mode)):
                start = line(start_record(self._about, self._actions, _now()))
                content = self._line_break(status.st_size) + start + content
            while content:
                content = content[os.write(file, content) :]
        finally:
            os.close(file)
        self._restart = False

    def _line_break(self, size: int) -> bytes:
        """What it takes to leave a torn line behind."""
        if size == 0:
            return b""
        with self.path.open("rb") as file:
            file.seek(size - 1)
            return b"" if file.read(1) == b"\n" else b"\n"

    def _check_existing(self) -> None:
        if self.path.is_file():
            with self.path.open("rb") as file:
                head = file.read(4096)
            barely_begun = START.startswith(head.partition(b"\n")[0]) and not head.startswith(b"\n")
            if not (barely_begun or is_own(head)):
                raise InputError(
                    f"{self.path} holds something other than a onebit log. Give log another path."
                )


def _picked(record: Record, *keys: str) -> Record:
    return {key: record[key] for key in keys if key in record}


def _now() -> float:
    return round(time.time(), 3)

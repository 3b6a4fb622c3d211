"""Appending to onebit's own log. docs/logs.md gives the format."""

import json
import os
import stat
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from onebit.encoding.contexts import Numbers, Parsed, plain
from onebit.errors import Error, InputError, quote
from onebit.logs.stamp import FORMAT, START, is_own

Name = str | int
Record = dict[str, Any]

_APPEND = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=plain).encode


class LogWriteError(Error, OSError):
    pass


def line(record: Record) -> bytes:
    return f"{_encode({'onebit': FORMAT, **record})}\n".encode()


def described(parsed: Parsed, key: str = "context") -> Record:
    """The field that records a checked context, or an action's features."""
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


def start_record(job: str, actions: Mapping[Name, Record], when: float) -> Record:
    """`actions` has each one's `described` features, or {}."""
    items = [{"action": name, **features} for name, features in actions.items() if features]
    return {"event": "start", "time": when, "job": job, "actions": list(actions), "items": items}


class Writer:
    """Each call is one unbuffered append. The file is opened afresh for it, and so may be rotated."""

    def __init__(self, path: object, job: str, actions: Mapping[Name, Record]) -> None:
        if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
            raise InputError(f"log is the path of a file to append to, not {quote(path)}.")
        self._path, self._job, self._actions = Path(path).absolute(), job, dict(actions)
        self._restart = True
        try:
            self._check_existing()
            self._append()
        except OSError as error:
            raise InputError(f"Cannot write the log {path}: {error.strerror}.") from error

    def decisions(
        self, context: Record, allowed: Sequence[Name] | None, chosen: Sequence[tuple[str, Name, float]]
    ) -> None:
        """Each of a ranking's (id, action, probability) was drawn from what those before it left."""
        records = []
        for place, (id, action, probability) in enumerate(chosen):
            record = {"id": id, "time": _now(), **context, "allowed": allowed}
            if place:
                record["excluded"] = [name for _, name, _ in chosen[:place]]
            records.append(record | {"action": action, "probability": probability})
        self._write(*records)

    def feedback(self, id: str, reward: float) -> None:
        self._write({"id": id, "time": _now(), "reward": float(reward)})

    def added(self, name: Name, features: Record) -> None:
        self._actions[name] = features
        self._tell({"event": "add", "time": _now(), "action": name, **features})

    def removed(self, name: Name) -> None:
        del self._actions[name]
        self._tell({"event": "remove", "time": _now(), "action": name})

    def _tell(self, change: Record) -> None:
        """A change that cannot be written is not lost: the next line that can be restates all the actions."""
        if not self._restart:
            with suppress(OSError):
                self._append(change)

    def _write(self, *records: Record) -> None:
        try:
            self._append(*records)
        except OSError as error:
            message = f"Cannot write the log {self._path}: {error.strerror}. Nothing was decided or learned."
            raise LogWriteError(message) from error

    def _append(self, *records: Record) -> None:
        content, restart, self._restart = b"".join(map(line, records)), self._restart, True
        file = os.open(self._path, _APPEND, 0o666)
        try:
            status = os.fstat(file)
            if restart or (status.st_size == 0 and stat.S_ISREG(status.st_mode)):
                start = line(start_record(self._job, self._actions, _now()))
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
        with self._path.open("rb") as file:
            file.seek(size - 1)
            return b"" if file.read(1) == b"\n" else b"\n"

    def _check_existing(self) -> None:
        if self._path.is_file():
            with self._path.open("rb") as file:
                head = file.read(4096)
            if not (START.startswith(head.partition(b"\n")[0]) and not head.startswith(b"\n")) and not is_own(
                head
            ):
                raise InputError(
                    f"{self._path} holds something other than a onebit log. Give log another path."
                )


def _now() -> float:
    return round(time.time(), 3)

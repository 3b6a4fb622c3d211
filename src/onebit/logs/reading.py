"""Reading a log from a path or a data frame, in any supported format."""

import os
import re
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path
from typing import Any

from onebit.encoding.spelling import fold
from onebit.errors import InputError, quote
from onebit.files.detection import format_of, table_of
from onebit.files.frames import frame_table, is_frame
from onebit.files.opening import File, existing, open_file
from onebit.files.origin import Origin
from onebit.files.table import Table
from onebit.logs.building import log_of
from onebit.logs.checks import check_reward
from onebit.logs.history import History
from onebit.logs.log import Log
from onebit.logs.own import read_own
from onebit.logs.stamp import is_own
from onebit.logs.tables.open_bandit import is_open_bandit, open_bandit_log
from onebit.logs.tables.reading import ROLES, Options, has_columns, table_log
from onebit.logs.vw.dsjson import DsjsonReader, is_dsjson
from onebit.logs.vw.text import VwTextReader

_HEADER_WITHIN = 30
_READERS: dict[str, tuple[str, Callable[[bytes, str, Options], Log | History]]] = {
    "own": ("onebit's own log", lambda text, name, options: read_own(text, name)),
    "dsjson": ("in Vowpal Wabbit's JSON", DsjsonReader.read),
    "vw": ("in Vowpal Wabbit's text format", VwTextReader.read),
}


def as_log(source: object, **given: object) -> Log:
    """Take a `Log`, a frame, or the path of a log in any format, with the arguments of `log_options`."""
    options = log_options(**given)
    found = read_log(source, options)
    if isinstance(found, Log):
        return found
    return log_of(found, options.default_reward, options.amounts or found.amounts)


def log_options(
    action: object = None,
    reward: object = None,
    probability: object = None,
    default_reward: object = None,
    rewards: object = None,
) -> Options:
    if rewards is not None and not (isinstance(rewards, str) and rewards in ("chance", "amount")):
        raise InputError(
            f'rewards is "chance" or "amount", not {quote(rewards)}. '
            "To name a column, use --reward or reward=."
        )
    return Options(
        _column_name(action, "action"),
        _column_name(reward, "reward"),
        _column_name(probability, "probability"),
        None
        if default_reward is None
        else check_reward(default_reward, "default_reward", rewards == "amount"),
        rewards == "amount",
    )


def read_log(
    source: object, options: Options, of_table: Callable[[Table, Options], History] | None = None
) -> Log | History:
    """onebit's own log gives all its history. So does a table, given the function that reads it so."""
    if isinstance(source, Log | History):
        _refuse_columns(options, f"{source.source} is already read")
        return source
    if is_frame(source):
        frame = _with_categorical_actions(source, options.action or "action")
        table = frame_table(frame, Origin("The frame"))
        return of_table(table, options) if of_table else _from_table(table, options, None)
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise InputError(f"A log is the path of a file or a data frame, not {quote(source)}.")
    path = existing(source)
    with open_file(path) as file:
        kind = _kind(file)
        if kind not in _READERS:
            table = table_of(file, format_of(file))
            return of_table(table, options) if of_table else _from_table(table, options, path)
        title, reader = _READERS[kind]
        _refuse_columns(options, f"{file.name} is {title}")
        return reader(file.text(), file.name, options)


def looks_like_log(path: str | os.PathLike[str]) -> bool:
    """Whether a file holds decisions and their rewards, rather than labelled data.

    Text is judged by its start. A pipe is not judged at all, since that would use it up.
    """
    try:
        location = existing(path)
        if not location.is_file():
            return False
        with open_file(location) as file:
            kind = _kind(file)
            if kind in _READERS:
                return True
            if kind in ("parquet", "workbook"):
                return _names_a_log(table_of(file, format_of(file)).columns)
    except InputError:
        return False
    start = file.head[: 2**16].decode(errors="replace")
    if kind == "json_lines":
        return _names_a_log(re.findall(r'"(\w+)"\s*:', start))
    rows = (re.findall(r"[^,;|\t\"']+", line) for line in start.splitlines()[:_HEADER_WITHIN])
    return kind == "delimited" and any(map(_names_a_log, rows))


def _kind(file: File) -> str:
    kind = format_of(file)
    if kind in ("json_lines", "delimited"):
        return "own" if is_own(file.head) else "dsjson" if is_dsjson(file.head) else kind
    return kind


def _names_a_log(columns: Collection[str]) -> bool:
    return has_columns(columns, ("action", "reward")) or is_open_bandit(columns)


def _with_categorical_actions(frame: Any, action: str) -> Any:
    """A pandas column of text is converted cell by cell, and one of categories name by name."""
    if not hasattr(frame, "iloc"):
        return frame
    frame = frame.copy(deep=False)
    for position, (name, column) in enumerate(frame.items()):
        if fold(str(name)) == fold(action) and column.dtype.name in ("str", "string", "object"):
            with suppress(TypeError):  # Lists, which are refused later.
                frame.isetitem(position, column.astype("category"))
    return frame


def _from_table(table: Table, options: Options, path: Path | None) -> Log:
    if is_open_bandit(table.columns):
        return open_bandit_log(table, options, path)
    return table_log(table, options)


def _column_name(name: object, role: str) -> str | None:
    # pandas names columns by number when it has nothing better.
    if name is not None and not isinstance(name, str | int):
        raise InputError(f"{role} must be the name of a column, not {quote(name)}.")
    return None if name is None else str(name)


def _refuse_columns(options: Options, reason: str) -> None:
    for role in ROLES:
        if getattr(options, role) is not None:
            raise InputError(f"{reason}, so it has no columns to name. Leave out --{role} or {role}=.")

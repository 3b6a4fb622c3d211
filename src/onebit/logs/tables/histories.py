"""Tables of past decisions for a Tagger or an Experiment, whose rewards are not single numbers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from typing import Any

import polars as pl

from onebit.encoding.literals import Amount, Spelling, literal
from onebit.errors import InputError
from onebit.files.table import Table, find_column
from onebit.logs.history import Answered, Decided, History, Spelled
from onebit.logs.tables.actions import allowed_names, read_actions
from onebit.logs.tables.contexts import read_contexts
from onebit.logs.tables.reading import Options, has_columns, optional_column


def of_tags(table: Table, options: Options) -> History:
    """The column `action` lists the proposed tags, and `reward` those that were right, if any."""
    action = find_column(table, options.action or "action")
    reward = find_column(table, options.reward or "reward")
    others = filter(None, (optional_column(table, role, None) for role in ("probability", "allowed")))
    contexts, spellings, notes = read_contexts(table.without(action, reward, *others))
    rows = repeat(None) if contexts is None else contexts.iter_rows(named=True)
    history = History(table.origin.name, notes=notes)
    for row, (proposed, right, context) in enumerate(
        zip(_lists(table, action), _lists(table, reward), rows, strict=False)
    ):
        if not set(right) <= set(proposed):
            raise InputError(f"{table.origin.at(row, reward)}: it names a tag that the row did not propose.")
        _append(history, Decided(_place(table, row), context, proposed, None, reward=right))
    history.events.append(Spelled(spellings))
    return history


def of_measurements(objectives: Sequence[str], table: Table, options: Options) -> History:
    """Beside `action`, a column for each objective. For a single one, the column of rewards will do."""
    wanted = list(objectives)
    if len(wanted) == 1 and (options.reward or not has_columns(table.columns, map(str.casefold, wanted))):
        wanted = [options.reward or "reward"]
    columns = [find_column(table, name) for name in wanted]
    names, actions, _ = read_actions(table, find_column(table, options.action or "action"), None)
    measured, _ = replace(table, columns={name: table.columns[name] for name in columns}).typed()
    history = History(table.origin.name)
    for row, values in enumerate(measured.iter_rows()):
        reward = None if None in values else dict(zip(objectives, map(_number, values), strict=True))
        _append(history, Decided(_place(table, row), None, names[actions[row]], None, reward=reward))
    return history


def _append(history: History, decision: Decided) -> None:
    history.events += [decision] if decision.reward is None else [decision, Answered(decision)]


def _place(table: Table, row: int) -> str:
    return table.origin.at(row).removeprefix(f"{table.origin.name}, ")


def _lists(table: Table, name: str) -> list[list[Any]]:
    if table.columns[name].dtype == pl.Null or (found := allowed_names(table, name)) is None:
        return [[] for _ in range(len(table))]
    tags = [list(filter(None, (str(each).strip() for each in names))) for names in found[0]]
    return [tags[which].copy() if which >= 0 else [] for which in found[1]]


def _number(value: Any) -> Any:
    """What cannot be read as one is left for the Experiment to refuse."""
    meaning = literal(value) if isinstance(value, str) else value
    return meaning.read(Spelling()) if isinstance(meaning, Amount) else meaning

"""A table's columns of chosen and of allowed actions, as numbers into one list of names."""

import json
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import polars as pl

from onebit.datasets.labels import Distinct, distinct, distinct_texts, names_of, sort_names
from onebit.engine.arrays import Flags, Indices, Longs
from onebit.errors import InputError, quote
from onebit.files.origin import Origin
from onebit.files.table import Table
from onebit.limits import MAX_ACTIONS
from onebit.logs import checks
from onebit.logs.log import Offers

# One name in a list as JSON, Python or NumPy prints it.
_LISTED = r""""(?:[^"\\]|\\.)*"|'[^']*'|[^\s,\[\](){}]+"""


def distinct_cells(column: pl.Series, origin: Origin) -> Distinct:
    if column.dtype.is_numeric() and not column.has_nulls():
        values = column.to_numpy()
        if values.dtype.kind == "f" and (np.abs(values) < 2**53).all():
            whole = values.astype(np.int64)  # Counted, where fractions would be sorted.
            values = whole if (whole == values).all() else values
        return distinct(values, origin)
    return distinct_texts(column)


def read_actions(
    table: Table, action: str, allowed: str | None, others: Sequence[object] = ()
) -> tuple[tuple[str | int, ...], Indices, Offers | None]:
    """The sorted names, `others` among them; each row's place in those; and what each row was offered."""
    origin = table.origin
    if table.columns[action].dtype.is_nested() or table.columns[action].dtype in (pl.Object, pl.Binary):
        raise InputError(f"{origin.name}: column {quote(action)} must hold one action's name a row.")
    chosen = distinct_cells(table.columns[action], origin)
    if len(chosen.values) > MAX_ACTIONS:
        raise checks.too_many_actions(f"{origin.name}, column {quote(action)}")
    lists = None if allowed is None else _lists(table.columns[allowed], allowed, origin)
    listed = [] if lists is None else lists[0].values
    names, codes = sort_names(names_of([*chosen.values, *listed, *others]), f"{origin.name}: the actions")
    if len(names) > MAX_ACTIONS:
        raise checks.too_many_actions(origin.name)
    actions = codes[chosen.positions]
    if actions.min() < 0:
        raise InputError(f"{origin.at(int(actions.argmin()), action)}: the action is missing.")
    if lists is None:
        return names, actions, None
    members, sets, of_rows = lists
    offers = _offers(codes[len(chosen.values) :][members.positions], sets, of_rows, len(names))
    if (outside := ~_offered(offers, actions, len(names))).any():
        row = int(outside.argmax())
        raise checks.not_allowed(names[actions[row]], origin.at(row, allowed))
    return names, actions, offers


def allowed_names(table: Table, name: str) -> tuple[list[list[object]], Indices] | None:
    """The distinct lists in a column of allowed actions, and each row's list or -1 for none."""
    lists = _lists(table.columns[name], name, table.origin)
    if lists is None:
        return None
    members, sets, of_rows = lists
    names: list[list[object]] = [[] for _ in range(max(of_rows.max(), sets.max(initial=0)) + 1)]
    for position, each in zip(members.positions.tolist(), sets.tolist(), strict=True):
        names[each].append(members.values[position])
    return names, of_rows


def _lists(column: pl.Series, name: str, origin: Origin) -> tuple[Distinct, Longs, Indices] | None:
    """The members of the distinct lists, the list of each member, and each row's list or -1 for none."""
    if isinstance(column.dtype, pl.Array):
        column = column.arr.to_list()
    if isinstance(column.dtype, pl.List) and not column.dtype.inner.is_nested():
        keys = column.cast(pl.List(pl.String)).list.join("\x1f") + "\x1f"
    elif column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Boolean):
        raise InputError(f"{origin.name}: column {quote(name)} must hold a list of actions a row.")
    else:
        keys = column.cast(pl.String).str.strip_chars()
    values, positions, _ = distinct_cells(keys, origin)
    texts = pl.Series(values, dtype=pl.String)
    if (blank := (texts == "").to_numpy()).all():
        return None
    bracketed = column.dtype != pl.List and texts.str.contains(r"^(?:[\[({]|$)").all()
    if bracketed:
        lists = texts.str.extract_all(_LISTED)
    else:
        marks = (mark for mark in "\x1f|;," if texts.str.contains(mark, literal=True).any())
        lists = texts.str.split(next(marks, "|"))
    lengths = lists.list.len().to_numpy().astype(np.int64)
    members = distinct_cells(lists.filter(pl.Series(lengths > 0)).explode(), origin)
    if bracketed:
        members = Distinct([_unquoted(str(each)) for each in members.values], members.positions)
    of_rows = np.where(blank, -1, np.arange(len(blank))).astype(np.int32)[positions]
    return members, np.repeat(np.arange(len(lengths)), lengths), of_rows


def _unquoted(text: str) -> str:
    if text.startswith('"'):
        with suppress(ValueError):
            return str(json.loads(text))
    return text[1:-1] if text[0] in "'\"" else text


def _offers(members: Indices, sets: Longs, of_rows: Indices, width: int) -> Offers:
    pairs = np.unique((sets * width + members)[members >= 0])
    count = max(int(of_rows.max()), int(sets.max(initial=0))) + 1
    if of_rows.min() < 0:  # A row that does not say had every action.
        pairs = np.concatenate((pairs, count * width + np.arange(width)))
        of_rows, count = np.where(of_rows < 0, np.int32(count), of_rows), count + 1
    used = np.bincount(of_rows, minlength=count) > 0
    starts = np.append(np.searchsorted(pairs, np.flatnonzero(used) * width), len(pairs))
    return Offers(starts, (pairs % width).astype(np.int32), (used.cumsum() - 1).astype(np.int32)[of_rows])


def _offered(offers: Offers, actions: Indices, width: int) -> Flags:
    pairs = np.repeat(np.arange(len(offers.starts) - 1) * width, np.diff(offers.starts)) + offers.actions
    return np.isin(offers.of_rows.astype(np.int64) * width + actions, pairs)

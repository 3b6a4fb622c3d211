"""A table with a row for each decision. Every step works on whole columns."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from onebit.datasets.indicators import as_mark
from onebit.encoding.literals import Amount, Spelling, literal, spelling_shown
from onebit.encoding.spelling import fold
from onebit.engine.arrays import Doubles, Flags
from onebit.errors import InputError, quote, suggest
from onebit.files.table import Table, find_column
from onebit.logs import checks
from onebit.logs.log import Log
from onebit.logs.tables.actions import distinct_cells, read_actions
from onebit.logs.tables.contexts import read_contexts

ROLES = ("action", "reward", "probability")


class Options(NamedTuple):
    """The columns that a user named, the reward of a decision that has none, and the kind of rewards."""

    action: str | None = None
    reward: str | None = None
    probability: str | None = None
    default_reward: float | None = None
    amounts: bool = False


def has_columns(columns: Iterable[str], wanted: Iterable[str]) -> bool:
    return set(wanted) <= set(map(fold, columns))


def table_log(table: Table, options: Options, items: Mapping[str | int, Any] | None = None) -> Log:
    action, reward = _column(table, "action", options.action), _column(table, "reward", options.reward)
    probability = optional_column(table, "probability", options.probability)
    found = [name for name in (action, reward, probability) if name is not None]
    if len(set(found)) < len(found):
        raise InputError(f"The action, reward and probability need a column each, not {quote(found)}.")
    table.origin.require_rows(len(table))
    allowed = next((name for name in table.columns if fold(name) == "allowed" and name not in found), None)
    probabilities = _probabilities(table, probability)
    rewards = _rewards(table, reward, options.amounts)
    names, actions, offers = read_actions(table, action, allowed, list(items or ()))
    missing = np.isnan(rewards)
    notes = checks.default_notes(table.origin.name, int(missing.sum()), len(missing), options.default_reward)
    if options.default_reward is not None:
        rewards[missing] = options.default_reward
    lacking = np.isnan(probabilities) & ~np.isnan(rewards)
    contexts, spellings, left_out = read_contexts(table.without(*found, *([allowed] if allowed else [])))
    return Log(
        table.origin.name,
        names,
        actions,
        rewards,
        probabilities,
        offers,
        contexts,
        items or {},
        notes=(*notes, *left_out),
        missing_probability=_missing_probability(table, probability, lacking),
        spellings=spellings,
        amounts=options.amounts,
    )


def _column(table: Table, role: str, given: str | None) -> str:
    if (name := optional_column(table, role, given)) is None:
        raise InputError(_no_column(table, role))
    return name


def optional_column(table: Table, role: str, given: str | None) -> str | None:
    if given is None and not has_columns(table.columns, [role]):
        return None
    return find_column(table, role if given is None else given)


def _no_column(table: Table, role: str) -> str:
    advice = f"Name it with --{role} or {role}=. {suggest(role, table.columns)}"
    return f"{table.origin.name} has no column {role!r}. {advice}"


def _missing_probability(table: Table, name: str | None, lacking: Flags) -> str | None:
    if name is None:
        return _no_column(table, "probability")
    return checks.no_probability(table.origin.at(int(lacking.argmax()), name)) if lacking.any() else None


def _probabilities(table: Table, name: str | None) -> Doubles:
    """NaN where there is none."""
    if name is None:
        return np.full(len(table), np.nan)
    if table.columns[name].dtype == pl.Boolean:
        raise checks.bad_probability(table.columns[name][0], table.origin.at(0, name))
    values = _numbers(table, name, words=False)
    if cell := _first_outside(table, name, values, checks.LEAST_PROBABILITY, 1.0):
        raise checks.bad_probability(*cell)
    return values


def _rewards(table: Table, name: str, amounts: bool) -> Doubles:
    values = _amounts(table, name) if amounts else _numbers(table, name, words=True)
    if cell := _first_outside(table, name, values, *checks.reward_range(amounts)):
        raise checks.bad_reward(*cell, amounts)
    return values


def _first_outside(
    table: Table, name: str, values: Doubles, least: float, most: float
) -> tuple[object, str] | None:
    """The cell as it was written, and its place."""
    rows = np.flatnonzero((values < least) | (values > most))
    return (table.columns[name][int(rows[0])], table.origin.at(int(rows[0]), name)) if len(rows) else None


def _amounts(table: Table, name: str) -> Doubles:
    """As `_numbers`, but with thousands and a currency, as in $1,250.50 or 1.250,50 €."""
    column = table.columns[name]
    if not isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
        return _numbers(table, name, words=True)
    plain = column.cast(pl.String).cast(pl.Float64, strict=False)
    if table.decimal_mark == "." and plain.null_count() == column.null_count():
        return np.array(plain.to_numpy())
    cells, positions, _ = distinct_cells(column, table.origin)
    meanings = [None if cell is None else literal(str(cell)) for cell in cells]
    spelling, unit = Spelling(spelling_shown(meanings).decimal or table.decimal_mark), ""
    values = np.empty(len(cells))
    for place, meaning in enumerate(meanings):
        if not isinstance(meaning, Amount):
            values[place] = np.nan if meaning is None else meaning if isinstance(meaning, bool) else np.inf
            continue
        value, unit = meaning.read(spelling), unit or meaning.unit
        if value is None or meaning.unit not in ("", unit):
            at = table.origin.at(int((positions == place).argmax()), name)
            why = "may have decimals or thousands" if value is None else f"is not in {unit}, as others are"
            raise InputError(f"{at}: the reward {quote(cells[place])} {why}. Write plain numbers.")
        values[place] = value / 100 if meaning.unit == "%" else value
    return values.take(positions)


def _numbers(table: Table, name: str, *, words: bool) -> Doubles:
    """A copy of the column, with NaN for a missing cell and infinity for one that is no number."""
    column = table.columns[name]
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return np.array(column.cast(pl.Float64).to_numpy())
    if not isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum):
        raise InputError(f"{table.origin.name}: column {quote(name)} holds {column.dtype}, not numbers.")
    plain = column.cast(pl.String).cast(pl.Float64, strict=False)
    if plain.null_count() == column.null_count():
        return np.array(plain.to_numpy())
    spellings, positions, _ = distinct_cells(column, table.origin)
    text = pl.Series(spellings, dtype=pl.String).str.normalize("NFKC").str.strip_chars()
    # Nothing up to 1 has thousands, so a comma marks decimals.
    digits = text.str.strip_suffix("%").str.strip_chars().str.replace(",", ".")
    numbers = digits.cast(pl.Float64, strict=False)
    values: Doubles = numbers.to_numpy() / np.where(text.str.ends_with("%").to_numpy(), 100, 1)
    for place in numbers.is_null().arg_true():
        mark = as_mark(text[place])
        values[place] = np.nan if mark == -1 else mark if words and mark is not None else np.inf
    return values.take(positions)

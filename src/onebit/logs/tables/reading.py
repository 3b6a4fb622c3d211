"""A table with a row for each decision. Every step works on whole columns."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from onebit.datasets.indicators import as_mark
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
    """The columns that a user named, and the reward of a decision that has none."""

    action: str | None = None
    reward: str | None = None
    probability: str | None = None
    default_reward: float | None = None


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
    rewards = _in_range(table, reward, 0.0, checks.bad_reward, words=True)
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
    return _in_range(table, name, checks.LEAST_PROBABILITY, checks.bad_probability, words=False)


def _in_range(
    table: Table, name: str, least: float, error: Callable[[object, str], InputError], *, words: bool
) -> Doubles:
    values = _numbers(table, name, words=words)
    if (bad := (values < least) | (values > 1)).any():
        row = int(bad.argmax())
        raise error(table.columns[name][row], table.origin.at(row, name))
    return values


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

"""A log's context columns: all the others but ids, logging times and outcomes, which would leak."""

import re
from dataclasses import replace

import polars as pl

from onebit.encoding.literals import Spelling
from onebit.errors import quote
from onebit.files.columns import anonymous
from onebit.files.table import Table

_ROW_NAME = re.compile(
    r"index|row|unnamed0|[ug]?uid|(?:row|event|decision|request|impression|interaction|trace|log)?id"
)
_TIME = re.compile(r"(?:event|decision|request|log)(?:time|timestamp|date|datetime)|timestamp|ts|loggedat")
_OUTCOME = re.compile(
    r"action|chosen(?:action)?|rewards?|cost|outcome|feedback|label|(?:is|was)?(?:correct|click(?:ed)?)"
    r"|conversion|converted|(?:action)?prob(?:ability|abilities|s)?|propensity(?:score)?|pscore"
)


def read_contexts(table: Table) -> tuple[pl.DataFrame | None, dict[str, Spelling], list[str]]:
    """The typed columns that can be context, how they were written, and a note on each kind left out."""
    unfit: dict[str, list[str]] = {}
    for name, column in table.columns.items():
        if reason := _why_not_context(name, column):
            unfit.setdefault(reason, []).append(name)
    notes = [
        f"Left {', '.join(map(quote, names))} out of the context, as {reason}. Rename a column to keep it."
        for reason, names in unfit.items()
    ]
    table = _unnested(table.without(*(name for names in unfit.values() for name in names)))
    contexts, spellings = table.typed()
    return contexts if table.columns else None, spellings, notes


def _why_not_context(name: str, column: pl.Series) -> str | None:
    key = re.sub(r"[\W_]", "", name.casefold())
    if _ROW_NAME.fullmatch(key):
        return "an id says nothing about other rows"
    if _TIME.fullmatch(key) and _holds_moments(column):
        return "the time of logging is not part of a request"
    if _OUTCOME.fullmatch(key):
        return "what follows from a decision was not known before it"
    return None


def _holds_moments(column: pl.Series) -> bool:
    """Not "morning", nor an hour of the day."""
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return False
    return column.drop_nulls().head(20).cast(pl.String).str.contains(r"^[^.]*[0-9]{4}|\.[0-9]+\.").any()


def _unnested(table: Table) -> Table:
    """A lone column of objects called context holds what `choose` was given."""
    if list(map(str.casefold, table.columns)) == ["context"]:
        (column,) = table.columns.values()
        if isinstance(column.dtype, pl.Struct):
            return replace(table, columns={field.name: anonymous(field) for field in column.struct.unnest()})
    return table

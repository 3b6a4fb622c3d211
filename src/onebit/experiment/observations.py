"""A table with one row an observation, as the measurements of an experiment."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from onebit.agents.actions import Name
from onebit.datasets.labels import note_near_duplicates
from onebit.engine.arrays import Doubles, Longs
from onebit.errors import InputError, quote
from onebit.experiment.objectives import LARGEST, Objective, Objectives
from onebit.files.table import Table, find_column
from onebit.limits import MAX_VARIANTS


@dataclass(frozen=True)
class Observations:
    variants: list[Name]
    arms: Longs
    """Each row's place in `variants`."""
    values: Doubles
    """In standard units."""
    objectives: Objectives


def observations(
    table: Table,
    by: str,
    goals: Mapping[str, str],
    points: Doubles,
    declared: Mapping[str, Objective],
    guardrails: Mapping[str, float],
) -> Observations:
    """`points` has a column for each of `goals`, which maps the table's columns to "max" or "min"."""
    by = find_column(table, by)
    if by in goals:
        raise InputError(f"Column {quote(by)} cannot both name the variants and be an objective.")
    chosen = dict(declared)
    for (name, goal), column in zip(goals.items(), points.T, strict=True):
        if name not in declared and np.isin(column, (0, 1)).all():
            chosen[name] = Objective(goal)
        elif name not in declared:
            chosen[name] = Objective(goal, sigma="auto")
        _check_range(table, name, column, chosen[name])
    objectives = Objectives({name: replace(chosen[name], guardrail=guardrails.get(name)) for name in goals})
    return Observations(*_variants(table, by), (points - objectives.origin) / objectives.unit, objectives)


def _check_range(table: Table, name: str, column: Doubles, objective: Objective) -> None:
    low, high = (-LARGEST, LARGEST) if objective.sigma else (objective.low or 0.0, objective.high or 0.0)
    if (outside := (column < low) | (column > high)).any():
        row = int(outside.argmax())
        raise InputError(
            f"{table.origin.at(row, name)}: {column[row]:g} is outside the range {low:g} to {high:g}."
        )


def _variants(table: Table, by: str) -> tuple[list[Name], Longs]:
    """In the order of their first rows."""
    column = table.columns[by]
    if column.dtype.is_nested():
        raise InputError(f"{table.origin.name}: column {quote(by)} holds lists or objects, not names.")
    names = column.cast(pl.String).str.normalize("NFC").str.strip_chars().replace("", None)
    if column.dtype.is_float():
        names = names.str.strip_suffix(".0")
    if names.has_nulls():
        place = table.origin.at(int(names.is_null().arg_true()[0]), by)
        raise InputError(f"{place}: the cell is empty. Name the variant, or remove the row.")
    variants = names.unique(maintain_order=True)
    if len(variants) > MAX_VARIANTS:
        raise InputError(
            f"Column {quote(by)} names {len(variants):,} variants, and the limit is {MAX_VARIANTS:,}. "
            "For a table with one row a variant, leave out --by."
        )
    note_near_duplicates(variants.to_list(), f"The names in column {quote(by)}", "variants")
    return variants.to_list(), names.cast(pl.Enum(variants)).to_physical().to_numpy().astype(np.int64)

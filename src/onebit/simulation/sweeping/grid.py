"""Expands a policy and lists of values into the settings that a sweep tries."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product
from typing import Any

import numpy as np

from onebit.engine.parameters import to_text
from onebit.engine.policy import Policy
from onebit.errors import InputError, quote, suggest
from onebit.limits import MAX_SWEEP_RUNS
from onebit.simulation.tasks.task import Task


@dataclass(frozen=True)
class GridPoint:
    spec: str
    """It spells out every parameter of the grid, even at its default."""
    values: Mapping[str, Any]
    """The grid's parameters, less any whose value is not allowed."""
    policy: Policy | None
    refusal: str = ""


def as_grid(grid: object, seeds: int) -> dict[str, list[object]]:
    if not isinstance(grid, Mapping) or not grid:
        raise InputError(
            f"grid must map parameters to their values, as in {{'epsilon': [0, 0.1]}}, not {quote(grid)}."
        )
    lists = {}
    for name, values in grid.items():
        if isinstance(values, str | bytes | Mapping) or not np.iterable(values):
            raise InputError(f"The grid needs a list of values for {quote(name)}, not {quote(values)}.")
        lists[name] = list(islice(values, MAX_SWEEP_RUNS + 1))
        if not lists[name]:
            raise InputError(f"The grid has no values for {quote(name)}.")
    if math.prod(map(len, lists.values())) * seeds > MAX_SWEEP_RUNS:
        raise InputError(
            f"The grid's settings times the seeds must be at most {MAX_SWEEP_RUNS:,}. "
            "Sweep a coarse grid, then a finer one around its winner."
        )
    return lists


def settings_of(base: Policy, grid: Mapping[str, Iterable[object]], task: Task) -> list[GridPoint]:
    """Every combination, with the last parameter changing fastest. A repeated value counts once."""
    declared = base.parameters()
    for name in grid:
        if name not in declared:
            raise InputError(f"{base.name} has no parameter {quote(name)}. {suggest(name, declared)}")
    settings = (
        setting_of(base, dict(zip(grid, each, strict=True)), task) for each in product(*grid.values())
    )
    return list({setting.spec: setting for setting in settings}.values())


def setting_of(base: Policy, given: Mapping[str, object], task: Task) -> GridPoint:
    declared = base.parameters()
    whole = {name: given.get(name, getattr(base, name)) for name in declared}
    values = {}
    for name, value in given.items():
        with suppress(ValueError):  # The policy refuses it below, in its own words.
            values[name] = declared[name].convert(value)
    spelt = ",".join(
        f"{name}={to_text(values.get(name, value))}"
        for name, value in whole.items()
        if name in given or value != declared[name].default
    )
    spec = f"{base.name}:{spelt}" if spelt else base.name
    try:
        policy = type(base)(**whole)
        task.check(policy)
    except InputError as error:
        return GridPoint(spec, values, None, str(error))
    return GridPoint(spec, values, policy)

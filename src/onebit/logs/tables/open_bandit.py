"""The Open Bandit Dataset: Saito, Aihara, Matsutani and Narita, 2020."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from onebit.files.detection import table_in
from onebit.files.table import Table, find_column
from onebit.logs.log import Log
from onebit.logs.tables.actions import read_actions
from onebit.logs.tables.contexts import read_contexts
from onebit.logs.tables.reading import ROLES, Options, has_columns, table_log

_COLUMNS = {"action": "item_id", "reward": "click", "probability": "propensity_score"}
_ITEMS_FILE = "item_context.csv"


def is_open_bandit(columns: Collection[str]) -> bool:
    return has_columns(columns, _COLUMNS.values()) and not has_columns(columns, ROLES)


def open_bandit_log(table: Table, options: Options, path: Path | None) -> Log:
    action, reward, probability = (getattr(options, role) or _COLUMNS[role] for role in ROLES)
    options = options._replace(action=action, reward=reward, probability=probability)
    beside = path.with_name(_ITEMS_FILE) if path and action == _COLUMNS["action"] else None
    items = _items(table_in(beside)) if beside and beside.is_file() else None
    log = table_log(table, options, items)
    origin = f"The items and their features are from {_ITEMS_FILE}." if items else "Items have no features."
    return replace(log, job="recommender", notes=(f"Read as the Open Bandit Dataset. {origin}", *log.notes))


def _items(table: Table) -> dict[str | int, Any]:
    if not len(table):
        return {}
    key = find_column(table, _COLUMNS["action"])
    names, codes, _ = read_actions(table, key, None)
    features, *_ = read_contexts(table.without(key))
    rows = [{}] * len(table) if features is None else features.to_dicts()
    return {names[code]: row for code, row in zip(codes, rows, strict=True)}

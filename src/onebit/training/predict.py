"""A saved agent's greedy answer for each row of a file."""

import csv
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import TextIO

from onebit.agents.actions import Name
from onebit.agents.agent import load
from onebit.agents.contextual import ContextualAgent
from onebit.agents.offline.bulk import Prediction, encoder_of, predict_rows
from onebit.datasets.labels import names_of
from onebit.encoding.spelling import fold
from onebit.errors import InputError, quote
from onebit.files.excerpt import without_formulas
from onebit.files.table import Table
from onebit.logs.tables.actions import allowed_names
from onebit.training.unlabelled import contexts_in


def predictions(model: str, path: str) -> list[Prediction]:
    """What `predict` gives for each row, in order."""
    agent = load(model)
    if not isinstance(agent, ContextualAgent):
        raise InputError(f"{model} holds an Experiment, which predicts nothing from rows.")
    encoder = encoder_of(agent)
    contexts, table = contexts_in(path, encoder)
    allowed = _allowed(table and table.without(*encoder.fields), agent.actions)
    return list(predict_rows(agent, contexts, allowed))


def _allowed(table: Table | None, actions: Sequence[Name]) -> Iterator[list[Name] | None]:
    """Each row's actions, from a column called allowed, as a log has it. An empty cell allows all."""
    column = next((name for name in (table.columns if table else ()) if fold(name) == "allowed"), None)
    if table is None or column is None or (lists := allowed_names(table, column)) is None:
        yield from repeat(None)
        return
    by_spelling = {str(name): name for name in actions}
    written, of_rows = lists
    spellings = (
        [str(key) for each in zip(names, names_of(names), strict=True) for key in each] for names in written
    )
    known = [[by_spelling[key] for key in keys if key in by_spelling] for keys in spellings]
    for row, which in enumerate(of_rows.tolist()):
        if which >= 0 and not known[which]:
            raise InputError(
                f"{table.origin.at(row, column)}: the model has none of {quote(written[which])}."
            )
        yield known[which] if which >= 0 else None


def write_csv(answers: Sequence[Prediction], file: TextIO) -> None:
    """One column. A row's tags are joined by bars, as `read` takes them."""
    texts = ["|".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in answers]
    csv.writer(file, lineterminator="\n").writerows(without_formulas([["prediction"], *zip(texts)]))
    file.flush()

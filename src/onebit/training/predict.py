"""A saved agent's greedy answer for each row of a file, and its best actions with their chances."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, TextIO

import numpy as np

from onebit.agents.actions import Name
from onebit.agents.agent import load
from onebit.agents.contextual import ContextualAgent
from onebit.agents.many_rows import Allowed, Best, Prediction, predict_rows, rank_rows
from onebit.agents.offline.bulk import encoder_of, require_estimates
from onebit.datasets.labels import names_of
from onebit.encoding.spelling import fold
from onebit.errors import InputError, quote, whole_number
from onebit.files.excerpt import without_formulas
from onebit.files.table import Table
from onebit.logs.tables.actions import allowed_names
from onebit.training.unlabelled import contexts_in


@dataclass(frozen=True)
class Predictions:
    answers: Sequence[Prediction]
    best: Sequence[Best] = ()
    top: int = 0
    """How many actions a row of `best` has, unless fewer are allowed. 0 if none were asked for."""

    def to_json(self) -> dict[str, Any]:
        best = [[{"action": name, "chance": chance} for name, chance in row] for row in self.best]
        return {"rows": len(self.answers), "predictions": self.answers} | ({"top": best} if self.top else {})

    def write_csv(self, file: TextIO) -> None:
        """A line a row. Its tags are joined by bars, as `read` takes them."""
        header = [
            "prediction",
            *(f"{title}_{n + 1}" for n in range(self.top) for title in ("action", "chance")),
        ]
        distinct = set(self.answers)
        cells = {each: "|".join(map(str, each)) if type(each) is tuple else str(each) for each in distinct}
        writer = csv.writer(file, lineterminator="\n")
        if self.top:
            lines = [[cells[each]] for each in self.answers]
            for line, best in zip(lines, self.best, strict=True):
                line += [cell for name, chance in best for cell in (str(name), f"{chance:.6f}")]
                line += [""] * (len(header) - len(line))
            writer.writerows(without_formulas([header, *lines]))
        else:  # There are few different lines, so each is made once.
            line_of = dict(zip(cells, without_formulas([[cell] for cell in cells.values()]), strict=True))
            writer.writerows(chain([header], map(line_of.__getitem__, self.answers)))
        file.flush()


def predictions(model: str, path: str, *, top: int | None = None, embedder: str | None = None) -> Predictions:
    """What `predict` gives for each row, in order, and the first `top` of what `estimate` gives."""
    top = None if top is None else whole_number(top, "--top")
    agent = load(model, embedder=embedder)
    if not isinstance(agent, ContextualAgent):
        raise InputError(f"{model} holds an Experiment, which predicts nothing from rows.")
    if top:
        require_estimates(agent, "--top")
    encoder = encoder_of(agent)
    contexts, table = contexts_in(path, encoder)
    allowed = _allowed(table and table.without(*encoder.fields), agent.actions)
    if not top:
        return Predictions(predict_rows(agent, contexts, allowed))
    top = min(top, len(agent.actions))
    return Predictions(*rank_rows(agent, contexts, allowed, top), top)


def _allowed(table: Table | None, actions: Sequence[Name]) -> Allowed | None:
    """Each row's actions, from a column called allowed, as a log has it. An empty cell allows all."""
    column = next((name for name in (table.columns if table else ()) if fold(name) == "allowed"), None)
    if table is None or column is None or (lists := allowed_names(table, column)) is None:
        return None
    by_spelling = {str(name): name for name in actions}
    written, of_rows = lists
    spellings = (
        [str(key) for each in zip(names, names_of(names), strict=True) for key in each] for names in written
    )
    known = [[by_spelling[key] for key in keys if key in by_spelling] for keys in spellings]
    if len(unknown := np.flatnonzero(np.isin(of_rows, [at for at, names in enumerate(known) if not names]))):
        row = int(unknown[0])
        names = quote(written[of_rows[row]])
        raise InputError(f"{table.origin.at(row, column)}: the model has none of {names}.")
    return Allowed(known, of_rows.astype(np.int64))

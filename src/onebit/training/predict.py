"""A saved agent's greedy answer for each row of a file."""

import csv
import logging
from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any, TextIO

from onebit.agents.actions import Actions, Name
from onebit.agents.agent import load
from onebit.classifier.agent import Classifier
from onebit.datasets.labels import names_of
from onebit.encoding.batches import batches
from onebit.encoding.spelling import fold
from onebit.engine.arrays import Flags
from onebit.errors import InputError, quote
from onebit.files.excerpt import inert_cell
from onebit.files.table import Table
from onebit.logs.tables.actions import allowed_names
from onebit.recommender.agent import Recommender
from onebit.tagger.agent import Tagger
from onebit.training.unlabelled import contexts_in

_log = logging.getLogger(__name__)

Prediction = Name | tuple[Name, ...]


def predictions(model: str, path: str) -> list[Prediction]:
    """What `predict` gives for each row, in order."""
    agent = load(model)
    if not isinstance(agent, Classifier | Recommender | Tagger):
        raise InputError(f"{model} holds an Experiment, which predicts nothing from rows.")
    contexts, table = contexts_in(path, agent._encoder)
    learner: Any = agent._learner
    names, masks = (
        agent._actions.names,
        _allowed(table and table.without(*agent._encoder.fields), agent._actions),
    )
    answers: list[Prediction] = []
    for _, batch in batches(agent._encoder, contexts, None):
        for row, allowed in zip(batch.rows(), masks, strict=False):
            if isinstance(agent, Tagger):
                answers.append(agent._names(learner.predict(row, allowed)))
            else:
                learner.assess(row, allowed)
                answers.append(names[learner.scores.argmax()])
    return answers


def _allowed(table: Table | None, actions: Actions) -> Iterator[Flags]:
    """Each row's mask, from a column called allowed, as a log has it. An empty cell allows all."""
    column = next((name for name in (table.columns if table else ()) if fold(name) == "allowed"), None)
    if table is None or column is None or (lists := allowed_names(table, column)) is None:
        yield from repeat(actions.live)
        return
    by_spelling = {str(name): name for name in actions.slots}
    written, of_rows = lists
    known = [
        [
            by_spelling[key]
            for each in zip(names, names_of(names), strict=True)
            for key in map(str, each)
            if key in by_spelling
        ]
        for names in written
    ]
    for row, which in enumerate(of_rows.tolist()):
        if which >= 0 and not known[which]:
            raise InputError(
                f"{table.origin.at(row, column)}: the model has none of {quote(written[which])}."
            )
        yield actions.mask(known[which] if which >= 0 else None)


def write_csv(answers: Sequence[Prediction], file: TextIO) -> None:
    """One column. A row's tags are joined by bars, as `read` takes them."""
    texts = ["|".join(map(str, each)) if isinstance(each, tuple) else str(each) for each in answers]
    cells = {text: inert_cell(text) for text in set(texts)}
    if any(text != cell for text, cell in cells.items()):
        _log.info("Put ' before text that a spreadsheet would take for a formula.")
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["prediction"])
    writer.writerows([cells[text]] for text in texts)
    file.flush()

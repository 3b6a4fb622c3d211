"""Vowpal Wabbit, run at its best. Where there is a choice, the time is left off its bill."""

import random
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
from scipy import sparse
from vowpalwabbit import Workspace

from onebit import Dataset

from .measure import Timed, timed


def feature_lines(dataset: Dataset) -> list[str]:
    """Each row of a numeric data set as text, without its zeros.

    The features are named: bare integers make `--cbify`'s actions collide, which doubles its error.
    """
    contexts = dataset.contexts
    rows = sparse.csr_array(contexts.to_numpy() if hasattr(contexts, "to_numpy") else contexts)
    cells = [
        f"x{column}:{value:g}"
        for column, value in zip(rows.indices.tolist(), rows.data.tolist(), strict=True)
    ]
    return [" ".join(cells[start:end]) for start, end in zip(rows.indptr[:-1], rows.indptr[1:], strict=True)]


def prepared_lines(dataset: Dataset) -> list[str]:
    """The same for any table, prepared with hindsight: standardised numbers, one-hot categories, words."""
    if sparse.issparse(dataset.contexts):
        return feature_lines(dataset)
    columns = [_prepared_cells(f"x{number}", column) for number, column in enumerate(dataset.contexts)]
    return [" ".join(filter(None, cells)) for cells in zip(*columns, strict=True)]


def _prepared_cells(name: str, column: pl.Series) -> list[str]:
    if column.dtype.is_float():
        scaled = (column - (column.mean() or 0)) / (column.std() or 1)
        return [f"{name}:{value:g}" if value else "" for value in scaled]
    if column.cast(pl.String).str.count_matches(" ").mean() > 2:
        words = column.fill_null("").str.to_lowercase().str.extract_all(r"\w+")
        return [" ".join(f"{name}_{word}" for word in text) for text in words]
    return [f"{name}={code}" for code in column.rank("dense").fill_null(0)]


def as_text(dataset: Dataset) -> str:
    """The data set in the form that `--cbify` reads."""
    rows = zip(dataset.labels.tolist(), feature_lines(dataset), strict=True)
    return "".join(f"{label + 1} |f {features}\n" for label, features in rows)


def compiled_loop(file: Path, actions: int, *options: str, cached: bool) -> Timed:
    """One pass of `--cbify`, with no Python in the loop. Neither start-up nor making the model is charged.

    With `cached`, it reads its binary cache, written beforehand, and parses no text.
    """
    model = ["--cbify", str(actions), "--quiet", *options]
    source = ["-d", str(file)]
    if cached:
        cache = file.with_suffix(f".{''.join(options)}.cache")
        source += ["--cache_file", str(cache)]
        if not cache.exists():
            _open_workspace(model + source)
    idle, busy = _open_workspace(model), _open_workspace(model + source)
    return Timed(busy.seconds - idle.seconds, busy.error_rate)


def _open_workspace(arguments: list[str]) -> Timed:
    """Given `-d`, the constructor itself makes the whole pass."""
    started = time.perf_counter()
    with Workspace(arg_list=arguments) as workspace:
        seconds = time.perf_counter() - started
        return Timed(seconds, workspace.get_sum_loss() / max(workspace.get_weighted_examples(), 1))


def python_loop(lines: Sequence[str], labels: Iterable[int], actions: int) -> Timed:
    """Predict, draw an action and learn, a round at a time. The contexts are already formatted as text."""
    workspace = Workspace("--cb_explore_adf -q sa --quiet")
    shared = [f"shared |s {line}" for line in lines]
    choices = [f"|a a{action}" for action in range(actions)]
    draw = random.Random(0).choices

    def run() -> float:
        wrong = 0
        for context, label in zip(shared, labels, strict=True):
            example = workspace.parse([context, *choices])  # Once for both calls: a third faster.
            probabilities = workspace.predict(example)
            [action] = draw(range(actions), probabilities)
            cost = int(action != label)
            example[action + 1].set_label_string(f"0:{cost}:{probabilities[action]}")
            workspace.learn(example)
            workspace.finish_example(example)
            wrong += cost
        return wrong / len(shared)

    try:
        return timed(run)
    finally:
        workspace.finish()

"""Data sets known by name: bundled, generated, kept in the ONEBIT_DATA folder, or downloaded."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from http.client import HTTPException
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from onebit.datasets import indicators
from onebit.datasets.dataset import Dataset
from onebit.datasets.intents import fetch_intents
from onebit.datasets.label_column import Label, refuse_label
from onebit.datasets.labelled_files import dataset_in
from onebit.datasets.labelling import labelled, split_table
from onebit.datasets.labels import distinct, encode
from onebit.datasets.synthetic import synthetic
from onebit.errors import InputError
from onebit.files import matrices
from onebit.files.detection import table_in
from onebit.files.origin import Origin, reading_log

_Fetched = TypeVar("_Fetched")


def _digits(name: str) -> Dataset:
    # Importing scikit-learn takes a second or more, and reading its file a few milliseconds.
    package = find_spec("sklearn")
    path = Path(package.origin or "").parent / "datasets/data/digits.csv.gz" if package else None
    if path and path.is_file():
        rows = np.loadtxt(path, delimiter=",")
        pixels, digits = rows[:, :-1], rows[:, -1]
    else:
        from sklearn.datasets import load_digits

        pixels, digits = load_digits(return_X_y=True)
    origin = Origin(name)
    return labelled(matrices.dense(pixels, origin), encode(distinct(digits, origin), origin), name)


def _openml(data_id: int, name: str) -> Dataset:
    import polars as pl
    from sklearn.datasets import fetch_openml

    from onebit.files.table import Table

    # The default parser needs pandas.
    fetched = _download(name, partial(fetch_openml, data_id=data_id, as_frame=False, parser="liac-arff"))
    table = Table.of(pl.DataFrame(fetched.data, list(fetched.feature_names), orient="row"), Origin(name))
    origin = table.origin
    if fetched.target.ndim == 1:
        return labelled(table, encode(distinct(fetched.target, origin), origin, "label"), name, "label")
    tags = zip(fetched.target_names, fetched.target.T, strict=True)
    columns = {f"y_{tag}": distinct(column, origin) for tag, column in tags}
    return labelled(table, indicators.of_columns(columns, origin), name)


def _rcv1(group_of: Callable[[str], str | None], name: str) -> Dataset:
    """The documents whose topics all fall in one group, labelled with that group."""
    from sklearn.datasets import fetch_rcv1

    fetched = _download(name, fetch_rcv1)
    groups = [group_of(topic) for topic in fetched.target_names]
    classes = sorted(set(filter(None, groups)))
    membership = np.array([[group == each for each in classes] for group in groups], np.uint8)
    present = fetched.target @ membership > 0
    single = present.sum(axis=1) == 1
    origin = Origin(name)
    labels = distinct(np.array(classes)[present[single].argmax(axis=1)], origin)
    return labelled(matrices.sparse(fetched.data[single], origin), encode(labels, origin), name)


def _rcv1_topics(name: str) -> Dataset:
    from sklearn.datasets import fetch_rcv1

    fetched, origin = _download(name, fetch_rcv1), Origin(name)
    order = np.argsort(fetched.target_names)
    topics = indicators.tagged(fetched.target[:, order] > 0, tuple(fetched.target_names[order]), origin)
    return labelled(matrices.sparse(fetched.data, origin), topics, name)


def _intents(name: str) -> Dataset:
    return _download(name, partial(fetch_intents, name))


def _top_level(topic: str) -> str:
    return f"{topic[0]}CAT"


def _second_level(topic: str) -> str | None:
    """C15 for C1511. Codes without digits, such as GCRIM, are on the second level already."""
    if topic == _top_level(topic):
        return None
    return topic[:3] if topic[1].isdigit() else topic


class _Published(NamedTuple):
    files: tuple[str, ...]
    fetch: Callable[[str], Dataset]
    label: str | None = None


_OFFLINE: dict[str, Callable[[str], Dataset]] = {
    "digits": _digits,
    "synsep": partial(synthetic, noise=0.0),
    "synnonsep": partial(synthetic, noise=0.05),
}
_PUBLISHED = {
    "letter": _Published(("letter.csv.gz",), partial(_openml, 6)),
    "pendigits": _Published(("pendigits_train.csv.gz", "pendigits_test.csv.gz"), partial(_openml, 32)),
    "segment": _Published(("segment.csv.gz",), partial(_openml, 36)),
    "rcv1": _Published(("rcv1/second_level_multiclass.svm.gz",), partial(_rcv1, _second_level)),
    "rcv1-top": _Published(("rcv1/top_level_multiclass.svm.gz",), partial(_rcv1, _top_level)),
    "rcv1-topics": _Published(("rcv1/topics_multilabel.svm.gz",), _rcv1_topics),
    "yeast": _Published(("yeast.csv.gz",), partial(_openml, 40597), "y_*"),
    "banking77": _Published(("text/banking77_train.csv.gz",), _intents),
    "clinc150": _Published(("text/clinc150_train.csv.gz",), _intents),
}
NAMES = (*_OFFLINE, *_PUBLISHED)


def named_set(name: str, label: Label) -> Dataset:
    own = _PUBLISHED[name].label if name in _PUBLISHED else None
    refuse_label(None if label == (own or "label") else label, f"The data set {name}")
    if name in _OFFLINE:
        return _OFFLINE[name](name)
    if not (folder := os.environ.get("ONEBIT_DATA")):
        return _PUBLISHED[name].fetch(name)
    paths = [Path(folder).expanduser() / file for file in _PUBLISHED[name].files]
    for path in paths:
        if not path.is_file():
            raise InputError(
                f"There is no file {path}. Put it there, or unset ONEBIT_DATA to download {name}."
            )
    if len(paths) == 1:
        return replace(dataset_in(paths[0], own), name=name)
    return _joined(paths, name)


def _joined(paths: list[Path], name: str) -> Dataset:
    import polars as pl

    from onebit.files.table import Table

    parts = [table_in(path).typed()[0] for path in paths]
    if any(part.schema != parts[0].schema for part in parts):
        raise InputError(
            f"{' and '.join(map(str, paths))} have different columns. Give them the same header."
        )
    return split_table(Table.of(pl.concat(parts), Origin(name)), None, name)


def _download(name: str, fetch: Callable[[], _Fetched]) -> _Fetched:
    reading_log.info("Fetching %s, which is downloaded once and then kept.", name)
    try:
        return fetch()
    except (OSError, ValueError, EOFError, HTTPException) as error:
        raise InputError(
            f"Could not download {name} ({error}). Check the connection, or set ONEBIT_DATA to a folder "
            f"that holds {' and '.join(_PUBLISHED[name].files)}."
        ) from None

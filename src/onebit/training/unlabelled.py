"""A file's rows as contexts for a model. Cells stay as they are written, for the model's encoder to read."""

import logging
from typing import Any

import polars as pl

from onebit.agents.offline.bulk import WHAT_PROSE_IS, has_prose
from onebit.datasets import read
from onebit.datasets.arff_labels import arff_label
from onebit.datasets.label_column import find_labels
from onebit.datasets.named import NAMES
from onebit.datasets.reading import is_named_set
from onebit.encoding.batches import Contexts
from onebit.encoding.encoder import Encoder
from onebit.encoding.literals import Spelling
from onebit.encoding.spelling import LABEL_NAMES, fold
from onebit.errors import InputError, quote
from onebit.files.detection import format_of, table_of
from onebit.files.formats.arff import Arff
from onebit.files.formats.libsvm import libsvm_contexts
from onebit.files.opening import existing, open_file
from onebit.files.table import Table

_log = logging.getLogger(__name__)

_MOST_NAMED = 5


def contexts_in(path: str, encoder: Encoder) -> tuple[Contexts, Table | None]:
    """A context for each of the file's rows, and its table if it is one. It need hold no labels."""
    if not (len(encoder) or encoder.descriptions.texts):
        raise InputError(f"The model has learned from no context, so it shares no column with {path}.")
    if is_named_set(path):
        return _fitted(read(path).contexts, encoder, path), None
    with open_file(existing(path, NAMES)) as file:
        kind = format_of(file)
        if kind == "libsvm":
            return _fitted(_from_first_index(libsvm_contexts(file), encoder, path), encoder, path), None
        arff = Arff(file) if kind == "arff" else None
        if arff and arff.sparse:
            labels = find_labels(arff.names, arff_label(arff), file.name)
            return _fitted(arff.matrix(labels), encoder, path), None
        table = arff.table() if arff else table_of(file, kind)
    frame = _by_name(table, encoder) if encoder.width is None else _by_position(table, encoder.width)
    usual = Spelling(table.decimal_mark)
    written = [column.name for column in frame if column.dtype == pl.String]
    return Contexts(frame, len(table), path, dict.fromkeys(written, usual) if table.untyped else {}), table


def _from_first_index(matrix: Any, encoder: Encoder, name: str) -> Any:
    """A model that never saw a libsvm file takes it to count from 1, unless it has a 0."""
    has_zero = 0 in matrix.indices
    if encoder.first_index == 1 and has_zero:
        _log.warning("%s has the index 0, but the model's features count from 1. It is left out.", name)
    first = int(not has_zero) if encoder.first_index is None else encoder.first_index
    return matrix[:, first:]


def _fitted(rows: Any, encoder: Encoder, name: str) -> Contexts:
    if not isinstance(rows, pl.DataFrame) and encoder.width is None:
        known = f"learned from {_few(encoder.top_fields)}" if encoder.fields else "goes by text alone"
        raise InputError(f"{name} has no named columns, but the model {known}.")
    if hasattr(rows, "indptr"):  # A sparse file is only as wide as the last feature that it uses.
        rows.resize(rows.shape[0], encoder.width)
    return Contexts(rows, rows.shape[0], name)


def _by_position(table: Table, width: int) -> pl.DataFrame:
    if len(table.columns) > width:
        table = _without_answers(table)
    frame, _ = table.typed()
    if frame.width != width or any(dtype != pl.Float64 for dtype in frame.dtypes):
        raise InputError(
            f"The model learned from arrays of {width:,} numbers, so {table.origin.name} needs just that "
            f"many columns, all numeric, besides any called label. It has {_few(frame.columns)}."
        )
    _log.info("The model's columns have no names, so those of %s are taken in order.", table.origin.name)
    return frame


def _by_name(table: Table, encoder: Encoder) -> pl.DataFrame:
    if not encoder.fields:
        return _prose_columns(table, encoder.bare)
    fields, source = encoder.top_fields, table.origin.name
    found = {encoder.field_for(name, table.columns): name for name in table.columns}
    if fields == [encoder.bare] and len(found) == 1:  # A bare string has no name of its own.
        found = {encoder.bare: next(iter(table.columns))}
    shared = {known: found[known] for known in fields if known in found}
    if not shared:
        raise InputError(
            f"{source} shares no column with the model. It has {_few(table.columns)}; "
            f"the model learned from {_few(fields)}."
        )
    if lacking := [known for known in fields if known not in shared]:
        _log.warning("%s lacks %s, which the model learned from. Taken as missing.", source, _few(lacking))
    return pl.DataFrame({known: table.columns[name] for known, name in shared.items()})


def _prose_columns(table: Table, bare: str) -> pl.DataFrame:
    """For a model that knows no field yet, and goes by its actions' names and descriptions."""
    columns, source = _without_answers(table).columns, table.origin.name
    # A bare string is text whatever its column is called, and however short.
    fields = {name: bare if len(columns) == 1 else name for name in columns}
    texts = [name for name in columns if has_prose(pl.DataFrame({fields[name]: columns[name]}))]
    if not texts:
        raise InputError(
            f"The model has learned from no row, so it can only match text with its actions' names, and "
            f"{source} has none in {_few(table.columns)}. {WHAT_PROSE_IS}"
        )
    _log.info("The model has learned from no row, so it matches %s with its actions' names.", _few(texts))
    return pl.DataFrame({fields[name]: columns[name] for name in texts})


def _without_answers(table: Table) -> Table:
    return table.without(*(name for name in table.columns if fold(name) in (*LABEL_NAMES, "allowed")))


def _few(names: Any) -> str:
    shown = ", ".join(map(quote, list(names)[:_MOST_NAMED]))
    return shown + (f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else "")

"""Label encoding: from labels as they were written to sorted actions and integer codes."""

from __future__ import annotations

import math
import numbers
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onebit.encoding.spelling import CODE, NUMBER, fold, missing_markers, tidy
from onebit.errors import InputError, quote
from onebit.files.origin import Origin, reading_log
from onebit.limits import MAX_ACTIONS
from onebit.text import counted

if TYPE_CHECKING:
    import polars as pl
    from scipy.sparse import csr_array

# Half-star ratings are classes; more fractions than this are a measure.
_MOST_FRACTIONS = 20
# In fewer rows, labels that all differ may be a toy example.
_ROWS_TO_TELL_IDS = 30
_MOST_DIGITS = 40
_NUMBER, _CODE = re.compile(NUMBER), re.compile(CODE)

Name = str | int | float | None


class Distinct(NamedTuple):
    """A column as its distinct values, and each row's position among them."""

    values: Sequence[object]
    positions: NDArray[np.integer[Any]]
    verbatim: bool = False  # The source marks missing values itself, so text such as NA is a name.


class Labels(NamedTuple):
    codes: NDArray[np.int32] | csr_array[np.bool_]
    actions: tuple[str | int, ...]
    kept: NDArray[np.bool_] | None  # The rows that have a label, unless all do.


def distinct(values: NDArray[Any] | Sequence[object], origin: Origin) -> Distinct:
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "iu" and len(values) and values.min() >= 0 and values.max() < 2**16:
            small = values.astype(np.intp, copy=False)
            present = np.bincount(small) > 0
            return Distinct(np.flatnonzero(present).tolist(), (np.cumsum(present) - 1)[small])
        if values.dtype == "U1":
            letters = distinct(values.view(np.uint32), origin)
            return Distinct(np.array(letters.values, np.uint32).view("U1").tolist(), letters.positions)
        if values.dtype.kind in "biufM":
            unique = np.unique(values)
            return Distinct(list(unique), np.searchsorted(unique, values))
        values = values.tolist()
    try:
        position = {value: index for index, value in enumerate(dict.fromkeys(values))}
    except TypeError:
        values = [_hashable(value, origin, row) for row, value in enumerate(values)]
        position = {value: index for index, value in enumerate(dict.fromkeys(values))}
    return Distinct(list(position), np.fromiter(map(position.__getitem__, values), np.intp, len(values)))


def distinct_texts(column: pl.Series) -> Distinct:
    """A missing cell counts as empty."""
    import polars as pl

    texts = column.cast(pl.String).fill_null("")
    values = texts.unique(maintain_order=True)
    return Distinct(values.to_list(), texts.cast(pl.Enum(values)).to_physical().to_numpy())


def _hashable(value: object, origin: Origin, row: int) -> object:
    if isinstance(value, np.ndarray):
        value = value.tolist()
    frozen = (
        tuple(value) if isinstance(value, list) else frozenset(value) if isinstance(value, set) else value
    )
    try:
        hash(frozen)
    except TypeError:
        raise InputError(
            f"{origin.at(row)}: {quote(value)} cannot be a label. Give a name, or a flat list of names."
        ) from None
    return frozen


def encode(labels: Distinct, origin: Origin, column: str | None = None) -> Labels:
    """Sort the labels into actions. Refuse those that cannot be classes."""
    origin.require_rows(len(labels.positions))
    subject = origin.labels_in(column)
    fix = "Give each row's class." if column is None else "Name the column of classes with --label or label=."

    names = names_of(labels.values, verbatim=labels.verbatim)
    kept = np.array([name is not None for name in names])[labels.positions] if None in names else None
    rows = len(labels.positions) if kept is None else int(kept.sum())
    if problem := why_not_classes(set(names) - {None}, rows, counted(rows, "rows")):
        raise InputError(f"{subject} {problem}. {fix}")
    kept = rows_kept(kept, origin)
    actions, codes = sort_names(names, subject)
    if rows >= _ROWS_TO_TELL_IDS and 4 * len(actions) > rows:
        reading_log.info(
            "%s have %d values in only %d rows. Check that they are classes.", subject, len(actions), rows
        )
    return Labels(codes[labels.positions if kept is None else labels.positions[kept]], actions, kept)


def rows_kept(labelled: NDArray[np.bool_] | None, origin: Origin) -> NDArray[np.bool_] | None:
    """None if every row is labelled. Otherwise warns of those that are not."""
    if labelled is None or labelled.all():
        return None
    skipped = counted(int((~labelled).sum()), "rows")
    reading_log.warning("Left out %s with no label (first: %s).", skipped, origin.at(int(labelled.argmin())))
    return labelled


def sort_names(names: Sequence[Name], subject: str) -> tuple[tuple[str | int, ...], NDArray[np.int32]]:
    """The actions, and each name's position among them, which is -1 for None."""
    classes = set(names) - {None}
    whole = all(isinstance(name, int) for name in classes)
    action_of: dict[Name, Any] = {name: name if whole else str(name) for name in classes}
    actions = tuple(sorted(set(action_of.values())))
    note_near_duplicates(actions, subject)
    code_of = {action: code for code, action in enumerate(actions)}
    return actions, np.array([-1 if name is None else code_of[action_of[name]] for name in names], np.int32)


def names_of(values: Sequence[object], *, verbatim: bool = False) -> list[Name]:
    """Each distinct value in its one spelling, or None if it stands for no label."""
    values = [value.decode(errors="replace") if isinstance(value, bytes) else value for value in values]
    values = [tidy(value) if isinstance(value, str) else value for value in values]
    texts = {value for value in values if isinstance(value, str)}
    markers = {""} if verbatim else missing_markers(texts)
    # Among codes such as 007, 120 is a code too.
    coded = any(map(_CODE.fullmatch, texts))
    logical = {text.lower() for text in texts - markers} <= {"true", "false"}

    names: list[Name] = []
    for value in values:
        if not isinstance(value, str):
            names.append(_name_of_object(value))
        elif value in markers:
            names.append(None)
        elif not coded and len(value) <= _MOST_DIGITS and _NUMBER.fullmatch(value):
            names.append(_name_of_number(value))
        else:
            names.append(value.lower() if logical else value)
    return names


def _name_of_number(text: str) -> Name:
    if not 0 < abs(float(text)) < 10**_MOST_DIGITS:
        return 0 if float(text) == 0 else text
    exact = Decimal(text)
    return int(exact) if exact == int(exact) else float(exact)


def _name_of_object(value: object) -> Name:
    if isinstance(value, numbers.Integral | np.bool_):
        return int(value)
    if isinstance(value, float | np.floating | Decimal):
        if not math.isfinite(value):
            return None
        return int(value) if value == int(value) else float(str(value))
    # The last two are pandas' missing values, known by sight since pandas is optional.
    return None if value is None or str(value) in ("<NA>", "NaT") else str(value)


def why_not_classes(classes: set[Name], rows: int, among: str) -> str | None:
    if not classes:
        return "are all missing"
    if len(classes) == 1:
        return f"are all {quote(next(iter(classes)))}, and a choice needs two classes or more"
    spread = f"{len(classes):,} different values in {among}"
    fractions = [name for name in classes if isinstance(name, float)]
    if len(fractions) > _MOST_FRACTIONS or (fractions and 2 * len(classes) > rows):
        return f"look like a continuous measure, not classes: {spread}, such as {min(fractions)}"
    if len(classes) > max(0.9 * rows, _ROWS_TO_TELL_IDS - 1) or len(classes) > max(rows / 2, 1000):
        return f"look like ids or free text, not classes: {spread}, such as {quote(min(classes, key=str))}"
    if len(classes) > MAX_ACTIONS:
        return f"have {spread}, and the limit is {MAX_ACTIONS:,} actions"
    return None


def note_near_duplicates(actions: Sequence[str | int], subject: str, kind: str = "classes") -> None:
    """Log the first two names that differ only in case, spacing or a final full stop."""
    texts = [action for action in actions if isinstance(action, str)]
    by_key: dict[str, str] = {}
    for text in texts:
        twin = by_key.setdefault(fold(text).rstrip("."), text)
        if twin != text:
            reading_log.info(
                "%s include both %s and %s, taken as two %s.", subject, quote(twin), quote(text), kind
            )
            break

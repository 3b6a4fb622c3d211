"""Tags given as a column each, of 0 and 1."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onebit.datasets.labels import Distinct, Labels, names_of, rows_kept
from onebit.encoding.spelling import MISSING_AMONG_NUMBERS
from onebit.errors import InputError, quote
from onebit.files.origin import Origin, reading_log
from onebit.limits import MAX_ACTIONS
from onebit.text import counted

_MOST_SPELLINGS = 100
_YES = re.compile(r"(?i)1(?:,0+)?|true|yes|y|x")
_NO = re.compile(r"(?i)-1|0(?:,0+)?|false|no|n")


def of_columns(columns: Mapping[str, Distinct], origin: Origin) -> Labels:
    """Each column is a tag, called by the column's name."""
    actions = tuple(sorted(columns))
    marks = np.column_stack([_marks(columns[name], origin, name) for name in actions])
    if not (marks == 0).any():  # Where nothing says no, a blank does.
        return tagged(marks > 0, actions, origin)
    if (blank := marks.max(axis=0) < 0).any():
        raise InputError(
            f"{origin.name}: the label column {quote(actions[blank.argmax()])} is empty. Fill or remove it."
        )
    return tagged(marks > 0, actions, origin, marks.min(axis=1) >= 0)


def are_indicators(columns: Iterable[Distinct]) -> bool:
    """Whether the columns hold some yes, and otherwise only no and blanks."""
    found: set[int | None] = set()
    for column in columns:
        found.update(map(as_mark, names_of(column.values[:_MOST_SPELLINGS])))
        if None in found:
            return False
    return 1 in found


def of_matrix(matrix: Any, origin: Origin) -> Labels:
    """Each column of a dense or sparse matrix is a tag, called by the column's number."""
    from scipy.sparse import coo_array

    cells = coo_array(matrix.astype(np.float32) if matrix.dtype == np.float16 else matrix, copy=True)
    cells.sum_duplicates()
    if not (valid := np.isin(cells.data, (-1, 0, 1))).all():
        first = valid.argmin()
        place = origin.at(cells.row[first], int(cells.col[first]))
        raise InputError(
            f"{place}: the value is {cells.data[first]}, but a matrix of tags holds 0 and 1. "
            "For tags by name or number, give a list of them a row."
        )
    return tagged(cells.tocsr() > 0, tuple(range(cells.shape[1])), origin)


def tagged(
    marks: Any, actions: tuple[str | int, ...], origin: Origin, known: NDArray[np.bool_] | None = None
) -> Labels:
    """The Boolean matrix in the layout that compiled code trusts, without the rows that are not `known`."""
    from scipy.sparse import csr_array

    if not 2 <= len(actions) <= MAX_ACTIONS:
        raise InputError(
            f"{origin.name} has {counted(len(actions), 'tags')} to choose from. "
            f"Give from 2 to {MAX_ACTIONS:,}."
        )
    kept = rows_kept(known, origin)
    matrix: Any = csr_array(marks) if kept is None else csr_array(marks)[kept]
    if not matrix.nnz:
        raise InputError(f"{origin.name}: no row has any tag, so there is nothing to learn.")
    matrix.sort_indices()
    sizes = np.diff(matrix.indptr)
    if not sizes.all():
        reading_log.info("%s: kept %s with no tags.", origin.name, counted(int((sizes == 0).sum()), "rows"))
    elif sizes.max() == 1:
        reading_log.info(
            "%s is read as multilabel, though each row has one tag. For classes, give one label a row.",
            origin.name,
        )
    return Labels(matrix, actions, kept)


def as_mark(name: object) -> int | None:
    """1 for yes, 0 for no, -1 for missing, and None for anything else."""
    if name is None or str(name).lower() in MISSING_AMONG_NUMBERS:
        return -1
    return 1 if _YES.fullmatch(str(name)) else 0 if _NO.fullmatch(str(name)) else None


def _marks(column: Distinct, origin: Origin, name: str) -> NDArray[np.int8]:
    names = names_of(column.values)
    marks = [as_mark(each) for each in names]
    if None in marks:
        row = int(np.array([mark is None for mark in marks])[column.positions].argmax())
        raise InputError(
            f"{origin.at(row, name)}: {quote(names[column.positions[row]])} is not 0 or 1, as each of "
            "several label columns must be. Mend it, or choose the columns with --label or label=."
        )
    return np.array(marks, np.int8).take(column.positions)

"""The libsvm (SVMlight) format: a label or several with commas between, then index:value pairs."""

import re
from array import array
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from onebit.errors import InputError, quote
from onebit.files import matrices
from onebit.files.formats.libsvm_scanner import scan
from onebit.files.opening import File
from onebit.files.origin import Origin, check_width


class _Rows:
    """A file's rows. An `array` grows in place, so the values are never held twice."""

    def __init__(self, file: File) -> None:
        self.name = file.name
        self.indices, self.values = array("i"), array("d")
        self.starts, self.lines = array("q", [0]), array("q")
        self.labels: list[bytes] = []
        self._line = 1
        for text in file.lines():
            self._add(text)

    def _add(self, text: bytes) -> None:
        # The shortest pair takes four bytes with its space, and the shortest row two.
        indices, values = np.empty(len(text) // 4 + 1, np.int32), np.empty(len(text) // 4 + 1)
        row_ends, row_lines = np.empty((2, len(text) // 2 + 1), np.int64)
        labels, long_numbers = np.empty((2, len(text)), np.uint8)
        bad, lines, stored, rows, label_bytes, long_bytes = scan(
            np.frombuffer(text, np.uint8), indices, values, row_ends, row_lines, labels, long_numbers
        )
        if bad >= 0:
            raise _bad_token(text, bad, f"{self.name}, line {self._line + lines}")
        values = values[:stored]
        if long_bytes:
            values[np.isnan(values)] = list(map(float, long_numbers[:long_bytes].tobytes().split()))

        self.labels += labels[:label_bytes].tobytes().split(b" ")[:-1]
        self.starts.frombytes((row_ends[:rows] + len(self.values)).tobytes())
        self.lines.frombytes((row_lines[:rows] + self._line).tobytes())
        self.indices.frombytes(indices[:stored].view(np.uint8).data)
        self.values.frombytes(values.view(np.uint8).data)
        self._line += lines

    def matrix(self, first_index: int) -> Any:
        indices, starts = np.asarray(self.indices), np.asarray(self.starts)
        indices -= first_index
        if len(indices) < 2**31:  # SciPy would widen the indices to match.
            starts = starts.astype(np.int32)
        parts: Any = np.asarray(self.values), indices, starts
        return csr_array(parts, shape=(len(self.labels), int(indices.max(initial=0)) + 1))


def read_libsvm(file: File) -> tuple[Any, list[bytes], Origin, int]:
    """The sparse matrix, each row's label as written, the rows' lines, and the first index, 0 or 1."""
    rows = _Rows(file)
    if not rows.values:
        raise InputError(f"{file.name} has no index:value pairs. A libsvm line looks like '3 1:0.5 7:2'.")
    origin = Origin(file.name, np.asarray(rows.lines), "line")
    # The format counts features from 1, but some programs write them from 0.
    base = min(int(np.asarray(rows.indices).min()), 1)
    matrix = rows.matrix(base)
    if not matrix.has_canonical_format:
        matrix.sort_indices()
        _refuse_repeats(matrix, base, origin)
    return matrices.sparse(matrix, origin), rows.labels, origin, base


def libsvm_contexts(file: File) -> Any:
    """A column for each index from 0. Labels are not looked at: where unknown, they are usually all 0."""
    return _Rows(file).matrix(0)


def _refuse_repeats(matrix: Any, base: int, origin: Origin) -> None:
    repeats = np.setdiff1d(np.flatnonzero(np.diff(matrix.indices) == 0) + 1, matrix.indptr)
    if len(repeats):
        place = origin.at(matrices.row_of(matrix.indptr, repeats[0]))
        raise InputError(
            f"{place}: index {matrix.indices[repeats[0]] + base} occurs twice. Keep one of them."
        )


def _bad_token(text: bytes, start: int, place: str) -> InputError:
    token = re.split(rb"[ \t\n]", text[start : start + 200])[0].decode(errors="replace")
    label = text[text.rfind(b"\n", 0, start) + 1 : start].strip()
    if label.endswith(b","):
        return InputError(f"{place}: there is a space among the labels. Write them as in '1,2 7:0.5'.")
    if index := re.match("([0-9]+):", token):
        check_width(max(int(index[1]), 1), place)
    return InputError(
        f"{place}: {quote(token)} is not an index:value pair. "
        "Write a whole number, a colon and a finite number, as in 7:0.5."
    )

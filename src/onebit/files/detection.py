"""Which reader a file needs. Readers are imported on use, as each brings a large library."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from onebit.errors import InputError
from onebit.files.formats.vowpal_wabbit import is_vowpal_wabbit, not_a_table
from onebit.files.opening import File, damaged, open_file

if TYPE_CHECKING:
    from onebit.files.table import Table

Format = Literal["arff", "delimited", "json", "libsvm", "parquet", "workbook"]

_BY_SUFFIX: dict[str, Format] = {
    ".arff": "arff",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
    ".libsvm": "libsvm",
    ".svm": "libsvm",
    ".svmlight": "libsvm",
}
_BY_START: dict[Format, bytes] = {
    "arff": rb"(?i)(?:\s*+%.*+)*+\s*+@(?:relation|attribute)\s",
    "json": rb'\s*+(?:\[\s*+)?\{\s*+"',
    # Rows with a label and no features may come first.
    "libsvm": rb"(?:\s*+(?:#.*+|[-+.,0-9]++[ \t]*+(?=[\r\n])))*+\s*+(?:[^\s:;,]++(?:,[0-9]++)*+[ \t]++)?"
    rb"(?:qid:\w++[ \t]++)?(?:[0-9]++:[-+.0-9eE]++[ \t]*+)++(?:[#\r\n]|\Z)",
}


def table_in(path: Path) -> Table:
    with open_file(path) as file:
        return table_of(file, format_of(file))


def format_of(file: File) -> Format:
    if file.head.startswith(b"PAR1\x15") or (file.head and file.suffix == ".parquet"):
        return "parquet"
    if file.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return "workbook"
    if file.head and file.suffix == ".xlsx":
        raise damaged(file.name, "it does not start like a workbook")
    file.decode()
    if not file.head or file.head.isspace():
        raise InputError(f"{file.name} is empty.")
    if re.match(rb"(?i)\s*<(?:!doctype|html|\?xml)", file.head):
        raise InputError(
            f"{file.name} is a web page or XML, not a table. Download or export the data itself."
        )
    if file.head.startswith(b"version https://git-lfs"):
        raise InputError(f"{file.name} is a Git LFS pointer, not the data. Run 'git lfs pull'.")
    by_start = (kind for kind, pattern in _BY_START.items() if re.match(pattern, file.head))
    kind = _BY_SUFFIX.get(file.suffix) or next(by_start, "delimited")
    if kind == "delimited" and (file.suffix == ".vw" or is_vowpal_wabbit(file.head)):
        raise not_a_table(file.name)
    return kind


def table_of(file: File, kind: Format) -> Table:
    match kind:
        case "arff":
            from onebit.files.formats.arff import Arff

            return Arff(file).table()
        case "delimited":
            from onebit.files.formats.delimited import read_delimited

            return read_delimited(file)
        case "json":
            from onebit.files.formats.json_lines import read_json_lines

            return read_json_lines(file)
        case "parquet":
            from onebit.files.formats.parquet import read_parquet

            return read_parquet(file)
        case "workbook":
            from onebit.files.formats.workbook import read_workbook

            return read_workbook(file)
        case "libsvm":
            raise InputError(
                f"{file.name} is a libsvm file, which has no named columns. Give a table, such as CSV."
            )

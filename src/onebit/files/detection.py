"""Detecting a file's format. Readers are imported on use, as each brings a large library."""

from __future__ import annotations

import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from onebit.errors import InputError
from onebit.files.opening import File, damaged, open_file

if TYPE_CHECKING:
    from onebit.files.table import Table

# Each but "vw", which only `logs` reads, names a module in `formats`.
Format = Literal["arff", "delimited", "json_lines", "libsvm", "parquet", "vw", "workbook"]

_BY_SUFFIX: dict[str, Format] = {
    ".arff": "arff",
    ".json": "json_lines",
    ".jsonl": "json_lines",
    ".ndjson": "json_lines",
    ".libsvm": "libsvm",
    ".svm": "libsvm",
    ".svmlight": "libsvm",
}
_BY_START: dict[Format, bytes] = {
    "arff": rb"(?i)(?:\s*+%.*+)*+\s*+@(?:relation|attribute)\s",
    "json_lines": rb'\s*+(?:\[\s*+)?\{\s*+"',
    # Rows with a label and no features may come first.
    "libsvm": rb"(?:\s*+(?:#.*+|[-+.,0-9]++[ \t]*+(?=[\r\n])))*+\s*+(?:[^\s:;,]++(?:,[0-9]++)*+[ \t]++)?"
    rb"(?:qid:\w++[ \t]++)?(?:[0-9]++:[-+.0-9eE]++[ \t]*+)++(?:[#\r\n]|\Z)",
}

_VW_LINES = 20
# No header, and before the first bar only numbers, or `shared`, and perhaps the example's name.
_VW_EXAMPLE = re.compile(rb"\s*+(?:(?:shared|[-+.0-9][-+.0-9eE:,]*+)\s++)*+(?:(?<=\s)[^\s|]++|'[^\s|]*+)?\|")
# Several features after a bar, or one with its value.
_VW_FEATURES = re.compile(
    rb"\|(?:[^\s|]*+[ \t]++[^\s|]++[ \t]++[^\s|]|[^\s|]++ ++[^\s|]|[^|]*[^\s|]:[-+.0-9])"
)
# A label that only a bandit's log has. The seconds of a time of day have two digits.
_VW_BANDIT = re.compile(
    rb"\s*+(?:(?:ccb|slates) (?:shared|action|slot)\b[^|]*+|(?:ca )?(?:[^\s|:,;\"]++ ++)*+"
    rb"[^\s|:,;\"]++:[-+.0-9eE]++:[-+]?[0-9]?(?:\.[0-9]*+)?(?:[eE]-[0-9]++)?(?:\s[^|]*+)?)\|"
)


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
    if kind == "delimited" and (file.suffix == ".vw" or _is_vowpal_wabbit(file.head)):
        return "vw"
    return kind


def table_of(file: File, kind: Format) -> Table:
    if kind == "libsvm":
        raise InputError(
            f"{file.name} is a libsvm file, which has no named columns. Give a table, such as CSV."
        )
    if kind == "vw":
        raise InputError(
            f"{file.name} is in Vowpal Wabbit's text format. If it is a log of --cb or --cb_adf, give it to "
            "'onebit evaluate' or 'onebit train'. Convert labelled data to libsvm, CSV or JSON Lines. "
            "If it is a table separated by bars, give it a header line."
        )
    table: Table = import_module(f"onebit.files.formats.{kind}").read_table(file)
    return table


def _is_vowpal_wabbit(head: bytes) -> bool:
    """Rather than a table separated by bars."""
    lines = [line.rstrip() for line in head[: 2**16].splitlines()[:_VW_LINES] if line.strip()]
    if lines and b"|" in lines[0] and any(_VW_BANDIT.match(line[:1000]) for line in lines):
        return True
    examples = [line[:1000] for line in lines if not line.endswith(b"|")]
    return all(map(_VW_EXAMPLE.match, examples)) and any(map(_VW_FEATURES.search, examples))

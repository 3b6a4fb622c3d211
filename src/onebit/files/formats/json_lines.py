"""JSON Lines, and JSON files that hold one array of records."""

import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from onebit.errors import InputError, quote
from onebit.files.columns import too_deep
from onebit.files.opening import File
from onebit.files.origin import Origin
from onebit.files.records import table_of_records
from onebit.files.table import Table

_SPACE = re.compile(r"\s*")


def read_table(file: File) -> Table:
    found = list(_values(file.text().decode(), file.name))
    records = [value for _, value in found]
    origin = Origin(file.name, np.array([line for line, _ in found]), "line")
    if len(records) == 1 and isinstance(records[0], list):
        records = records[0]
        origin = Origin(file.name, np.arange(1, len(records) + 1), "record")
    for row, record in enumerate(records):
        if not isinstance(record, dict):
            raise InputError(
                f"{origin.at(row)}: {quote(record)} is not an object. "
                'Write each row like {"x": 1, "label": "a"}.'
            )
    return table_of_records(records, origin)


def _values(text: str, name: str) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its first line. A value may span lines, as pretty-printers leave it."""
    decoder = json.JSONDecoder(strict=False)
    line, start, end = 1, 0, 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{name}, line {line} starts a value that is not valid JSON "
                f"({error.msg}: line {error.lineno}, character {error.colno}). Mend or remove it."
            ) from None
        except RecursionError:
            raise too_deep(f"{name}, line {line}") from None
        except ValueError:
            raise InputError(
                f"{name}, line {line} holds a number with too many digits. Shorten it."
            ) from None
        yield line, value

"""Excel and OpenDocument workbooks."""

import logging

import fastexcel
import numpy as np
import polars as pl

from onebit.datasets.columns import anonymous
from onebit.datasets.files import File
from onebit.datasets.grid import SAMPLE_ROWS, find_layout, table_of
from onebit.datasets.origin import Origin
from onebit.datasets.table import Table
from onebit.errors import InputError, quote

_log = logging.getLogger(__name__)


def read_workbook(file: File) -> Table:
    """The largest visible sheet, since the others tend to be covers and notes."""
    try:
        book = fastexcel.read_excel(file.read())
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        ]
        sheet = max(sheets, key=lambda each: (each.visible == "visible", each.height * each.width))
        cells = sheet.to_polars()
        # As text, a number keeps only nine decimals.
        numbers = book.load_sheet(sheet.name, header_row=None, skip_rows=0, dtypes="float").to_polars()
    except (fastexcel.FastExcelError, pl.exceptions.PanicException, ValueError):
        raise InputError(
            f"{file.name} is not a readable workbook: it is damaged, cut short, locked "
            "or another kind of archive. Unpack it, or save it again as xlsx or CSV."
        ) from None
    if len(sheets) > 1:
        _log.info("%s: read sheet %s, the largest of %d.", file.name, quote(sheet.name), len(sheets))

    rows = np.arange(1, len(cells) + 1)
    header, start = find_layout(cells.head(SAMPLE_ROWS).fill_null("").rows(), Origin(file.name, rows))
    columns = [
        _exact(anonymous(text), anonymous(number))[start:]
        for text, number in zip(cells, numbers, strict=True)
    ]
    return table_of(header + [""] * (len(columns) - len(header)), columns, Origin(file.name, rows[start:]))


def _exact(text: pl.Series, number: pl.Series) -> pl.Series:
    rounded = text.cast(pl.Float64, strict=False) != number
    return number.cast(pl.String).zip_with(rounded.fill_null(False), text)

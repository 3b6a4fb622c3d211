"""Excel and OpenDocument workbooks."""

from datetime import timedelta
from functools import partial

import fastexcel
import numpy as np
import polars as pl

from onebit.errors import InputError, quote
from onebit.files.columns import anonymous
from onebit.files.grid import SAMPLE_ROWS, find_layout, table_of
from onebit.files.opening import File
from onebit.files.origin import Origin, reading_log
from onebit.files.table import Table

# A workbook stores dates, times and durations alike, as days since 1900. Few days are no date.
_LONGEST_DURATION = timedelta(days=3650)


def read_table(file: File) -> Table:
    """The largest visible sheet, since the others tend to be covers and notes."""
    try:
        book = fastexcel.read_excel(file.read())
        sheets = [
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in book.sheet_names
        ]
        sheet = max(sheets, key=lambda each: (each.visible == "visible", each.height * each.width))
        cells = sheet.to_polars()
        load = partial(book.load_sheet, sheet.name, header_row=None, skip_rows=0)
        # As text, a number keeps only nine decimals, and a time of day is a moment in 1899.
        numbers, spans = load(dtypes="float").to_polars(), load(dtypes="duration").to_polars()
    except (fastexcel.FastExcelError, pl.exceptions.PanicException, ValueError):
        raise InputError(
            f"{file.name} is not a readable workbook: it is damaged, cut short, locked "
            "or another kind of archive. Unpack it, or save it again as xlsx or CSV."
        ) from None
    if len(sheets) > 1:
        reading_log.info("%s: read sheet %s, the largest of %d.", file.name, quote(sheet.name), len(sheets))

    rows = np.arange(1, len(cells) + 1)
    header, start = find_layout(cells.head(SAMPLE_ROWS).fill_null("").rows(), Origin(file.name, rows))
    columns = [
        _with_times(_exact(anonymous(text), anonymous(number))[start:], anonymous(span)[start:])
        for text, number, span in zip(cells, numbers, spans, strict=True)
    ]
    return table_of(header + [""] * (len(columns) - len(header)), columns, Origin(file.name, rows[start:]))


def _exact(text: pl.Series, number: pl.Series) -> pl.Series:
    rounded = text.cast(pl.Float64, strict=False) != number
    return number.cast(pl.String).zip_with(rounded.fill_null(False), text)


def _with_times(text: pl.Series, spans: pl.Series) -> pl.Series:
    """Times and durations as 01:30:00, and dates as 2024-01-31, with a time if any has one."""
    if spans.is_null().all():
        return text
    if (spans < _LONGEST_DURATION).all():
        written = pl.Series(map(_clock, spans.dt.total_milliseconds()), dtype=pl.String)
    elif text.filter(spans.is_not_null()).str.ends_with(" 00:00:00").all():
        written = text.str.strip_suffix(" 00:00:00")
    else:
        return text
    return written.zip_with(spans.is_not_null(), text)


def _clock(milliseconds: int | None) -> str | None:
    if milliseconds is None:
        return None
    seconds, fraction = divmod(abs(milliseconds), 1000)
    clock = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{fraction:03}"
    return ("-" if milliseconds < 0 else "") + clock.removesuffix(".000")

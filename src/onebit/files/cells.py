"""Type inference for columns of text: numbers, booleans, dates, or just text."""

from collections import Counter
from collections.abc import Iterable, Mapping

import polars as pl

from onebit.encoding.literals import (
    MAY_BE_LITERAL,
    Amount,
    Mark,
    Moment,
    Spelling,
    in_utc,
    literal,
    spelling_shown,
)
from onebit.encoding.plain_cells import plain_amounts, plain_moments
from onebit.encoding.spelling import CODE, GROUPED, MISSING_AMONG_NUMBERS, missing_markers
from onebit.errors import InputError, quote
from onebit.files.origin import Origin, reading_log
from onebit.text import counted

_SAMPLE = 500
_COMMA_IN_NUMBER = r"^\W*[0-9][0-9.'\s]*,[0-9]"
_INFINITY = ("inf", "+inf", "-inf", "infinity", "+infinity", "-infinity")


def type_cells(
    cells: Mapping[str, pl.Series], origin: Origin, mark: Mark | None
) -> tuple[dict[str, pl.Series], dict[str, Spelling]]:
    """Type the columns together, since one column's 12,5 tells what another's 1.250 means."""
    plain = {}
    if not any(column.str.contains(_COMMA_IN_NUMBER).any() for column in cells.values()) and (
        mark or not _points_may_group(cells.values())
    ):
        plain = {name: numbers for name in cells if (numbers := _plain_numbers(cells[name])) is not None}
    columns = [_Cells(name, column, origin) for name, column in cells.items() if name not in plain]
    shown = {column.shown.decimal for column in columns} - {None}
    if shown == {","}:
        reading_log.info("%s: read the commas in numbers as decimal commas.", origin.name)
    if len(shown) == 1:
        mark = shown.pop()
    typed = plain | {column.name: column.typed(mark) for column in columns}
    spellings = dict.fromkeys(plain, Spelling(mark))
    return typed, spellings | {column.name: column.spelling for column in columns if column.spelling}


def _points_may_group(columns: Iterable[pl.Series]) -> bool:
    """Whether some numbers have a point, and each such point could mark thousands."""
    texts = (column.str.strip_chars() for column in columns)
    pointed = (text.filter(text.str.contains(r"^-?[0-9]*\.[0-9]+$")) for text in texts)
    grouped = [each.str.contains(f"^{GROUPED}$").all() for each in pointed if len(each)]
    return bool(grouped) and all(grouped)


def _plain_numbers(column: pl.Series) -> pl.Series | None:
    """A short cut for the common column of ordinary numbers and gaps."""
    numbers = column.cast(pl.Float64, strict=False)
    rest = column.filter(numbers.is_null()).drop_nulls()
    if len(rest) == column.count() or column.str.contains(f"^(?:{CODE}|[0-9]{{16,}})$").any():
        return None
    return numbers if rest.unique().str.to_lowercase().is_in(MISSING_AMONG_NUMBERS).all() else None


class _Cells:
    """One column. Its distinct spellings are judged once each, however many rows repeat them."""

    def __init__(self, name: str, column: pl.Series, origin: Origin) -> None:
        self.name, self.column, self.origin = name, column, origin
        self.title = f"{origin.name}: column {quote(name)}"
        text = pl.col("raw").str.normalize("NFC").str.replace_all("\xa0", " ").str.strip_chars()
        self.spellings = (
            column.drop_nulls()
            .to_frame("raw")
            .group_by("raw", maintain_order=True)
            .len("rows")
            .with_columns(text=text)
            .with_columns(missing=pl.col("text").str.to_lowercase().is_in(MISSING_AMONG_NUMBERS))
        )
        self.values = self.spellings.filter(~pl.col("missing"))
        texts = self.values["text"]
        self.codes = texts.filter(texts.str.contains(f"^{CODE}$"))
        # Beside fractions, 05 is only a padded number.
        self.coded = len(self.codes) > 0 and not texts.str.contains(r"^-?[0-9]+[.,][0-9]+$").any()
        candidates = not self.coded and _half(self.values, texts.str.contains(MAY_BE_LITERAL))
        self.meanings = (
            list(map(literal, texts.gather_every(len(texts) // _SAMPLE + 1))) if candidates else []
        )
        self.shown = spelling_shown(self.meanings)
        is_sample = 0 < len(self.meanings) < len(texts)
        self.plain = self._plain() if is_sample else None
        if is_sample and self.plain is None:
            self.meanings = list(map(literal, texts))
            self.shown = spelling_shown(self.meanings)
        self.spelling: Spelling | None = None
        """How it was written, once it has been read as amounts or dates."""

    def _plain(self) -> pl.Series | None:
        """All the values at once, if they are plainly written as a sample of them shows."""
        texts, first = self.values["text"], self.meanings[0]
        if isinstance(first, Moment):
            plain = plain_moments(texts, self.shown.day_first)
        elif isinstance(first, Amount) and self.shown.decimal:
            plain = plain_amounts(texts, self.shown.decimal, first.unit)
        else:
            return None
        return None if plain.has_nulls() else plain

    def typed(self, mark: Mark | None) -> pl.Series:
        if self.values.is_empty() and len(self.spellings) <= 1:
            return self.column.clear(len(self.column)).cast(pl.Float64)
        if self.plain is not None:
            first = self.meanings[0]
            self._spelled(self.shown._replace(unit=first.unit if isinstance(first, Amount) else None))
            return self._mapped(self.values, self.plain)
        lower = self.values["text"].str.to_lowercase()
        if len(lower) and lower.is_in(["true", "false"]).all():
            return self._mapped(self.values, lower == "true")
        if (numbers := self._numbers(mark)) is not None:
            return numbers
        if (dates := self._dates()) is not None:
            return dates
        if self.coded:
            reading_log.info(
                "%s holds codes such as %s, so it is read as categories.", self.title, quote(self.codes[0])
            )
        texts = self.spellings["text"]
        present = self.spellings.filter(~texts.is_in(list(missing_markers(set(texts.to_list())))))
        return self._mapped(present, present["text"])

    def _numbers(self, usual: Mark | None) -> pl.Series | None:
        amounts = [each if isinstance(each, Amount) else None for each in self.meanings]
        if not any(amounts):
            return None
        # A number in any unit but the commonest cannot be compared with the rest.
        units = Counter[str]()
        for amount, rows in zip(amounts, self.values["rows"], strict=True):
            if amount:
                units[amount.unit] += rows
        unit = units.most_common(1)[0][0]
        mark = self.shown.decimal or usual or "."
        numbers = pl.Series(
            [_under(mark, each) if each and each.unit in (unit, "") else None for each in amounts],
            dtype=pl.Float64,
        )
        numbers = numbers.scatter(
            self.values["text"].str.to_lowercase().is_in(_INFINITY).arg_true(), float("inf")
        )
        if not _half(self.values, numbers.is_not_null()):
            return None
        strays = self.values.filter(numbers.is_null())
        stray_rows = int(strays["rows"].sum())
        if stray_rows > max(2, int(self.values["rows"].sum()) / 10):
            reading_log.info("%s mixes numbers with words such as %s.", self.title, quote(strays["text"][0]))
            return None
        if self.shown.decimal is None:
            self._settle_marks(amounts, usual)
        if stray_rows:
            reading_log.warning(
                "%s holds numbers, except for %s, read as missing (first: %s at %s).",
                self.title,
                counted(stray_rows, "cells"),
                quote(strays["text"][0]),
                self._place(strays["raw"][0]),
            )
        self._spelled(Spelling(self.shown.decimal or usual, unit))
        return self._mapped(self.values, numbers)

    def _spelled(self, spelling: Spelling) -> None:
        self.spelling = spelling
        if spelling.unit:
            reading_log.info("%s is read as numbers, without the unit %s.", self.title, quote(spelling.unit))

    def _settle_marks(self, amounts: list[Amount | None], usual: Mark | None) -> None:
        """Warn or refuse where nothing in the column decides how to read 1,234 or 1.234."""
        differ = [bool(each and None not in each[:2] and each.point != each.comma) for each in amounts]
        either = self.values.filter(pl.Series(differ))
        unsure = either.filter(pl.col("text").str.contains(","))
        if len(unsure) and usual is None:
            raise InputError(
                f"{self._place(unsure['raw'][0], self.name)}: the comma in {quote(unsure['text'][0])} "
                "may mark decimals or thousands. Save the file with decimal points and ungrouped digits."
            )
        if len(unsure) and usual == ".":
            reading_log.info(
                "%s: read the comma in %s as marking thousands.", self.title, quote(unsure["text"][0])
            )
        if len(either) and usual is None:
            reading_log.warning(
                "%s: read %s as %s. If its point marks thousands, save the file with ungrouped digits.",
                self._place(either["raw"][0], self.name),
                quote(either["text"][0]),
                _under(".", amounts[differ.index(True)]),
            )

    def _dates(self) -> pl.Series | None:
        moments = [each for each in self.meanings if isinstance(each, Moment)]
        if not moments or len(moments) < len(self.meanings):
            return None
        dates = [each.read(self.shown) for each in moments]
        if None in dates or len({each.shows().day_first for each in moments} - {None}) > 1:
            reading_log.info(
                "%s has dates such as %s with no one clear order of day and month. Write them as 2024-01-31.",
                self.title,
                quote(self.values["text"][0]),
            )
            return None
        self.spelling = self.shown
        return self._mapped(
            self.values, pl.Series([in_utc(each) for each in dates if each], dtype=pl.Datetime("us"))
        )

    def _mapped(self, spellings: pl.DataFrame, meanings: pl.Series) -> pl.Series:
        return self.column.replace_strict(
            spellings["raw"], meanings, default=None, return_dtype=meanings.dtype
        )

    def _place(self, raw: str, column: str | None = None) -> str:
        return self.origin.at((self.column == raw).arg_true()[0], column)


def _under(mark: Mark, amount: Amount | None) -> float | None:
    return amount and (amount.point if mark == "." else amount.comma)


def _half(values: pl.DataFrame, chosen: pl.Series) -> bool:
    return 0 < values["rows"].sum() <= 2 * values["rows"].filter(chosen).sum()

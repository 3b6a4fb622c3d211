"""Parsing a string as a number, a date, a boolean, a vector or a missing value."""

import datetime as dt
import math
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from onebit.encoding.spelling import CODE, MISSING_AMONG_NUMBERS, NUMBER, tidy

Mark = Literal[".", ","]

LONGEST_LITERAL = 64
MAY_BE_LITERAL = r"(?i)^\W{0,4}(?:\d|inf)|^(?:\w{3,9},? )?\w{3,9}\.? \d"
"""Every amount and date matches this, and little other text does."""

_may_be_literal = re.compile(MAY_BE_LITERAL).match
_MOST_DIGITS = 15
"""A longer whole number is a name, such as a card's, and a float would lose its last digits."""
_FLAGS = {"true": True, "false": False, "yes": True, "no": False}
_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")
_CURRENCIES = "$\xa2-\xa5\u058f\u060b\u09f3\u0e3f\u17db\u20a0-\u20c0\ufdfc"
_AMOUNT = re.compile(
    rf"(?P<open>\()?(?P<sign>[+-])?(?P<currency>[{_CURRENCIES}])? ?(?P<late_sign>-)?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?\.?(?:[eE][+-]?[0-9]+)?)"
    rf"(?P<minus>-)? ?(?P<unit>[%{_CURRENCIES}]|(?:[^\W\d_]|°)(?:[^\W\d_]|/){{0,5}})?\)?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}(?:{grouping}[0-9]{{2,3}})*{grouping}[0-9]{{3}})"
        rf"(?:[{mark}][0-9]*)?(?:[eE].*)?"
    )
    for mark, grouping in ((".", "[,' ]"), (",", "[.' ]"))
}
_WITHOUT_GROUPS = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_DURATION = re.compile(
    r"-?(?:([0-9]{1,5}) days?,? \+?)?([0-9]{1,6}):([0-5][0-9])(?::([0-5][0-9](?:\.[0-9]+)?))?"
)
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
# dateutil finds a date in almost anything, so it sees only what has a day, a month and a year.
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(?P<day>\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d"
    rf"|\d\d?(?:st|nd|rd|th)?[-/ ]{_MONTH}[-/, ]+\d\d(?:\d\d)?|{_MONTH} \d\d?(?:st|nd|rd|th)?,? \d{{4}})"
    r"(?:(?:T|,? )(?P<clock>\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?"
    r"(?: ?(?-i:Z|UTC|GMT)| ?[+-]\d\d(?::?\d\d)?)?))?",
    re.ASCII | re.IGNORECASE,
)


class Spelling(NamedTuple):
    """A field's format for numbers and dates. None is for what no value has shown yet."""

    decimal: Mark | None = None
    unit: str | None = None
    day_first: bool | None = None

    def filled(self, other: "Spelling") -> "Spelling":
        """With what it leaves open taken from another."""
        day_first = other.day_first if self.day_first is None else self.day_first
        return Spelling(
            self.decimal or other.decimal, other.unit if self.unit is None else self.unit, day_first
        )


class Amount(NamedTuple):
    """A number under each decimal mark, or None where the digits rule that mark out."""

    point: float | None
    comma: float | None
    unit: str = ""
    is_code: bool = False
    """Whether it has a leading zero, as a postcode may."""

    def shows(self) -> Spelling:
        mark: Mark | None = "," if self.point is None else "." if self.comma is None else None
        return Spelling(mark, self.unit or None)

    def read(self, spelling: Spelling) -> float | None:
        """None for 1,250 while the decimal mark is unknown. A lone point is then taken for it."""
        if self.point is None or self.comma is None:
            return self.comma if self.point is None else self.point
        if spelling.decimal is None:
            return self.point if abs(self.point) <= abs(self.comma) else None
        return self.point if spelling.decimal == "." else self.comma


class Moment(NamedTuple):
    """A date under each order of day and month, or None where it rules that order out."""

    day_first: dt.datetime | None
    month_first: dt.datetime | None

    def shows(self) -> Spelling:
        return Spelling(day_first=None if self.day_first and self.month_first else self.month_first is None)

    def read(self, spelling: Spelling) -> dt.datetime | None:
        """None for 02/01/2024 while the order is unknown."""
        if self.day_first is None or self.month_first is None or self.day_first == self.month_first:
            return self.day_first or self.month_first
        if spelling.day_first is None:
            return None
        return self.day_first if spelling.day_first else self.month_first


Meaning = Amount | Moment | bool | str | None


def literal(text: str) -> Meaning:
    """None marks a missing value, and mere text comes back as it is. A duration is an amount of seconds.

    >>> literal("$1,250.50").point, literal("0:01:30").point, literal("Yes"), literal("n/a"), literal("pro")
    (1250.5, 90.0, True, None, 'pro')
    """
    if len(text) > LONGEST_LITERAL:
        return text
    bare = text.strip() if text.isascii() else tidy(unicodedata.normalize("NFKC", text)).translate(_SIGNS)
    if (lower := bare.lower()) in MISSING_AMONG_NUMBERS:
        return None
    if lower in _FLAGS:
        return _FLAGS[lower]
    if not _may_be_literal(bare):
        return text
    return _amount(bare) or _moment(bare) or _duration(bare) or text


def spelling_shown(meanings: Iterable[Meaning]) -> Spelling:
    """The decimal mark and the order of day and month that most of these show."""
    shown = [each.shows() for each in meanings if isinstance(each, Amount | Moment)]
    points = sum((each.decimal == ".") - (each.decimal == ",") for each in shown)
    days = sum((each.day_first is True) - (each.day_first is False) for each in shown)
    return Spelling(None if not points else "." if points > 0 else ",", None, days > 0 if days else None)


def printed_numbers(text: str) -> list[float] | None:
    """A list of numbers as JSON, Python or NumPy prints it, which is how a CSV cell holds one."""
    if text.startswith("[") and text.endswith("]"):
        with suppress(ValueError):
            numbers = list(map(float, text[1:-1].replace(",", " ").split()))
            return None if any(map(math.isinf, numbers)) else numbers
    return None


def in_utc(moment: dt.datetime) -> dt.datetime:
    """With no time zone. One that has none is taken as it stands."""
    return moment.replace(tzinfo=None) - (moment.utcoffset() or dt.timedelta())


def _amount(text: str) -> Amount | None:
    parts = _AMOUNT.fullmatch(text)
    if parts is None:
        return None
    digits = parts["digits"]
    if len(digits) > _MOST_DIGITS and digits.isdigit():
        return None
    sign = -1.0 if parts["open"] or parts["late_sign"] or parts["minus"] or parts["sign"] == "-" else 1.0
    point, comma = (_number(digits, mark, sign) for mark in ".,")
    if point is None and comma is None:
        return None
    unit = (parts["currency"] or "") + (parts["unit"] or "")
    return Amount(point, comma, unit, text[0] == "0" and re.fullmatch(CODE, text) is not None)


def _number(digits: str, mark: str, sign: float) -> float | None:
    bare = digits.translate(_WITHOUT_GROUPS[mark])
    if not (digits.isdigit() or (_DIGITS[mark].fullmatch(digits) and re.fullmatch(NUMBER, bare))):
        return None
    return sign * number if math.isfinite(number := float(bare)) else None


def _duration(text: str) -> Amount | None:
    parts = _DURATION.fullmatch(text)
    if parts is None:
        return None
    days, hours, minutes, seconds = map(float, parts.groups("0"))
    sign, clock = -1 if text.startswith("-") else 1, (hours * 60 + minutes) * 60 + seconds
    # Python and pandas write -7 seconds as -1 day and 23:59:53.
    total = sign * days * 86_400 + clock if days else sign * clock
    return Amount(total, total)


def _moment(text: str) -> Moment | None:
    parts = _DATE.fullmatch(text)
    if parts is None:
        return None
    try:
        clock = _clock(parts["clock"]) if parts["clock"] else dt.time()
        days = _days(parts["day"])
        moment = Moment(*(dt.datetime.combine(day, clock) if day else None for day in days))
        for each in filter(None, moment):
            in_utc(each)  # Raises for an offset of a day or more, and at the ends of the calendar.
    except (ValueError, OverflowError):
        return None
    return moment


@lru_cache(maxsize=2**14)
def _days(text: str) -> tuple[dt.date | None, dt.date | None]:
    from dateutil.parser import parse

    numbers = re.fullmatch(r"(\d\d?)([-/.])(\d\d?)[-/.]\d+", text)
    if numbers is None:
        return (parse(text).date(),) * 2
    # Where months come first, dates are not written with points.
    orders = int(numbers[3]) <= 12, int(numbers[1]) <= 12 and numbers[2] != "."
    if not any(orders):
        raise ValueError(text)
    day_first, month_first = (
        parse(text, dayfirst=first).date() if fits else None
        for first, fits in zip((True, False), orders, strict=True)
    )
    return day_first, month_first


def _clock(text: str) -> dt.time:
    try:
        return dt.time.fromisoformat(text)  # A hundred times as fast as dateutil.
    except ValueError:
        from dateutil.parser import parse

        return parse(text).timetz()

"""The dates of an ARFF file, whose formats are those of Java's SimpleDateFormat."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from onebit.errors import InputError, quote

# A run of one letter is a field. Quotes enclose plain text.
_PART = re.compile(r"([A-Za-z])\1*|'[^']*'|%")
# By the whole run if it is here, and otherwise by its letter.
_DIRECTIVES = {
    "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f",
    "Z": "%z", "X": "%z", "z": "%Z", "%": "%%", "''": "'",
}  # fmt: skip


def date_parser(pattern: str, place: str) -> Callable[[str], datetime]:
    """Reads dates in that format, or in ISO 8601 if it is empty. Those with a time zone are given in UTC."""

    def directive(part: re.Match[str]) -> str:
        if found := _DIRECTIVES.get(part[0], _DIRECTIVES.get(part[0][0])):
            return found
        if part[1]:
            raise InputError(
                f"{place}: cannot read {quote(part[0])} in the date format {quote(pattern)}. "
                "Write the dates in a format such as yyyy-MM-dd HH:mm:ss."
            )
        return part[0][1:-1].replace("%", "%%")

    form = _PART.sub(directive, pattern)
    # With no year, Java counts from 1970 and Python from 1900.
    year, year_form = ("", "") if "%y" in form.lower() else ("1970 ", "%Y ")

    def parse(text: str) -> datetime:
        try:
            moment = (
                datetime.strptime(year + text, year_form + form) if form else datetime.fromisoformat(text)
            )
            return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
        except (ValueError, OverflowError, re.error):
            raise ValueError(
                f"{quote(text)} is not a date in the format {quote(pattern or 'yyyy-MM-ddTHH:mm:ss')}. "
                "Mend it, or the format in the header."
            ) from None

    return parse

"""Type inference for one field of a context, and the features that its values become."""

import datetime as dt
import re
import zlib
from contextlib import suppress
from typing import Any, Literal, NamedTuple, Self, get_args

from onebit.encoding.literals import LONGEST_LITERAL, Amount, Meaning, Moment, Spelling, in_utc, literal
from onebit.encoding.names import INSIDE, LIGHT, WORD, Named, text_names

Kind = Literal["number", "date", "flag", "category", "text", "vector"]
Scalar = float | bool | dt.datetime | str

EPOCH, DAY = dt.datetime(1970, 1, 1), dt.timedelta(days=1)
CALENDAR = ("month", "weekday", "hour")

_PROVISIONAL_VALUES = 16
"""A field that began with a string such as "404" or "no" is text after all if text comes this soon."""
_REPEAT_CHECK, _REPEAT_CHECK_OF_ID = 256, 1024
"""How many whole numbers it takes to tell whether they repeat. Till then they count as categories."""
_FEWEST_REPEATS, _FEWEST_REPEATS_OF_ID = 16, 4
_LARGEST_COUNT = 100
"""Counts, ages and percentages reach this low. As categories they drown the other numbers of a row."""
_LARGEST_PRICE, _MOST_SMALL_CODES = 2100, 32
"""Prices and years stay this low, and take more values than codes of their size do."""
_ID = re.compile(
    r"(?i:(?:^|[\W_])(?:id|code|sku|zip|plz)|(?:user|item|zip|post|postal)(?:id|code)|postal"
    r"|^(?:user|customer|account|item|product|store|shop))$|[a-z](?:Id|ID|Code)$"
)
_LONG = re.compile("[0-9]{16,64}")
_SHORT_FLAGS: dict[object, bool] = {1.0: True, 0.0: False, "t": True, "f": False, "y": True, "n": False}
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
_MISMATCH = {"date": "is not a date", "flag": "is not true or false", "vector": "is not a list of numbers"}


class Field(NamedTuple):
    kind: Kind
    """A category is a whole number that also names something, as an id does."""
    spelling: Spelling = Spelling()
    provisional_for: int = 0
    """For how many more values the kind is provisional: any text among them makes it text."""
    repeat_check_for: int = 0
    """How many more values will settle whether a category's numbers repeat."""
    hashes: frozenset[int] = frozenset()
    """The hashes of the numbers that the check for repeats has seen."""
    like_id: bool = False
    """Whether its name, or digits given as a string, suggest a code."""
    has_large: bool = False
    width: int = 0
    """A vector's length."""
    decade: int = 2020
    """The first date's decade, which tells a spreadsheet's count of days from one since 1970."""
    from_format_1: bool = False
    """Whether it is from a model file that kept no spellings, and so takes whatever that model took."""

    @classmethod
    def first(cls, path: str, value: Scalar, *, guess: bool) -> Self | None:
        """The field that a first value suggests, before `after` has seen it. None if it is missing.

        Without `guess`, a number is a category only if it looks like a code.
        """
        meaning = _meaning(value)
        if meaning is None:
            return None
        provisional_for = _PROVISIONAL_VALUES if isinstance(value, str) else 0
        if isinstance(meaning, Amount):
            spelling = Spelling(unit=meaning.unit)
            if _ID.search(path) or (isinstance(value, str) and value.isdigit()):
                return cls("category", spelling, provisional_for, _REPEAT_CHECK_OF_ID, like_id=True)
            if guess and (meaning.point is None or meaning.point > _LARGEST_COUNT):
                return cls("category", spelling, provisional_for, _REPEAT_CHECK)
            return cls("number", spelling, provisional_for)
        if isinstance(meaning, str):
            return cls("text")
        if isinstance(meaning, Moment):
            return cls(
                "date", provisional_for=provisional_for, decade=next(filter(None, meaning)).year // 10 * 10
            )
        return cls("flag", provisional_for=provisional_for)

    @property
    def settled(self) -> bool:
        return not (self.provisional_for or self.repeat_check_for)

    @property
    def calendar_value(self) -> float:
        return 1.0 if self.from_format_1 and self.kind == "date" else LIGHT

    def after(self, value: Scalar) -> Self:
        """The field once it has learned from this value."""
        meaning, field = _meaning(value), self
        if meaning is None:
            return self
        if self.kind == "text" and type(value) is float and not (value.is_integer() or self.from_format_1):
            return type(self)("number", Spelling(unit=""))  # Its first value was a word such as "unknown".
        if self.provisional_for:
            is_text = isinstance(meaning, str) and not (self.kind == "flag" and meaning in _SHORT_FLAGS)
            field = type(self)("text") if is_text else self._replace(provisional_for=self.provisional_for - 1)
        if isinstance(meaning, Amount | Moment) and isinstance(value, str):
            spelling = field.spelling.filled(meaning.shows()._replace(unit=None))
            field = field if spelling == field.spelling else field._replace(spelling=spelling)
        if isinstance(meaning, Amount) and field.kind in ("number", "category") and not field.from_format_1:
            if meaning.is_code:
                return field.settled_as("category")
            if field.repeat_check_for and (number := meaning.read(field.spelling)) is not None:
                return field.after_number(number)
        return field

    def features(
        self, path: str, value: Scalar, column_spelling: Spelling | None
    ) -> tuple[Named, str | None]:
        """The value's features, and what is wrong with it if it does not fit the field."""
        if column_spelling:
            spelling = column_spelling.filled(self.spelling)._replace(unit=self.spelling.unit)
            return self._replace(spelling=spelling).features(path, value, None)
        meaning = _meaning(value)
        if self.kind == "flag" and not isinstance(meaning, bool):
            short = meaning.lower() if isinstance(meaning, str) else getattr(meaning, "point", None)
            meaning = _SHORT_FLAGS.get(short, meaning)
        elif self.kind in ("number", "category") and isinstance(meaning, str) and _LONG.fullmatch(meaning):
            meaning = _meaning(float(meaning))
        elif self.kind == "text" and type(value) is int:
            meaning = literal(str(value))
        named, fault = self._read(path, meaning)
        if self.kind == "text":
            fault = "is unlike the earlier values" if isinstance(value, bool) else None
        elif meaning is None or named:
            return named, fault
        return named | self.words(path, _as_text(value)), fault and f"{fault}, so it is taken as text"

    def words(self, path: str, text: str) -> Named:
        return text_names(path, text, LONGEST_LITERAL) if self.from_format_1 else text_names(path, text)

    def to_json(self) -> dict[str, Any]:
        given = {name: value for name, value in self._asdict().items() if value != _BLANK.get(name)}
        return given | ({"hashes": sorted(self.hashes)} if self.hashes else {})

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> Self:
        field = cls(**saved)
        decimal, unit, _ = spelling = Spelling(*field.spelling)
        counts = field.provisional_for, field.repeat_check_for, field.width, field.decade
        if not (
            field.kind in get_args(Kind)
            and decimal in (".", ",", None)
            and isinstance(unit, str | None)
            and all(type(count) is int and count >= 0 for count in counts)
        ):
            raise ValueError("a field is not described rightly")
        return field._replace(spelling=spelling, hashes=frozenset(field.hashes))

    def after_number(self, number: float) -> Self:
        # Few bits, so that a model file does not give the numbers away.
        hashes = self.hashes | {zlib.crc32(repr(number).encode()) >> 12}
        has_large = self.has_large or number > _LARGEST_PRICE
        is_measure = number <= _LARGEST_COUNT or (not has_large and len(hashes) > _MOST_SMALL_CODES)
        if not number.is_integer() or (is_measure and not self.like_id):
            return self.settled_as("number")
        if self.repeat_check_for > 1:
            return self._replace(
                repeat_check_for=self.repeat_check_for - 1, hashes=hashes, has_large=has_large
            )
        most = (
            _REPEAT_CHECK_OF_ID - _FEWEST_REPEATS_OF_ID if self.like_id else _REPEAT_CHECK - _FEWEST_REPEATS
        )
        return self.settled_as("category" if len(hashes) <= most else "number")

    def settled_as(self, kind: Kind) -> Self:
        ended = type(self)(kind, self.spelling, self.provisional_for)
        return self if ended == self else ended

    def _read(self, path: str, meaning: Meaning) -> tuple[Named, str | None]:
        """The value's features and its fault. With no features, the caller takes it as text."""
        numeric = self.kind in ("number", "category")
        mismatch = _MISMATCH.get(self.kind, "is not a number")
        if meaning is None:
            return {}, None
        if isinstance(meaning, bool):
            if self.kind == "flag":
                return {path + WORD + str(meaning).lower(): 1.0}, None
            return self._read(path, _meaning(float(meaning))) if numeric else ({}, mismatch)
        if isinstance(meaning, Moment):
            if (moment := meaning.read(self.spelling)) is None:
                return {}, "may have its day or its month first, unlike 2024-01-31"
            fits = self.kind == "date" or (numeric and self.from_format_1)
            return (self._date_names(path, moment), None) if fits or self.kind == "text" else ({}, mismatch)
        if isinstance(meaning, str):
            return {}, None if self.kind == "category" and not self.repeat_check_for else mismatch
        if (number := meaning.read(self.spelling)) is None:
            return {}, "has a comma that may mark decimals or thousands"
        if self.kind == "date":
            moment = None if meaning.unit else _numbered_date(number, self.decade)
            return ({}, mismatch) if moment is None else (self._date_names(path, moment), None)
        if not self._takes_unit(meaning.unit):
            return {}, f"is not in the earlier values' unit ({self.spelling.unit or 'none'})"
        named = {path: number}
        if self.kind == "category" and number.is_integer():
            named[f"{path}{WORD}{number:.0f}"] = 1.0
        return named, None if numeric else mismatch

    def _takes_unit(self, unit: str) -> bool:
        """A currency's sign says nothing against bare numbers, where kg or % might."""
        own = self.spelling.unit
        if not unit or (own is None and self.kind != "text") or unit.casefold() == (own or "").casefold():
            return True
        return not own and len(unit) == 1 and not unit.isalpha() and unit not in "%°"

    def _date_names(self, path: str, moment: dt.datetime) -> Named:
        """Its trend, in days since 1970, and the parts that come round again."""
        utc = in_utc(moment)
        clock = moment if self.from_format_1 else utc
        parts = zip(CALENDAR, (clock.month, clock.isoweekday(), clock.hour), strict=True)
        named = {calendar_name(path, part, number): self.calendar_value for part, number in parts}
        return {path: (utc - EPOCH) / DAY} | named


_BLANK = Field._field_defaults


def _meaning(value: Scalar) -> Meaning:
    if isinstance(value, str):
        return literal(value)
    if isinstance(value, dt.datetime):
        return Moment(value, value)
    return value if isinstance(value, bool) else Amount(float(value), float(value))


def calendar_name(path: str, part: str, number: int) -> str:
    return f"{path}{INSIDE}{part}{WORD}{number}"


def iso_text(moment: dt.datetime) -> str:
    return moment.isoformat().removesuffix("T00:00:00")


def _as_text(value: Scalar) -> str:
    if isinstance(value, dt.datetime):
        return iso_text(value)
    return value if isinstance(value, str) else str(value).lower().removesuffix(".0")


def _numbered_date(number: float, decade: int) -> dt.datetime | None:
    """Days since 1970 or a spreadsheet's serial number, 20240131, or seconds or milliseconds since 1970."""
    if abs(number) < 1e5:
        since = dt.timedelta(seconds=round(number * DAY.total_seconds()))
        return min(EPOCH + since, _SPREADSHEET_EPOCH + since, key=lambda moment: abs(moment.year - decade))
    if 1e7 < number < 1e8:
        with suppress(ValueError):
            return dt.datetime.fromisoformat(f"{number:.0f}")
    if 1e8 <= number < 1e13:
        return EPOCH + dt.timedelta(seconds=number if number < 1e10 else number / 1000)
    return None

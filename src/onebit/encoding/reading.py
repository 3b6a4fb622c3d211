"""From a context's fields to features by name. It keeps what earlier contexts showed of each field."""

import difflib
import logging
import math
import sys
from collections.abc import Container, Iterable, Mapping
from typing import Any

import numpy as np

from onebit.encoding.contexts import Embedded, Numbers, Tag, leaves, vector
from onebit.encoding.fields import Field, Scalar
from onebit.encoding.literals import LONGEST_LITERAL, Spelling, literal, printed_numbers
from onebit.encoding.names import INSIDE, Named, gram_names, is_prose, outermost, shown
from onebit.encoding.spelling import fold
from onebit.encoding.vocabulary import LONGEST_NAME, MAX_NAMES
from onebit.errors import quote

LARGEST = sys.float_info.max
_REMEMBERED_VALUES = 2**12
_MOST_WARNINGS = 100
_LONGEST_LIST = 16
"""A longer list of numbers is an embedding, whose length should not change."""

_log = logging.getLogger(__name__)


class NamedRow:
    """A context's features by name, before they have columns, and the fields that it would add or change."""

    __slots__ = ("fields", "named", "vectors", "warnings")

    def __init__(self, named: Named) -> None:
        self.named = named
        self.vectors: dict[str, Numbers] = {}
        self.fields: dict[str, Field] = {}
        self.warnings: dict[str | None, str] = {}


class FieldReader:
    """The half of an encoder that knows nothing of columns.

    Args:
        bare: The field that a bare string is.
        guess_codes: Whether whole numbers that repeat are also categories, whatever their field is called.
        grams: Whether prose also gives character n-grams.
        names_vectors: Whether each number in a list gets a name, as any other feature.
    """

    def __init__(self, *, bare: str, guess_codes: bool, grams: bool, names_vectors: bool) -> None:
        self.bare, self.guess_codes, self.grams, self._names_vectors = bare, guess_codes, grams, names_vectors
        self.fields: dict[str, Field] = {}
        self._outermost: dict[str, None] = {}
        self._by_spelling: dict[str, str] = {}
        self._numeric: set[str] = set()
        """The fields in which a number is just that, for good."""
        self._values: dict[object, dict[object, Named]] = {}
        """Recent values of settled fields."""
        self._remembered = 0
        self._warned: set[str | None] = set()

    @property
    def top_fields(self) -> list[str]:
        """The keys that contexts have had."""
        return list(self._outermost)

    def read(self, context: Any, *, learn: bool) -> NamedRow:
        """A dict or a string. It changes nothing: `take` does."""
        if type(context) is not dict:
            context = self._as_dict(context)
        if context.keys() <= self._numeric and all_finite(context.values()):  # The loop's result, sooner.
            return NamedRow(context.copy())
        named: Named = {}
        row, numeric, values = NamedRow(named), self._numeric, self._values
        for key, value in context.items():
            kind = type(value)
            if kind is float or kind is int:
                if key in numeric and -LARGEST < value < LARGEST:
                    named[key] = value
                    continue
            elif kind is not str and kind is not bool:
                if value is not None:
                    self.add(row, self.field_for(str(key), context), value, learn=learn)
                continue
            if key in values and (known := values[key].get(value)) is not None:
                named |= known
            else:
                self.add(row, self.field_for(str(key), context), value, learn=learn)
        if row.fields:
            self._check_any_known(row, context)
        return row

    def field_for(self, key: str, others: Container[object]) -> str:
        """A new key is a known field if it differs only in case or spacing, and does not stand beside it."""
        if key in self.fields or key in self._outermost:
            return key
        known = self._by_spelling.get(_loosely(key), key)
        return key if known in others else known

    def add(
        self, row: NamedRow, path: str, value: Any, *, learn: bool, spelling: Spelling | None = None
    ) -> None:
        """Read one field's value. `spelling` is what its table shows, which overrules the field's own."""
        if isinstance(value, str | bool) or (type(value) in (float, int) and -LARGEST < value < LARGEST):
            self._add_scalar(row, path, value, learn, spelling)
        elif type(value) is np.ndarray and (numbers := vector(path, value)) is not None:
            self._add_vector(row, path, numbers)
        elif value is not None:
            for inner, leaf in leaves(path, value):
                if isinstance(leaf, Numbers):
                    self._add_vector(row, inner, leaf)
                elif isinstance(leaf, Tag):
                    words = self._field(row, inner, Field("text")).words(inner, leaf.text)
                    row.named |= self._with_grams(inner, leaf.text, words)
                else:
                    self._add_scalar(row, inner, leaf, learn, spelling)

    def take(self, row: NamedRow, *, learn: bool) -> None:
        """Log a row's warnings, once a field. With `learn`, keep what it showed of its fields."""
        for path, fault in row.warnings.items():
            self._warn(path, fault)
        if learn:
            self.set_fields(row.fields)

    def set_fields(self, fields: Mapping[str, Field]) -> None:
        for path, field in fields.items():
            if path in self.fields:
                self._values.pop(path, None)
            elif len(self.fields) >= MAX_NAMES or len(path) > LONGEST_NAME:
                continue
            else:
                self._outermost[outer := outermost(path)] = None
                self._by_spelling.setdefault(_loosely(outer), outer)
            self.fields[path] = field
            is_numeric = field.kind == "number" and field.settled
            (self._numeric.add if is_numeric else self._numeric.discard)(path)

    def respell(self, spellings: Mapping[str, Spelling]) -> None:
        """Say how a file wrote the fields whose values came here already typed."""
        known = {path: field for path in spellings if (field := self.fields.get(path))}
        self.set_fields(
            {
                path: field._replace(spelling=spellings[path].filled(field.spelling))
                for path, field in known.items()
            }
        )

    def is_numeric(self, path: str) -> bool:
        """Whether each number in this field gives one entry, itself, and teaches the encoder nothing."""
        return path in self._numeric

    def _as_dict(self, context: Any) -> dict[Any, Any]:
        context = context.context if type(context) is Embedded else context
        return context if type(context) is dict else {self.bare: context}

    def _field(self, row: NamedRow, path: str, otherwise: Field) -> Field:
        return self.fields.get(path) or row.fields.setdefault(path, otherwise)

    def _add_scalar(
        self, row: NamedRow, path: str, value: Scalar, learn: bool, spelling: Spelling | None
    ) -> None:
        if path in self._numeric and type(value) in (float, int) and not spelling:
            row.named[path] = value  # type: ignore[assignment]
            return None
        before = field = self.fields.get(path)
        if isinstance(value, str):
            if field and field.kind == "text":
                if isinstance(literal(value), str):
                    row.named |= self._remember(
                        path, value, self._with_grams(path, value, field.words(path, value))
                    )
                    return None
            elif numbers := vector(path, printed_numbers(value) or ()) if value[:1] == "[" else None:
                return self._add_vector(row, path, numbers)
        if field is None:
            field = Field.first(path, value, guess=self.guess_codes)
            if field is None:
                return None
            field = field._replace(spelling=spelling.filled(field.spelling)) if spelling else field
        elif learn and spelling and not field.from_format_1:
            field = field._replace(spelling=field.spelling.filled(spelling))
        if learn:
            field = field.after(value)
        if field != before:
            row.fields[path] = field
        named, fault = field.features(path, value, spelling)
        if field.kind == "text" and isinstance(value, str) and isinstance(literal(value), str):
            named = self._with_grams(path, value, named)
        row.named |= named
        if fault and before:
            row.warnings[path] = f"In the field {shown(path)}, {quote(value)} {fault}."
        elif field is before and field.settled and not spelling and field.kind in ("category", "flag"):
            self._remember(path, value, named)
        return None

    def _with_grams(self, path: str, text: str, words: Named) -> Named:
        return words | gram_names(text) if self.grams and is_prose(path, text) else words

    def _remember(self, path: str, value: Scalar, named: Named) -> Named:
        if not isinstance(value, str) or len(value) <= LONGEST_LITERAL:
            self._remembered += 1
            if self._remembered % _REMEMBERED_VALUES == 0:
                self._values.clear()
            self._values.setdefault(path, {})[value] = named
        return named

    def _add_vector(self, row: NamedRow, path: str, numbers: Numbers) -> None:
        field = self.fields.get(path) or self._field(row, path, Field("vector", width=numbers.width))
        if field.width != numbers.width and field.width > _LONGEST_LIST:
            row.warnings[path] = (
                f"The field {shown(path)} has {numbers.width:,} numbers, but at first it had {field.width:,}."
            )
        if self._names_vectors:
            items = zip(numbers.indices.tolist(), numbers.values.tolist(), strict=True)
            row.named |= {f"{path}{INSIDE}{place}": number for place, number in items}
        else:
            row.vectors[path] = numbers

    def _check_any_known(self, row: NamedRow, context: Mapping[Any, Any]) -> None:
        may_warn = self.fields and self.bare and None not in self._warned
        if may_warn and not any(self.field_for(str(key), ()) in self._outermost for key in context):
            row.warnings[None] = _unknown_fields(map(str, context), self.top_fields)

    def _warn(self, key: str | None, message: str) -> None:
        if key not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(key)
            _log.warning("%s This is said only once.", message)


def all_finite(values: Iterable[Any]) -> bool:
    """True only for finite, plain numbers. The sum of any others fails, or is of another type."""
    try:
        total = sum(values, 0.0)
    except (TypeError, ValueError, OverflowError):
        return False
    return type(total) is float and math.isfinite(total)


def _loosely(key: str) -> str:
    return fold(key.replace("_", " "))


def _unknown_fields(given: Iterable[str], known: list[str]) -> str:
    first, by_spelling = next(iter(given)), {name.casefold(): name for name in known[:10_000]}
    (nearest,) = difflib.get_close_matches(first.casefold(), by_spelling, 1, 0.0)
    return (
        "The model knows none of this context's fields. "
        f"The nearest to {quote(first)} is {quote(by_spelling[nearest])}."
    )

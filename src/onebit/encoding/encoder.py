"""Encodes a context as a row of features. It is saved with the model, so training and serving agree."""

import difflib
import logging
import math
import sys
from collections.abc import Callable, Collection, Container, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from onebit.encoding.contexts import Embedded, Numbers, Parsed, Tag, leaves, prose_of, vector
from onebit.encoding.descriptions import Descriptions, checked_texts
from onebit.encoding.embedder import Embedder, open_embedder
from onebit.encoding.fields import Field, Scalar
from onebit.encoding.literals import LONGEST_LITERAL, Spelling, literal, printed_numbers
from onebit.encoding.names import INSIDE, SHARED, Named, gram_names, is_prose, outermost, shown
from onebit.encoding.spelling import fold
from onebit.encoding.vocabulary import LONGEST_NAME, MAX_NAMES, Vocabulary
from onebit.engine.arrays import Indices
from onebit.engine.rows import PackedRawRow
from onebit.engine.state import State
from onebit.errors import InputError, quote

_INDEX, _DOUBLE = np.dtype(np.int32), np.dtype(np.float64)
_LARGEST = sys.float_info.max
_NUMBER_TYPES = frozenset((float, int))
_NO_VECTOR = np.empty(0, np.float32)
_REMEMBERED_VALUES = 2**12
_MOST_WARNINGS = 100
_LONGEST_LIST = 16
"""A longer list of numbers is an embedding, whose length should not change."""

Widen = Callable[[int], None] | None
"""Grows a model to so many columns. None means that the encoder is not to learn."""

_log = logging.getLogger(__name__)


class NamedRow:
    """A context's features by name, before they have columns, and the fields that it would add or change."""

    __slots__ = ("fields", "named", "vectors", "warnings")

    def __init__(self, named: Named) -> None:
        self.named = named
        self.vectors: dict[str, Numbers] = {}
        self.fields: dict[str, Field] = {}
        self.warnings: dict[str | None, str] = {}


class Encoder:
    """The first context settles whether columns go by position, at a fixed width, or by name.

    Args:
        bare: The field that a bare string is.
        guess_codes: Whether whole numbers that repeat are also categories, whatever their field is called.
        grams: Whether prose also gives character n-grams.
        embedder: It embeds a context's prose into the first columns.
    """

    def __init__(
        self,
        vocabulary: Vocabulary,
        *,
        bare: str = "text",
        guess_codes: bool = True,
        grams: bool = True,
        embedder: Embedder | None = None,
    ) -> None:
        self.vocabulary, self.bare, self.guess_codes, self.grams = vocabulary, bare, guess_codes, grams
        self.embedder, self.descriptions = embedder, Descriptions(vocabulary, embedder)
        places = range(embedder.width if embedder else 0)
        self.embedding_columns = np.array([vocabulary.item(SHARED, i, grow=True) for i in places], _INDEX)
        self.fields: dict[str, Field] = {}
        self.width: int | None = None
        self.first_index: int | None = None
        """What a libsvm file calls the first column, if the model learned from one."""
        self.unlearned: set[int] = set()
        """Columns that no update has touched. They would only dilute a prediction, and are left out."""
        self._outermost: dict[str, None] = {}
        self._by_spelling: dict[str, str] = {}
        self._numeric: set[str] = set()
        """The fields in which a number is just that, for good."""
        self._values: dict[object, dict[object, Named]] = {}
        """Recent values of settled fields."""
        self._remembered = 0
        self._warned: set[str | None] = set()

    def __len__(self) -> int:
        return len(self.vocabulary) if self.width is None else self.width

    @property
    def top_fields(self) -> list[str]:
        """The keys that contexts have had."""
        return list(self._outermost)

    def copy(self) -> Self:
        settings = {name: getattr(self, name) for name in ("bare", "guess_codes", "grams", "embedder")}
        other: Self = type(self)(self.vocabulary.copy(), **settings)
        other.width, other.first_index, other.unlearned = self.width, self.first_index, self.unlearned.copy()
        other._warned = self._warned
        other.descriptions.texts, other.descriptions.unwritten = (
            {**self.descriptions.texts},
            [*self.descriptions.unwritten],
        )
        other.set_fields(self.fields)
        return other

    def row(self, context: Parsed, widen: Widen = None) -> PackedRawRow:
        """With `widen`, the encoder takes in what is new. Without, that is left out and nothing changes.

        `widen` is told how many columns the model now needs, and may refuse before anything has changed.
        """
        if type(context) is Numbers:
            if context.width != self.width:
                self.check_form(context)
                if widen is None:
                    return np.empty(0, _INDEX), np.empty(0), math.nan
                widen(context.width)
                self.width = context.width
            return context.indices, context.values, 0.0
        if self.width is not None:
            self.check_form(context)
        if self.embedder is None:
            return self._place(self.read(context, learn=widen is not None), widen)
        (embedded,) = self.embedded([context])
        indices, values, absent = self._place(self.read(embedded, learn=widen is not None), widen)
        columns = self.embedding_columns[: len(embedded.vector)]
        return np.concatenate((indices, columns)), np.concatenate((values, embedded.vector)), absent

    def embedded(self, contexts: Sequence[Parsed]) -> list[Embedded]:
        """Each context with its embedding, for an encoder that has an embedder. It needs no lock."""
        assert self.embedder
        for context in contexts:
            self.check_form(context)
        texts = [prose_of(each) if isinstance(each, dict | str) else "" for each in contexts]
        vectors = iter(self.embedder.embed(list(filter(None, texts))) if any(texts) else ())
        return [
            Embedded(each, next(vectors) if text else _NO_VECTOR) if isinstance(each, dict | str) else each  # type: ignore[misc]
            for each, text in zip(contexts, texts, strict=True)
        ]

    def check_form(self, context: Parsed) -> None:
        if type(context) is not Numbers:
            if self.width is not None and self.read(context, learn=False).fields:
                raise InputError(
                    f"The context is a dict or text, but earlier ones were arrays of {self.width:,} numbers."
                )
        elif self.embedder:
            raise InputError("The context is an array, but an agent with an embedder takes dicts or text.")
        elif self.width not in (None, context.width):
            raise InputError(
                f"The context has {context.width:,} columns, but earlier ones had {self.width:,}."
            )
        elif self.fields or len(self.vocabulary):
            raise InputError("The context is an array, but earlier ones were dicts or text.")

    def read(self, context: Any, *, learn: bool) -> NamedRow:
        """A dict or a string. It changes nothing: `take` does."""
        if type(context) is not dict:
            context = context.context if type(context) is Embedded else context
            context = context if type(context) is dict else {self.bare: context}
        if context.keys() <= self._numeric and _all_finite(context.values()):  # The loop's result, sooner.
            return NamedRow(context.copy())
        named: Named = {}
        row, numeric, values = NamedRow(named), self._numeric, self._values
        for key, value in context.items():
            kind = type(value)
            if kind is float or kind is int:
                if key in numeric and -_LARGEST < value < _LARGEST:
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
        if row.fields and self.fields and self.bare:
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
        if isinstance(value, str | bool) or (type(value) in (float, int) and -_LARGEST < value < _LARGEST):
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

    def needed(self, row: NamedRow) -> int:
        """How many columns the model may need with this context."""
        widths = ((path, numbers.width) for path, numbers in row.vectors.items())
        return self.vocabulary.needed(row.named, widths)

    def known_row(self, row: NamedRow) -> PackedRawRow | None:
        """The row of what `read` gave, or None if learning it would change the encoder."""
        is_known = not row.vectors and self.vocabulary.known_columns(tuple(row.named)) is not None
        if row.fields or not (is_known or self.needed(row) == len(self)):
            return None
        return self._place(row, None)

    def _place(self, row: NamedRow, widen: Widen) -> PackedRawRow:
        vocabulary, grow, named, vectors = self.vocabulary, widen is not None, row.named, row.vectors
        indices = vocabulary.known_columns(tuple(named))
        if widen and (indices is None or (vectors and not vocabulary.has_vectors(vectors))):
            widen(self.needed(row))
        if row.fields or row.warnings:
            self.take(row, learn=grow)
        if indices is None or (self.unlearned and not grow):
            before, found = len(vocabulary), vocabulary.look_up(named, grow=grow)
            self.unlearned.update(range(before, len(vocabulary)))
            for column in () if grow else self.unlearned.intersection(found):
                del found[column]
            indices = np.fromiter(found, _INDEX, len(found))
            values = np.fromiter(found.values(), _DOUBLE, len(found))
        else:
            values = np.fromiter(named.values(), _DOUBLE, len(named))
        for path, numbers in vectors.items():
            block = vocabulary.vector(path, numbers, grow=grow)
            if len(indices):
                block = np.concatenate((indices, block[0])), np.concatenate((values, block[1]))
            indices, values = block
        return indices, values, math.nan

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

    def learned(self, columns: Indices) -> None:
        self.unlearned.difference_update(columns.tolist())

    def snapshot(self, prefix: str) -> tuple[dict[str, Any], State]:
        """Its description, and its arrays under names that start with `prefix`."""
        names = "bare", "guess_codes", "grams", "width", "first_index"
        description = {name: getattr(self, name) for name in names}
        description["embedder"] = self.embedder and {
            "name": self.embedder.name,
            "digest": self.embedder.digest,
        }
        description |= {"limit": self.vocabulary.limit, "reserved": self.vocabulary.fixed_reserve}
        description["descriptions"] = [[slot, *each] for slot, each in self.descriptions.texts.items()]
        description["has_grams"] = self.vocabulary.has_grams
        description["fields"] = {path: field.to_json() for path, field in self.fields.items()}
        arrays = self.vocabulary.arrays() | {"unlearned": np.array(sorted(self.unlearned), _INDEX)}
        return description, {prefix + name: array for name, array in arrays.items()}

    @classmethod
    def from_snapshot(cls, saved: dict[str, Any], arrays: State, prefix: str) -> Self:
        counts = [saved[name] for name in ("width", "first_index", "reserved") if saved[name] is not None]
        if not all(type(count) is int and count >= 0 for count in (saved["limit"], *counts)):
            raise ValueError("a count of columns is not a whole number")
        vocabulary = Vocabulary(saved["limit"], saved["reserved"])
        vocabulary.restore(arrays[prefix + "digests"], arrays[prefix + "shareable"])
        embedder = saved["embedder"] and _same_embedder(saved["embedder"])
        flags = {name: bool(saved[name]) for name in ("guess_codes", "grams")}
        encoder = cls(vocabulary, bare=str(saved["bare"]), embedder=embedder, **flags)
        if not np.array_equal(encoder.embedding_columns, np.arange(len(encoder.embedding_columns))):
            raise ValueError("the embedding does not have the first columns")
        for slot, name, texts in saved["descriptions"]:
            encoder.descriptions.add(slot, name, checked_texts(name, texts))
        vocabulary.has_grams = bool(saved["has_grams"])
        if vocabulary.has_grams:
            encoder.descriptions.unwritten.clear()
        encoder.width, encoder.first_index = saved["width"], saved["first_index"]
        encoder.unlearned = set(arrays[prefix + "unlearned"].tolist())
        encoder.set_fields({path: Field.from_json(each) for path, each in dict(saved["fields"]).items()})
        return encoder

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
        if self.vocabulary.fixed_reserve == 0:
            items = zip(numbers.indices.tolist(), numbers.values.tolist(), strict=True)
            row.named |= {f"{path}{INSIDE}{place}": number for place, number in items}
        else:
            row.vectors[path] = numbers

    def _check_any_known(self, row: NamedRow, context: Mapping[Any, Any]) -> None:
        if None not in self._warned and not any(
            self.field_for(str(key), ()) in self._outermost for key in context
        ):
            row.warnings[None] = _unknown_fields(map(str, context), self.top_fields)

    def _warn(self, key: str | None, message: str) -> None:
        if key not in self._warned and len(self._warned) < _MOST_WARNINGS:
            self._warned.add(key)
            _log.warning("%s This is said only once.", message)


def _same_embedder(saved: Mapping[str, Any]) -> Embedder:
    try:
        embedder = open_embedder(saved["name"])
    except InputError as error:
        raise InputError(f"{error} If it has moved, name it with embedder= or --embedder.") from None
    if embedder.digest != saved["digest"]:
        raise InputError(
            f"It learned with the embedder of digest {str(saved['digest'])[:12]}, but {embedder.name} has "
            f"{embedder.digest[:12]}, and would give other vectors. Name the first with embedder=."
        )
    return embedder


def _all_finite(values: Collection[Any]) -> bool:
    try:
        return _NUMBER_TYPES.issuperset(map(type, values)) and math.hypot(*values) < _LARGEST
    except OverflowError:
        return False


def _loosely(key: str) -> str:
    return fold(key.replace("_", " "))


def _unknown_fields(given: Iterable[str], known: list[str]) -> str:
    first, by_spelling = next(iter(given)), {name.casefold(): name for name in known[:10_000]}
    (nearest,) = difflib.get_close_matches(first.casefold(), by_spelling, 1, 0.0)
    return (
        "The model knows none of this context's fields. "
        f"The nearest to {quote(first)} is {quote(by_spelling[nearest])}."
    )

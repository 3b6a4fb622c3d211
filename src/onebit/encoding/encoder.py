"""Encodes a context as a row of features. It is saved with the model, so training and serving agree."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from onebit.encoding.contexts import Embedded, Numbers, Parsed, prose_of
from onebit.encoding.descriptions import Descriptions, checked_texts
from onebit.encoding.embedder import Embedder, open_embedder
from onebit.encoding.fields import Field
from onebit.encoding.literals import literal
from onebit.encoding.names import SHARED, gram_words, is_prose, is_short, words_of
from onebit.encoding.pieces import Piece, Pieces, Unplaced, entry
from onebit.encoding.reading import LARGEST, FieldReader, NamedRow, all_finite
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Indices
from onebit.engine.rows import PackedRawRow
from onebit.engine.state import State
from onebit.errors import InputError

_INDEX, _DOUBLE = np.dtype(np.int32), np.dtype(np.float64)
_SCALARS = frozenset((str, bool, int, float))
_NO_VECTOR = np.empty(0, np.float32)

Widen = Callable[[int], None] | None
"""Grows a model to so many columns. None means that the encoder is not to learn."""


class Encoder(FieldReader):
    """The first context settles whether columns go by position, at a fixed width, or by name.

    An `embedder` embeds a context's prose into the first columns. The other settings are a `FieldReader`'s.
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
        names_vectors = vocabulary.fixed_reserve == 0
        super().__init__(bare=bare, guess_codes=guess_codes, grams=grams, names_vectors=names_vectors)
        self.vocabulary, self._pieces = vocabulary, Pieces(vocabulary)
        self.embedder, self.descriptions = embedder, Descriptions(vocabulary, embedder)
        places = range(embedder.width if embedder else 0)
        self.embedding_columns = np.array([vocabulary.item(SHARED, i, grow=True) for i in places], _INDEX)
        self.width: int | None = None
        self.first_index: int | None = None
        """What a libsvm file calls the first column, if the model learned from one."""
        self.unlearned: set[int] = set()
        """Columns that no update has touched. They would only dilute a prediction, and are left out."""
        self._all_numbers: tuple[tuple[str, ...], Indices] = (), np.empty(0, _INDEX)
        """The keys and columns of the latest context that had only settled numbers."""

    def __len__(self) -> int:
        return len(self.vocabulary) if self.width is None else self.width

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
            return self._of_fields(context if type(context) is dict else self._as_dict(context), widen)
        (embedded,) = self.embedded([context])
        indices, values, absent = self._of_fields(self._as_dict(embedded), widen)
        columns = self.embedding_columns[: len(embedded.vector)]
        return np.concatenate((indices, columns)), np.concatenate((values, embedded.vector)), absent

    def number_columns(self, keys: Sequence[Any]) -> Indices | None:
        """None unless all are fields of settled numbers, whose values alone would then be a whole row."""
        if self.embedder or not (keys and self._numeric.issuperset(keys)):
            return None
        columns = self.row(dict.fromkeys(keys, 0.0))[0]
        return columns if columns.tolist() == list(map(self.vocabulary.known.get, keys)) else None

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

    def needed(self, row: NamedRow) -> int:
        """How many columns the model may need with this context."""
        widths = ((path, numbers.width) for path, numbers in row.vectors.items())
        return self.vocabulary.needed(row.named, widths)

    def known_row(self, row: NamedRow) -> PackedRawRow | None:
        """The row of what `read` gave, or None if learning it would change the encoder."""
        if row.fields or self.needed(row) != len(self):
            return None
        return self._joined([Unplaced(row.named)], row, None)

    def set_fields(self, fields: Mapping[str, Field]) -> None:
        super().set_fields(fields)
        for path in fields:
            self._pieces.values.pop(path, None)
            if path in self._all_numbers[0]:
                self._all_numbers = (), np.empty(0, _INDEX)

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

    def _of_fields(self, context: dict[Any, Any], widen: Widen) -> PackedRawRow:
        """What `read` would name, in columns. Values and words that were met before need no names."""
        keys, columns = self._all_numbers
        if tuple(context) == keys and all_finite(context.values()) and (widen or not self.unlearned):
            return columns, np.fromiter(context.values(), _DOUBLE, len(keys)), math.nan
        pieces: list[Piece] = []
        row, numbers, known, values = None, 0, self.vocabulary.known, self._pieces.values
        for key, value in context.items():
            kind = type(value)
            if (kind is float or kind is int) and key in self._numeric and key in known:
                if -LARGEST < value < LARGEST:
                    pieces.append(entry(known[key], value))
                    numbers += 1
                    continue
            elif kind in _SCALARS and key in values and (piece := values[key].get(value)) is not None:
                pieces.append(piece)
                continue
            if value is not None and not (kind is str and self._add_long_text(pieces, key, value)):
                row = row or NamedRow({})
                pieces.append(self._unplaced(row, self.field_for(str(key), context), value, widen))
        if row and row.fields:
            self._check_any_known(row, context)
        if numbers == len(context):
            self._all_numbers = tuple(context), np.fromiter(map(known.__getitem__, context), _INDEX, numbers)
        return self._joined(pieces, row, widen)

    def _add_long_text(self, pieces: list[Piece], path: str, text: str) -> bool:
        """Whether it is a string that gives just its words and their n-grams, in a field of text."""
        field = self.fields.get(path)
        if field is None or field.kind != "text" or field.from_format_1:
            return False
        if is_short(text, words := words_of(text)) or not isinstance(literal(text), str):
            return False
        pieces += map(self._pieces.words[path].__getitem__, words)
        if self.grams and is_prose(path, text):
            pieces += map(self._pieces.grams.__getitem__, gram_words(text, words))
        return True

    def _unplaced(self, row: NamedRow, path: str, value: Any, widen: Widen) -> Unplaced:
        row.named = {}
        self.add(row, path, value, learn=widen is not None)
        if type(value) in _SCALARS and value in self._values.get(path, ()):
            return Unplaced(row.named, self._pieces.values[path], value)
        return Unplaced(row.named)

    def _joined(self, pieces: list[Piece], row: NamedRow | None, widen: Widen) -> PackedRawRow:
        """`row` has what else the context showed: its vectors, warnings and changes of fields."""
        vocabulary, grow, vectors = self.vocabulary, widen is not None, row.vectors if row else {}
        if row or (joined := self._pieces.joined(pieces)) is None:
            new = self._pieces.new_names(pieces) if widen else []
            if widen and (new or not vocabulary.has_vectors(vectors)):
                widen(vocabulary.needed(new, ((path, numbers.width) for path, numbers in vectors.items())))
            if row:
                self.take(row, learn=grow)
            before = len(vocabulary)
            joined = self._pieces.placed(pieces, grow=grow)
            self.unlearned.update(range(before, len(vocabulary)))
        indices, values = joined
        if self.unlearned and not grow and (left_out := self.unlearned.intersection(indices.tolist())):
            kept = [column not in left_out for column in indices.tolist()]
            indices, values = indices[kept], values[kept]
        for path, numbers in vectors.items():
            block = vocabulary.vector(path, numbers, grow=grow)
            if len(indices):
                block = np.concatenate((indices, block[0])), np.concatenate((values, block[1]))
            indices, values = block
        return indices, values, math.nan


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

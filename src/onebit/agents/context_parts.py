"""The parts of a context that `explain` names: its numbers, categories and words."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from onebit.encoding.contexts import Embedded, Numbers, Parsed, Tag, leaves
from onebit.encoding.encoder import Encoder
from onebit.encoding.names import WORD, Named, dotted, gram_names, is_gram, is_prose, split
from onebit.encoding.reading import NamedRow
from onebit.engine.arrays import Indices

_NOBODY = -1
_LONGEST_REMEMBERED = 32


class ContextParts(NamedTuple):
    """Each part's field and word; and the columns that go when a part does, each with that part's number."""

    fields: list[str | int]
    words: list[str | None]
    columns: Indices
    owners: Indices


def parts_of(encoder: Encoder, context: Parsed) -> ContextParts:
    """All but the embedding."""
    if isinstance(context, Numbers):
        count = len(context.indices)
        return ContextParts(
            context.indices.tolist(), [None] * count, context.indices, np.arange(count, dtype=np.int32)
        )
    reading = encoder.read(context, learn=False)
    fields: list[str | int] = []
    words: list[str | None] = []
    owners: dict[str, Any] = {}
    numbers: dict[tuple[str, str | None], int] = {}
    grams = set(filter(is_gram, reading.named))
    # "Pro" gives both the word "pro" and the string "Pro", which are one reason to a reader.
    # So are a number and the category that it names.
    for name in reading.named:
        if name not in grams:
            path, word = split(name)
            is_number = path in reading.named
            owners[name] = part = numbers.setdefault(
                (path, None if is_number else word and word.casefold()), len(fields)
            )
            if part == len(fields):
                fields.append(dotted(path))
                words.append(None)
            words[part] = None if is_number else word
    if grams:
        owners |= _owners_of_grams(grams, reading.named, numbers, set(_prose_paths(encoder, context)))
    found: dict[int, Any] = encoder.vocabulary.look_up(owners, grow=False)
    blocks = [tuple(np.fromiter(each, np.int32, len(found)) for each in (found, found.values()))]
    blocks += _vector_parts(encoder, reading, fields)
    words += [None] * (len(fields) - len(words))
    columns, parts = blocks[0] if len(blocks) == 1 else map(np.concatenate, zip(*blocks, strict=True))
    owned = parts != _NOBODY
    return ContextParts(fields, words, columns[owned], parts[owned])


def _owners_of_grams(
    grams: set[str], named: Named, numbers: dict[tuple[str, str | None], int], prose: set[str]
) -> dict[str, int]:
    """An n-gram goes with its word, unless another word has it too."""
    owners: dict[str, int] = {}
    by_word: dict[str, int] = {}
    for (path, word), part in numbers.items():
        if word and path in prose and path + WORD + word in named:  # Not a short string as a whole.
            by_word.setdefault(word, part)
            for name in _remembered_grams(word) if len(word) <= _LONGEST_REMEMBERED else gram_names(word):
                owners[name] = _NOBODY if name in owners else part
    # In scripts without spaces each character is a word, and an n-gram spans several. It goes with the first.
    for name in grams.difference(owners):
        letters = split(name)[1] or ""
        owners[name] = next((by_word[each] for each in letters if each in by_word), _NOBODY)
    return owners


_remembered_grams = lru_cache(maxsize=2**14)(gram_names)


def _prose_paths(encoder: Encoder, context: Any) -> Iterator[str]:
    context = context.context if isinstance(context, Embedded) else context
    fields = context if isinstance(context, dict) else {encoder.bare: context}
    for key, value in fields.items():
        for path, leaf in leaves(encoder.field_for(str(key), fields), value):
            text = leaf.text if isinstance(leaf, Tag) else leaf
            if isinstance(text, str) and is_prose(path, text):
                yield path


def _vector_parts(encoder: Encoder, reading: NamedRow, fields: list[str | int]) -> Iterator[tuple[Any, ...]]:
    """The columns and the parts of each list of numbers. Their names are added to `fields`."""
    for path, numbers in reading.vectors.items():
        parts: Any = np.arange(len(fields), len(fields) + len(numbers.indices), dtype=np.int32)
        prefix = dotted(path)
        fields += [f"{prefix}.{place}" for place in numbers.indices.tolist()]
        yield encoder.vocabulary.vector(path, Numbers(numbers.indices, parts, numbers.width), grow=False)

"""The names and descriptions of actions, as rows that a context's prose can be compared with."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from onebit.encoding.embedder import Embedder
from onebit.encoding.names import gram_names, spaced
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Doubles, Indices, Singles
from onebit.errors import InputError, quote

MAX_DESCRIPTION = 100_000
"""Characters, for one action."""
_NAME_BESIDE_TEXTS, _GRAMS_BESIDE_EMBEDDING = 0.5, 0.4


class Prior(NamedTuple):
    """An action's description as a row. Its embedding has length 1, or else its n-grams."""

    action: int
    columns: Indices
    values: Doubles


class Descriptions:
    """What each action is called and how it is described, by slot."""

    def __init__(self, vocabulary: Vocabulary, embedder: Embedder | None) -> None:
        self.texts: dict[int, tuple[object, list[str]]] = {}
        self.unwritten: list[int] = []
        """The slots whose priors the model does not have yet."""
        self._vocabulary, self._embedder = vocabulary, embedder
        vocabulary.awaiting_prose = lambda: grams_of(self._unwritten_texts())

    @property
    def are_due(self) -> bool:
        return bool(self.unwritten) and (self._vocabulary.has_grams or self._embedder is not None)

    def add(self, slot: int, name: object, texts: list[str]) -> None:
        if texts or _has_letters(name):
            self.texts[slot] = name, texts
            self.unwritten.append(slot)

    def remove(self, slot: int) -> None:
        if self.texts.pop(slot, None) and slot in self.unwritten:
            self.unwritten.remove(slot)

    def columns_needed(self, *more: tuple[object, list[str]]) -> int:
        """For `take_priors`, with these names and texts too."""
        return self._vocabulary.needed(grams_of([*self._unwritten_texts(), *more]), ())

    def _unwritten_texts(self) -> list[tuple[object, list[str]]]:
        return [self.texts[slot] for slot in self.unwritten]

    def take_priors(self) -> list[Prior]:
        """The mean of each unwritten action's name and texts. Their n-grams get columns."""
        weighted = [_weighted(*each) for each in self._unwritten_texts()]
        texts = [text for each in weighted for text in each]
        vectors = dict(zip(texts, self._embedder.embed(texts), strict=True)) if self._embedder else {}
        self._vocabulary.admit_awaiting()
        slots, self.unwritten = self.unwritten, []
        return [self._prior(slot, each, vectors) for slot, each in zip(slots, weighted, strict=True)]

    def _prior(self, slot: int, weighted: dict[str, float], vectors: Mapping[str, Singles]) -> Prior:
        grams: defaultdict[int, float] = defaultdict(float)
        for text, weight in weighted.items():
            for name in (names := gram_names(text)):
                grams[self._vocabulary.column(name, grow=True)] += weight / math.sqrt(len(names))
        parts = [np.array(list(grams.values()))]
        if vectors:
            parts.append(np.array(list(weighted.values())) @ np.array([vectors[text] for text in weighted]))
        columns = np.array([*grams, *range(len(parts[1]) if vectors else 0)], np.int32)
        lengths = (_GRAMS_BESIDE_EMBEDDING, 1.0) if vectors else (1.0,)
        parts = [
            part * length / (np.linalg.norm(part) or 1.0) for part, length in zip(parts, lengths, strict=True)
        ]
        return Prior(slot, columns, np.concatenate(parts))


def checked_texts(name: object, description: object) -> list[str]:
    """A description as a list. None and a table's missing value are none."""
    if description is None or (isinstance(description, float) and math.isnan(description)):
        return []
    is_list = isinstance(description, Iterable) and not isinstance(description, str | bytes | Mapping)
    texts: list[Any] = list(description) if is_list else [description]  # type: ignore[call-overload]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(
            f"The description of {quote(name)} is a text or a list of texts, not {quote(description)}."
        )
    if sum(map(len, texts)) > MAX_DESCRIPTION:
        raise InputError(
            f"The description of {quote(name)} is longer than the limit of {MAX_DESCRIPTION:,} characters. "
            "Give many examples with teach."
        )
    texts = [str(text) for text in texts if text.strip()]
    return sorted(texts) if isinstance(description, set | frozenset) else texts


def grams_of(actions: Iterable[tuple[object, list[str]]]) -> list[str]:
    return list({name: None for each in actions for text in _weighted(*each) for name in gram_names(text)})


def _weighted(name: object, texts: list[str]) -> dict[str, float]:
    own = {spaced(str(name)): _NAME_BESIDE_TEXTS if texts else 1.0} if _has_letters(name) else {}
    return own | dict.fromkeys(texts, 1.0)


def _has_letters(name: object) -> bool:
    return isinstance(name, str) and any(map(str.isalpha, name))

"""Items' features as a caller gives them: for the catalogue, or as the candidates of one request."""

import copy
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from onebit.agents.actions import Name, check_name
from onebit.encoding.contexts import Embedded, Numbers, Parsed, check, parse, prose_of
from onebit.encoding.embedder import Embedder
from onebit.engine.arrays import Doubles, Singles
from onebit.errors import InputError, quote, suggest
from onebit.limits import MAX_ACTIONS

EMBEDDING_FIELD = "(embedding)"
_REMEMBERED_TEXTS = 4096
_PLAIN_NAMES = frozenset((str, int))


def as_context(features: object) -> object:
    """An action's features are a context, or a bare collection of tags."""
    if isinstance(features, np.ndarray) and features.ndim == 1 and features.dtype.kind in "OUT":
        features = features.tolist()  # As pandas reads a list of tags from Parquet.
    if isinstance(features, list | tuple | set | frozenset) and all(isinstance(tag, str) for tag in features):
        return {"": features} if features else None
    return features


def parse_features(name: object, features: object) -> Parsed:
    try:
        check(parsed := parse(as_context(features)))
    except InputError as error:
        raise refusal_of(name, error) from None
    return {} if isinstance(parsed, Numbers) and parsed.width == 0 else parsed


def refusal_of(name: object, error: InputError) -> InputError:
    return InputError(f"The features of {quote(name)} are read as a context would be. {error}")


def features_by_name(items: Any, argument: str) -> Mapping[Any, Any] | None:
    """None for a mere list of names. A pandas Series of strings or integers is one, whatever its index."""
    if isinstance(items, Mapping):
        return items
    if hasattr(items, "columns"):
        raise InputError(f"{argument} is a data frame. Give a mapping from each name to its features.")
    if not hasattr(items, "iloc") or not any(map(_is_collection, items)):
        return None
    if not items.index.is_unique:
        repeated = items.index[items.index.duplicated()].tolist()[0]
        raise InputError(f"The index of {argument} gives their names, and has {quote(repeated)} twice.")
    return {
        name: None if lacks else each for (name, each), lacks in zip(items.items(), items.isna(), strict=True)
    }


def _is_collection(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


class Candidates:
    """Those of one request. Make it outside an agent's lock."""

    __slots__ = "context", "embedded", "features", "matrix", "names"

    def __init__(self, given: object, texts: "ItemTexts", context: Any) -> None:
        self.context = context
        if (items := given if type(given) is dict else features_by_name(given, "candidates")) is None:
            raise InputError(
                f"candidates must map each name to its features, or to None, not {quote(given)}. "
                "To choose among actions of the catalogue, use allowed."
            )
        if not 0 < len(items) <= MAX_ACTIONS:
            raise InputError(f"candidates must have from 1 to {MAX_ACTIONS:,} names, not {len(items):,}.")
        names, values = list(items), list(items.values())
        self.names: list[Name] = names if set(map(type, names)) <= _PLAIN_NAMES else [*map(check_name, names)]
        self.matrix = None if texts.embedder else _as_matrix(values)
        """All their features, if each has an array of numbers. `features` is then empty."""
        self.features: list[Parsed] = []
        if self.matrix is None:  # A dict is checked when it is encoded.
            pairs = zip(names, values, strict=True)
            self.features = [
                each if type(each) is dict else parse_features(name, each) for name, each in pairs
            ]
        self.embedded = texts.embedded(self.names, self.features)

    def parts(self, size: int) -> Iterator[Self]:
        for start in range(0, len(self.names), size):
            part, within = copy.copy(self), slice(start, start + size)
            part.names, part.features = self.names[within], self.features[within]
            part.embedded = self.embedded[within]
            part.matrix = None if self.matrix is None else self.matrix[within]
            yield part

    def place_of(self, action: object) -> int:
        if (name := check_name(action)) not in self.names:
            raise InputError(f"{quote(name)} is not among the candidates. {suggest(name, self.names)}")
        return self.names.index(name)

    def by_name(self) -> dict[Name, Parsed]:
        features = self.features if self.matrix is None else map(parse, self.matrix)
        return dict(zip(self.names, features, strict=True))


def _as_matrix(values: list[Any]) -> Doubles | None:
    if type(values[0]) not in (np.ndarray, list) or len(set(map(type, values))) > 1:
        return None
    try:
        matrix = np.array(values)
    except ValueError:
        return None
    is_plain = matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "fiub" and np.isfinite(matrix).all()
    return matrix.astype(np.float64, copy=False) if is_plain else None


class ItemTexts:
    """Gives items' text its embedding as one more field. Candidates return, so recent ones are kept."""

    def __init__(self, embedder: Embedder | None) -> None:
        self.embedder = embedder
        self._recent: OrderedDict[str, Singles] = OrderedDict()

    def embedded(self, names: Sequence[object], features: list[Parsed]) -> list[Parsed]:
        """Features that are `Embedded` already bring their vector. It needs no lock."""
        if self.embedder is None:
            return features
        texts = [self._text(name, each) for name, each in zip(names, features, strict=True)]
        vectors = {text: self._recent.get(text) for text in texts if text}
        if new := [text for text, vector in vectors.items() if vector is None]:
            vectors.update(fresh := list(zip(new, map(np.copy, self.embedder.embed(new)), strict=True)))
            self._recent.update(fresh)
            while len(self._recent) > _REMEMBERED_TEXTS:
                self._recent.popitem(last=False)
        return [_with_vector(each, vectors.get(text)) for each, text in zip(features, texts, strict=True)]

    @staticmethod
    def _text(name: object, features: Parsed) -> str:
        try:
            return prose_of(features) if isinstance(features, dict | str) else ""
        except InputError as error:
            raise refusal_of(name, error) from None


def _with_vector(features: Any, vector: Singles | None) -> Parsed:
    if isinstance(features, Embedded):
        features, vector = features.context, features.vector
    if vector is None or not len(vector):
        return features  # type: ignore[no-any-return]
    return ({"": features} if isinstance(features, str) else features) | {EMBEDDING_FIELD: vector}

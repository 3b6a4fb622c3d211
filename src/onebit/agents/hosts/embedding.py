"""Lets a host embed ahead of an agent, in another thread, and say which embedders a model may open."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, cast

import numpy as np

from onebit.agents.actions import Name
from onebit.encoding.contexts import Embedded, prose_of
from onebit.encoding.descriptions import Descriptions
from onebit.encoding.embedder import Embedder
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Singles

Locate = Callable[[Mapping[str, Any]], str]
"""From the `name` and `digest` in a model file to the embedder that is to be opened. It raises to refuse."""

_NOTHING = np.empty(0, np.float32)


def embed_each(embedder: Embedder, contexts: Iterable[Any]) -> list[Singles]:
    """Empty for a context that has no prose."""
    texts = [prose_of(each) if isinstance(each, dict | str) else "" for each in contexts]
    vectors = iter(embedder.embed(list(filter(None, texts))) if any(texts) else ())
    return [next(vectors) if text else _NOTHING for text in texts]


def with_vector(context: Any, vector: Singles) -> Any:
    """An array is left for the agent to refuse."""
    if context is None:
        return Embedded({}, vector)
    return Embedded(context, vector) if isinstance(context, dict | str) else context


def embed_description(embedder: Embedder, name: Name, texts: list[str]) -> Singles:
    """The vectors that adding this action will ask for, end to end."""
    descriptions = Descriptions(Vocabulary(), cast(Embedder, ahead := _Ahead(embedder, _NOTHING)))
    descriptions.add(0, name, texts)
    descriptions.take_priors()
    return ahead.vectors


@contextmanager
def embedded_ahead(descriptions: Descriptions, vectors: Singles) -> Iterator[None]:
    """Meanwhile an added action gets these vectors, from `embed_description`."""
    embedder = cast(Embedder, descriptions._embedder)
    descriptions._embedder = cast(Embedder, _Ahead(embedder, vectors))
    try:
        yield
    finally:
        descriptions._embedder = embedder


class _Ahead:
    """Stands in for an embedder. It embeds only if it lacks the vectors, and then keeps them."""

    def __init__(self, embedder: Embedder, vectors: Singles) -> None:
        self._embedder, self.vectors = embedder, vectors

    def embed(self, texts: Sequence[str]) -> Singles:
        if len(self.vectors) != len(texts) * self._embedder.width:
            self.vectors = self._embedder.embed(texts).ravel()
        return self.vectors.reshape(len(texts), self._embedder.width)


def relocate_embedders(description: dict[str, Any], locate: Locate) -> None:
    """In every encoder of a model file, since restoring one opens whatever it names."""
    parts = [description]
    while parts:
        part = parts.pop()
        if isinstance(saved := part.get("embedder"), dict) and "name" in saved:
            saved["name"] = locate(saved)
        parts += [each for each in part.values() if isinstance(each, dict)]

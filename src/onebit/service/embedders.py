"""The embedders that the operator has listed, and their vectors as events hold them."""

import base64
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from onebit.agents.hosts.embedding import embed_description, embed_each, with_vector
from onebit.encoding.descriptions import checked_texts
from onebit.encoding.embedder import Embedder, open_embedder
from onebit.engine.arrays import Singles
from onebit.errors import Error, InputError, quote
from onebit.recommender.candidates import as_context
from onebit.service.errors import TooLarge, field
from onebit.service.limits import MAX_EMBEDDED_TEXTS

_STORED = np.dtype("<f4")
"""In full, so that the served model is the library's to the bit."""


class NotOffered(Error):
    pass


class Embedders:
    """Opens those listed. No name in a request or in a model file makes the service open another."""

    def __init__(self, sources: Iterable[str] = ()) -> None:
        self._listed = {source: open_embedder(source) for source in sources}

    def named(self, name: str) -> Embedder:
        """As the operator wrote it, or as an agent's status shows it."""
        for source, embedder in self._listed.items():
            if name in (source, embedder.name):
                return embedder
        raise self._refusal(quote(name), "NAME_OR_FOLDER")

    def locate(self, saved: Mapping[str, Any]) -> str:
        """The listed embedder that gives the vectors that a model learned with, whatever it was called."""
        for embedder in self._listed.values():
            if embedder.digest == saved.get("digest"):
                return embedder.name
        learned_with = f"{quote(saved['name'])} of digest {quote(str(saved.get('digest'))[:12])}"
        raise self._refusal(f"{learned_with}, which the model learned with", "and that embedder")

    def check_unchanged(self, embedder: Embedder) -> None:
        if all(embedder.digest != each.digest for each in self._listed.values()):
            raise InputError(
                f"embedder: the files of {embedder.name} have changed since the server started. "
                "Its operator must put them back, or restart it."
            )

    def _refusal(self, wanted: str, argument: str) -> NotOffered:
        offered = ", ".join(f"{source} (digest {each.digest[:12]})" for source, each in self._listed.items())
        return NotOffered(
            f"embedder: this server does not offer {wanted}. It offers {offered or 'none'}. "
            f"Its operator must restart it with --embedder {argument}."
        )


class Vectors(NamedTuple):
    """What one request needs embedded."""

    digest: str
    packed: str
    items: Sequence[str] = ()
    """For each of its candidates, or for the features of the one action that it is about."""


class Unembedded(Error):
    """A request lacks its vectors, and has changed nothing. It is to be embedded and served again."""

    def __init__(self, embedder: Embedder) -> None:
        super().__init__(embedder.name)
        self.embedder = embedder


def context_vectors(context: Any, offered: object, embedder: Embedder) -> Vectors:
    with field("context"):
        (vector,) = embed_each(embedder, [context])
    candidates = offered.values() if isinstance(offered, dict) else ()
    if len(candidates) > MAX_EMBEDDED_TEXTS:
        raise TooLarge(f"candidates: an agent with an embedder takes {MAX_EMBEDDED_TEXTS:,} a request.")
    return Vectors(embedder.digest, pack(vector), _item_vectors(embedder, candidates, "candidates"))


def action_vectors(action: str | int, features: Any, description: Any, embedder: Embedder) -> Vectors:
    """Both ways, since the agent's kind is not known here."""
    with field("description"):
        if len(texts := checked_texts(action, description)) > MAX_EMBEDDED_TEXTS:
            raise TooLarge(f"description: it may have {MAX_EMBEDDED_TEXTS:,} texts. Give more with teach.")
        described = pack(embed_description(embedder, action, texts)) if features is None else ""
    return Vectors(embedder.digest, described, _item_vectors(embedder, [features], "features"))


def _item_vectors(embedder: Embedder, features: Iterable[Any], blamed: str) -> list[str]:
    with field(blamed):
        return list(map(pack, embed_each(embedder, map(as_context, features))))


def pack(vectors: Singles) -> str:
    return base64.b64encode(vectors.astype(_STORED).tobytes()).decode()


def unpacked(packed: str) -> Singles:
    return np.frombuffer(base64.b64decode(packed), _STORED).astype(np.float32)


def embedded(context: Any, packed: str | None) -> Any:
    """A context as its agent takes it. `packed` is None if that has no embedder."""
    return context if packed is None else with_vector(context, unpacked(packed))


def embedded_item(features: Any, packed: str | None) -> Any:
    """The same for an item's features. Without text there is nothing that the agent would embed."""
    return embedded(as_context(features), packed) if packed else features

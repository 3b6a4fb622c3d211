"""Each request on an agent, as what is to run and what that needs to have read or embedded first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from onebit.agents.hosts.decisions import Made, Offered
from onebit.encoding.embedder import Embedder
from onebit.service.embedders import Vectors, action_vectors, context_vectors
from onebit.service.errors import TooLarge
from onebit.service.events import Body
from onebit.service.limits import MAX_RANKED
from onebit.service.transaction import AgentTransaction, keys_of

Reply = TypeVar("Reply", covariant=True)


@dataclass(slots=True)
class Call(Generic[Reply]):
    serve: Callable[[AgentTransaction, Vectors | None], Reply]
    embed: Callable[[Embedder], Vectors] | None = None
    keys: Sequence[str] = ()
    """The ids whose stored events it needs."""
    decision: str | None = None
    """The id of the decision that it ends, whose events it needs only if that is not waiting in memory."""
    writes: bool = True
    alone: bool = False
    """Whether it needs a transaction to itself."""
    keeps_loaded: bool = True


def plain(serve: Callable[[AgentTransaction], Reply], **needs: Any) -> Call[Reply]:
    """One that has nothing to embed."""
    return Call(lambda each, _: serve(each), **needs)


def choose(
    context: Any = None,
    offered: Offered = None,
    id: str | None = None,
    baseline: Any = None,
    confirm: bool = False,
) -> Call[Body]:
    embed = partial(context_vectors, context, offered)
    return Call(
        lambda each, vectors: each.choose(context, offered, id, baseline, vectors, confirm),
        embed,
        keys_of(id),
    )


def rank(
    context: Any, k: int, offered: Offered = None, id: str | None = None, confirm: bool = False
) -> Call[list[Body]]:
    if k > MAX_RANKED:
        raise TooLarge(f"k: it may be at most {MAX_RANKED}.")
    embed = partial(context_vectors, context, offered)
    return Call(
        lambda each, vectors: each.rank(context, k, offered, id, vectors, confirm), embed, keys_of(id, k)
    )


def record(
    context: Any, action: Any, probability: Any = None, offered: Offered = None, id: str | None = None
) -> Call[Body]:
    made, embed = Made(id, action, probability), partial(context_vectors, context, offered)
    return Call(lambda each, vectors: each.record(context, offered, made, vectors), embed, keys_of(id))


def feedback(
    id: str, reward: Any = None, answer: Any = None, cost: float | None = None, early: bool = False
) -> Call[None]:
    return Call(lambda each, _: each.feedback(id, reward, answer, cost, early), decision=id)


def cancel(id: str) -> Call[None]:
    return plain(lambda each: each.cancel(id), decision=id)


def confirm(ids: Sequence[str]) -> Call[None]:
    return plain(lambda each: each.confirm(ids), keys=ids)


def expire(id: str) -> Call[None]:
    return plain(lambda each: each.expire(id), decision=id)


def teach(context: Any, answer: Any, id: str | None = None) -> Call[None]:
    embed = partial(context_vectors, context, None)
    return Call(lambda each, vectors: each.teach(context, answer, id, vectors), embed, keys_of(id))


def add_action(
    action: str | int, features: Any = None, description: Any = None, cost: float | None = None
) -> Call[None]:
    embed = partial(action_vectors, action, features, description)
    return Call(lambda each, vectors: each.add_action(action, features, description, cost, vectors), embed)


def update_action(spelling: str, features: Any) -> Call[None]:
    embed = partial(action_vectors, spelling, features, None)
    return Call(lambda each, vectors: each.update_action(spelling, features, vectors), embed)


def remove_action(spelling: str) -> Call[None]:
    return plain(lambda each: each.remove_action(spelling))


def predict(context: Any = None, offered: Offered = None) -> Call[Any]:
    embed = partial(context_vectors, context, offered)
    return Call(lambda each, vectors: each.predict(context, offered, vectors), embed, writes=False)


def estimate(context: Any = None, offered: Offered = None) -> Call[list[Body]]:
    embed = partial(context_vectors, context, offered)
    return Call(lambda each, vectors: each.estimate(context, offered, vectors), embed, writes=False)


def explain(context: Any = None, top: int = 5, candidates: Any = None) -> Call[list[Body]]:
    embed = partial(context_vectors, context, candidates)
    return Call(lambda each, vectors: each.explain(context, top, candidates, vectors), embed, writes=False)

"""What one request offers: some of the agent's actions, or candidates of its own."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from onebit.agents.actions import Name
from onebit.agents.hosts.decisions import Offered
from onebit.service.embedders import embedded_item
from onebit.service.events import Body


def by_name(keyed: Mapping[Any, Any], actions: Collection[Name]) -> list[list[Any]]:
    """An object's keys are text, so one that spells an integer action stands for it."""

    def name(key: Name) -> Name:
        is_whole = isinstance(key, str) and len(key) <= 20 and key.removeprefix("-").isdecimal()
        return (
            int(key)
            if is_whole and key not in actions and str(int(key)) == key and int(key) in actions
            else key
        )

    return [[name(key), value] for key, value in keyed.items()]


def offer_fields(offered: Offered, actions: Collection[Name], packed: Sequence[str]) -> Body:
    """As a decision's event has it. `packed` has each candidate's embedding, if there is an embedder."""
    if not isinstance(offered, dict):
        return {"allowed": offered}
    fields = {"allowed": None, "candidates": by_name(offered, actions)}
    return fields | {"candidate_embeddings": list(packed)} if packed else fields


def offer_in(body: Body) -> Offered:
    """As the agent takes it."""
    if (candidates := body.get("candidates")) is None:
        return body["allowed"]  # type: ignore[no-any-return]
    packed = body.get("candidate_embeddings") or [None] * len(candidates)
    return {
        name: embedded_item(each, vector) for (name, each), vector in zip(candidates, packed, strict=True)
    }

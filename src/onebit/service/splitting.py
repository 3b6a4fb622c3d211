"""Sharing requests between an agent and the caller's baseline."""

import hashlib
from collections.abc import Collection
from typing import Any

from onebit.agents.actions import Name
from onebit.agents.hosts.hosted import HostedAgent
from onebit.errors import InputError, quote, suggest
from onebit.service.events import Body


def agent_decides(share: float, salt: int, seq: int) -> bool:
    digest = hashlib.blake2b(f"{salt}:{seq}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) < share * 2**48


def check_can_share(agent: HostedAgent, share: float | None) -> None:
    if share is not None and not agent.has("predict"):
        raise InputError("share: an experiment takes no baseline. Make that one of its actions.")


def check_share(share: float | None, baseline: Any) -> None:
    if baseline is not None and share is None:
        raise InputError(
            "baseline: it needs the agent's share, the part of such requests that the agent decides. "
            "Set that with PATCH. At 0 the agent only watches and learns."
        )
    if baseline is None and share is not None and share < 1:
        raise InputError(
            f"baseline: with a share of {share:g}, the agent decides only in a choose that has one. "
            "To have it decide every request, set share to 1 or null."
        )


def check_baseline(baseline: Any, on_offer: Collection[Name], *, is_list: bool) -> None:
    """Whoever decides, so that no refusal depends on chance."""
    if isinstance(baseline, list) != is_list:
        wanted = "a tagger's is a list of names" if is_list else "it is one action's name"
        raise InputError(f"baseline: {wanted}, not {quote(baseline)}.")
    names = baseline if is_list else [baseline]
    if len(set(names)) < len(names):
        raise InputError(f"baseline: it must name each tag once: {quote(names)}.")
    for name in names:
        if name not in on_offer:
            raise InputError(f"baseline: {quote(name)} is not on offer. {suggest(name, on_offer)}")


def true_probability(action: Any, own: Any, baseline: Any, share: float) -> Any:
    """Of an action that either may have played. `own` is the agent's. A tagger has one for each tag."""
    if isinstance(action, list):
        pairs = zip(action, own, strict=True)
        return [_mixed(chance, tag in baseline, share) for tag, chance in pairs]
    return _mixed(own, action == baseline, share)


def _mixed(own: float, is_baseline: bool, share: float) -> float:
    return min(share * own + (1.0 - share) * is_baseline, 1.0)


def outcome(action: Any, heard: Body) -> float:
    """As the lift counts it. A handover or an empty list earns 0, or declining the hard cases would gain."""
    if action is None or action == []:
        return 0.0
    if "answer" in heard:
        return float(action == heard["answer"])
    if isinstance(action, list):
        return sum(tag in heard["reward"] for tag in action) / len(action)
    return float(heard["reward"])

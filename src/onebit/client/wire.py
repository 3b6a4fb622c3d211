"""Between an agent's arguments and the service's JSON."""

import json
from collections.abc import Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any
from urllib.parse import quote as escape

import numpy as np

from onebit.agents.actions import Name, check_name, listed
from onebit.agents.decisions import Decision
from onebit.client.transport import Call
from onebit.encoding.contexts import Numbers, check, parse, plain
from onebit.errors import InputError, quote

Body = dict[str, Any]


def post(path: str, body: Body, repeated: int | None = None) -> Call:
    return Call("POST", path, encoded(body), repeated)


def encoded(body: Body) -> bytes:
    """Fields that are None are left out, but for `action` and `features`, where that has a meaning."""
    given = {key: value for key, value in body.items() if value is not None or key in ("action", "features")}
    try:
        return _encode(given).encode()
    except (TypeError, ValueError, RecursionError):
        for key, value in given.items():
            try:
                _encode(value)
            except (TypeError, ValueError, RecursionError):
                raise InputError(f"{key} cannot be {quote(value)}.") from None
        raise


def _simple(value: object) -> object:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Real | Decimal):
        return float(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Iterable) and not isinstance(value, bytes):
        return listed(value, "A list")
    raise TypeError


_encode = json.JSONEncoder(allow_nan=False, separators=(",", ":"), default=_simple).encode


def context_of(context: object) -> Any:
    if context is None:
        return None
    check(parsed := parse(context))
    if not isinstance(parsed, Numbers):
        return plain(parsed)
    dense = np.zeros(parsed.width)
    dense[parsed.indices] = parsed.values
    return [value or 0 for value in dense.tolist()]  # "0" is half the size of "0.0".


def features_of(features: object) -> Any:
    """A context, or a bare collection of tags."""
    is_tags = isinstance(features, list | tuple | set | frozenset | np.ndarray) and all(
        isinstance(tag, str) for tag in features
    )
    return plain(features) if is_tags else context_of(features)


def contexts_of(rows: Any) -> list[Any]:
    if hasattr(rows, "to_dicts"):
        return list(rows.to_dicts())
    if hasattr(rows, "iloc") and hasattr(rows, "columns"):
        is_named = any(isinstance(name, str) for name in rows.columns)
        return list(rows.to_dict("records") if is_named else rows.to_numpy())
    if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
        raise InputError(f"rows is a data frame, a 2-D array or a list of contexts, not {quote(rows)}.")
    return list(rows.tocsr() if hasattr(rows, "tocsr") else rows)


def action_of(action: object) -> Name | list[Name] | None:
    """A name, a tagger's names, or None for a person's decision."""
    if isinstance(action, Iterable) and not isinstance(action, str | bytes | Mapping):
        return [check_name(name) for name in listed(action, "action")]
    return None if action is None else check_name(action)


def action_path(name: object) -> str:
    text = str(check_name(name))
    if {".", ".."} & set(text.split("/")):  # A proxy would resolve them, escaped or not, to another address.
        raise InputError(f"The action {quote(text)} cannot be named in a URL, as it has a part of only dots.")
    return f"/actions/{escape(text, safe='', errors='surrogatepass')}"


class Offer:
    """What one request may choose from."""

    def __init__(self, allowed: Iterable[Name] | None, candidates: Mapping[Any, Any] | None) -> None:
        self.fields: Body = {}
        self._names: list[Name] | None = None
        self._spelt: dict[str, Name] = {}
        """JSON's keys are text, so a candidate 7 comes back as "7"."""
        if allowed is not None and candidates is not None:
            raise InputError("Give allowed or candidates, not both.")
        if allowed is not None:
            self._names = self.fields["allowed"] = [check_name(name) for name in listed(allowed, "allowed")]
        elif candidates is not None:
            is_mapping = isinstance(candidates, Mapping)
            given = candidates if is_mapping else dict.fromkeys(listed(candidates, "candidates"))
            self._names = [check_name(name) for name in given]
            self._spelt = {str(name): name for name in self._names}
            if len(self._spelt) < len(given):
                raise InputError("Two candidates, such as 7 and '7', would have the same name in JSON.")
            self.fields["candidates"] = dict(zip(self._spelt, map(features_of, given.values()), strict=True))

    def check(self, action: Name | list[Name] | None, argument: str) -> None:
        for name in action if isinstance(action, list) else [action]:
            if name is not None and self._names is not None and name not in self._names:
                among = "the candidates" if self._spelt else "those allowed"
                raise InputError(f"{argument}: the action {quote(name)} is not among {among}.")

    def named(self, action: Any) -> Any:
        return tuple(action) if isinstance(action, list) else self._spelt.get(str(action), action)

    def decision(self, reply: Body) -> Decision[Any, Any]:
        figures = (reply.get(key) for key in ("probability", "estimate"))
        chance, estimate = (tuple(each) if isinstance(each, list) else each for each in figures)
        return Decision(reply["id"], self.named(reply["action"]), chance, estimate)

"""Vowpal Wabbit's JSON, and DSJSON, in which its decision service and Azure Personalizer wrap that."""

import json
import re
from types import UnionType
from typing import Any

from onebit.encoding.contexts import check
from onebit.errors import InputError, quote
from onebit.logs.history import Name
from onebit.logs.vw.events import Candidate, VwEvent, check_choice, check_cost, unsupported
from onebit.logs.vw.features import json_features
from onebit.logs.vw.labels import read_head, several_costs
from onebit.logs.vw.reader import VwReader

_OWN_KEY = re.compile(
    rb'"(?:_label_(?:cost|probability|action|ca)|_labelIndex|_multi|_slots)"\s*:'
    rb'|"_label"\s*:\s*(?:\{\s*"(?:cost|probability|action)"|"[^":]+:[-+.0-9e]+:)',
    re.IGNORECASE,
)
_WRAPPER = {
    "c": dict,
    "a": list,
    "p": list,
    "o": list,
    "EventId": str,
    "Timestamp": str,
    "Version": str,
    "VWState": dict,
}
_SPACE = re.compile(r"\s*")


def is_dsjson(head: bytes) -> bool:
    return re.match(rb"\s*+(?:\[\s*+)?\{", head) is not None and _OWN_KEY.search(head, 0, 2**18) is not None


class _Repeating(dict[str, Any]):
    """An object in which a key comes twice. Looking it up gives the last value, and `items` gives all."""

    def __init__(self, pairs: list[tuple[str, Any]]) -> None:
        super().__init__(pairs)
        self._pairs = pairs

    def items(self) -> Any:
        return self._pairs

    def __repr__(self) -> str:
        return repr(self._pairs)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    plain = dict(pairs)
    return plain if len(plain) == len(pairs) else _Repeating(pairs)


class DsjsonReader(VwReader):
    def parse(self, text: str) -> None:
        """Events may span lines, or share an array, as other tools leave them."""
        decoder, start, end = json.JSONDecoder(strict=False, object_pairs_hook=_object), 0, 0
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            self.line += text.count("\n", start, space.end())
            start = space.end()
            try:
                record, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                if "\n" in text[start:]:
                    cause = getattr(error, "msg", "too long or too deep")
                    raise InputError(f"this is not valid JSON ({cause}). Mend or remove it.") from None
                self.truncated(self.line)
                return
            for event in record if isinstance(record, list) else [record]:
                if not isinstance(event, dict):
                    raise InputError(f"{quote(event)} is not an event. Mend or remove it.")
                if why := self._add(event):
                    self.left_out[why] += 1

    def _add(self, record: dict[str, Any]) -> str | None:
        """Take the event, or say why not."""
        wrapper, body = (record, record.get("c", {})) if _is_wrapped(record) else ({}, record)
        if not isinstance(body, dict):
            raise InputError(f"the context 'c' is {quote(body)}, not an object.")
        if "_label_ca" in record:
            raise unsupported("continuous-action")
        if "_slots" in body or "_outcomes" in record:
            raise unsupported("conditional bandit (CCB) or slates")
        drop = record.get("pdrop") or 0
        if not isinstance(drop, int | float) or not 0 <= drop <= 1:
            raise InputError(f"pdrop is {quote(drop)}. Give a number from 0 to 1.")
        if record.get("_skipLearn") is True or drop == 1:
            return "marked as not to be learned from"
        ranking, described = _list(wrapper, "a", int), _list(body, "_multi", dict)
        label = _label(wrapper) | _label(body) | _inner_label(described)
        if (action := _action(label, ranking)) is None:
            if "c" not in record and not record.keys().isdisjoint(("RewardValue", "EventId")):
                return "with no chosen action"  # A reward that was joined to no decision.
            self.no_label()
            return None
        probability = label.get("probability")
        if probability is None and action in ranking[: len(chances := _list(wrapper, "p", object))]:
            probability = chances[ranking.index(action)]
        context = json_features(pair for pair in body.items() if pair[0] != "pdrop")
        observed = None if (cost := record.get("_original_label_cost")) is None else check_cost(cost)
        allowed = ranking or _list(label, "allowed", int | str) or None
        event = VwEvent(
            self.line, action, _cost(label, wrapper), probability, context, None, allowed, drop, observed
        )
        if described:
            if not isinstance(action, int) or not 1 <= action <= len(described):
                raise InputError(
                    f"the action is number {quote(action)}, but '_multi' has {len(described):,}."
                )
            check_choice(len(described), probability)
            event = event._replace(chosen=action - 1, candidates=tuple(map(self._candidate, described)))
        self.events.append(event)
        return None

    def _candidate(self, described: dict[str, Any]) -> Candidate:
        key = repr(described)
        if key not in self.candidates:
            tag, features = described.get("_tag", described.get("__aid")), json_features(described.items())
            check(features)  # Refuses what no agent would take, while the line is known.
            self.candidates[key] = Candidate(str(tag) if isinstance(tag, str | int) else None, features)
        return self.candidates[key]


def _list(record: dict[str, Any], key: str, kind: type | UnionType) -> list[Any]:
    values = record.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, kind) for value in values):
        raise InputError(f"{key!r} is {quote(values)}, which is not the list that DSJSON has there.")
    return values


def _is_wrapped(record: dict[str, Any]) -> bool:
    """Whether the features are under `c`. Plain JSON has them at the top, where one may be called c too."""
    if "_multi" in record:
        return False
    own = {key for key, kind in _WRAPPER.items() if isinstance(record.get(key), kind)}
    if "c" in own and not record["c"].keys().isdisjoint(("_multi", "_slots")):
        return True
    if "c" in record and len(own - {"c"}) >= 2:
        return True
    return all(key in own or key == "pdrop" or key.startswith("_") for key in record)


def _label(example: dict[str, Any]) -> dict[str, Any]:
    """The fields of `_label`, `_label_cost`, `_labelIndex` and so on, by their names in lower case."""
    fields: dict[str, Any] = {}
    for key, value in example.items():
        if key[:6].lower() != "_label" or value is None:
            continue
        if name := key[6:].lstrip("_").lower():
            fields[name] = value
        elif isinstance(value, dict):
            fields |= {inner.lower(): each for inner, each in value.items()}
        elif isinstance(value, str) and (head := read_head(value + " ")).label:
            fields |= head.label._asdict() | {"allowed": head.allowed}
    return fields


def _inner_label(described: list[dict[str, Any]]) -> dict[str, Any]:
    """A label inside an action marks it as the one chosen, whatever number it gives."""
    labels = [label | {"index": place} for place, each in enumerate(described) if (label := _label(each))]
    if len(labels) > 1:
        raise several_costs()
    return labels[0] if labels else {}


def _action(label: dict[str, Any], ranking: list[int]) -> Name | None:
    """A name, or a number from 1. Like Vowpal Wabbit, trust `_labelIndex` first."""
    for key, first in (("index", 0), ("action", 1)):
        if (number := label.get(key)) is not None:
            if key == "action" and isinstance(number, str):
                return number
            if type(number) is not int:
                raise InputError(f"the label's {key} is {quote(number)}, not a whole number.")
            return number + 1 - first
    return ranking[0] if ranking else None


def _cost(label: dict[str, Any], wrapper: dict[str, Any]) -> float | None:
    """The joined cost or, failing that, the first outcome, which is a reward."""
    if label.get("cost") is not None:
        return check_cost(label["cost"])
    rewards = (each["v"] for each in _list(wrapper, "o", dict) if isinstance(each.get("v"), int | float))
    return next((check_cost(-reward) for reward in rewards), None)

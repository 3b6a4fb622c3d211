"""DSJSON, the log of Vowpal Wabbit's decision service and of Azure Personalizer: an event a line."""

import json
import re
from typing import Any

from onebit.encoding.contexts import parse
from onebit.errors import InputError, quote
from onebit.limits import MAX_NESTING
from onebit.logs.log import Log
from onebit.logs.vw_events import Candidate, Event, Features, check_choice, check_cost, unsupported
from onebit.logs.vw_history import History

_OWN_KEY = re.compile(rb'"(?:_label_(?:cost|probability|Action|ca)|_labelIndex|_multi|_slots)"\s*:')
_SPACE = re.compile(r"\s*")


def is_dsjson(head: bytes) -> bool:
    return re.match(rb"\s*+(?:\[\s*+)?\{", head) is not None and _OWN_KEY.search(head, 0, 2**18) is not None


def read_dsjson(text: bytes, name: str, default_reward: float | None) -> Log:
    reader = _Reader(name)
    try:
        reader.read(text.decode(errors="replace"))
    except InputError as error:
        raise InputError(f"{name}, line {reader.line:,}: {error}") from None
    if len(reader.drops) > 1:
        reader.history.notes.append(
            "Events were dropped at different rates (pdrop). Each that was kept counts once, "
            "so periods of heavy dropping count for less than their traffic."
        )
    return reader.history.to_log(default_reward)


class _Reader:
    def __init__(self, name: str) -> None:
        self.history = History(name)
        self.line = 1
        self.drops: set[float] = set()
        self._candidates: dict[str, Candidate] = {}

    def read(self, text: str) -> None:
        """Events may span lines, or share an array, as other tools leave them."""
        decoder, start, end = json.JSONDecoder(strict=False), 0, 0
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            self.line += text.count("\n", start, space.end())
            start = space.end()
            try:
                record, end = decoder.raw_decode(text, start)
            except (ValueError, RecursionError) as error:
                if "\n" in text[start:]:
                    cause = getattr(error, "msg", "too long or too deep")
                    raise InputError(f"this is not valid JSON ({cause}). Mend or remove it.") from None
                self.history.torn(self.line)
                return
            for event in record if isinstance(record, list) else [record]:
                if not isinstance(event, dict):
                    raise InputError(f"{quote(event)} is not an event. Mend or remove it.")
                if why := self._add(event):
                    self.history.left_out[why] += 1

    def _add(self, record: dict[str, Any]) -> str | None:
        """Take the event, or say why not."""
        # Vowpal Wabbit's plain JSON has its features at the top.
        body = record.get("c", {}) if "_multi" not in record else record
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
        ranking = [] if body is record else _list(record, "a", int)
        described = _list(body, "_multi", dict)
        if (action := _action(record, ranking)) is None:
            return "with no chosen action"
        probability = record.get("_label_probability")
        if probability is None and action in ranking[: len(chances := _list(record, "p", object))]:
            probability = chances[ranking.index(action)]
        self.drops.add(drop)
        event = Event(self.line, action, _cost(record), probability, _features(body), None, ranking or None)
        if described:
            if not 1 <= action <= len(described):
                raise InputError(
                    f"the action is number {quote(action)}, but '_multi' has {len(described):,}."
                )
            check_choice(len(described), probability)
            event = event._replace(chosen=action - 1, candidates=tuple(map(self._candidate, described)))
        self.history.events.append(event)
        return None

    def _candidate(self, described: dict[str, Any]) -> Candidate:
        key = repr(described)
        if key not in self._candidates:
            tag, features = described.get("_tag", described.get("__aid")), _features(described)
            parse(features)  # Refuses what no agent would take, while the line is known.
            self._candidates[key] = Candidate(str(tag) if isinstance(tag, str | int) else None, features)
        return self._candidates[key]


def _list(record: dict[str, Any], key: str, kind: type) -> list[Any]:
    values = record.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, kind) for value in values):
        raise InputError(f"{key!r} is {quote(values)}, which is not the list that DSJSON has there.")
    return values


def _action(record: dict[str, Any], ranking: list[int]) -> int | None:
    """Counted from 1. Like Vowpal Wabbit, trust `_labelIndex` first."""
    for key, first in (("_labelIndex", 0), ("_label_Action", 1)):
        if (number := record.get(key)) is not None:
            if type(number) is not int:
                raise InputError(f"{key} is {quote(number)}, not a whole number.")
            return number + 1 - first
    return ranking[0] if ranking else None


def _cost(record: dict[str, Any]) -> float | None:
    """The joined cost or, failing that, the first outcome, which is a reward."""
    if record.get("_label_cost") is not None:
        return check_cost(record["_label_cost"])
    outcomes = [] if "_multi" in record else _list(record, "o", dict)
    rewards = (each["v"] for each in outcomes if isinstance(each.get("v"), int | float))
    return next((check_cost(-reward) for reward in rewards), None)


def _features(value: dict[str, Any], depth: int = 1) -> Features:
    """Without the keys that start with an underscore, which are not features, except for `_text`."""
    if depth > MAX_NESTING:
        raise InputError(f"the features are nested deeper than the limit of {MAX_NESTING}.")
    features = {}
    for key, item in value.items():
        if key.startswith("_") and key != "_text":
            continue
        kept = item
        if isinstance(item, dict):
            kept = _features(item, depth + 1) or None
        elif isinstance(item, list) and item and all(isinstance(each, dict) for each in item):
            # The objects of a list are one namespace, whatever their order.
            kept = {
                name: field for each in item for name, field in _features(each, depth + 1).items()
            } or None
        if kept is not None:
            features[key] = kept
    return features

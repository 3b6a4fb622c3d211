"""Reading onebit's own log. docs/reference/logs.md gives the format."""

import heapq
import io
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from onebit.encoding.literals import Spelling
from onebit.errors import InputError, quote
from onebit.logs.history import Added, Answered, Decided, History, Name, Removed, Spelled, Taught, Updated
from onebit.logs.stamp import FORMAT
from onebit.text import counted

_SETTINGS = (
    "scale",
    "half_life",
    "rewards",
    "costs",
    "max_mean_cost",
    "max_tags",
    "max_error",
    "embedder",
    "objectives",
    "epsilon",
    "delta",
    "budget",
    "wait_seconds",
    "default_reward",
)
_JOBS = "classifier", "tagger", "recommender", "experiment"


def read_own(text: bytes, name: str) -> History:
    reader, torn = _OwnLogReader(History(name)), list[int]()
    for number, record in _records(text, name, torn):
        try:
            reader.take(f"line {number:,}", record)
        except KeyError as error:
            raise InputError(f"{name}, line {number:,}: the record lacks {quote(error.args[0])}.") from None
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{name}, line {number:,}: the record is malformed ({error}).") from None
    reader.answer_before(float("inf"))
    notes = reader.history.notes
    notes += [f"Left out line {number:,}, which was torn, as by a crash." for number in torn]
    if reader.unmatched:
        notes.append(
            f"Left out {counted(reader.unmatched, 'lines')} of feedback, repeated or on no known decision."
        )
    if reader.erased:
        notes.append(f"Left out {counted(reader.erased, 'decisions')} whose context was erased.")
    return reader.history


def _records(text: bytes, name: str, torn: list[int]) -> Iterator[tuple[int, dict[str, Any]]]:
    """A line can be torn only at the end, or before the start of a later run. Any other is damage."""
    unexplained = 0
    for number, line in enumerate(io.BytesIO(text), 1):
        try:
            record = json.loads(line)
        except (ValueError, RecursionError):
            if line.strip():
                torn.append(number)
                unexplained = unexplained or number
            continue
        if not isinstance(record, dict) or type(record.get("onebit")) is not int:
            raise InputError(f"{name}, line {number:,} is no record of a onebit log.")
        if record["onebit"] > FORMAT:
            raise InputError(
                f"{name}, line {number:,} is in the newer format {record['onebit']}; "
                f"this onebit reads up to {FORMAT}. Upgrade onebit."
            )
        if unexplained and record.get("event") != "start":
            raise InputError(f"{name}, line {unexplained:,} is damaged: it is not JSON. Mend or remove it.")
        unexplained = 0
        yield number, record


class _OwnLogReader:
    def __init__(self, history: History) -> None:
        self.history, self.unmatched, self.erased = history, 0, 0
        self._waiting: dict[str, Decided] = {}
        """With those that timed out, whose feedback may yet come."""
        self._joined: list[tuple[int, int, Decided]] = []
        """A heap of the decisions that came with their rewards, by when those were learned."""
        self._live: dict[Name, object] = {}
        """Each action's features, as they were written."""
        self._offered: tuple[Name, ...] | None = None
        self._agent: str | None = None

    def take(self, place: str, record: dict[str, Any]) -> None:
        if "seq" in record:
            self.answer_before(int(record["seq"]))
        if "event" in record:
            self._event(place, record["event"], record)
        elif record.get("erased"):
            self.erased += 1
        elif "action" in record:
            self._decide(place, record)
        elif (decision := self._waiting.pop(record["id"], None)) is None:
            self.unmatched += 1
        else:
            if not decision.timed_out:
                self.history.events.append(Answered(decision))
            self._reward(decision, record)

    def answer_before(self, seq: float) -> None:
        while self._joined and self._joined[0][0] < seq:
            self.history.events.append(Answered(heapq.heappop(self._joined)[2]))

    def _reward(self, decision: Decided, record: dict[str, Any]) -> None:
        decision.answer = record.get("answer")
        decision.reward = record["reward"] if decision.answer is None else decision.answer == decision.action
        decision.cost = record.get("cost")
        decision.timed_out = bool(record.get("timeout") and not record.get("late"))
        if decision.timed_out:
            self._waiting[record["id"]] = decision

    def _decide(self, place: str, record: dict[str, Any]) -> None:
        allowed, candidates = record.get("allowed"), None
        if "candidates" in record:
            candidates = {
                name: _context(item, "features") for name, item in _items(record, "candidates").items()
            }
            allowed = list(candidates)
        elif allowed is None:
            allowed = self._offered = self._offered or tuple(self._live) or None
        elif not isinstance(allowed, list):
            raise TypeError(f"the allowed actions must be a list, not {quote(allowed)}")
        decision = Decided(
            place,
            _context(record, "context"),
            record["action"],
            record["probability"],
            allowed if allowed is None else tuple(allowed),
            tuple(record.get("excluded", ())),
            imported=bool(record.get("imported")),
            agent=self._agent,
            number=record.get("number"),
            candidates=candidates,
        )
        events = self.history.events
        events.append(decision)
        if record.get("reward") is None and record.get("answer") is None:
            # In format 1, an agent that restarted could use ids again. Feedback is for the latest.
            self._waiting[record["id"]] = decision
            return
        self._reward(decision, record)
        if "feedback_seq" in record:
            heapq.heappush(self._joined, (int(record["feedback_seq"]), len(events), decision))
        else:
            events.append(Answered(decision))

    def _event(self, place: str, event: object, record: dict[str, Any]) -> None:
        if event == "start":
            self._start(record)
        elif event == "add":
            self._add(record["action"], record, record.get("cost"))
        elif event == "update":
            self._update(record["action"], record)
        elif event == "remove":
            self._remove(record["action"])
        elif event == "teach":
            self.history.events.append(Taught(place, _context(record, "context"), record["answer"]))
        elif event == "spellings":
            spellings = {name: Spelling(*each) for name, each in dict(record["fields"]).items()}
            self.history.events.append(Spelled(spellings))
        elif event != "cancel":
            raise ValueError(f"there is no event {quote(event)}")
        elif decision := self._waiting.pop(record["id"], None):
            decision.cancelled = True
            self.history.events.append(Answered(decision))

    def _start(self, record: dict[str, Any]) -> None:
        history, items, settings = self.history, _items(record, "items"), dict(record.get("settings", {}))
        live = {name: items.get(name, {}) for name in record["actions"]}
        costs = dict(settings.get("costs", ())) | {
            name: each["cost"] for name, each in live.items() if "cost" in each
        }
        if record["job"] not in _JOBS:
            raise ValueError(f"there is no job {quote(record['job'])}")
        if history.job is None:
            history.actions = {name: _context(item, "features") for name, item in live.items()}
            self._live = {name: _written(item) for name, item in live.items()}
            history.settings = {name: each for name, each in settings.items() if name in _SETTINGS}
            history.settings |= {"costs": costs} if costs else {}
        history.job, self._agent = record["job"], record.get("agent")
        for name, item in live.items():
            self._add(name, item, costs.get(name))
            # A loaded agent no longer has the features to state.
            if history.job == "recommender" and _written(item) not in (None, self._live[name]):
                self._update(name, item)
        for name in [name for name in self._live if name not in live]:
            self._remove(name)

    def _add(self, name: Name, item: dict[str, Any], cost: object) -> None:
        if name not in self._live:
            self._live[name], self._offered = _written(item), None
            self.history.events.append(Added(name, _context(item, "features"), cost))

    def _update(self, name: Name, item: dict[str, Any]) -> None:
        if name in self._live:
            self._live[name] = _written(item)
            self.history.events.append(Updated(name, _context(item, "features")))

    def _remove(self, name: Name) -> None:
        if name in self._live:
            del self._live[name]
            self._offered = None
            self.history.events.append(Removed(name))


def _items(record: dict[str, Any], key: str) -> dict[Name, dict[str, Any]]:
    return {item["action"]: dict(item) for item in record.get(key, [])}


def _written(item: dict[str, Any]) -> object:
    return item.get("sparse", item.get("features"))


def _context(record: dict[str, Any], key: str) -> Any:
    if "sparse" not in record:
        return record.get(key)
    row = record["sparse"]
    values, indices = np.array(row["values"], np.float64), np.array(row["indices"], np.int32)
    return sparse.csr_array((values, indices, [0, len(indices)]), shape=(1, row["width"]))

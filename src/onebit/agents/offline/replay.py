"""A history replayed on a copy of an agent, so that a refusal or Ctrl-C changes nothing."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from onebit.agents.actions import Name
from onebit.agents.agent import Agent, from_snapshot
from onebit.agents.waiting.silence import Silence
from onebit.encoding.contexts import Embedded, parse
from onebit.errors import InputError, quote, suggest
from onebit.logs import checks
from onebit.logs.history import Added, Answer, Answered, Decided, Event, History, Removed, Spelled, Taught
from onebit.logs.writer import ImportWriter
from onebit.progress import progress_bar
from onebit.text import counted, with_article

_ONE_ACTION = "classifier", "recommender"
_EVENTS_A_BATCH = 2048


class Replay:
    """Make it under the agent's lock.

    An agent that is new, and has the actions that the history starts with, also follows their changes.
    """

    def __init__(self, agent: Agent, history: History, default_reward: Any, *, logged: bool) -> None:
        if history.job not in (None, agent.kind) and not {history.job, agent.kind} <= set(_ONE_ACTION):
            raise InputError(
                f"{history.source} is the log of {with_article(str(history.job))}, "
                f"from which {with_article(agent.kind)} cannot learn."
            )
        self.twin: Any = from_snapshot(agent._draft(with_pending=False)(), "The agent")
        self.twin._is_hosted, self.twin._pending.limit = True, sys.maxsize
        self._writer = ImportWriter()
        self.twin._log = self._writer if logged else None
        self.records, self.notes = self._writer.records, list(history.notes)
        self.skipped: list[tuple[object, str]] = []
        """The action and the place of each row that the agent cannot take."""
        self._history, self._default_reward = history, default_reward
        self._follows = not agent._learner.rounds and agent._actions.slots.keys() == history.actions.keys()
        self._ids: dict[Decided, str] = {}
        self._embeddings: dict[int, Embedded] = {}
        self._learned = self._untaught = 0
        self._meet_actions()

    def run(self) -> int:
        """How many rows it learned."""
        history = self._history
        for event in _by_request(self._embedded(history.events)):
            try:
                self._apply(event)
            except InputError as error:
                raise InputError(f"{history.source}{_place_of(event)}: {error}") from None
        unanswered = list(self._ids)
        for decision in unanswered:
            self._answer(decision, self._default_reward)
        silences = [part for part in vars(self.twin).values() if isinstance(part, Silence)]
        if self._default_reward is None and any(each.one_sided() is not None for each in silences):
            self.notes.append("Only one kind of feedback came, so the silence on the rest was learned too.")
        elif unanswered:
            self.notes.append(checks.unrewarded_note(len(unanswered), self._default_reward))
        if self._untaught:
            self.notes.append(
                f"Left out {counted(self._untaught, 'lines')} of teach, which only a classifier takes."
            )
        if self.skipped and not self._learned:
            action, place = self.skipped[0]
            raise InputError(
                f"The agent has none of the actions chosen in {history.source}, such as {quote(action)} "
                f"in {place}. {suggest(action, self.twin.actions)}"
            )
        if not self._learned:
            raise InputError(" ".join([str(checks.no_decisions(history.source)), *self.notes]))
        return self._learned

    def _embedded(self, events: list[Event]) -> Iterator[Event]:
        """The same events. Their texts are embedded a batch ahead, for `_context` to find."""
        encoder = getattr(self.twin, "_encoder", None)
        if encoder is None or encoder.embedder is None:
            yield from events
            return
        with progress_bar("Embedding") as progress:
            for start in range(0, len(events), _EVENTS_A_BATCH):
                batch = events[start : start + _EVENTS_A_BATCH]
                contexts = [each.context for each in batch if isinstance(each, Decided | Taught)]
                with suppress(InputError):  # It comes again with its event, whose place is known.
                    embedded = encoder.embedded(list(map(parse, contexts)))
                    self._embeddings = dict(zip(map(id, contexts), embedded, strict=True))
                yield from batch
                progress(start / len(events))

    def _context(self, event: Decided | Taught) -> Any:
        return self._embeddings.get(id(event.context), event.context)

    def _apply(self, event: Event | list[Decided]) -> None:
        match event:
            case list():
                self._record(event)
            case Answered(decision) if decision in self._ids:
                self._answer(decision, None if decision.cancelled else decision.reward)
            case Taught():
                self._teach(event)
            case Added(action, features) if self._follows:
                self.twin._add_logged(action, features if self._takes_features() else None)
                self._meet_actions()
            case Removed(action) if self._follows:
                self.twin.remove_action(action)
                self._meet_actions()
            case Spelled(spellings) if hasattr(self.twin, "_encoder"):
                self.twin._encoder.respell(spellings)
                self._writer.write([{"event": "spellings", "fields": spellings}])

    def _takes_features(self) -> bool:
        """A recommender's log gives its items' features, and the others' give descriptions."""
        if self.twin.kind == "recommender":
            return self._history.job != "classifier"
        is_own = self._history.job == self.twin.kind != "experiment"
        return bool(is_own and self.twin._learner.takes_descriptions)

    def _meet_actions(self) -> None:
        """A file cannot always tell 7 from "7", so they match."""
        self._names: dict[object, Name] = {str(name): name for name in self.twin.actions}
        self._names |= {name: name for name in self.twin.actions}
        self._allowed: tuple[object, list[Name] | None] = None, None

    def _own(self, logged: Any) -> Any:
        """The agent's name for an action, or None. Of a list of tags, those that it has."""
        if logged is None:
            return None
        if isinstance(logged, list | tuple):
            return [name for name in map(self._own, logged) if name is not None]
        if not isinstance(logged, str | int):
            raise InputError(f"an action's name is a string or an integer, not {quote(logged)}.")
        return self._names.get(logged, self._names.get(str(logged)))

    def _record(self, request: list[Decided]) -> None:
        first, made, kept = request[0], list[tuple[None, Any, Any]](), []
        for decision in request:
            action, probability = self._own(decision.action), decision.probability
            if decision.action is None and self.twin.kind != "classifier":
                continue
            if action is None and decision.action is not None:
                self.skipped.append((decision.action, decision.place))
                continue
            if isinstance(action, list) and isinstance(probability, list) and len(action) < len(probability):
                pairs = zip(decision.action, probability, strict=False)
                probability = [chance for tag, chance in pairs if self._own(tag) is not None]
            made.append((None, action, probability))
            kept.append(decision)
        if not made:
            return
        if first.allowed is not self._allowed[0]:
            own = None if first.allowed is None else self._own(first.allowed)
            self._allowed = first.allowed, None if own and len(set(own)) == len(self.twin.actions) else own
        if self._allowed[1] != []:
            recorded = self.twin._record_ranking(self._context(first), made, self._allowed[1])
            self._ids.update(zip(kept, (each.id for each in recorded), strict=True))

    def _answer(self, decision: Decided, reward: Any) -> None:
        id = self._ids.pop(decision)
        if id not in self.twin._pending.choices:  # Feedback on another place of its ranking settled it.
            return
        answer = self._own(decision.answer) if self.twin.kind == "classifier" else None
        if reward is None or (decision.action is None and answer is None):
            self.twin.cancel(id)
            return
        reward = reward if answer is None else Answer(answer)
        if isinstance(reward, list):  # Tags that it lacks were not recorded, and late ones never checked.
            proposed = self.twin._pending.choices[id].names if self.twin.kind == "tagger" else ()
            reward = [name for name in self._own(reward) if name in proposed]
        with self.twin._lock:
            self.twin._settle(
                id, self.twin._checked_reward(reward), "timeout" if decision.timed_out else None
            )
        self._learned += 1

    def _teach(self, event: Taught) -> None:
        if not hasattr(self.twin, "teach"):
            self._untaught += 1
        elif (answer := self._own(event.answer)) is None:
            self.skipped.append((event.answer, event.place))
        else:
            self.twin.teach(self._context(event), answer)
            self._learned += 1


def _by_request(events: Iterable[Event]) -> Iterator[Event | list[Decided]]:
    """The decisions of one ranking come together, since they share one row."""
    request: list[Decided] = []
    for event in events:
        if request and not (isinstance(event, Decided) and event.excluded):
            yield request
            request = []
        if isinstance(event, Decided):
            request.append(event)
        else:
            yield event
    if request:
        yield request


def _place_of(event: Event | list[Decided]) -> str:
    source = event[0] if isinstance(event, list | Answered) else event
    return f", {source.place}" if isinstance(source, Decided | Taught) else ""

"""A history replayed on a copy of an agent, so that a refusal or Ctrl-C changes nothing."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from onebit.agents.actions import Name
from onebit.agents.agent import Agent
from onebit.agents.offline.items import LoggedItems, let_go, takes_features
from onebit.agents.offline.twins import twin_of
from onebit.agents.waiting.silence import Silence
from onebit.encoding.contexts import Embedded, parse
from onebit.errors import InputError, quote, suggest
from onebit.logs import checks
from onebit.logs.history import (
    Added,
    Answer,
    Answered,
    Decided,
    Event,
    History,
    Removed,
    Spelled,
    Taught,
    Updated,
)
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
        self.twin = twin_of(agent)
        self._items = LoggedItems(history) if agent.kind == "recommender" else None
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
        unanswered = self._end_unanswered()
        silences = [part for part in vars(self.twin).values() if isinstance(part, Silence)]
        if self._default_reward is None and any(each.one_sided() is not None for each in silences):
            self.notes.append("Only one kind of feedback came, so the silence on the rest was learned too.")
        elif unanswered:
            self.notes.append(checks.unrewarded_note(unanswered, self._default_reward))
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

    def _end_unanswered(self) -> int:
        """Returns how many there are to report."""
        unanswered = list(self._ids)
        if self._items and self._default_reward is None:
            if noes := let_go(self.twin, self._ids.values()):
                self.notes.append(f"Took {counted(noes, 'decisions')} for noes, as their yeses were overdue.")
            return len(unanswered) - noes
        for decision in unanswered:
            # The end of a log says nothing of how long a Recommender's noes take.
            self._answer(decision, self._default_reward, timed_out=bool(self._items))
        return len(unanswered)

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
        if self._items and isinstance(event, Added | Updated):
            self._items.note(event)
        match event:
            case list():
                self._record(event)
            case Answered(decision) if decision in self._ids:
                self._answer(decision, None if decision.cancelled else decision.reward, decision.timed_out)
            case Taught():
                self._teach(event)
            case Added(action, features, cost) if self._follows:
                features = features if self._takes_features() else None
                if self._items:
                    self.twin.add_action(action, features, cost=self._cost(cost))
                else:
                    self.twin._add_logged(action, features)
                self._meet_actions()
            case Updated(action, features) if self._follows and self._items and self._takes_features():
                self.twin.update_action(action, features)
            case Removed(action) if self._follows:
                self.twin.remove_action(action)
                self._meet_actions()
            case Spelled(spellings) if hasattr(self.twin, "_encoder"):
                self.twin._encoder.respell(spellings)
                self._writer.write([{"event": "spellings", "fields": spellings}])

    def _takes_features(self) -> bool:
        """A recommender's log gives its items' features, and the others' give descriptions."""
        if self.twin.kind == "recommender":
            return self._history.job != "classifier" and takes_features(self.twin)
        is_own = self._history.job == self.twin.kind != "experiment"
        return bool(is_own and self.twin._learner.takes_descriptions)

    def _cost(self, logged: Any) -> float | None:
        has_budget = self._items and self.twin.max_mean_cost is not None
        return self.twin._checked_cost(logged) if has_budget and logged is not None else None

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
        if self._items and (candidates := self._items.candidates(self.twin, request, follows=self._follows)):
            self._record_among(request, candidates)
            return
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

    def _record_among(self, request: list[Decided], candidates: Mapping[Name, Any]) -> None:
        def own(name: Any) -> Any:
            return name if (known := self._own(name)) is None else known

        made = [(None, own(each.action), each.probability) for each in request]
        offer = {own(name): features for name, features in candidates.items()}
        recorded = self.twin._record_ranking(self._context(request[0]), made, None, offer)
        self._ids.update(zip(request, (each.id for each in recorded), strict=True))

    def _answer(self, decision: Decided, reward: Any, timed_out: bool) -> None:
        id = self._ids.pop(decision)
        if id not in self.twin._pending.choices:  # Feedback on another place of its ranking settled it.
            return
        answer = self._own(decision.answer) if self.twin.kind == "classifier" else None
        if reward is None and not decision.cancelled and self.twin.kind == "experiment":
            self.twin._spill(id)  # It was acted on, so its measurement is lost, which may bias the rest.
            return
        if reward is None or (decision.action is None and answer is None):
            self.twin.cancel(id)
            return
        reward = reward if answer is None else Answer(answer)
        if isinstance(reward, list):  # Tags that it lacks were not recorded, and late ones never checked.
            proposed = self.twin._pending.choices[id].names if self.twin.kind == "tagger" else ()
            reward = [name for name in self._own(reward) if name in proposed]
        with self.twin._lock:
            self.twin._settle(
                id,
                self.twin._checked_reward(reward),
                "timeout" if timed_out else None,
                self._cost(decision.cost),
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

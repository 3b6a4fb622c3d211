"""The part of a Recommender that keeps its items: the catalogue, and the candidates of a request."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np

from onebit.agents.actions import Name, check_name, listed
from onebit.agents.contextual import Reply
from onebit.agents.hosts.cost import Cost
from onebit.agents.rankings import RankingAgent
from onebit.encoding.contexts import Numbers, Parsed, parse
from onebit.engine.arrays import Flags, Singles
from onebit.errors import InputError, quote
from onebit.logs.writer import Record, featured
from onebit.recommender.candidates import Candidates, ItemTexts, features_by_name, parse_features
from onebit.recommender.items import Features, Items, check_size
from onebit.recommender.learner import Pick, RecommenderLearner
from onebit.recommender.slots import Slots

SPARE_SHARE = 8
"""When the slots run out, one more is made for every so many, so that the model is seldom copied."""
ASKED_AT_ONCE = 64
"""The most blank slots that are made for a question's candidates."""


class CatalogueAgent(RankingAgent[RecommenderLearner, Pick]):
    _Learner = RecommenderLearner
    _Choice = Pick
    _Actions = Slots
    _actions: Slots
    _options: dict[str, Any]
    _items: Items
    _texts: ItemTexts
    _features_change: bool = False
    """Whether `update_action` has been used. Until then, a pick from the catalogue needs no copy of them."""

    def update_action(self, name: Name, features: Any) -> None:
        """Give an action new features, such as today's price. It keeps its record.

        Decisions that are waiting learn with the features that it had then.
        """
        parsed = parse_features(name, features)
        embedded = self._texts.embedded([name], [parsed])
        with self._lock:
            self._catch_up()
            slot = self._actions.slot(name)
            if not self._features_change:
                for pick in self._pending.choices.values():
                    if not len(pick.item) and self._actions.keeps(pick.action, pick.number):
                        self._pending.grow(pick.keep_item(self._learner.items))
                self._features_change = True
            self._learner.set_items([slot], self._take_in([name], embedded, [slot], 0))
            if self._log:
                self._log.updated(check_name(name), featured(parsed))

    def remove_action(self, name: Name) -> None:
        """Stop offering an action. Feedback still to come for it teaches the features that it shares."""
        with self._lock:
            self._before_removal(self._actions.names[self._actions.slot(name)])
            self._catch_up()
            slots, rounds = self._actions, self._learner.rounds
            slot = slots.remove(name, rounds)
            slots.retired.append((slot, rounds if self._items.width else -1))
            self._items.forget(slot)
            self._release_slots()
            if self._log:
                self._log.removed(check_name(name))

    def _before_removal(self, name: Name) -> None:
        """The last chance to refuse it."""

    def _add_item(self, name: Name, embedded: list[Parsed], logged: Record) -> None:
        slots = self._actions
        checked = slots.check_new(name)
        is_new = checked not in slots.remembered
        slot = slots.remembered.get(checked, slots.blank[0] if slots.blank else len(slots.names))
        row = self._take_in([name], embedded, [slot], is_new)
        if is_new:
            self._learner.reset_actions([slot])
            self._learner.policy.welcome_action(self._learner.model, slot)
        self._learner.set_items([slot], row)
        slots.add(checked, self._learner.rounds)
        if self._log:
            self._log.added(checked, logged)

    # One request's offer.

    def _offer(self, allowed: Any, candidates: Any, context: Any = None) -> Any:
        """As `allowed`. Call it outside the lock."""
        if candidates is not None:
            if allowed is not None:
                raise InputError(
                    "Give allowed or candidates, not both: the candidates are all that is allowed."
                )
            return Candidates(candidates, self._texts, context)
        if allowed is None or type(allowed) is list:
            return allowed
        features = features_by_name(allowed, "allowed")
        if features is not None and any(each is not None for each in features.values()):
            raise InputError("allowed takes only names. To give items with their features, use candidates.")
        return listed(allowed, "allowed")

    def _listed(self, allowed: Any) -> Any:
        return allowed if type(allowed) is Candidates else super()._listed(allowed)

    def _logged_offer(self, offer: Any) -> Any:
        return offer.by_name() if type(offer) is Candidates else offer

    def _on_offer(self, offer: Any, *, decides: bool) -> AbstractContextManager[Flags]:
        if type(offer) is Candidates:
            return self._staged(offer, decides)
        return super()._on_offer(offer, decides=decides)

    def _ask_in_parts(
        self, context: Any, candidates: Candidates, question: Callable[[Parsed, Flags], Reply]
    ) -> list[Reply]:
        """A reply for each part of the candidates that the slots can hold, so the model need not grow."""
        parsed, replies = self._parse(context), []
        with self._lock:
            self._reader(parsed)
            for part in candidates.parts(max(len(self._actions.blank), ASKED_AT_ONCE)):
                with self._staged(part, decides=False) as mask:
                    replies.append(question(parsed, mask))
        return replies

    @contextmanager
    def _staged(self, candidates: Candidates, decides: bool) -> Iterator[Flags]:
        """Put the candidates' rows into slots for the length of one call."""
        names, slots, learner = candidates.names, self._actions, self._learner
        features = candidates.embedded if candidates.matrix is None else candidates.matrix
        new = slots.count_new(names)
        if decides:
            self._check_candidates(names)
            rows = self._take_in(names, features, None, new, candidates.context)
            learner.introduce(slots.blank[:new])
        else:
            rows = self._items.rows(names, features)
            self._make_room(new, self._items.width)
        places, mask = np.array(slots.lend(names, new)), np.zeros(learner.actions, np.bool_)
        mask[places] = True
        if slots.slots and candidates.matrix is None:  # An action that comes with no features keeps its own.
            bare = slots.live[places] & np.array([_is_empty(each) for each in candidates.features])
            rows[bare] = learner.items[places[bare]]
        learner.swap_items(places, rows)
        try:
            yield mask
        finally:
            learner.swap_items(places, rows, undo=not decides)
            if decides:
                self._release_slots()

    def _check_candidates(self, names: list[Name]) -> None: ...

    def _recorded_slot(self, action: object, allowed: Any) -> int:
        if type(allowed) is not Candidates:
            return super()._recorded_slot(action, allowed)
        slots = self._actions.lend(allowed.names, self._actions.count_new(allowed.names))
        return slots[allowed.place_of(action)]

    # Room.

    def _take_in(
        self,
        names: Sequence[Name],
        features: Features,
        slots: list[int] | None,
        blanks: int,
        context: Any = None,
    ) -> Singles:
        """The rows of these items, with room made for them and for so many blank slots.

        The request's `context` is encoded later, and must not then be refused with these changes made.
        """

        def widen(width: int) -> None:
            self._check_features(names, features, width)
            self._make_room(blanks, width, partial(self._widen_for, context))

        rows, rescaled = self._items.add(names, features, slots, widen)
        if blanks > len(self._actions.blank):
            widen(self._items.width)
        if rescaled:
            self._learner.set_items(list(rescaled), np.array(list(rescaled.values())))
        return rows

    def _widen_for(self, context: Any) -> None:
        encoder = self._encoder
        encoder.check_form(parsed := parse(context))
        if isinstance(parsed, Numbers):
            self._widen(parsed.width)
        else:
            self._widen(encoder.needed(encoder.read(parsed, learn=True)))

    def _check_features(self, names: Sequence[Name], features: Features, width: int) -> None:
        learner = self._learner
        if width and not self._items.width and (self._options["has_catalogue"] or learner.updates):
            name = next(name for name, each in zip(names, features, strict=True) if not _is_empty(each))
            raise InputError(
                f"{quote(name)} has features, but the other actions have none. "
                "Start the Recommender from a mapping of names to features."
            )

    def _make_room(self, blanks: int, width: int, last_check: Callable[[], None] | None = None) -> None:
        learner, slots = self._learner, self._actions
        size = learner.actions + max(blanks - len(slots.blank), 0)
        if grows := size > learner.actions or width > learner.size.item_features:
            check_size(size, width)
            if self._veto:
                self._veto(self._cost_at(size, width))
        if last_check:
            last_check()
        if grows:
            if size > learner.actions and learner.has_room_for(roomy := size + size // SPARE_SHARE, width):
                size = roomy
            learner.grow(size, width)
            slots.grow(size)
            self._encoder.vocabulary.narrow(learner.room_for_names(size))

    def _release_slots(self) -> None:
        waiting, learner, rounds = self._pending.choices, self._learner, self._learner.rounds
        oldest = next(iter(waiting.values())).number if waiting else rounds + 1
        if released := self._actions.release(learner.most_remembered, oldest, rounds):
            learner.reset_actions(released)

    # For hosts.

    def _cost_with(self, name: Name, features: Any) -> Cost:
        parsed, slots = [parse_features(name, features)], self._actions
        self._check_features([name], parsed, width := self._items.width_with([name], parsed))
        check_size(size := self._learner.actions + (not slots.blank), width)
        return self._cost_at(size, width)

    def _cost_at(self, size: int, width: int) -> Cost:
        policy = self._learner.policy
        wider = policy.under(policy.conditions._replace(item_features=width))
        return self._cost(more_actions=size - len(self._actions.slots), policy=wider)


def _is_empty(features: object) -> bool:
    return isinstance(features, dict | str) and not features


def catalogue_of(actions: Iterable[Name] | Mapping[Any, Any]) -> tuple[list[Name], list[Parsed] | None]:
    """The names, and their features if any were given."""
    if (features := features_by_name(actions, "actions")) is None:
        return sorted(actions, key=repr) if isinstance(actions, set | frozenset) else listed(
            actions, "actions"
        ), None
    names = listed(features, "actions")
    return names, [parse_features(name, features[name]) for name in names]

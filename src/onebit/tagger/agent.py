"""The agent for when several actions are right."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from onebit.agents.actions import Name, check_name, listed
from onebit.agents.agent import LogPath
from onebit.agents.decisions import Decision
from onebit.agents.labelling import DescribedActions, LabellingAgent
from onebit.agents.saving.model_file import Snapshot
from onebit.agents.waiting.pending import Clock
from onebit.agents.waiting.silence import SAYS_NOTHING, Silence
from onebit.agents.waiting.unanswered import Unanswered
from onebit.engine.arrays import Doubles, Flags, Indices
from onebit.engine.assessing import Assessments
from onebit.engine.policy import Policy
from onebit.engine.registry import catalogue, resolve
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, quote
from onebit.logs.writer import Record
from onebit.tagger.learner import SetChoice, TaggerLearner

TagDecision = Decision[tuple[Name, ...], tuple[float, ...]]


class Tagger(LabellingAgent[TaggerLearner, SetChoice]):
    """Learns which tags are right for a context, hearing only about those that it proposed.

    >>> tagger = Tagger(["billing", "bugs", "urgent"], seed=0)
    >>> for text, tags in [("charged twice", {"billing"}), ("app crashes", {"bugs", "urgent"})] * 50:
    ...     decision = tagger.choose({"text": text})
    ...     tagger.learn(decision.id, tags.intersection(decision.action))
    >>> sorted(tagger.predict({"text": "app crashes"}))
    ['bugs', 'urgent']

    Args:
        actions: The tags' names, strings or integers; or a mapping from each name to its description, which
            is a text, a list of example texts or None. Names and descriptions are where it starts from.
        policy: An object from `onebit.policies`, or its spec.
        seed: Makes the run repeatable.
        max_pending: How many decisions may wait for feedback. Past that, the oldest is dropped.
        scale: Whether to scale the features, from past rows only. If not, the policy gets them as they
            are, with no constant term.
        max_tags: The most tags in a set. It is short for the policy's parameter of that name.
        embedder: A sentence-embedding model for the contexts' text: a Hugging Face name or a folder.
        wait_seconds: How long a decision waits for feedback before it times out.
        default_reward: What a decision learns when it times out, or is given to `expire`: only `[]`.
            `auto` learns how far to believe it.
        log: A file to append all that the agent decides and learns to, for `evaluate` and `learn_from`.
    """

    kind = "tagger"
    _Learner = TaggerLearner
    _Choice = SetChoice

    def __init__(
        self,
        actions: DescribedActions,
        *,
        policy: Policy | str = "auto",
        seed: int | None = None,
        max_pending: int = 100_000,
        scale: bool = True,
        max_tags: int | None = None,
        embedder: LogPath | None = None,
        wait_seconds: float | None = None,
        default_reward: Iterable[Name] | None = None,
        log: LogPath | None = None,
    ) -> None:
        if max_tags is not None:
            policy = _capped(resolve(policy, self.kind), max_tags)
        super().__init__(actions, policy, seed, max_pending, scale, wait_seconds, default_reward, embedder)
        # Users answer a set as a whole. In the first it is right if some tag is, in the second if all are.
        self._silence, self._complaints = Silence(), Silence()
        self._unanswered = Unanswered(self._pending, self._silence)
        if log is not None:
            self._start_log(log)

    def choose(
        self, context: Any = None, *, allowed: Iterable[Name] | None = None, id: str | None = None
    ) -> TagDecision:
        """Propose tags, best first, from among `allowed` if given. There may be none."""
        parsed, names = self._parse(context), None if allowed is None else listed(allowed, "allowed")
        with self._lock:
            self._before_deciding(id)
            mask = self._actions.mask(names)
            choice = self._learner.choose(self._row(parsed), mask)
            choice.names = self._names(choice.tags)
            chances = tuple(choice.probabilities.tolist())
            return self._issue(id, parsed, names, choice, choice.names, chances, self._estimates_of(choice))

    def record(
        self,
        context: Any,
        action: Iterable[Name],
        probability: Iterable[float] | None = None,
        *,
        id: str | None = None,
        allowed: Iterable[Name] | None = None,
    ) -> Decision[tuple[Name, ...], tuple[float, ...] | None]:
        """A pending decision for tags that were proposed elsewhere, with their chances if known."""
        parsed, names = self._parse(context), None if allowed is None else listed(allowed, "allowed")
        tags = _name_list(action, "action")
        given = [None] * len(tags) if probability is None else listed(probability, "probability")
        if not len(set(tags)) == len(tags) == len(given):
            raise InputError(f"action must name each tag once, with one probability each: {quote(tags)}.")
        chances = tuple(map(self._checked_probability, given))
        with self._lock:
            self._before_deciding(id)
            slots, mask = [self._recorded_slot(tag, names) for tag in tags], self._actions.mask(names)
            choice = self._learner.choose(self._row(parsed), mask)
            choice.tags, choice.names, offered = np.array(slots, np.int32), tuple(tags), int(mask.sum())
            pairs = zip(chances, self._learner.probabilities[slots], strict=True)
            choice.probabilities = np.array([self._recorded_probability(*pair, offered) for pair in pairs])
            choice.estimates = self._learner.estimates_of(choice.tags)
            if self._own_chances is not None:
                self._own_chances += self._learner.probabilities[slots].tolist()
            stated = None if probability is None else chances
            return self._issue(id, parsed, names, choice, choice.names, stated, self._estimates_of(choice))

    def learn(self, decision_or_id: Decision[tuple[Name, ...], Any] | str, feedback: Iterable[Name]) -> None:
        """Name the proposed tags that were right: once, at any later time, in any order.

        The other proposed tags count as wrong.
        """
        self._take_feedback(decision_or_id, feedback)

    def predict(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> tuple[Name, ...]:
        """The tags that now look right, best first. It changes nothing and draws nothing."""
        return self._ask(context, allowed, Tagger._prediction)

    def teach(self, context: Any, answer: Iterable[Name]) -> None:
        """Give all the right tags for a context, when someone supplies them. The others count as wrong."""
        parsed, names = self._context_to_teach(context), _name_list(answer, "answer")
        with self._lock:
            right = np.zeros(self._learner.actions, np.bool_)
            right[[self._actions.slot(name) for name in names]] = True
            self._teach(parsed, right, names)

    def _prediction(self, row: PackedRawRow, allowed: Flags) -> tuple[Name, ...]:
        return self._names(self._learner.predict(row, allowed))

    def _predictions(self, found: Assessments) -> list[Any]:
        names = self._actions.names_of(found.sets[np.arange(found.sets.shape[1]) < found.sizes[:, None]])
        return [tuple(names[start:end]) for start, end in pairwise([0, *found.sizes.cumsum().tolist()])]

    def _names(self, tags: Indices) -> tuple[Name, ...]:
        return tuple(map(self._actions.names.__getitem__, tags.tolist()))

    def _estimates_of(self, choice: SetChoice) -> tuple[float, ...] | None:
        return None if self._learner.estimates is None else tuple(choice.estimates.tolist())

    def _hold(self, id: str, choice: SetChoice) -> None:
        super()._hold(id, choice)
        if self._default_reward is None and len(choice.estimates):
            for silent in self._unanswered.examine(choice.number):
                self._learner.ensure_room()
                self._take_silence(silent, self._silence.one_sided())
            self._unanswered.watch(id, choice)

    def _checked_reward(self, feedback: Any) -> list[Name]:
        return _name_list(feedback, "feedback")

    def _checked_default(self, reward: object, wait_seconds: object) -> Any:
        if checked := super()._checked_default(reward, wait_seconds):
            raise InputError(
                "default_reward: a Tagger's can only be [], which says that no proposed tag was right."
            )
        return checked

    def _check_update(self, choice: SetChoice, reward: list[Name]) -> None:
        super()._check_update(choice, reward)
        _check_proposed(reward, choice.names)

    def _same_reward(self, first: list[Name], second: list[Name]) -> bool:
        return set(first) == set(second)

    def _score(self, choice: SetChoice, reward: list[Name]) -> float | None:
        """The share of the proposed tags that were right."""
        return len(set(reward)) / len(choice.names) if choice.names else None

    def _tags(self, choice: SetChoice) -> int:
        return len(choice.names)

    def _reward_for(self, action: list[Name], answer: list[Name]) -> list[Name]:
        return [name for name in action if name in answer]

    def _offered_part(self, action: Any, probability: Any, reward: Any) -> tuple[Any, Any, Any]:
        _check_proposed(reward, action)
        places = [place for place, name in enumerate(action) if name in self._actions.slots]
        tags = [action[place] for place in places]
        return tags, probability and [probability[place] for place in places], self._reward_for(tags, reward)

    def _warm_up(self, decision: Decision[Any, Any]) -> None:
        self.learn(decision, [])
        self.teach(None, self.predict())

    def _take_reward(self, choice: SetChoice, reward: list[Name], mark: str | None) -> None:
        if len(choice.estimates):
            if mark:
                self._take_silence(choice, False)
                return
            self._unanswered.hear(choice, bool(reward), self._learner.rounds)
            if not choice.examined:
                self._complaints.count(choice.chance_of_all)
            self._complaints.hear(choice.chance_of_all, len(set(reward)) == len(choice.names))
        self._update(choice, reward)

    def _take_silence(self, choice: SetChoice, usually_right: bool | None) -> None:
        """With None, it teaches only if the sets that get feedback all have a wrong tag."""
        if self._complaints.one_sided() and not self._silence.one_sided():
            self._silence.count(choice.estimate)
            support, meaning = self._complaints.weigh(choice.chance_of_all, True), choice.after_no_complaint
        else:
            self._complaints.count(choice.chance_of_all)
            if usually_right is None:
                self._silence.count(choice.estimate)
                return
            support, meaning = self._silence.weigh(choice.estimate, usually_right), choice.after_silence
        if support != SAYS_NOTHING:
            self._learn_tags(choice, meaning(support))

    def _update(self, choice: SetChoice, reward: list[Name]) -> None:
        right = np.fromiter(map(set(reward).__contains__, choice.names), np.bool_, len(choice.names))
        self._learn_tags(choice, right)

    def _learn_tags(self, choice: SetChoice, right: Flags | Doubles) -> None:
        if choice.number > self._actions.changed_after:
            self._learner.learn(choice, right)
        elif (kept := self._still_offered(choice)[choice.tags]).any():
            tags, probabilities = choice.tags[kept], choice.probabilities[kept]
            self._learner.learn(replace(choice, tags=tags, probabilities=probabilities), right[kept])
        if self._encoder.unlearned:
            self._learned(choice)

    def _log_settings(self) -> Record:
        return super()._log_settings() | {"max_tags": getattr(self.policy, "max_tags", None)}

    def _table_reader(self) -> Any:
        from onebit.logs.tables.histories import of_tags

        return of_tags

    def _snapshot(self) -> Snapshot:
        description, arrays = super()._snapshot()
        own = {"silence": self._silence.to_json(), "complaints": self._complaints.to_json()}
        return Snapshot(description | own, arrays)

    def _restore(self, snapshot: Snapshot) -> None:
        super()._restore(snapshot)
        self._silence = Silence.from_json(snapshot.description["silence"])
        self._complaints = Silence.from_json(snapshot.description["complaints"])

    def _restore_decisions(self, snapshot: Snapshot, clock: Clock | None) -> None:
        super()._restore_decisions(snapshot, clock)
        self._unanswered = Unanswered(self._pending, self._silence)

    @classmethod
    def _choices_snapshot(cls, choices: Sequence[Any]) -> Snapshot:
        return Snapshot({"proposed": [choice.names for choice in choices]}, SetChoice.to_arrays(choices))

    def _choices_from(self, snapshot: Snapshot) -> Iterator[SetChoice]:
        for choice, names in zip(
            super()._choices_from(snapshot), snapshot.description["proposed"], strict=True
        ):
            choice.names = tuple(map(check_name, names))
            if not len(set(choice.names)) == len(choice.names) == len(choice.tags):
                raise ValueError("a pending decision does not have a name for each tag")
            yield choice


def _check_proposed(reward: list[Name], proposed: Sequence[Name]) -> None:
    for name in reward:
        if name not in proposed:
            raise InputError(
                f"{quote(name)} was not proposed; this decision had {quote(list(proposed))}. "
                "Feedback names the proposed tags that were right. "
                "To give all the right tags, use teach(context, answer)."
            )


def _capped(policy: Policy, max_tags: int) -> Policy:
    settings = {name: getattr(policy, name) for name in policy.parameters()}
    if "max_tags" not in settings:
        able = [each.name for each in catalogue() if "max_tags" in each.parameters()]
        raise InputError(f"The policy {policy.name} has no max_tags. These have: {', '.join(able)}.")
    capped = type(policy)(**settings | {"max_tags": max_tags})
    if settings["max_tags"] is not None and capped != policy:
        raise InputError(f"max_tags is {quote(max_tags)}, but the policy is {policy}. Give it once.")
    return capped


def _name_list(names: object, argument: str) -> list[Name]:
    if isinstance(names, Mapping):  # Its keys alone would turn {"a": False} into a yes.
        raise InputError(f"{argument} must be a list of the right names, not the mapping {quote(names)}.")
    return [check_name(name) for name in listed(names, argument)]

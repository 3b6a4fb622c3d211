"""The agent for when several actions are right."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self

import numpy as np

from onebit.agents.actions import Name, check_name, listed
from onebit.agents.choices import SetChoice
from onebit.agents.contextual import ContextualAgent
from onebit.agents.decisions import Decision
from onebit.agents.model_file import Snapshot
from onebit.agents.tagger_learner import TaggerLearner
from onebit.encoding.contexts import parse
from onebit.engine.arrays import Flags, Indices
from onebit.errors import InputError, quote
from onebit.policies import Policy
from onebit.policies.registry import catalogue, resolve

TagDecision = Decision[tuple[Name, ...], tuple[float, ...]]


class Tagger(ContextualAgent[TaggerLearner, SetChoice]):
    """Learns which tags are right for a context, hearing only about those that it proposed.

    >>> tagger = Tagger(["billing", "bugs", "urgent"], policy="bpas", seed=0)
    >>> for text, tags in [("charged twice", {"billing"}), ("app crashes", {"bugs", "urgent"})] * 50:
    ...     decision = tagger.choose({"text": text})
    ...     tagger.learn(decision.id, tags.intersection(decision.action))
    >>> sorted(tagger.predict({"text": "app crashes"}))
    ['bugs', 'urgent']

    Args:
        actions: The tags' names, strings or integers.
        policy: An object from `onebit.policies`, or its spec.
        seed: Makes the run repeatable.
        max_pending: How many decisions may wait for feedback. Past that, the oldest is dropped.
        scale: Whether to scale the features, from past rows only. If not, the policy gets them as they
            are, with no constant term.
        max_tags: The most tags in a set. It is short for the policy's parameter of that name.
    """

    _kind = "tagger"
    _Learner = TaggerLearner
    _Choice = SetChoice

    def __init__(
        self,
        actions: Iterable[Name],
        *,
        policy: Policy | str = "auto",
        seed: int | None = None,
        max_pending: int = 100_000,
        scale: bool = True,
        max_tags: int | None = None,
    ) -> None:
        if max_tags is not None:
            policy = _capped(resolve(policy, self._kind), max_tags)
        super().__init__(actions, policy=policy, seed=seed, max_pending=max_pending, scale=scale)

    def choose(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> TagDecision:
        """Propose tags, best first, from among `allowed` if given. There may be none."""
        names = None if allowed is None else listed(allowed, "allowed")
        parsed = parse(context)
        with self._lock:
            mask = self._actions.mask(names)
            choice = self._learner.choose(self._encoder.row(parsed, self._widen), mask)
            id, choice.names = choice.id, self._names(choice.tags)
            self._pending.add(id, choice)
            return Decision(id, choice.names, tuple(choice.probabilities.tolist()))

    def learn(self, decision_or_id: TagDecision | str, feedback: Iterable[Name]) -> None:
        """Name the proposed tags that were right: once, at any later time, in any order.

        The other proposed tags count as wrong.
        """
        named = _name_list(feedback, "feedback")
        with self._lock:
            id, choice = self._pending.find(decision_or_id)
            if self._learner.policy.full_label:
                self._refuse_feedback()
            right = _verdicts(choice.names, named)
            if choice.number > self._actions.changed_after:
                self._learner.learn(choice, right)
            elif (kept := self._still_offered(choice)[choice.tags]).any():
                tags, probabilities = choice.tags[kept], choice.probabilities[kept]
                self._learner.learn(replace(choice, tags=tags, probabilities=probabilities), right[kept])
            if self._encoder.unlearned:
                self._learned(choice)
            del self._pending.memos[id]

    def predict(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> tuple[Name, ...]:
        """The tags that now look right, best first. It changes nothing and draws nothing."""
        parsed, allowed = parse(context), None if allowed is None else listed(allowed, "allowed")
        with self._lock:
            mask = self._actions.mask(allowed)
            return self._names(self._learner.predict(self._encoder.row(parsed), mask))

    def teach(self, context: Any, answer: Iterable[Name]) -> None:
        """Give all the right tags for a context, when someone supplies them. The others count as wrong."""
        parsed, names = parse(context), _name_list(answer, "answer")
        with self._lock:
            right = np.zeros(self._learner.actions, np.bool_)
            right[[self._actions.slot(name) for name in names]] = True
            self._teach(parsed, right)

    def _names(self, tags: Indices) -> tuple[Name, ...]:
        return tuple(map(self._actions.names.__getitem__, tags.tolist()))

    def _snapshot(self) -> Snapshot:
        description, arrays = super()._snapshot()
        proposed = [choice.names for choice in self._pending.memos.values()]
        return Snapshot(description | {"proposed": proposed}, arrays)

    @classmethod
    def _from_snapshot(cls, snapshot: Snapshot) -> Self:
        agent = super()._from_snapshot(snapshot)
        for choice, names in zip(
            agent._pending.memos.values(), snapshot.description["proposed"], strict=True
        ):
            choice.names = tuple(map(check_name, names))
            if not len(set(choice.names)) == len(choice.names) == len(choice.tags):
                raise ValueError("a pending decision does not have a name for each tag")
        return agent


def _capped(policy: Policy, max_tags: int) -> Policy:
    settings = vars(policy)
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


def _verdicts(proposed: tuple[Name, ...], named: list[Name]) -> Flags:
    right = dict.fromkeys(proposed, False)
    for name in named:
        if name not in right:
            raise InputError(
                f"{quote(name)} was not proposed; this decision had {quote(list(proposed))}. Feedback names "
                "the proposed tags that were right. To give all the right tags, use teach(context, answer)."
            )
        right[name] = True
    return np.fromiter(right.values(), np.bool_, len(right))

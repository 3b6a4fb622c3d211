"""The agent for when exactly one action is right."""

import os
from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from onebit.agents.actions import Name, listed
from onebit.agents.choices import ActionChoice
from onebit.agents.decisions import Decision
from onebit.agents.learner import ClassifierLearner
from onebit.agents.single_action import SingleActionAgent
from onebit.encoding.contexts import parse
from onebit.errors import InputError, quote
from onebit.logs.writer import Writer, described
from onebit.policies import Policy


class Classifier(SingleActionAgent[ClassifierLearner, ActionChoice]):
    """Learns which action is right for a context, hearing only whether its own choice was.

    >>> router = Classifier(["billing", "bugs"], seed=0)
    >>> for text, team in [("charged twice", "billing"), ("app crashes", "bugs")] * 20:
    ...     decision = router.choose({"text": text})
    ...     router.learn(decision.id, decision.action == team)
    >>> router.predict({"text": "it crashes"})
    'bugs'

    Args:
        actions: The names, strings or integers.
        policy: An object from `onebit.policies`, or its spec.
        seed: Makes the run repeatable.
        max_pending: How many decisions may wait for feedback. Past that, the oldest is dropped.
        scale: Whether to scale the features, from past rows only. If not, the policy gets them as they
            are, with no constant term.
        log: A file to append the decisions and their feedback to, for `evaluate` and `learn_from`.
    """

    _kind = "classifier"
    _Learner = ClassifierLearner
    _Choice = ActionChoice

    def __init__(
        self,
        actions: Iterable[Name],
        *,
        policy: Policy | str = "auto",
        seed: int | None = None,
        max_pending: int = 100_000,
        scale: bool = True,
        log: str | os.PathLike[str] | None = None,
    ) -> None:
        super().__init__(actions, policy=policy, seed=seed, max_pending=max_pending, scale=scale)
        if log is not None:
            self._start_log(log)

    def choose(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> Decision[Name, float]:
        """Pick an action, from among `allowed` if given, exploring as the policy sees fit."""
        names = None if allowed is None else listed(allowed, "allowed")
        parsed = parse(context)
        with self._lock:
            mask = self._actions.live if names is None else self._actions.mask(names)
            choice = self._learner.choose(self._encoder.row(parsed, self._widen), mask)
            id, action = choice.id, self._actions.names[choice.action]
            if self._log:
                self._log.decisions(described(parsed), names, [(id, action, choice.probability)])
            self._pending.add(id, choice)
            return Decision(id, action, choice.probability)

    def learn(self, decision_or_id: Decision[Name, float] | str, feedback: bool | float) -> None:
        """Say whether a decision was right: once, at any later time, in any order."""
        right = feedback if type(feedback) is bool else _as_bool(feedback)
        with self._lock:
            id, choice = self._pending.find(decision_or_id)
            if self._learner.policy.full_label:
                self._refuse_feedback()
            if self._log:
                self._log.feedback(id, right)
            if choice.number > self._actions.changed_after or self._still_offered(choice)[choice.action]:
                self._learner.learn(choice, right)
                if self._encoder.unlearned:
                    self._learned(choice)
            del self._pending.memos[id]

    def predict(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> Name:
        """The action that now looks best. It changes nothing and draws nothing."""
        return self._best(context, allowed)

    def teach(self, context: Any, answer: Name) -> None:
        """Give the right action for a context, when someone supplies it."""
        parsed = parse(context)
        with self._lock:
            self._teach(parsed, self._actions.slot(answer))

    def _start_log(self, path: object) -> None:
        self._log = Writer(path, self._kind, {name: {} for name in self.actions})


def _as_bool(feedback: object) -> bool:
    if not isinstance(feedback, np.bool_) and not (isinstance(feedback, Real) and feedback in (0, 1)):
        raise InputError(f"A Classifier's feedback is True or False (or 1 or 0), not {quote(feedback)}.")
    return bool(feedback)

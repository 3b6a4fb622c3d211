"""The agent for when exactly one action is right."""

from collections.abc import Iterable
from numbers import Real
from typing import Any

import numpy as np

from onebit.agents.actions import Name, listed
from onebit.agents.agent import LogPath
from onebit.agents.contextual import ContextualAgent
from onebit.agents.decisions import Decision
from onebit.classifier.learner import ActionChoice, ClassifierLearner
from onebit.encoding.contexts import parse
from onebit.engine.policy import Policy
from onebit.errors import InputError, quote


class Classifier(ContextualAgent[ClassifierLearner, ActionChoice]):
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
        wait_seconds: How long a decision waits for feedback before it times out.
        default_reward: What a decision learns when it times out, or is given to `expire`.
        log: A file to append all that the agent decides and learns to, for `evaluate` and `learn_from`.
    """

    kind = "classifier"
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
        wait_seconds: float | None = None,
        default_reward: bool | float | None = None,
        log: LogPath | None = None,
    ) -> None:
        super().__init__(actions, policy, seed, max_pending, scale, wait_seconds, default_reward)
        if log is not None:
            self._start_log(log)

    def choose(
        self, context: Any = None, *, allowed: Iterable[Name] | None = None, id: str | None = None
    ) -> Decision[Name, float]:
        """Pick an action, from among `allowed` if given, exploring as the policy sees fit."""
        parsed, names = parse(context), None if allowed is None else listed(allowed, "allowed")
        with self._lock:
            self._before_deciding(id)
            mask = self._actions.live if names is None else self._actions.mask(names)
            choice = self._learner.choose(self._encoder.row(parsed, self._widen), mask)
            return self._issue(
                id, parsed, names, choice, self._actions.names[choice.action], choice.probability
            )

    def record(
        self,
        context: Any,
        action: Name,
        probability: float | None = None,
        *,
        id: str | None = None,
        allowed: Iterable[Name] | None = None,
    ) -> Decision[Name, float | None]:
        """A pending decision for a choice that was made elsewhere, with the chance that it had if known."""
        parsed, names = parse(context), None if allowed is None else listed(allowed, "allowed")
        chance = self._checked_probability(probability)
        with self._lock:
            self._before_deciding(id)
            slot, mask = self._recorded_slot(action, names), self._actions.mask(names)
            choice = self._learner.choose(self._encoder.row(parsed, self._widen), mask)
            own, offered = self._learner.probabilities[slot], int(np.count_nonzero(mask))
            choice.action, choice.probability = slot, self._recorded_probability(chance, own, offered)
            return self._issue(id, parsed, names, choice, self._actions.names[slot], chance)

    def learn(self, decision_or_id: Decision[Name, Any] | str, feedback: bool | float) -> None:
        """Say whether a decision was right: once, at any later time, in any order."""
        self._take_feedback(decision_or_id, feedback)

    def predict(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> Name:
        """The action that now looks best. It changes nothing and draws nothing."""
        return self._best(context, allowed)

    def teach(self, context: Any, answer: Name) -> None:
        """Give the right action for a context, when someone supplies it."""
        parsed = self._context_to_teach(context)
        with self._lock:
            slot = self._actions.slot(answer)
            self._teach(parsed, slot, self._actions.names[slot])

    def _checked_reward(self, feedback: Any) -> bool:
        if (
            type(feedback) is not bool
            and not isinstance(feedback, np.bool_)
            and not (isinstance(feedback, Real) and feedback in (0, 1))
        ):
            raise InputError(f"A Classifier's feedback is True or False (or 1 or 0), not {quote(feedback)}.")
        return bool(feedback)

    def _reward_for(self, action: Name, answer: Name) -> bool:
        return action == answer

    def _warm_up(self, decision: Decision[Any, Any]) -> None:
        self.learn(decision, False)
        self.teach(None, self.predict())

    def _update(self, choice: ActionChoice, reward: bool) -> None:
        if choice.number > self._actions.changed_after or self._still_offered(choice)[choice.action]:
            self._learner.learn(choice, reward)
            if self._encoder.unlearned:
                self._learned(choice)

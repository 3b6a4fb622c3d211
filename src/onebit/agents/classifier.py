"""The agent for when exactly one action is right."""

from collections.abc import Iterable
from functools import partial
from numbers import Integral, Real
from typing import Any, Self, cast

import numpy as np

from onebit.agents import choices
from onebit.agents.actions import Actions, Name, listed
from onebit.agents.agent import Agent
from onebit.agents.choices import Choice
from onebit.agents.columns import Columns
from onebit.agents.decisions import Decision, Pending
from onebit.agents.explanations import Explanation, explain
from onebit.agents.learner import ClassifierLearner
from onebit.agents.model_file import Snapshot
from onebit.engine.arrays import Flags, Singles
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, quote
from onebit.features.contexts import Numbers, parse
from onebit.features.fields import Fields
from onebit.features.vocabulary import Vocabulary
from onebit.policies import Policy
from onebit.policies.registry import resolve


class Classifier(Agent):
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
    """

    _kind = "classifier"

    def __init__(
        self,
        actions: Iterable[Name],
        *,
        policy: Policy | str = "auto",
        seed: int | None = None,
        max_pending: int = 100_000,
        scale: bool = True,
    ) -> None:
        super().__init__()
        self._actions = Actions(actions)
        self._pending: Pending[Choice] = Pending(max_pending)
        self._learner = ClassifierLearner(
            resolve(policy, self._kind), len(self._actions.names), 0, seed, scale
        )
        self._columns = Columns(Vocabulary(limit=self._learner.room_for_names(self._learner.actions)))

    def __repr__(self) -> str:
        return f"Classifier({quote(list(self.actions))}, policy={str(self.policy)!r})"

    @property
    def actions(self) -> tuple[Name, ...]:
        with self._lock:
            return tuple(self._actions.slots)

    @property
    def policy(self) -> Policy:
        return self._learner.policy

    @property
    def pending(self) -> int:
        """How many decisions are waiting for feedback."""
        return len(self._pending.memos)

    def choose(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> Decision:
        """Pick an action, from among `allowed` if given, exploring as the policy sees fit."""
        names = None if allowed is None else listed(allowed, "allowed")
        shortcut = self._columns.shortcut(context)
        parsed = {} if shortcut else parse(context)
        with self._lock:
            mask = self._actions.live if names is None else self._actions.mask(names)
            choice = self._learner.choose(
                shortcut or self._columns.known_row(parsed) or self._admit(parsed), mask
            )
            if choice is None:
                parse(context)  # Names the value that is not finite.
                raise InputError("The context changed while it was being read.")
            id = choice.id
            self._pending.add(id, choice)
            return Decision(id, self._actions.names[choice.action], choice.probability)

    def learn(self, decision_or_id: Decision | str, feedback: bool | float) -> None:
        """Say whether a decision was right: once, at any later time, in any order."""
        right = feedback if type(feedback) is bool else _as_bool(feedback)
        with self._lock:
            id, choice = self._pending.find(decision_or_id)
            if self._learner.policy.full_label:
                raise InputError(
                    f"{self.policy.name} is a full-label baseline, which cannot learn from right or wrong. "
                    "Give it the answer with teach(context, answer)."
                )
            if choice.number > self._actions.changed_after or self._still_applies(choice):
                self._learner.learn(choice, right)
            del self._pending.memos[id]

    def predict(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> Name:
        """The action that now looks best. It changes nothing and draws nothing."""
        parsed, allowed = parse(context), None if allowed is None else listed(allowed, "allowed")
        with self._lock:
            scores = self._scores(parsed, self._actions.mask(allowed))
            return self._actions.names[int(scores.argmax())]

    def explain(self, context: Any = None, *, top: int = 5) -> Explanation:
        """Each action's score, and the `top` fields or words that pushed it most. It changes nothing.

        A part's push is what the score loses when that part is missing, so this costs one `predict` a part.
        """
        if isinstance(top, bool) or not isinstance(top, Integral) or top < 0:
            raise InputError(f"top must be a whole number, 0 or more, not {quote(top)}.")
        parsed = parse(context)
        with self._lock:
            return explain(
                parsed, partial(self._scores, allowed=self._actions.live), self._actions.slots, top
            )

    def teach(self, context: Any, answer: Name) -> None:
        """Give the right action for a context, when someone supplies it."""
        parsed = parse(context)
        with self._lock:
            slot = self._actions.slot(answer)
            self._learner.make_room()
            self._learner.teach(self._admit(parsed), self._actions.live, slot)

    def add_action(self, name: Name) -> None:
        """Offer one more action from now on. It starts with a blank record, and gets tried."""
        with self._lock:
            learner, vocabulary = self._learner, self._columns.vocabulary
            checked, slot = self._actions.check_new(name), self._actions.free_slot()
            if slot == learner.actions:
                learner.resize(slot + 1, learner.features)
                vocabulary.limit = min(
                    vocabulary.limit, max(len(vocabulary), learner.room_for_names(slot + 1))
                )
            learner.reset_action(slot)
            self._actions.add(checked, learner.rounds)

    def remove_action(self, name: Name) -> None:
        """Stop offering an action. Feedback that is still to come for it is accepted, and ignored."""
        with self._lock:
            self._learner.reset_action(self._actions.remove(name, self._learner.rounds))

    def _scores(self, context: Fields | Numbers, allowed: Flags) -> Singles:
        self._columns.needed(context)
        self._learner.assess(self._columns.row(context, remember=False), allowed)
        return cast(Singles, self._learner.scores)

    def _admit(self, context: Fields | Numbers) -> PackedRawRow:
        """Make room for what is new in a context. This is a call's last chance to refuse."""
        needed, learner = self._columns.needed(context), self._learner
        if needed > learner.features:
            spare = min(learner.features * 3 // 2, self._columns.vocabulary.limit)
            learner.resize(learner.actions, max(needed, spare))
        return self._columns.row(context, remember=True)

    def _still_applies(self, choice: Choice) -> bool:
        """Whether a choice can be learned. Slots that have changed hands since are struck from it."""
        newcomers = self._actions.added_after[: len(choice.scores)] >= choice.number
        choice.scores[newcomers] = -np.inf
        return bool(self._actions.live[choice.action] and not newcomers[choice.action])

    def _snapshot(self) -> Snapshot:
        description = {
            # With its defaults, which a later version may change.
            "policy": self.policy._spec(with_defaults=True),
            "scale": self._learner.scale,
            "lessons": self._learner.lessons,
            "features": self._learner.features,
            "actions": self._actions.to_json(),
            "columns": self._columns.to_json(),
            "max_pending": self._pending.limit,
        }
        return Snapshot(
            description, self._learner.lasting_state() | choices.to_arrays(self._pending.memos.values())
        )

    @classmethod
    def _from_snapshot(cls, snapshot: Snapshot) -> Self:
        saved, arrays = snapshot
        actions = Actions.from_json(saved["actions"])
        agent = cls(
            range(len(actions.names)),
            policy=saved["policy"],
            max_pending=saved["max_pending"],
            scale=saved["scale"],
        )
        agent._actions, agent._columns = actions, Columns.from_json(saved["columns"])
        agent._learner.restore(max(saved["features"], len(agent._columns)), arrays)
        agent._learner.lessons = int(saved["lessons"])
        for choice in choices.from_arrays(arrays, agent._learner.size):
            agent._pending.add(choice.id, choice)
        return agent


def _as_bool(feedback: object) -> bool:
    if not isinstance(feedback, np.bool_) and not (isinstance(feedback, Real) and feedback in (0, 1)):
        raise InputError(f"A Classifier's feedback is True or False (or 1 or 0), not {quote(feedback)}.")
    return bool(feedback)

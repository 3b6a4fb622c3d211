"""What a Classifier and a Tagger share: names and descriptions to start from, and an embedder."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

import numpy as np

from onebit.agents.actions import Name, listed
from onebit.agents.contextual import ContextualAgent, JobChoice, JobLearner
from onebit.agents.hosts.cost import Cost
from onebit.agents.saving.model_file import Snapshot
from onebit.encoding.batches import Contexts
from onebit.encoding.contexts import Parsed, prose_of
from onebit.encoding.descriptions import checked_texts
from onebit.encoding.embedder import open_embedder
from onebit.engine.policy import Policy
from onebit.engine.state import State
from onebit.errors import InputError
from onebit.logs.writer import Record

Description = str | Iterable[str] | None
DescribedActions = Iterable[Name] | Mapping[Any, Description]

_CHANGING = "examined", "risk"
"""The scalars of a choice that may change while it waits."""


class LabellingAgent(ContextualAgent[JobLearner, JobChoice]):
    _preview: Any = None
    """A copy of the blank agent that has its descriptions in place, for questions before any decision."""

    def __init__(
        self,
        actions: DescribedActions,
        policy: Policy | str,
        seed: int | None,
        max_pending: int,
        scale: bool,
        wait_seconds: float | None,
        default_reward: object,
        embedder: object,
    ) -> None:
        given = actions if isinstance(actions, Mapping) else {}
        texts = {name: checked_texts(name, given[name]) for name in listed(given, "actions")}
        opened = None if embedder is None else open_embedder(embedder)
        super().__init__(actions, policy, seed, max_pending, scale, wait_seconds, default_reward, opened)
        self._check_described(any(texts.values()))
        if self._learner.takes_descriptions:
            for name, slot in self._actions.slots.items():
                self._encoder.descriptions.add(slot, name, texts.get(name, []))
            self._learner.follow_descriptions(self._encoder)

    @property
    def embedder(self) -> str | None:
        """The Hugging Face name or the folder of its sentence-embedding model."""
        return self._encoder.embedder.name if self._encoder.embedder else None

    def add_action(self, name: Name, description: Description = None) -> None:
        """Offer one more action from now on. It starts from its name and description, and gets tried."""
        texts = checked_texts(name, description)
        self._check_described(bool(texts))
        with self._lock:
            checked, slot, encoder = self._actions.check_new(name), self._actions.free_slot(), self._encoder
            described = self._learner.takes_descriptions
            if described and (encoder.vocabulary.has_grams or encoder.embedder):
                self._widen(encoder.descriptions.columns_needed((checked, texts)))
            self._add(checked, slot, {"features": texts} if texts else {})
            if described:
                encoder.descriptions.add(slot, checked, texts)
                self._learner.follow_descriptions(encoder)
            self._preview = None

    def remove_action(self, name: Name) -> None:
        """Stop offering an action. Feedback that is still to come for it is accepted."""
        super().remove_action(name)
        self._preview = None

    def _check_described(self, has_texts: bool) -> None:
        if has_texts and not self._learner.takes_descriptions:
            raise InputError(
                f"The policy {self.policy.name} takes no descriptions. Use auto, or teach it examples."
            )

    def _reader(self, contexts: Parsed | Contexts) -> Self:
        """Descriptions get their columns from the first decision on prose, and a question changes nothing."""
        self._expire_overdue()
        if not self._encoder.descriptions.unwritten or self._learner.updates or self._learner.rounds:
            self._preview = None
            return self
        if not _may_have_prose(contexts):
            return self
        if self._preview is None:
            twin = object.__new__(type(self))
            vars(twin).update(vars(self), _learner=self._learner.copy(), _encoder=self._encoder.copy())
            twin._widen(twin._encoder.descriptions.columns_needed())
            twin._encoder.vocabulary.admit_awaiting()
            twin._learner.follow_descriptions(twin._encoder)
            self._preview = twin
        return self._preview  # type: ignore[no-any-return]

    def _add_logged(self, name: Name, features: Any) -> None:
        self.add_action(name, features)

    def _cost_with(self, name: Name, features: Any) -> Cost:
        self._check_described(bool(texts := checked_texts(name, features)))
        columns = (
            self._encoder.descriptions.columns_needed((name, texts))
            if self._encoder.vocabulary.has_grams
            else 0
        )
        return self._cost(more_actions=1, features=columns if self._learner.takes_descriptions else 0)

    def _logged_descriptions(self) -> Mapping[Name, Record]:
        described = self._encoder.descriptions.texts
        return {
            self._actions.names[slot]: {"features": texts} for slot, (_, texts) in described.items() if texts
        }

    def _draft(self, *, with_pending: bool = True) -> Callable[[], Snapshot]:
        finish, kept = super()._draft(with_pending=with_pending), self._Choice.SCALARS
        choices = self._pending.choices.values() if with_pending else ()
        as_of_now: State = {
            f"pending.{name}": np.array([getattr(choice, name) for choice in choices], kept[name])
            for name in _CHANGING
            if name in kept
        }
        return lambda: (whole := finish())._replace(arrays=whole.arrays | as_of_now)

    def _log_settings(self) -> Record:
        return super()._log_settings() | ({"embedder": self.embedder} if self.embedder else {})


def _may_have_prose(contexts: Parsed | Contexts) -> bool:
    if not isinstance(contexts, Contexts):
        return isinstance(contexts, dict | str) and bool(prose_of(contexts))
    rows = contexts.rows
    if isinstance(rows, list):
        return any(isinstance(row, str | Mapping) or hasattr(row, "_asdict") for row in rows)
    return not all(dtype.is_numeric() for dtype in getattr(rows, "dtypes", ()))

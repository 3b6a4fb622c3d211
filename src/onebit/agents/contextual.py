"""What the agents that decide from a context share: an encoder, a learner, and changes of actions."""

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar, cast

import numpy as np

from onebit.agents.actions import Actions, Name, check_name, listed
from onebit.agents.agent import Agent
from onebit.agents.choices import Choice, ScoredChoice
from onebit.agents.decisions import Decision, looks_issued
from onebit.agents.explanations import Explanation, explain
from onebit.agents.hosts.cost import Cost
from onebit.agents.learner import Learner
from onebit.agents.saving.model_file import Snapshot
from onebit.encoding.batches import Contexts
from onebit.encoding.contexts import Numbers, Parsed, parse
from onebit.encoding.embedder import Embedder
from onebit.encoding.encoder import Encoder
from onebit.encoding.vocabulary import Vocabulary
from onebit.engine.arrays import Doubles, Flags
from onebit.engine.assessing import Assessments
from onebit.engine.logged import LEAST_SHARE
from onebit.engine.policy import Policy
from onebit.engine.registry import resolve
from onebit.engine.rows import PackedRawRow
from onebit.errors import InputError, quote, whole_number
from onebit.logs.writer import Record

if TYPE_CHECKING:
    import polars as pl

Reply = TypeVar("Reply")
Question = Callable[[Any, PackedRawRow, Flags], Reply]
"""(agent, row, allowed) -> what its model says"""
JobLearner = TypeVar("JobLearner", bound=Learner)
JobChoice = TypeVar("JobChoice", bound=Choice)


class ContextualAgent(Agent, Generic[JobLearner, JobChoice]):
    """A subclass adds the verbs whose shape depends on the job: `choose`, `learn` and `predict`."""

    _learner: JobLearner
    _Learner: type[JobLearner]
    _Choice: type[JobChoice]
    _Actions: type[Actions] = Actions

    def __init__(
        self,
        actions: Iterable[Name],
        policy: Policy | str,
        seed: int | None,
        max_pending: int,
        scale: bool,
        wait_seconds: float | None,
        default_reward: object,
        embedder: Embedder | None = None,
    ) -> None:
        super().__init__(seed, max_pending, wait_seconds, default_reward)
        self._actions = self._Actions(actions)
        width, options = embedder.width if embedder else 0, self._learner_options()
        options |= {"embedding_width": width} if width else {}
        self._learner = self._Learner(
            resolve(policy, self.kind), len(self._actions.names), width, seed, scale, **options
        )
        vocabulary = Vocabulary(limit=self._learner.room_for_names(self._learner.actions))
        self._encoder = Encoder(vocabulary, guess_codes=self._learner.scale, embedder=embedder)
        if default_reward is not None and self.policy.full_label:
            self._refuse_feedback()

    def _learner_options(self) -> dict[str, Any]:
        return {}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({quote(list(self.actions))}, policy={str(self.policy)!r})"

    def explain(self, context: Any = None, *, top: int = 5) -> Explanation:
        """Each action's score, and the `top` fields or words that pushed it most. It changes nothing.

        A part's push is what the score loses when that part is missing.
        """
        top = whole_number(top, "top", 0)
        parsed = self._parse(context)
        with self._lock:
            reader = self._reader(parsed)
            self._actions.mask(None)  # It refuses an empty catalogue.
            return explain(reader._encoder, reader._learner, parsed, self._actions, top)

    def estimate(self, context: Any = None, *, allowed: Iterable[Name] | None = None) -> dict[Name, float]:
        """Each action's calibrated chance of a yes, best first. It changes nothing and draws nothing."""
        self._need_estimates("estimate")
        return self._ask(context, allowed, ContextualAgent._ranked_estimates)

    def predict_many(self, rows: Any) -> list[Any]:
        """`predict` for each row of a data frame or a 2-D array, or each of a list of contexts."""
        from onebit.agents.many_rows import contexts_of, predict_rows

        contexts = contexts_of(rows, self._encoder)
        with self._lock:
            return predict_rows(self, contexts)

    def estimate_many(self, rows: Any) -> "pl.DataFrame":
        """`estimate` for the same: a Polars frame with a row for each, and a column an action."""
        from onebit.agents.many_rows import contexts_of, estimate_rows

        self._need_estimates("estimate_many")
        contexts = contexts_of(rows, self._encoder)
        with self._lock:
            return estimate_rows(self, contexts)

    def add_action(self, name: Name) -> None:
        """Offer one more action from now on. It starts with a blank record, and gets tried."""
        with self._lock:
            self._add(self._actions.check_new(name), self._actions.free_slot(), {})

    def remove_action(self, name: Name) -> None:
        """Stop offering an action. Feedback that is still to come for it is accepted, and ignored."""
        with self._lock:
            slot = self._actions.remove(name, self._learner.rounds)
            self._learner.reset_actions([slot])
            self._encoder.descriptions.remove(slot)
            if self._log:
                self._log.removed(check_name(name))

    def _add(self, name: Name, slot: int, logged_features: Record) -> None:
        learner, vocabulary = self._learner, self._encoder.vocabulary
        if slot == learner.actions:
            learner.resize(slot + 1, learner.features)
        room = learner.room_for_names(learner.actions)
        vocabulary.narrow(room)
        learner.reset_actions([slot])
        self._actions.add(name, learner.rounds)
        if self._log:
            self._log.added(name, logged_features)

    def _parse(self, context: Any) -> Parsed:
        """Call it outside the lock, since embedding is slow."""
        parsed = parse(context)
        return self._encoder.embedded([parsed])[0] if self._encoder.embedder else parsed

    def _row(self, context: Parsed) -> PackedRawRow:
        """For a context to learn from."""
        row = self._encoder.row(context, self._widen)
        if self._encoder.descriptions.unwritten:
            self._learner.follow_descriptions(self._encoder)
        return row

    def _reader(self, contexts: Parsed | Contexts) -> Self:
        """The agent whose model answers questions about these. Overdue decisions time out first."""
        self._expire_overdue()
        return self

    def _ask(self, context: Any, allowed: Iterable[Name] | None, question: Question[Reply]) -> Reply:
        parsed, offer = self._parse(context), self._listed(allowed)
        with self._lock:
            reader = self._reader(parsed)
            with self._on_offer(offer, decides=False) as mask:
                return question(reader, reader._encoder.row(parsed), mask)

    def _listed(self, allowed: Any) -> Any:
        """What a request offers, for `_on_offer`. Call it outside the lock."""
        return None if allowed is None else listed(allowed, "allowed")

    def _on_offer(self, offer: Any, *, decides: bool) -> AbstractContextManager[Flags]:
        return nullcontext(self._actions.mask(offer))

    def _before_predicting(self, allowed: Flags) -> None:
        """For a job whose best action depends on more than its estimates."""

    def _prediction(self, row: PackedRawRow, allowed: Flags) -> Any:
        self._before_predicting(allowed)
        self._learner.assess(row, allowed)
        return self._actions.names[int(self._learner.scores.argmax())]

    def _predictions(self, found: Assessments) -> list[Any]:
        return self._actions.names_of(found.best)

    def _ranked_estimates(self, row: PackedRawRow, allowed: Flags) -> dict[Name, float]:
        self._learner.assess(row, allowed)
        estimates = cast(Doubles, self._learner.estimates)
        # By score, so that ties and chances that round to 0 or 1 fall as they do in `predict`.
        order = np.argsort(-self._learner.scores, kind="stable")[: np.count_nonzero(allowed)]
        return dict(
            zip(map(self._actions.names.__getitem__, order.tolist()), estimates[order].tolist(), strict=True)
        )

    def _need_estimates(self, what: str) -> None:
        if self._learner.estimates is None:
            raise InputError(
                f"{what} needs chances of being right, which the {self.kind} policy {self.policy.name} "
                "does not give. The policy auto does."
            )

    def _context_to_teach(self, context: Any) -> Parsed:
        is_id = isinstance(context, str) and (context in self._pending.choices or looks_issued(context))
        # What a host replays was a context when it was taught, whatever ids there are now.
        if isinstance(context, Decision) or (is_id and not self._is_hosted):
            raise InputError(
                f"teach takes a context, and {quote(context)} is a decision. Give that its feedback with "
                "learn, and then teach the context that it had."
            )
        return self._parse(context)

    def _teach(self, context: Parsed, answer: int | Flags, names: Name | list[Name]) -> None:
        self._expire_overdue()
        self._learner.make_room()
        row = self._row(context)
        if self._log:
            self._log.taught(context, names)
        self._learner.teach(row, self._actions.live, answer)
        self._encoder.learned(row[0])

    def _recorded_probability(self, given: float | None, own: float, offered: int) -> float:
        """What an update takes. Some rules divide by it, so another's is floored, as in a log."""
        if given is None:
            return 1.0
        return given if math.isclose(given, own) else max(given, LEAST_SHARE / offered)

    def _check_update(self, choice: JobChoice, reward: Any) -> None:
        if self._learner.policy.full_label:
            self._refuse_feedback()
        self._learner.ensure_room()

    def _widen(self, columns: int) -> None:
        """Make room for what is new in a context. This is a call's last chance to refuse."""
        if self._veto and columns > self._learner.features:
            self._veto(self._cost(features=columns))
        self._learner.widen(columns, self._encoder.vocabulary.limit)

    def _cost(
        self, *, more_actions: int = 0, picks: int = 1, features: int = 0, policy: Policy | None = None
    ) -> Cost:
        learner, policy = self._learner, policy or self.policy
        slots = max(len(self._actions.slots) + more_actions, learner.actions)
        features = max(features, learner.features)
        needed = max(learner.bytes_needed(policy, slots, features), self._model_bytes())
        return Cost(needed, policy.steps(slots, features, picks))

    def _stored_cost(self) -> Cost | None:
        return Cost(self._model_bytes(), 0.0) if self._learner._storage else None

    def _model_bytes(self) -> int:
        return sum(array.nbytes for array in self._learner.state.values())

    def _cap_names(self, fits: Callable[[Cost], bool]) -> None:
        room = self._encoder.vocabulary.limit
        while room > 1 and not fits(self._cost(features=2 * room)):
            room //= 2
        self._encoder.vocabulary.narrow(room)

    def _check_context(self, context: Any) -> None:
        self._encoder.check_form(parsed := parse(context))
        if not isinstance(parsed, Numbers):
            self._encoder.needed(self._encoder.read(parsed, learn=True))

    def _learned(self, choice: Choice) -> None:
        self._encoder.learned(choice.indices - self._learner.first_column)

    def _still_offered(self, choice: ScoredChoice) -> Flags:
        """Which of a choice's slots hold the same action now. Those that changed hands are struck from it."""
        newcomers = self._actions.added_after[: len(choice.scores)] >= choice.number
        choice.scores[newcomers] = -np.inf
        return self._actions.live[: len(newcomers)] & ~newcomers

    def _refuse_feedback(self) -> NoReturn:
        raise InputError(
            f"{self.policy.name} is a full-label baseline, which cannot learn from right or wrong. "
            "Give it the answer with teach(context, answer)."
        )

    def _adopt(self, learner: JobLearner, encoder: Encoder) -> None:
        """Take over the copies that have gone through a log."""
        self._learner, self._encoder = learner, encoder

    def _log_settings(self) -> Record:
        return {"scale": self._learner.scale}

    def _snapshot(self) -> Snapshot:
        learner, (encoder, arrays) = self._learner, self._encoder.snapshot("encoder.")
        description = {"scale": learner.scale, "updates": learner.updates, "features": learner.features}
        return Snapshot(description | {"encoder": encoder}, arrays | learner.saved_state())

    @classmethod
    def _choices_snapshot(cls, choices: Sequence[Any]) -> Snapshot:
        return Snapshot({}, cls._Choice.to_arrays(choices))

    def _choices_from(self, snapshot: Snapshot) -> Iterable[JobChoice]:
        return self._Choice.from_arrays(snapshot.arrays, self._learner.size)

    def _restore(self, snapshot: Snapshot) -> None:
        saved, arrays = snapshot
        actions = self._Actions.from_json(saved["actions"])
        slots, encoder = (
            range(len(actions.names)),
            Encoder.from_snapshot(saved["encoder"], arrays, "encoder."),
        )
        ContextualAgent.__init__(
            self, slots, saved["policy"], None, 1, saved["scale"], None, None, encoder.embedder
        )
        self._actions, self._encoder = actions, encoder
        if not all(type(slot) is int and 0 <= slot < len(slots) for slot in encoder.descriptions.texts):
            raise ValueError("a description belongs to no action")
        self._learner.restore(max(saved["features"], len(self._encoder)), arrays)
        self._learner.updates = int(saved["updates"])

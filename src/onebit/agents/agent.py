"""The interface of all agents: decisions, feedback, timeouts, the log, and saving and loading."""

import logging
import os
import secrets
import threading
import weakref
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from importlib import import_module
from numbers import Real
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

from onebit.agents.actions import Name, check_name
from onebit.agents.decisions import Counts, Decision, check_id, id_of, new_prefix
from onebit.agents.hosts.hooks import HostHooks
from onebit.agents.saving import model_file
from onebit.agents.saving.model_file import Snapshot
from onebit.agents.waiting.pending import Clock, Pending
from onebit.encoding.contexts import Parsed
from onebit.engine.arrays import Generator, Longs
from onebit.engine.policy import Policy
from onebit.engine.random import new_generator
from onebit.engine.registry import UnknownPolicy
from onebit.errors import InputError, ModelFileError, quote, suggest
from onebit.logs.writer import FileWriter, Record, Writer
from onebit.text import counted

if TYPE_CHECKING:
    from onebit.files.table import Table
    from onebit.logs.history import History
    from onebit.logs.tables.reading import Options

KINDS = "classifier", "tagger", "recommender", "experiment"
LogPath = str | os.PathLike[str]

_log = logging.getLogger(__name__)
_alive: weakref.WeakSet["Agent"] = weakref.WeakSet()


class Learner(Protocol):
    @property
    def policy(self) -> Policy: ...

    @property
    def rounds(self) -> int: ...

    @property
    def generator(self) -> Generator: ...


class Agent(HostHooks):
    """A subclass adds the verbs whose types depend on its job, and fills in the abstract steps."""

    kind: ClassVar[str]
    """The job: "classifier", "tagger", "recommender" or "experiment"."""
    _learner: Learner

    def __init__(
        self, seed: int | None, max_pending: int, wait_seconds: float | None, default_reward: object
    ) -> None:
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._pending: Pending[Any] = Pending(max_pending, wait_seconds)
        self._default_reward = self._checked_default(default_reward, wait_seconds)
        self._counts, self._prefix, self._seeded = Counts(), new_prefix(), seed is not None
        self._log: Writer | None = None
        self._lineage: str | None = None
        """Names the agent in its logs, across saves, so that `evaluate` can tell what it has learned."""
        self._marks: Longs = np.empty(0, np.int64)
        """The same for the logs that it was given to learn from."""
        self._warned_of_drops = self._is_hosted = False
        """A host times decisions out and makes room for them itself, since it must store each step."""
        _alive.add(self)

    @property
    def actions(self) -> tuple[Name, ...]:
        """The names now on offer."""
        with self._lock:
            return tuple(self._actions.slots)

    @property
    def policy(self) -> Policy:
        """The algorithm that it runs, with its hyperparameters."""
        return self._learner.policy

    @property
    def wait_seconds(self) -> float | None:
        return self._pending.wait_seconds

    @property
    def default_reward(self) -> Any:
        return self._default_reward

    @property
    def pending(self) -> int:
        """How many decisions are waiting for feedback."""
        with self._lock:
            self._expire_overdue()
            return len(self._pending.choices)

    @property
    def counts(self) -> Counts:
        """How many decisions there have been, and what became of them."""
        with self._lock:
            self._expire_overdue()
            return replace(self._counts)

    @abstractmethod
    def record(
        self,
        context: Any,
        action: Any,
        probability: Any = None,
        *,
        id: str | None = None,
        allowed: Iterable[Name] | None = None,
    ) -> Decision[Any, Any]: ...

    @abstractmethod
    def learn(self, decision_or_id: Any, feedback: Any) -> None: ...

    @abstractmethod
    def add_action(self, name: Name) -> None: ...

    @abstractmethod
    def remove_action(self, name: Name) -> None: ...

    def expire(self, decision_or_id: Decision[Any, Any] | str) -> None:
        """Time a decision out now: it learns `default_reward`, and is marked as a timeout."""
        if self._default_reward is None:
            raise InputError("expire needs the agent's default_reward. To withdraw a decision, use cancel.")
        with self._lock:
            self._time_out(id_of(decision_or_id))

    def cancel(self, decision_or_id: Decision[Any, Any] | str) -> None:
        """Withdraw a decision that was never acted on. It teaches nothing and counts nowhere."""
        with self._lock:
            choice = self._pending.find(id := id_of(decision_or_id))
            if self._log:
                self._log.cancelled(id)
            self._pending.remove(id)
            self._withdraw(choice)
            self._counts.decisions -= 1

    def learn_from(
        self,
        log: object,
        *,
        action: str | None = None,
        reward: str | None = None,
        probability: str | None = None,
        default_reward: Any = None,
    ) -> int:
        """Learn from past decisions as if they had been its own, and return how many rows it learned.

        `log` is a path or a data frame. Rows whose action the agent lacks are skipped with a warning.
        An error or Ctrl-C changes nothing.
        """
        from onebit.agents.offline.warm_start import learn_log  # It brings Polars, which is slow to import.

        return learn_log(self, log, action, reward, probability, default_reward)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the whole agent to one file, from which `onebit.load` resumes the very same run."""
        # A second lock keeps an older snapshot from landing last, yet lets others choose during the write.
        with self._saving:
            model_file.write(path, self._copied())

    def __reduce__(self) -> tuple[Any, ...]:
        return restore, (self._encode(), "The pickled agent")

    # What each job fills in.

    @abstractmethod
    def _checked_reward(self, feedback: Any) -> Any:
        """As JSON can hold it. It is called outside the lock."""

    @abstractmethod
    def _update(self, choice: Any, reward: Any) -> None: ...

    def _check_update(self, choice: Any, reward: Any) -> None:
        """The last chance to refuse feedback."""

    def _withdraw(self, choice: Any) -> None:
        """Undo what a choice did to the model."""

    def _catch_up(self) -> None:
        """Learn what was put off, before anything reads the model."""

    def _all_marks(self) -> Longs:
        """The packed sketch of the rows that it has learned from."""
        return self._marks

    def _drop(self, choice: Any) -> bool:
        """It was acted on, but is waited for no longer. Returns whether its silence has been learned from."""
        return False

    def _take_cost(self, id: str, cost: float | None) -> None:
        """For a job that keeps to a budget, which a cost counts against even after a timeout."""

    def _spill(self, id: str) -> None:
        """A host keeps this decision out of memory, and will `record` it again when its feedback comes."""
        self.cancel(id)

    def _mark_spilled(self, id: str, charged: float | None) -> None:
        """It has just been recorded again."""

    def _record_ranking(
        self, context: Any, made: Sequence[tuple[str | None, Any, Any]], allowed: Iterable[Name] | None
    ) -> list[Decision[Any, Any]]:
        """`record` for all the decisions of one request, each given as its id, action and probability."""
        return [self.record(context, action, chance, id=id, allowed=allowed) for id, action, chance in made]

    def _add_logged(self, name: Name, features: Any) -> None:
        self.add_action(name)

    def _table_reader(self) -> "Callable[[Table, Options], History] | None":
        """How to read a table of past decisions, for a job whose rewards are not single numbers."""
        return None

    def _logged_descriptions(self) -> Mapping[Name, Record]:
        return {}

    def _log_settings(self) -> Record:
        """The constructor's arguments that a rebuilt agent needs."""
        return {}

    @abstractmethod
    def _snapshot(self) -> Snapshot:
        """All but the pending decisions. The arrays may be the model's own."""

    @abstractmethod
    def _restore(self, snapshot: Snapshot) -> None:
        """In place of `__init__`. Raises LookupError, TypeError or ValueError for an unsound snapshot."""

    @classmethod
    @abstractmethod
    def _choices_snapshot(cls, choices: Sequence[Any]) -> Snapshot: ...

    @abstractmethod
    def _choices_from(self, snapshot: Snapshot) -> Iterable[Any]: ...

    # The steps that all jobs share. Those without a lock of their own are called under it.

    def _before_deciding(self, id: str | None) -> None:
        if self._pending.wait_seconds:
            self._expire_overdue()
        if id is not None:
            self._pending.check_free(check_id(id))

    def _issue(
        self,
        id: str | None,
        context: Parsed,
        allowed: list[Name] | None,
        choice: Any,
        action: Any,
        chance: Any,
        estimate: Any = None,
    ) -> Decision[Any, Any]:
        decision = Decision(id or f"{self._prefix}{choice.number}", action, chance, estimate)
        if self._log:
            try:
                self._log.decisions(context, allowed, choice.number, [(decision.id, action, chance)])
            except OSError:
                self._withdraw(choice)
                raise
        self._hold(decision.id, choice)
        return decision

    def _hold(self, id: str, choice: Any) -> None:
        self._counts.decisions += 1
        if self._pending.add(id, choice) and not self._is_hosted:
            is_lost = False
            for oldest in self._pending.excess():
                is_lost |= not self._drop(self._pending.choices[oldest])
                self._pending.remove(oldest)
                self._counts.dropped += 1
            if is_lost and not self._warned_of_drops:
                self._warned_of_drops = True
                _log.warning(
                    "With %s waiting for feedback, the oldest are now dropped, and teach nothing. "
                    "Raise max_pending; or if silence is an answer, set wait_seconds and default_reward. "
                    "This is said only once.",
                    counted(len(self._pending.choices), "decisions"),
                )

    def _take_feedback(self, decision_or_id: object, feedback: object, cost: float | None = None) -> None:
        """Nothing times out here, so a backlog of feedback is all taken before any default is."""
        reward = self._checked_reward(feedback)
        id = decision_or_id if type(decision_or_id) is str else id_of(decision_or_id)
        with self._lock:
            if id not in self._pending.timed_out or id in self._pending.choices:
                self._settle(id, reward, None, cost)
                self._counts.feedback += 1
                return
            if self._log:
                self._log.feedback(id, reward, "late", cost)
            self._take_cost(id, cost)
            del self._pending.timed_out[id]
            self._counts.late += 1

    def _settle(self, id: str, reward: Any, mark: str | None, cost: float | None = None) -> None:
        choice = self._pending.find(id)
        self._check_update(choice, reward)
        if self._log:
            self._log.feedback(id, reward, mark, cost)
        self._pending.remove(id)
        self._take_reward(choice, reward, mark)

    def _take_reward(self, choice: Any, reward: Any, mark: str | None) -> None:
        """A job that weighs a timeout otherwise than feedback tells them apart here."""
        self._update(choice, reward)

    def _time_out(self, id: str) -> None:
        self._settle(id, self._default_reward, "timeout")
        self._counts.timeouts += 1
        if not self._is_hosted:
            self._pending.mark_timed_out(id)

    def _expire_overdue(self) -> None:
        for id in () if self._is_hosted else self._pending.overdue():
            self._time_out(id)
        self._catch_up()

    def _checked_default(self, reward: object, wait_seconds: object) -> Any:
        if reward is None:
            if wait_seconds is not None:
                raise InputError(
                    "wait_seconds needs a default_reward, for a decision to learn when it times out."
                )
            return None
        try:
            return self._checked_reward(reward)
        except InputError as error:
            raise InputError(f"default_reward: {error}") from None

    def _checked_probability(self, probability: Any) -> float | None:
        if probability is None:
            if self.policy.uses_propensity:
                raise InputError(f"{self.policy.name} divides by the probability, so record needs one.")
            return None
        if (
            isinstance(probability, bool)
            or not isinstance(probability, Real)
            or not 0 < float(probability) <= 1
        ):
            raise InputError(f"probability must be above 0 and at most 1, not {quote(probability)}.")
        return float(probability)

    def _recorded_slot(self, action: object, allowed: list[Name] | None) -> int:
        slot = self._actions.slot(action)
        if not self._actions.mask(allowed)[slot]:
            raise InputError(f"The action {quote(check_name(action))} is not among those allowed.")
        return slot

    def _start_log(self, path: object, features: Mapping[Name, Record] | None = None) -> None:
        lineage, features = self._lineage or secrets.token_hex(8), features or self._logged_descriptions()
        actions = {name: features.get(name, {}) for name in self.actions}
        self._log, self._lineage = FileWriter(path, self._log_start(lineage), actions), lineage

    def _log_start(self, lineage: str) -> Record:
        waiting = {"wait_seconds": self.wait_seconds, "default_reward": self._default_reward}
        return {"job": self.kind, "agent": lineage, "settings": self._log_settings() | waiting}

    def _draft(self, *, with_pending: bool = True) -> Callable[[], Snapshot]:
        """A quick copy. The function that it returns does the slow part, and needs no lock."""
        self._catch_up()
        description, arrays = self._snapshot()
        pending = self._pending
        ids, choices = (list(pending.choices), list(pending.choices.values())) if with_pending else ([], [])
        description |= {
            "kind": self.kind,
            "actions": self._actions.to_json(),
            # With its defaults, which a later version may change.
            "policy": self.policy.spec(with_defaults=True),
            "seeded": self._seeded,
            "lineage": self._lineage,
            "counts": asdict(self._counts),
            "max_pending": pending.limit,
            "wait_seconds": pending.wait_seconds,
            "default_reward": self._default_reward,
            "ids": ids,
            "timed_out": list(pending.timed_out),
        }
        copies = {name: array.copy() for name, array in arrays.items()}
        copies |= {"marks": self._all_marks(), "ages": np.array(pending.ages() if ids else [], np.int64)}

        def finish() -> Snapshot:
            waiting = self._choices_snapshot(choices)
            return Snapshot(description | waiting.description, copies | waiting.arrays)

        return finish

    def _copied(self) -> Snapshot:
        with self._lock:
            finish = self._draft()
        return finish()

    def _encode(self) -> bytes:
        return model_file.encode(self._copied())

    def _restore_decisions(self, snapshot: Snapshot, clock: Clock | None) -> None:
        saved, arrays = snapshot
        self._seeded, self._lineage = bool(saved["seeded"]), saved["lineage"] and str(saved["lineage"])
        self._counts = Counts(**{name: int(count) for name, count in dict(saved["counts"]).items()})
        self._marks = arrays["marks"].astype(np.int64, casting="equiv").reshape(-1)
        self._default_reward = self._checked_default(saved["default_reward"], saved["wait_seconds"])
        pending = self._pending = Pending(saved["max_pending"], None)
        for id, choice in zip(saved["ids"], self._choices_from(snapshot), strict=True):
            pending.check_free(check_id(id))
            pending.add(id, choice)
        pending.restart(arrays["ages"].tolist(), saved["wait_seconds"], clock)
        pending.timed_out.update(dict.fromkeys(map(check_id, saved["timed_out"])))

    def _after_fork(self) -> None:
        self._lock, self._saving, self._prefix = threading.Lock(), threading.Lock(), new_prefix()
        if not self._seeded and hasattr(self, "_learner"):
            self._learner.generator[:] = new_generator(None)


def agent_class(kind: str) -> type[Agent]:
    """A job's folder is imported only when it is needed, since it builds on this one."""
    if kind not in KINDS:
        raise InputError(f"kind: there is no {quote(kind)}. {suggest(kind, KINDS)}")
    found: type[Agent] = getattr(import_module(f"onebit.{kind}.agent"), kind.title())
    return found


def load(path: str | os.PathLike[str], *, log: LogPath | None = None, embedder: LogPath | None = None) -> Any:
    """The agent that `save` wrote to this file, of whichever kind it is.

    A model file does not remember a log: give `log` to go on writing one.
    `embedder` says where its embedder now is, if not where it was. A different one is refused.
    Raises `ModelFileError` if the file is missing, damaged or in a newer format.
    """
    snapshot = model_file.decode(model_file.read(path), str(path))
    if embedder is not None:
        if not (saved := embedder_in(snapshot)):
            raise ModelFileError(f"{path} learned with no embedder, so it cannot take one.")
        saved["name"] = embedder
    agent = from_snapshot(snapshot, str(path))
    agent._await_only_pending()
    if log is not None:
        agent._start_log(log)
    return agent


def embedder_in(snapshot: Snapshot) -> dict[str, Any] | None:
    """Its embedder's `name` and `digest`. Restoring opens whatever that name then says."""
    match snapshot.description:
        case {"encoder": {"embedder": dict() as saved}}:
            return saved
    return None


def restore(content: bytes, source: str) -> Agent:
    return from_snapshot(model_file.decode(content, source), source)


def from_snapshot(snapshot: Snapshot, source: str, clock: Clock | None = None) -> Agent:
    try:
        agent = object.__new__(agent_class(snapshot.description["kind"]))
        agent._restore(snapshot)
        agent._restore_decisions(snapshot, clock)
    except UnknownPolicy as error:
        advice = "If the policy is your own, import its module before loading."
        raise ModelFileError(f"{source} needs a policy that is not loaded. {error} {advice}") from error
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        raise ModelFileError(f"{source} holds no agent that this onebit can use: {error}") from error
    return agent


def _tell_agents_of_fork() -> None:
    for agent in _alive:
        agent._after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_tell_agents_of_fork)

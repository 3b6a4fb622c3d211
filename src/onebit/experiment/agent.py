"""The agent that finds the best trade-offs among noisy options, and then stops."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from onebit.agents.actions import Actions, Name, check_name, listed
from onebit.agents.agent import Agent, LogPath
from onebit.agents.decisions import Decision
from onebit.agents.hosts.cost import Cost
from onebit.agents.saving.model_file import Snapshot
from onebit.engine.policy import Policy
from onebit.engine.registry import resolve
from onebit.errors import InputError, quote, whole_number
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.objectives import Objective, Objectives, number
from onebit.experiment.result import ExperimentResult, caveat, result_of
from onebit.logs.writer import Record

_CAVEAT_EVERY = 256
_MOST_BUDGET = 10**15


class _Choice(NamedTuple):
    number: int
    arm: int
    detail: int

    def nbytes(self) -> int:
        return 0


class Experiment(Agent):
    """Finds the actions that no other beats on every objective, and says when it knows.

    >>> trial = Experiment(["old", "new"], {"paid": "max"}, seed=0)
    >>> while not trial.done:
    ...     decision = trial.choose()
    ...     trial.learn(decision, {"paid": decision.action == "new"})
    >>> trial.result().front, trial.result().certain
    (('new',), True)

    Whether a measurement comes back, and when, must not depend on its value.

    Args:
        actions: The names, strings or integers.
        objectives: Maps each name to "max" or "min", for values in [0, 1], or to an `Objective`.
        epsilon: How far an action may fall short and still be in the answer, in the objectives' own
            units: one number, or a mapping with one for each.
        delta: The chance allowed for a certain answer to be wrong.
        budget: Stop after this many measurements have come back, certain or not.
        policy: An object from `onebit.policies`, or its spec.
        seed: Makes the run repeatable.
        max_pending: How many decisions may wait for a measurement. Past that, the oldest is dropped.
        wait_seconds: How long a decision waits for feedback before it times out.
        default_reward: What a decision learns when it times out, or is given to `expire`.
        log: A file to append all that the agent decides and learns to, for `learn_from`.
    """

    kind = "experiment"
    _learner: ExperimentLearner

    def __init__(
        self,
        actions: Iterable[Name],
        objectives: Mapping[str, Objective | str],
        *,
        epsilon: float | Mapping[str, float] = 0.0,
        delta: float = 0.05,
        budget: int | None = None,
        policy: Policy | str = "auto",
        seed: int | None = None,
        max_pending: int = 100_000,
        wait_seconds: float | None = None,
        default_reward: Mapping[str, float] | float | None = None,
        log: LogPath | None = None,
    ) -> None:
        self._actions, self._objectives = Actions(actions), Objectives(objectives)
        super().__init__(seed, max_pending, wait_seconds, default_reward)
        self._warned, self._warning = False, ""
        self._learner = ExperimentLearner(
            resolve(policy, self.kind),
            len(self._actions.names),
            self._objectives.bounded,
            self._objectives.standard_epsilon(epsilon),
            delta=check_delta(delta),
            budget=_check_budget(budget),
            seed=seed,
        )
        if log is not None:
            self._start_log(log)

    def __repr__(self) -> str:
        names, objectives = quote(list(self.actions)), quote(self._objectives.declared)
        return f"Experiment({names}, {objectives}, policy={str(self.policy)!r})"

    @property
    def done(self) -> bool:
        """Whether the answer is final. Only adding or removing an action can reopen it."""
        with self._lock:
            self._expire_overdue()
            return self._learner.done

    def choose(
        self, context: None = None, *, allowed: Iterable[Name] | None = None, id: str | None = None
    ) -> Decision[Name, float]:
        """Pick the action to measure next. Once done, it draws evenly from the answer."""
        names = _allowed_without(context, allowed)
        with self._lock:
            self._before_deciding(id)
            arm, probability, detail = self._learner.choose(self._actions.mask(names))
            choice = _Choice(self._learner.rounds, int(arm), int(detail))
            return self._issue(id, {}, names, choice, self._actions.names[arm], float(probability))

    def record(
        self,
        context: None,
        action: Name,
        probability: float | None = None,
        *,
        id: str | None = None,
        allowed: Iterable[Name] | None = None,
    ) -> Decision[Name, float | None]:
        """A pending decision for a choice that was made elsewhere, with the chance that it had if known."""
        names, chance = _allowed_without(context, allowed), self._checked_probability(probability)
        with self._lock:
            self._before_deciding(id)
            arm = self._recorded_slot(action, names)
            _, _, detail = self._learner.choose(self._actions.mask(names), arm)
            choice = _Choice(self._learner.rounds, arm, int(detail))
            return self._issue(id, {}, names, choice, self._actions.names[arm], chance)

    def learn(self, decision_or_id: Decision[Name, Any] | str, feedback: Mapping[str, float] | float) -> None:
        """Give a decision's value on every objective: once, at any later time, in any order.

        With one objective, the bare value will do.
        """
        self._take_feedback(decision_or_id, feedback)
        if self._warning:  # Outside the lock: a handler may call the agent.
            warning, self._warning = self._warning, ""
            warnings.warn(warning, stacklevel=2)

    def result(self) -> ExperimentResult:
        """The answer so far, with each action's means and intervals. Look as often as you like."""
        with self._lock:
            self._expire_overdue()
            return result_of(self._actions.slots, self._objectives, self._learner)

    def add_action(self, name: Name) -> None:
        """Bring one more action into the experiment, which reopens it unless the budget is spent."""
        with self._lock:
            checked = self._actions.check_new(name)
            self._learner.set_live(self._actions.free_slot(), True)
            self._actions.add(checked, self._learner.rounds)
            if self._log:
                self._log.added(checked, {})

    def remove_action(self, name: Name) -> None:
        """Take an action out. Measurements that are still to come for it are accepted, and ignored."""
        with self._lock:
            if len(self._actions.slots) > 1:  # Otherwise `remove` refuses.
                self._learner.set_live(self._actions.slot(name), False)
            self._actions.remove(name, self._learner.rounds)
            if self._log:
                self._log.removed(check_name(name))

    def _checked_reward(self, feedback: Any) -> dict[str, float]:
        return self._objectives.checked(feedback)

    def _update(self, choice: _Choice, reward: dict[str, float]) -> None:
        if not self._actions.still_holds(choice.arm, choice.number):
            return
        learner, was_done = self._learner, self._learner.done
        learner.learn(choice.arm, choice.detail, self._objectives.standard(reward))
        if not (self._warned or was_done) and (learner.done or learner.samples % _CAVEAT_EVERY == 0):
            self._warning = caveat(self._actions.names, learner)
            self._warned = bool(self._warning)

    def _withdraw(self, choice: _Choice) -> None:
        if self._actions.still_holds(choice.arm, choice.number):
            self._learner.withdraw(choice.arm)

    @classmethod
    def _least_cost(cls, policy: Policy, arguments: Mapping[str, Any]) -> Cost:
        return Cost(0, policy.steps(len(arguments["actions"]), len(arguments["objectives"]), 1))

    def _cost(self, *, more_actions: int = 0, picks: int = 1) -> Cost:
        slots = max(len(self._actions.slots) + more_actions, len(self._actions.names))
        shape = slots, len(self._objectives.names)
        return Cost(self._learner.bytes_needed(self.policy, *shape), self.policy.steps(*shape, 1))

    def _check_context(self, context: Any) -> None:
        _allowed_without(context, None)

    def _warm_up(self, decision: Decision[Any, Any]) -> None:
        lowest = {name: each.low or 0.0 for name, each in self._objectives.declared.items()}
        self._take_feedback(decision, lowest)
        self.result()

    def _score(self, choice: _Choice, reward: dict[str, float]) -> float:
        return reward[self._objectives.names[0]]

    def _table_reader(self) -> Any:
        from onebit.logs.tables.histories import of_measurements

        return partial(of_measurements, self._objectives.names)

    def _stopping_settings(self) -> Record:
        return {"delta": self._learner.trial.delta, "budget": self._learner.trial.budget or None}

    def _log_settings(self) -> Record:
        trial, objectives = self._learner.trial, self._objectives
        epsilon = dict(zip(objectives.names, (trial.epsilon * np.abs(objectives.unit)).tolist(), strict=True))
        declared = {name: asdict(each) for name, each in objectives.declared.items()}
        return {"objectives": declared, "epsilon": epsilon} | self._stopping_settings()

    def _snapshot(self) -> Snapshot:
        settings = {"objectives": self._objectives.to_json()} | self._stopping_settings()
        progress = {"status": int(self._learner.status), "warned": self._warned}
        return Snapshot(settings | progress, self._learner.saved_state())

    @classmethod
    def _choices_snapshot(cls, choices: Sequence[Any]) -> Snapshot:
        return Snapshot({}, {"pending": np.array(choices, np.int64).reshape(-1, len(_Choice._fields))})

    def _choices_from(self, snapshot: Snapshot) -> Iterator[_Choice]:
        rows = snapshot.arrays["pending"].astype(np.int64, casting="equiv").tolist()
        for choice in map(_Choice._make, rows):
            if not (0 <= choice.arm < len(self._actions.names) and 0 < choice.number <= self._learner.rounds):
                raise ValueError("a pending decision is not one of this experiment's")
            yield choice

    def _restore(self, snapshot: Snapshot) -> None:
        saved, arrays = snapshot
        super().__init__(None, max_pending=1, wait_seconds=None, default_reward=None)
        actions, objectives = Actions.from_json(saved["actions"]), Objectives.from_json(saved["objectives"])
        epsilon = arrays["trial.epsilon"]
        if epsilon.shape != objectives.bounded.shape or (epsilon < 0).any():
            raise ValueError("its epsilon does not fit its objectives")
        learner = ExperimentLearner(
            resolve(saved["policy"], self.kind),
            actions.live,
            objectives.bounded,
            epsilon,
            delta=check_delta(saved["delta"]),
            budget=_check_budget(saved["budget"]),
        )
        learner.restore(saved["status"], arrays)
        if (learner.trial.live != actions.live).any() or (learner.trial.bounded != objectives.bounded).any():
            raise ValueError("its state does not fit its actions and objectives")
        self._actions, self._objectives, self._learner = actions, objectives, learner
        self._warned, self._warning = bool(saved["warned"]), ""


def _allowed_without(context: object, allowed: Iterable[Name] | None) -> list[Name] | None:
    if context is not None:
        raise InputError(
            f"An Experiment takes no context, but was given {quote(context)}. To limit the choice, "
            "use allowed=. For a choice that depends on a context, use a Recommender."
        )
    return None if allowed is None else listed(allowed, "allowed")


def check_delta(delta: object) -> float:
    if not 0 < (checked := number(delta, "delta")) < 1:
        raise InputError(f"delta must be above 0 and below 1, not {quote(delta)}.")
    return checked


def _check_budget(budget: Any) -> int | None:
    return None if budget is None else whole_number(budget, "budget", 1, _MOST_BUDGET)

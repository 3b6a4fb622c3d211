"""The agent that finds the best trade-offs among noisy options, and then stops."""

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from onebit.agents.actions import Actions, Name, check_name, listed
from onebit.agents.agent import Agent, LogPath
from onebit.agents.decisions import Decision, id_of
from onebit.agents.hosts.cost import Cost
from onebit.agents.saving.model_file import Snapshot
from onebit.engine.policy import Policy
from onebit.engine.registry import resolve
from onebit.errors import InputError, quote, suggest, whole_number
from onebit.experiment.arrivals import Arrivals, Choice
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.objectives import Objective, Objectives, OutOfRange, number
from onebit.experiment.result import ExperimentResult, caveat, result_of
from onebit.logs.writer import Record

_CAVEAT_EVERY = 256
_MOST_BUDGET = 10**15


class Experiment(Agent):
    """Finds the actions that no other beats on every objective, and says when it knows.

    >>> trial = Experiment(["old", "new"], {"paid": "max"}, seed=0)
    >>> while not trial.done:
    ...     decision = trial.choose()
    ...     trial.learn(decision, {"paid": decision.action == "new"})
    >>> trial.result().front, trial.result().certain
    (('new',), True)

    Measurements may come late and in any order, and slow ones may differ from quick ones.

    Args:
        actions: The names, strings or integers.
        objectives: Maps each name to "max" or "min", for values in [0, 1], or to an `Objective`.
        control: The action to compare the others with, for the result's `lifts` and `verdicts`.
        epsilon: How far an action may fall short and still be in the answer, in the objectives' own
            units: one number, or a mapping with one for each.
        delta: The chance allowed for a certain answer to be wrong.
        budget: Stop after this many measurements have come back, certain or not.
        policy: An object from `onebit.policies`, or its spec.
        seed: Makes the run repeatable.
        max_pending: How many decisions may wait for a measurement. Past that, the oldest times out, or with
            no `wait_seconds` is dropped.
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
        control: Name | None = None,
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
            control=control_slot(self._actions.slots, control),
            estimated=self._objectives.estimated,
            guardrails=self._objectives.guardrails,
        )
        self._arrivals = Arrivals(self._learner)
        self._refused: dict[str, str] = {}
        """The decisions whose values were out of range, each with the reason."""
        if log is not None:
            self._start_log(log)

    def __repr__(self) -> str:
        names, objectives = quote(list(self.actions)), quote(self._objectives.declared)
        return f"Experiment({names}, {objectives}, policy={str(self.policy)!r})"

    @property
    def control(self) -> Name | None:
        slot = self._learner.trial.control
        return None if slot < 0 else self._actions.names[slot]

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
            mask = self._actions.mask(names)
            if names is not None and self._learner.guarded and (safe := mask & ~self._learner.unsafe()).any():
                mask = safe
            arm, probability, detail = self._learner.choose(mask)
            choice = Choice(self._learner.rounds, int(arm), int(detail))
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
            choice = Choice(self._learner.rounds, arm, int(detail))
            return self._issue(id, {}, names, choice, self._actions.names[arm], chance)

    def learn(self, decision_or_id: Decision[Name, Any] | str, feedback: Mapping[str, float] | float) -> None:
        """Give a decision's value on every objective: once, at any later time, in any order.

        With one objective, the bare value will do. A value outside its range is refused, and no result is
        certain until that decision has been given one within it, or cancelled.
        """
        try:
            self._take_feedback(decision_or_id, feedback)
        except OutOfRange:
            with self._lock:
                if (id := id_of(decision_or_id)) in self._pending.choices:
                    self._mark_refused(id, self._refusal(feedback))
            raise
        if self._refused:  # It may have come after its timeout.
            with self._lock:
                self._mark_refused(id_of(decision_or_id), None)
        if self._warning:  # Outside the lock: a handler may call the agent.
            warning, self._warning = self._warning, ""
            warnings.warn(warning, stacklevel=2)

    def cancel(self, decision_or_id: Decision[Any, Any] | str) -> None:
        """Withdraw a decision that was never acted on, or whose value was refused. It counts nowhere."""
        id = id_of(decision_or_id)
        if id in self._pending.choices or id not in self._refused:
            super().cancel(id)
        with self._lock:
            self._mark_refused(id, None)

    def result(self) -> ExperimentResult:
        """The answer so far, with each action's means and intervals. Look as often as you like."""
        with self._lock:
            self._expire_overdue()
            refused, timeouts = list(self._refused.items()), self._counts.timeouts
            return result_of(self._actions.slots, self._objectives, self._arrivals, refused, timeouts)

    def add_action(self, name: Name) -> None:
        """Bring one more action into the experiment, which reopens it unless the budget is spent."""
        with self._lock:
            checked = self._actions.check_new(name)
            self._learner.set_live(self._actions.free_slot(), True)
            self._actions.add(checked, self._learner.rounds)
            self._release()
            if self._log:
                self._log.added(checked, {})

    def remove_action(self, name: Name) -> None:
        """Take an action out. Measurements that are still to come for it are accepted, and ignored."""
        with self._lock:
            if len(self._actions.slots) > 1:  # Otherwise `remove` refuses.
                if (slot := self._actions.slot(name)) == self._learner.trial.control:
                    raise InputError(f"{quote(name)} is the control, which the others are compared with.")
                self._learner.set_live(slot, False)
                self._arrivals.forget_arm(slot)
            self._actions.remove(name, self._learner.rounds)
            self._release()
            if self._log:
                self._log.removed(check_name(name))

    def _checked_reward(self, feedback: Any) -> dict[str, float]:
        return self._objectives.checked(feedback)

    def _refusal(self, feedback: Any) -> str | None:
        try:
            self._checked_reward(feedback)
        except InputError as error:
            return str(error) if isinstance(error, OutOfRange) else None
        return None

    def _mark_refused(self, id: str, reason: str | None) -> None:
        if reason:
            self._refused[id] = reason
        elif self._refused.pop(id, None):
            self._release()

    def _hold(self, id: str, choice: Choice) -> None:
        self._arrivals.expect(choice)
        super()._hold(id, choice)

    def _settle(self, id: str, reward: Any, mark: str | None, cost: float | None = None) -> None:
        super()._settle(id, reward, mark, cost)
        if self._refused and not mark:
            self._mark_refused(id, None)

    def _update(self, choice: Choice, reward: dict[str, float]) -> None:
        if not self._actions.still_holds(choice.arm, choice.number):
            return
        learner, was_done = self._learner, self._learner.done
        self._arrivals.take(choice, self._objectives.standard(reward), patient=self._is_patient)
        if not (self._warned or was_done) and (learner.done or self._arrivals.samples % _CAVEAT_EVERY == 0):
            self._warning = caveat(self._actions.names, learner)
            self._warned = bool(self._warning)

    @property
    def _is_patient(self) -> bool:
        """Nothing is given up for its age if timeouts will end it, or while a refused value may be mended."""
        return bool(self._refused or self._pending.wait_seconds)

    def _release(self) -> None:
        self._arrivals.release(patient=self._is_patient)

    def _withdraw(self, choice: Choice) -> None:
        if self._actions.still_holds(choice.arm, choice.number):
            self._learner.withdraw(choice.arm)
            self._arrivals.withdraw(choice)
            self._release()

    def _drop(self, choice: Choice) -> bool:
        self._arrivals.give_up(choice)
        self._release()
        return False

    def _spill(self, id: str) -> None:
        """It counts as lost until it is recorded again."""
        with self._lock:
            choice = self._pending.find(id)
            self._pending.remove(id)
            self._counts.decisions -= 1
            self._stop_awaiting(choice)

    def _set_aside(self, id: str) -> None:
        """A host keeps this decision out of memory, and later measurements go on waiting for it."""
        self._pending.remove(id)
        self._counts.decisions -= 1

    def _resume(self, id: str, number: int, action: Name) -> bool:
        if has_place := (choice := Choice(number, self._actions.slot(action), 0)) in self._arrivals:
            super()._hold(id, choice)
        return has_place

    def _await_only_pending(self) -> None:
        pending = set(self._pending.choices.values())
        for choice in self._arrivals.awaited():
            if choice not in pending:
                self._stop_awaiting(choice)

    def _stop_awaiting(self, choice: Choice) -> None:
        if self._actions.still_holds(choice.arm, choice.number):
            self._learner.withdraw(choice.arm)
            self._drop(choice)

    def _mark_spilled(self, id: str, charged: float | None) -> None:
        self._arrivals.find(self._pending.find(id).arm)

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

    def _score(self, choice: Choice, reward: dict[str, float]) -> float:
        return reward[self._objectives.names[0]]

    def _table_reader(self) -> Any:
        from onebit.logs.tables.histories import of_measurements

        return partial(of_measurements, self._objectives.names)

    def _stopping_settings(self) -> Record:
        trial = self._learner.trial
        return {"delta": trial.delta, "budget": trial.budget or None, "control": self.control}

    def _log_settings(self) -> Record:
        trial, objectives = self._learner.trial, self._objectives
        epsilon = dict(zip(objectives.names, (trial.epsilon * np.abs(objectives.unit)).tolist(), strict=True))
        declared = {name: asdict(each) for name, each in objectives.declared.items()}
        return {"objectives": declared, "epsilon": epsilon} | self._stopping_settings()

    def _snapshot(self) -> Snapshot:
        settings = {"objectives": self._objectives.to_json()} | self._stopping_settings()
        progress = {
            "status": int(self._learner.status),
            "warned": self._warned,
            "refused": dict(self._refused),
        }
        return Snapshot(settings | progress, self._learner.saved_state() | self._arrivals.saved_state())

    @classmethod
    def _choices_snapshot(cls, choices: Sequence[Any]) -> Snapshot:
        return Snapshot({}, {"pending": np.array(choices, np.int64).reshape(-1, len(Choice._fields))})

    def _choices_from(self, snapshot: Snapshot) -> Iterator[Choice]:
        rows = snapshot.arrays["pending"].astype(np.int64, casting="equiv").tolist()
        for choice in map(Choice._make, rows):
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
            control=control_slot(actions.slots, saved["control"]),
            estimated=objectives.estimated,
            guardrails=objectives.guardrails,
        )
        learner.restore(saved["status"], arrays)
        stated = ("bounded", "estimated", "guardrails")
        differs = any((getattr(learner.trial, name) != getattr(objectives, name)).any() for name in stated)
        if differs or (learner.trial.live != actions.live).any():
            raise ValueError("its state does not fit its actions and objectives")
        self._actions, self._objectives, self._learner = actions, objectives, learner
        self._warned, self._warning = bool(saved["warned"]), ""
        self._arrivals = Arrivals(learner)
        self._arrivals.restore(arrays)
        self._refused = {str(id): str(reason) for id, reason in dict(saved["refused"]).items()}


def control_slot(slots: Mapping[Name, int], control: object) -> int:
    if control is None:
        return -1
    if (name := check_name(control)) not in slots:
        raise InputError(f"control: there is no action {quote(name)}. {suggest(name, slots)}")
    return slots[name]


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

"""Measurements put back in the order of their decisions.

Quick measurements may differ from slow ones, so those that have come are a biased sample. Those of all the
decisions up to some point are not, wherever that point is. For values in a range there is a second way,
which needs no waiting: to assume the worst of those that are out.
"""

from collections import OrderedDict
from typing import NamedTuple

import numpy as np

from onebit.engine.arrays import Doubles, Longs
from onebit.engine.state import State
from onebit.experiment.auto.bounds import intervals
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.rounds import FINISHED, MEASURED, Trial

PATIENCE, LEAST_WAIT = 5, 200
"""One is lost once it is out so many times longer than any that returned, and so many decisions more."""
_MOST_QUEUED = 1_000_000
_REVIEW_BITS = 6
"""The worst case is reviewed at counts of so many significant bits, which lie 2 or 3% apart."""


class Choice(NamedTuple):
    number: int
    arm: int
    detail: int

    def nbytes(self) -> int:
        return 0


class Arrivals:
    """Time is counted in decisions, so that a log or a store replays to the same state."""

    def __init__(self, learner: ExperimentLearner) -> None:
        self.learner, self._in_order = learner, learner.policy.learns_in_order
        self._queue: OrderedDict[Choice, Doubles | None] = OrderedDict()
        """From the oldest choice that is still waited for, each with its values if they have come."""
        self._longest = 0
        self.held = 0
        """How many measurements have come, and wait for those of earlier choices."""

    def __contains__(self, choice: Choice) -> bool:
        return choice in self._queue

    @property
    def samples(self) -> int:
        return self.learner.samples + self.held

    @property
    def outstanding(self) -> int:
        return len(self._queue) - self.held

    @property
    def _is_spent(self) -> bool:
        return 0 < self.learner.trial.budget <= self.samples

    def awaited(self) -> list[Choice]:
        return [choice for choice, values in self._queue.items() if values is None]

    def expect(self, choice: Choice) -> None:
        self._queue[choice] = None

    def take(self, choice: Choice, values: Doubles, *, patient: bool) -> None:
        self._longest = max(self._longest, self.learner.rounds - choice.number)
        if self._in_order and choice in self._queue:
            self._queue[choice] = values
            self.held += 1
        else:
            self.withdraw(choice)
            self.learner.learn(choice.arm, choice.detail, values)
        self.release(patient=patient)
        if self.held and not self.learner.done:
            self._review()

    def withdraw(self, choice: Choice) -> None:
        if choice in self._queue:
            del self._queue[choice]
        else:
            self.find(choice.arm)

    def give_up(self, choice: Choice) -> None:
        if choice in self._queue:
            del self._queue[choice]
            self.learner.trial.lost[choice.arm] += 1

    def find(self, arm: int) -> None:
        """One that counted as lost is so no longer."""
        lost = self.learner.trial.lost
        lost[arm] = max(lost[arm] - 1, 0)

    def forget_arm(self, arm: int) -> None:
        for choice in [each for each in self._queue if each.arm == arm]:
            if self._queue.pop(choice) is not None:
                self.held -= 1
                self.learner.trial.totals[MEASURED] += 1

    def release(self, *, patient: bool) -> None:
        """Teach the learner all that is now in order. If `patient`, nothing is lost by its age."""
        queue, learner = self._queue, self.learner
        while queue:
            choice, values = next(iter(queue.items()))
            if values is not None:
                del queue[choice]
                self.held -= 1
                learner.learn(choice.arm, choice.detail, values)
                continue
            is_overdue = learner.rounds - choice.number > PATIENCE * self._longest + LEAST_WAIT
            if (patient or not is_overdue) and len(queue) <= _MOST_QUEUED:
                break
            self.give_up(choice)
        if self.held and not learner.done and self._is_spent:
            self._review()

    def _review(self) -> None:
        """See to the worst case and the budget, since the learner knows nothing of what is held."""
        learner, samples, is_spent = self.learner, self.samples, self._is_spent
        is_due = is_spent or samples % (1 << max(samples.bit_length() - _REVIEW_BITS, 0)) == 0
        if is_due and learner.trial.bounded.any():
            learner.take_status(learner.policy.review_worst_case(learner.model, learner.trial, self.whole()))
        if is_spent:
            learner.take_status(FINISHED, self.seen())

    def whole(self) -> Trial:
        """The trial of all choices but the lost, with the middle of the range for each value that is out."""
        trial, (choices, held) = self.learner.trial, self._arrays()
        arms, has_come = choices[:, 1], choices[:, -1] == 1
        values = np.full((len(arms), held.shape[1]), 0.5)
        values[has_come] = held
        counts, means = _with_values(trial, arms, values)
        squares = trial.squares + trial.counts[:, None] * (trial.means - means) ** 2
        np.add.at(squares, arms, np.where(has_come[:, None], (values - means[arms]) ** 2, 1.0))
        unknown = np.bincount(arms[~has_come], minlength=len(counts))
        np.add.at(nonzero := trial.nonzero.copy(), arms, values != 0)
        return trial._replace(counts=counts, means=means, squares=squares, nonzero=nonzero, unknown=unknown)

    def intervals(self) -> tuple[Doubles, Doubles]:
        """Of the means, by the better of the two ways."""
        low, high = intervals(self.learner.trial)
        if not self.held:
            return low, high
        worst_low, worst_high = intervals(self.whole())
        return np.maximum(low, worst_low), np.minimum(high, worst_high)

    def seen(self) -> Trial:
        """The trial with the held measurements in its counts, and in its means unless they bias those."""
        trial = self.learner.trial
        if not self.held:
            return trial
        choices, values = self._arrays()
        counts, means = _with_values(trial, choices[choices[:, -1] == 1, 1], values)
        low, high = intervals(trial)
        return trial._replace(
            counts=counts, means=np.where((low <= means) & (means <= high), means, trial.means)
        )

    def saved_state(self) -> State:
        choices, values = self._arrays()
        longest = np.array([self._longest], np.int64)
        return {"arrivals.choices": choices, "arrivals.values": values, "arrivals.longest": longest}

    def restore(self, saved: State) -> None:
        """Raises ValueError if compiled code could not safely be given what it holds."""
        rows, trial = saved["arrivals.choices"].astype(np.int64, casting="equiv").tolist(), self.learner.trial
        values = saved["arrivals.values"].astype(np.float64, casting="equiv")
        self.held = sum(bool(row[-1]) for row in rows)
        (self._longest,) = map(int, saved["arrivals.longest"])
        if values.shape != (self.held, len(trial.bounded)) or not np.isfinite(values).all():
            raise ValueError("its held measurements do not fit its objectives")
        each = iter(values)
        for number, arm, detail, has_come in rows:
            choice = Choice(number, arm, detail)
            if not (0 <= arm < len(trial.live) and trial.live[arm]) or choice in self._queue:
                raise ValueError("an awaited decision is not one of this experiment's")
            self._queue[choice] = next(each) if has_come else None

    def _arrays(self) -> tuple[Longs, Doubles]:
        """Each choice with whether its values have come, and those values."""
        rows = [(*choice, values is not None) for choice, values in self._queue.items()]
        held = [values for values in self._queue.values() if values is not None]
        objectives = len(self.learner.trial.bounded)
        return np.array(rows, np.int64).reshape(-1, 4), np.array(held).reshape(-1, objectives)


def _with_values(trial: Trial, arms: Longs, values: Doubles) -> tuple[Longs, Doubles]:
    """The counts and means that it would have."""
    counts, shifts = trial.counts + np.bincount(arms, minlength=len(trial.counts)), np.zeros_like(trial.means)
    np.add.at(shifts, arms, values - trial.means[arms])
    return counts, trial.means + shifts / np.maximum(counts, 1)[:, None]

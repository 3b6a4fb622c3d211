"""An experiment's state and its compiled steps, in numbers only: arms from 0, values in standard units."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from onebit.engine.arrays import Doubles, Flags, Generator, Indices
from onebit.engine.policy import Policy
from onebit.engine.random import new_generator
from onebit.engine.state import Layout, Size, State, allocate, arrays_of, bytes_needed, joined, packed
from onebit.errors import InputError
from onebit.experiment import rounds
from onebit.experiment.auto.comparisons import breaks_guardrail
from onebit.experiment.loop import Source, loop_for
from onebit.experiment.rounds import (
    CERTAIN,
    CHANGES,
    CHOSEN,
    FINISHED,
    FIRST_ARMS,
    MEASURED,
    RUNNING,
    SETTLED,
    TRADED,
    Answer,
    ExperimentPolicy,
    Trial,
)
from onebit.limits import MAX_MODEL_BYTES


def _layout(policy: Policy) -> Layout:
    return joined(policy=policy.layout(), trial=arrays_of(Trial), answer=arrays_of(Answer))


class ExperimentLearner:
    """Compiled code checks no bounds: arms must be live, and values have one entry an objective."""

    def __init__(
        self,
        policy: Policy,
        arms: int | Flags,
        bounded: Flags,
        epsilon: Doubles,
        *,
        delta: float = 0.05,
        budget: int | None = None,
        seed: int | None = None,
        control: int = -1,
        estimated: Flags | None = None,
        guardrails: Doubles | None = None,
    ) -> None:
        """`arms` is their number, or which slots hold one."""
        live = arms if isinstance(arms, np.ndarray) else np.ones(arms, np.bool_)
        self.policy = cast(ExperimentPolicy, policy)
        self.layout = _layout(policy)
        self._settings = {"delta": float(delta), "budget": int(budget or 0), "control": control}
        self._recipe = cast(Any, self.policy.recipe())
        self._learn: Callable[..., int] = rounds.steps_for(self._recipe).learn
        self.status: int
        known: State = {
            "trial.generator": new_generator(seed),
            "trial.live": live,
            "trial.bounded": np.asarray(bounded),
            "trial.epsilon": np.asarray(epsilon),
        }
        if estimated is not None:
            if estimated.any() and not self.policy.takes_estimated_noise:
                raise InputError(f"{policy.name} needs a range or a number for sigma. Use the policy 'auto'.")
            known["trial.estimated"] = estimated
        self.guarded = guardrails is not None and bool((guardrails != TRADED).any())
        if guardrails is not None and self.guarded:
            if control < 0:
                raise InputError("A guardrail is measured against the control. Name one with control=.")
            if not self.policy.keeps_guardrails:
                raise InputError(f"{policy.name} cannot keep to a guardrail. Use the policy 'auto'.")
            known["trial.guardrails"] = guardrails
        self._begin(self._allocate(len(live), len(bounded), known))

    @staticmethod
    def bytes_needed(policy: Policy, arms: int, objectives: int) -> int:
        return bytes_needed(_layout(policy), Size(objectives, arms))

    @property
    def done(self) -> bool:
        return self.status != RUNNING

    @property
    def rounds(self) -> int:
        return int(self.trial.totals[CHOSEN])

    @property
    def generator(self) -> Generator:
        return self.trial.generator

    @property
    def samples(self) -> int:
        return int(self.trial.totals[MEASURED])

    def choose(self, allowed: Flags, given: int = -1) -> tuple[int, float, int]:
        """The arm, its probability, and the detail that `learn` will need. `given` was chosen elsewhere."""
        return self._choose(self._playing, self._trial, allowed, given)

    def withdraw(self, arm: int) -> None:
        """Take back a choice that will never be measured."""
        for tally in self.trial.issued, self.trial.unanswered:
            tally[arm] = max(tally[arm] - 1, 0)

    def learn(self, arm: int, detail: int, values: Doubles) -> None:
        """The policy hears it even when done, since a change of arms would set it to work again."""
        self.take_status(self._learn(self._model, self._trial, arm, detail, values))
        if self.guarded and self.done and (self._answer.front & self.unsafe()).any():
            self._answer.front[:] = self.policy.front(self.model, self.trial)
            self._set_status(FINISHED)

    def unsafe(self) -> Flags:
        """The arms that are shown to break a guardrail."""
        lifts, arms = self.policy.lift_bounds(self.model), range(len(self.trial.live))
        return np.array([lifts is not None and breaks_guardrail(self.trial, lifts, arm) for arm in arms])

    def front(self, seen: Trial | None = None) -> Flags:
        """The best answer so far, by the means of `seen` if given. Once done, it is that of that moment."""
        return np.array(
            self._answer.front if self.done else self.policy.front(self.model, seen or self.trial)
        )

    def replay(self, source: Source, played: Indices, probabilities: Doubles, values: Doubles) -> int:
        """Choose and learn, filling in the arrays, until they are full or the policy is done.

        Returns the number of rounds. `values` is rounds x objectives, in the source's own units.
        """
        arms, objectives = self.trial.means.shape
        if source.means.shape != (arms, objectives) or values.shape != (len(played), objectives):
            raise ValueError("The source and the records must fit the experiment's arms and objectives.")
        loop = loop_for(SETTLED if self.done else self._recipe)
        rounds, status = loop(
            self._playing, self._trial, tuple(source), played, probabilities, values, not self.done
        )
        self.take_status(status)
        return rounds

    def compile(self, source: Source) -> None:
        """Compile all that `replay` may come to need, and change nothing."""
        records = np.empty(0, np.int32), np.empty(0), np.empty((0, len(self.trial.bounded)))
        for recipe, model in (self._recipe, self.model), (SETTLED, self._answer):
            loop_for(recipe)(tuple(model), self._trial, tuple(source), *records, True)
        self.front()

    def set_live(self, arm: int, live: bool) -> None:
        """Add an arm, in a free slot or one past the end, or remove one. A refusal changes nothing."""
        arms, objectives = self.trial.means.shape
        state = self._allocate(max(arms, arm + 1), objectives, self.state)
        serials = state["trial.serials"]
        # A free slot keeps its serial, so that the largest always counts the arms that there have been.
        serial = serials.max() + 1 if live else serials[arm]
        for name, array in self.layout.items():
            array.reset_actions(state[name], np.array([arm]))
        self.policy.forget_action(self._unpack(state)[0], arm)
        state["trial.live"][arm], serials[arm] = live, serial
        if self.rounds:
            state["trial.totals"][CHANGES] += 1
            self._plan(state)
        else:
            kept = {name: array for name, array in state.items() if name.startswith("trial.")}
            self._begin(self._allocate(len(serials), objectives, kept))

    def saved_state(self) -> State:
        return {name: array for name, array in self.state.items() if not self.layout[name].scratch}

    def restore(self, status: int, saved: State) -> None:
        """Take over a `saved_state`. Raises ValueError if compiled code could not safely run on it."""
        for name, array in self.saved_state().items():
            if (saved[name].shape, saved[name].dtype) != (array.shape, array.dtype):
                raise ValueError(f"the array {name} has the wrong shape or type")
            # A policy's bounds may be infinite.
            if (np.isnan(saved[name]) if name.startswith("policy.") else ~np.isfinite(saved[name])).any():
                raise ValueError(f"the array {name} is not finite")
            array[...] = saved[name]
        trial = self.trial
        tallies = trial.totals, trial.serials, trial.issued, trial.unanswered, trial.counts, trial.squares
        if min(each.min() for each in (*tallies, trial.lost)) < 0 or (trial.serials[trial.live] < 1).any():
            raise ValueError("a count is negative")
        if status not in (RUNNING, FINISHED, CERTAIN) or (self._answer.front & ~trial.live).any():
            raise ValueError("its answer does not hold together")
        self.policy.check_model(self.model)
        self._set_status(int(status))

    def _allocate(self, arms: int, objectives: int, known: State) -> State:
        needed = self.bytes_needed(self.policy, arms, objectives)
        if needed > MAX_MODEL_BYTES:
            raise InputError(
                f"{self.policy} would need {needed / 2**30:,.1f} GiB for {arms:,} actions and {objectives:,} "
                f"objectives, and the limit is {MAX_MODEL_BYTES // 2**30} GiB. Use fewer of either."
            )
        return allocate(self.layout, Size(objectives, arms), known)

    def _unpack(self, state: State) -> tuple[Any, Trial]:
        settings = vars(self.policy) | self.policy.constants()
        model = self._recipe.model(*packed("policy", self._recipe.model, state, settings))
        return model, Trial(*packed("trial", Trial, state, self._settings))

    def _begin(self, state: State) -> None:
        """Take the live arms as those that the experiment starts with."""
        live = state["trial.live"]
        state["trial.serials"][:] = np.cumsum(live) * live
        state["trial.totals"][FIRST_ARMS] = live.sum()
        self._plan(state)

    def _plan(self, state: State) -> None:
        model, trial = self._unpack(state)
        self.policy.check_trial(trial)
        status = self.policy.restart(model, trial)
        self.state: State = state
        self.model: Any = model
        self.trial: Trial = trial
        self._model, self._trial, self._answer = tuple(model), tuple(trial), Answer(state["answer.front"])
        self._answer.front[:] = False
        self._set_status(RUNNING)
        self.take_status(FINISHED if status == RUNNING and 0 < trial.budget <= self.samples else status)

    def take_status(self, status: int, seen: Trial | None = None) -> None:
        """Freeze the answer the first time that the policy says it is done."""
        if status != RUNNING and not self.done:
            self._answer.front[:] = self.front(seen)
            self._set_status(status)

    def _set_status(self, status: int) -> None:
        self.status = status
        recipe = SETTLED if self.done else self._recipe
        self._choose: Callable[..., tuple[int, float, int]] = rounds.steps_for(recipe).choose
        self._playing: tuple[Any, ...] = tuple(self._answer if self.done else self.model)

"""Arms with fixed means as an experiment: its Pareto regret, how soon it stops, and whether it is right."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike

from onebit import pareto
from onebit.engine import registry
from onebit.engine.arrays import Doubles, Flags, Indices
from onebit.engine.policy import Policy
from onebit.envs.fixed import FixedArms
from onebit.envs.world import COIN
from onebit.errors import InputError
from onebit.experiment.agent import check_delta
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.loop import drawn
from onebit.experiment.rounds import CERTAIN
from onebit.pareto.checks import as_margins
from onebit.pareto.kernels import gaps
from onebit.simulation.tasks.task import KEPT_BYTES, Baseline, Chunk, Metric, Player, Problem, Task
from onebit.text import arm_list, style_for

_ROUND_BYTES = 12
_CHUNK_NUMBERS = 2**18
_total = partial(Metric, summed=True, drawn=False)
_OUTCOMES = (
    _total("samples", "Samples", "The measurements taken until done.", ",.0f", (0, inf)),
    _total("right", "Right", "The share of right answers.", ".0%", better="higher"),
    _total("certain", "Certain", "The share of answers with a guarantee.", ".0%", better="higher"),
)


class ExperimentTask(Task):
    """The rounds are the budget. A policy that is done sooner plays its answer for the rest of them."""

    job = "experiment"

    def __init__(
        self, environment: FixedArms, name: str, *, rounds: int | None, epsilon: ArrayLike, delta: float
    ) -> None:
        self.model = model = environment.reward_model
        arms, objectives = model.sigmas.shape
        self.means = means = environment.means.reshape(arms, objectives)
        self.data_kind = "an environment with objectives" if environment.means.ndim == 2 else "an experiment"
        self.epsilon, self.delta = as_margins(epsilon, objectives), check_delta(delta)
        self.bounded = np.full(objectives, model.noise == COIN)
        noisiest = model.sigmas.max(axis=0)
        self.unit = np.where(noisiest > 0, noisiest, 1.0)
        self.gaps = gaps(means)
        self.optimal, self.tolerable = pareto.front(means), pareto.epsilon_front(means, self.epsilon)
        self.most_kept_rounds = KEPT_BYTES // (_ROUND_BYTES + 8 * objectives)
        self.problem = self._problem(name, rounds or model.default_rounds, arms, objectives)

    def _problem(self, name: str, rounds: int, arms: int, objectives: int) -> Problem:
        meaning = "By how much the arm played is beaten in every objective at once, summed over the rounds."
        style, mean_gap = style_for(float(self.gaps.max()) or 1.0, 1), float(self.gaps.mean())
        regret = Metric("regret", "Pareto regret", meaning, style, (0, inf), summed=True)
        sums = {"regret": partial(np.multiply, mean_gap)}
        baseline = Baseline("random play", "", {"regret": mean_gap * rounds}, "uniform", sums)
        margins = self.epsilon[:1] if (self.epsilon == self.epsilon[0]).all() else self.epsilon
        settings = [f"epsilon {'/'.join(f'{each:g}' for each in margins)}", f"delta {self.delta:g}"]
        notes = [
            f"The true front is {arm_list(np.flatnonzero(self.optimal).tolist())}. "
            "A right answer has all of it, and no arm that another beats "
            "by more than epsilon in every objective.",
            "Once done, a policy plays its answer for the remaining rounds.",
        ]
        counts = {"actions": arms, "objectives": objectives}
        return Problem(name, counts, rounds, settings, (regret, *_OUTCOMES), baseline, None, notes)

    def default_policies(self) -> Sequence[str]:
        specialist = "pareto-ucb1" if len(self.bounded) > 1 else "successive-rejects"
        return [name for name in ("auto", "uniform", specialist) if name == "auto" or self._can_play(name)]

    def _can_play(self, name: str) -> bool:
        try:
            self.check(registry.resolve(name, self.job))
        except InputError:
            return False
        return True

    def learner(self, policy: Policy, seed: int) -> ExperimentLearner:
        arms, epsilon, budget = len(self.gaps), self.epsilon / self.unit, self.problem.rounds
        return ExperimentLearner(
            policy, arms, self.bounded, epsilon, delta=self.delta, budget=budget, seed=seed
        )

    def is_right(self, answer: Flags) -> bool:
        """Of optimal arms with the very same means, any one will do."""
        missing = set(map(tuple, self.means[self.optimal])) - set(map(tuple, self.means[answer]))
        return not missing and bool(self.tolerable[answer].all())

    def check(self, policy: Policy) -> None:
        self.learner(policy, 0)

    def model_bytes(self, policy: Policy) -> int:
        return ExperimentLearner.bytes_needed(policy, len(self.gaps), len(self.bounded))

    def start(self, policy: Policy, seed: int) -> Player:
        learner, objectives = self.learner(policy, seed), len(self.unit)
        source = drawn(self.model.noise, self.means, self.model.sigmas, self.unit, seed)
        learner.compile(source)
        regret = 0.0
        outcome: dict[str, Any] = {}

        def play(most: int) -> Chunk:
            nonlocal regret, outcome
            room = min(most, max(1, _CHUNK_NUMBERS // objectives))
            records = np.empty(room, np.int32), np.empty(room), np.empty((room, objectives))
            running = not learner.done
            count = learner.replay(source, *records)
            played, probabilities, values = records[0][:count], records[1][:count], records[2][:count]
            if concludes := learner.done and not outcome:
                answer = learner.front()
                outcome = {
                    "front": tuple(np.flatnonzero(answer).tolist()),
                    "samples": learner.samples if running else 0,
                    "right": self.is_right(answer),
                    "certain": learner.status == CERTAIN,
                }
            before, regret = regret, regret + float(self.gaps[played].sum())
            return _Chunk(self.gaps, before, played, probabilities, values, running, concludes, outcome)

        return play


@dataclass(frozen=True)
class _Chunk(Chunk):
    arm_gaps: Doubles
    regret_before: float
    played: Indices
    probabilities: Doubles
    values: Doubles
    running: bool
    concludes: bool
    outcome: Mapping[str, Any] = field()  # No default, unlike the base's.

    def measures(self) -> Sequence[Doubles]:
        """The verdicts count once, in the round that brings the answer."""
        verdicts = np.zeros((2, len(self.played)))
        if self.concludes:
            verdicts[:, -1] = self.outcome["right"], self.outcome["certain"]
        return self.arm_gaps[self.played], np.full(len(self.played), float(self.running)), *verdicts

    def actions(self) -> list[Any]:
        return list(self.played.tolist())

    def to_frame(self) -> pl.DataFrame:
        round_gaps = self.arm_gaps[self.played]
        return pl.DataFrame(
            {
                "action": self.played,
                "probability": self.probabilities,
                "values": self.values,
                "gap": round_gaps,
                "regret": self.regret_before + np.cumsum(round_gaps),
                "done": np.full(len(self.played), not self.running),
            }
        )

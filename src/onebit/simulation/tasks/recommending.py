"""An environment as a task: the policy plays an arm and hears its reward, and its regret is counted."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, cast

import numpy as np
import polars as pl

from onebit.engine import registry
from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.policy import Policy
from onebit.envs import world
from onebit.envs.base import Environment
from onebit.errors import InputError
from onebit.recommender.learner import RecommenderLearner
from onebit.recommender.policy import Conditions, RecommenderPolicy
from onebit.recommender.rounds import Sampler
from onebit.simulation.run import play_on
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import KEPT_BYTES, Bound, Floor, Metric, Problem
from onebit.simulation.threads import in_threads
from onebit.text import counted, style_for

_ANY = (-inf, inf)
_ROUND_BYTES = 28
_STRETCH_NUMBERS = 2**17


class Recommending:
    job = "recommender"
    data_kind = "an environment"

    def __init__(self, environment: Environment, name: str, *, rounds: int | None, scale: bool) -> None:
        self.environment, self.scale = environment, scale
        rounds = rounds or environment._default_rounds
        _, self.arms, features = environment._arm_sets.shape
        self.setting = Conditions(features, on_ball=environment._on_ball)
        self.best = environment._best(rounds)
        self.reward_range = environment._reward_range()
        self.most_kept_rounds = KEPT_BYTES // (_ROUND_BYTES + 4 * len(environment._ball_weights))
        self.problem = _problem(environment, name, rounds, self.best)

    @property
    def default_policies(self) -> Sequence[str]:
        names = self.environment._default_policies
        return [name for name in names if self._has_a_move(registry.resolve(name, self.job))]

    def placed(self, policy: Policy) -> RecommenderPolicy:
        return cast(RecommenderPolicy, policy).under(self.setting)

    def _has_a_move(self, policy: Policy) -> bool:
        try:
            return not self.setting.on_ball or self.placed(policy).recipe().ball is not None
        except InputError:
            return False

    def check(self, policy: Policy) -> None:
        placed = self.placed(policy)
        if not self._has_a_move(policy):
            able = (
                each.name
                for each in registry.catalogue()
                if each.job == self.job and self._has_a_move(each())
            )
            raise InputError(
                f"{policy.name} needs a finite set of arms, and cannot play on the unit ball. "
                f"Choose from {', '.join(able)}."
            )
        RecommenderLearner.check_size(placed, self.arms, 0)

    def squeezes(self, policy: Policy) -> bool:
        """Whether the policy must hear rewards other than those paid."""
        return self.reward_range is not None and cast(RecommenderPolicy, policy).unit_rewards

    def caveat(self, policies: Mapping[str, Policy]) -> str:
        specs = [spec for spec, policy in policies.items() if self.squeezes(policy)]
        if not specs or self.reward_range is None:
            return ""
        low, high = self.reward_range
        rescaled = "" if (low, high) == (0, 1) else f"rescaled from [{low:.6g}, {high:.6g}] and "
        return (
            f"Rewards here can leave [0, 1], so for {', '.join(specs)} they are {rescaled}clipped to it. "
            "The results are in the environment's own units."
        )

    def model_bytes(self, policy: Policy) -> int:
        return RecommenderLearner.bytes_needed(self.placed(policy), self.arms, 0)

    def start(self, policy: Policy, seed: int) -> "_Player":
        return _Player(self, policy, seed)


def _problem(environment: Environment, name: str, rounds: int, best: Doubles) -> Problem:
    cycle, (_, arms, features) = len(best), environment._arm_sets.shape
    counts = {"actions": 0 if environment._on_ball else arms, "features": features}
    repeats = [f"repeating every {counted(cycle, 'rounds')}"] if rounds > cycle > 1 else []
    typical = environment._typical_values()
    size = float(np.abs(typical).max()) or 1.0
    metrics = (
        Metric("regret", "Regret", environment._regret_meaning, style_for(size, 1), _ANY, summed=True),
        Metric(
            "mean_reward",
            "Mean reward",
            "The reward that a round brought.",
            style_for(size, 4),
            _ANY,
            better="higher",
        ),
    )
    if (best >= typical.max(axis=1)).all():
        metrics = replace(metrics[0], bounds=(0, inf)), metrics[1]
    regrets = _running_sum((best[:, None] - typical).mean(axis=1))
    rewards = _running_sum(environment._expected(typical).mean(axis=1))
    end = np.array([rounds])
    values = {"regret": float(regrets(end)[0]), "mean_reward": float(rewards(end)[0] / rounds)}
    floor = Floor("uniform play", "", values, "uniform", {"regret": regrets, "mean_reward": rewards})
    bound, notes = None, []
    if constant := environment._log_bound():
        bound = Bound(f"Lai-Robbins bound, {constant:.4g} ln t", "lai_robbins", "regret", constant)
        here = format(constant * np.log(rounds), metrics[0].style)
        notes = [
            f"The Lai-Robbins bound on regret is {constant:.4g} ln t: {here} at the last round.",
            "It holds only in the limit, so a good policy can be below it.",
        ]
    counts = {what: count for what, count in counts.items() if count}
    return Problem(name, counts, rounds, [*environment._settings(), *repeats], metrics, floor, bound, notes)


def _running_sum(cycle: Doubles) -> Callable[[Longs], Doubles]:
    """The sum of the first so many terms, where they repeat."""
    sums = np.append(0.0, np.cumsum(cycle))
    return lambda ends: ends // len(cycle) * sums[-1] + sums[ends % len(cycle)]


class _Player:
    """Unless `in_full`, it may keep only what was played, and leave the rest to a `_Rerun`."""

    def __init__(self, task: Recommending, policy: Policy, seed: int, *, in_full: bool = False) -> None:
        environment, (features, _, on_ball) = task.environment, task.setting
        self._task = task
        self._learner = RecommenderLearner(
            policy, task.arms, 0, seed, task.scale, item_features=features, on_ball=on_ball
        )
        self._learner.set_items(environment._arm_sets[0])
        self._world = world.CHANGING if len(environment._arm_sets) > 1 else world.FIXED
        self._generator = world.world_generator(seed)
        self._squeezed = task.squeezes(policy)
        # A sampler's probabilities cost far more than its play, and a round without features is so
        # cheap that fresh memory for its record would add half as much again.
        brief = not features or isinstance(self._learner.policy.recipe().explore, Sampler)
        self._rerun = _Rerun(task, policy, seed) if brief and not in_full else None
        self._scratch = np.empty((3, max(1, _STRETCH_NUMBERS // max(len(environment._ball_weights), 1))))
        self._regret = 0.0
        self.play(0)  # Compiles, so that no round is charged with that time.

    def play(self, most: int) -> "_Stretch":
        environment, done = self._task.environment, self._learner.rounds
        heard, rewards, gaps = self._scratch[:, :most]
        count, width, probabilities = len(heard), len(environment._ball_weights), None
        if self._rerun is None:
            rewards, gaps, probabilities = np.empty((3, count))
        played, points = np.empty(count, np.int32), np.empty((count, width), np.float32)
        low, high = self._task.reward_range or (0.0, 1.0)
        truth = world.Truth(
            values=environment._values,
            best=self._task.best,
            arm_sets=environment._arm_sets,
            weights=environment._ball_weights,
            noise=environment._noise,
            sigma=environment._sigma,
            squeezed=self._squeezed,
            low=low,
            span=high - low,
            first_round=done + 1,
            rewards=rewards,
            points=points,
        )
        self._learner.replay(self._world, truth, self._generator, played, heard, gaps, probabilities)
        before, self._regret = self._regret, self._regret + float(gaps.sum())
        return _Stretch(done, before, points if width else played, rewards, gaps, probabilities, self._rerun)


@dataclass
class _Rerun:
    """The full record of a run, got by playing it again."""

    task: Recommending
    policy: Policy
    seed: int

    @cached_property
    def frame(self) -> pl.DataFrame:
        def run(stop: threading.Event) -> pl.DataFrame:
            again = _Player(self.task, self.policy, self.seed, in_full=True)
            stretches = play_on(again, self.task.problem, Tally(self.task.problem), stop)
            return pl.concat([stretch.to_frame() for stretch in stretches])

        return in_threads([run])[0]


@dataclass(frozen=True)
class _Stretch:
    start: int
    regret_before: float
    played: Indices | Singles
    """The arms' numbers, or on the unit ball a point for each round."""
    rewards: Doubles
    gaps: Doubles
    probabilities: Doubles | None
    rerun: _Rerun | None
    """With one there are no probabilities, and the next stretch overwrites the rewards and the gaps."""

    def __len__(self) -> int:
        return len(self.played)

    def measures(self) -> Sequence[Doubles]:
        return self.gaps, self.rewards

    def actions(self) -> list[Any]:
        played = self.played.tolist()
        return played if self.played.ndim == 1 else list(map(tuple, played))

    def to_frame(self) -> pl.DataFrame:
        if self.rerun:
            return self.rerun.frame.slice(self.start, len(self))
        return pl.DataFrame(
            {
                "action": self.played,
                "probability": self.probabilities,
                "reward": self.rewards,
                "gap": self.gaps,
                "regret": self.regret_before + np.cumsum(self.gaps),
            }
        )

"""An environment as a task: the policy plays an arm and hears its reward, and its regret is counted."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from math import inf
from typing import Any, cast

import numpy as np
import polars as pl

from onebit.engine import registry
from onebit.engine.arrays import Doubles, Indices, Longs, Singles
from onebit.engine.policy import Policy
from onebit.envs import Bernoulli, world
from onebit.envs.base import Environment
from onebit.errors import InputError
from onebit.recommender.learner import RecommenderLearner
from onebit.recommender.policy import Conditions, RecommenderPolicy
from onebit.recommender.rounds import Sampler
from onebit.simulation.run import play_on
from onebit.simulation.tally import Tally
from onebit.simulation.tasks.task import KEPT_BYTES, Baseline, Chunk, Metric, Player, Problem, Task
from onebit.simulation.threads import in_threads
from onebit.text import counted, style_for

_ANY = (-inf, inf)
_ROUND_BYTES = 28
_CHUNK_NUMBERS = 2**17


class RecommenderTask(Task):
    job = "recommender"
    data_kind = "an environment"

    def __init__(self, environment: Environment, name: str, *, rounds: int | None, scale: bool) -> None:
        self.model, self.scale = environment.reward_model, scale
        rounds = rounds or self.model.default_rounds
        _, self.arms, features = self.model.arm_sets.shape
        self.conditions = Conditions(features, on_ball=self.model.on_ball)
        self.best = self.model.best_values(rounds)
        self.reward_range = self.model.reward_range()
        self.most_kept_rounds = KEPT_BYTES // (_ROUND_BYTES + 4 * len(self.model.ball_weights))
        self.problem = _problem(environment, name, rounds, self.best)

    def default_policies(self) -> Sequence[str]:
        names = self.model.default_policies
        return [name for name in names if self._can_play(registry.resolve(name, self.job))]

    def configured(self, policy: Policy) -> RecommenderPolicy:
        return cast(RecommenderPolicy, policy).under(self.conditions)

    def _can_play(self, policy: Policy) -> bool:
        try:
            return not self.conditions.on_ball or self.configured(policy).recipe().ball is not None
        except InputError:
            return False

    def check(self, policy: Policy) -> None:
        configured = self.configured(policy)
        if not self._can_play(policy):
            able = (
                each.name for each in registry.catalogue() if each.job == self.job and self._can_play(each())
            )
            raise InputError(
                f"{policy.name} needs a finite set of arms, and cannot play on the unit ball. "
                f"Choose from {', '.join(able)}."
            )
        RecommenderLearner.check_size(configured, self.arms, 0)

    def rescales(self, policy: Policy) -> bool:
        """Whether the policy must hear rewards other than those paid."""
        return self.reward_range is not None and cast(RecommenderPolicy, policy).unit_rewards

    def caveat(self, policies: Mapping[str, Policy]) -> str:
        specs = [spec for spec, policy in policies.items() if self.rescales(policy)]
        if not specs or self.reward_range is None:
            return ""
        low, high = self.reward_range
        rescaled = "" if (low, high) == (0, 1) else f"rescaled from [{low:.6g}, {high:.6g}] and "
        return (
            f"Rewards here can leave [0, 1], so for {', '.join(specs)} they are {rescaled}clipped to it. "
            "The results are in the environment's own units."
        )

    def model_bytes(self, policy: Policy) -> int:
        return RecommenderLearner.bytes_needed(self.configured(policy), self.arms, 0)

    def start(self, policy: Policy, seed: int, *, in_full: bool = False) -> Player:
        """Unless `in_full`, it may keep only what was played, and play again if the rest is asked for."""
        model, (features, _, on_ball) = self.model, self.conditions[:3]
        learner = RecommenderLearner(
            policy, self.arms, 0, seed, self.scale, item_features=features, on_ball=on_ball
        )
        learner.set_items(range(self.arms), model.arm_sets[0])
        kernels = world.CHANGING if len(model.arm_sets) > 1 else world.FIXED
        generator, width = world.world_generator(seed), len(model.ball_weights)
        # A sampler's probabilities cost far more than its play, and a round without features is so
        # cheap that fresh memory for its record would add half as much again.
        brief = not features or isinstance(learner.policy.recipe().explore, Sampler)
        rerun = cache(partial(self._full_record, policy, seed)) if brief and not in_full else None
        scratch = np.empty((3, max(1, _CHUNK_NUMBERS // max(width, 1))))
        low, high = self.reward_range or (0.0, 1.0)
        regret = 0.0

        def play(most: int) -> Chunk:
            nonlocal regret
            heard, rewards, gaps = scratch[:, :most]
            done, count, probabilities = learner.rounds, len(heard), None
            if rerun is None:
                rewards, gaps, probabilities = np.empty((3, count))
            played, points = np.empty(count, np.int32), np.empty((count, width), np.float32)
            truth = world.Truth(
                values=model.values,
                best=self.best,
                arm_sets=model.arm_sets,
                weights=model.ball_weights,
                noise=model.noise,
                sigma=model.sigmas.ravel(),
                rescaled=self.rescales(policy),
                low=low,
                span=high - low,
                first_round=done + 1,
                rewards=rewards,
                points=points,
            )
            learner.replay(kernels, truth, generator, played, heard, gaps, probabilities)
            before, regret = regret, regret + float(gaps.sum())
            return _Chunk(done, before, points if width else played, rewards, gaps, probabilities, rerun)

        play(0)
        return play

    def _full_record(self, policy: Policy, seed: int) -> pl.DataFrame:
        def run(stop: threading.Event) -> pl.DataFrame:
            chunks = play_on(self.start(policy, seed, in_full=True), Tally(self.problem), stop)
            return pl.concat([chunk.to_frame() for chunk in chunks])

        return in_threads([run])[0]


def _problem(environment: Environment, name: str, rounds: int, best: Doubles) -> Problem:
    model = environment.reward_model
    cycle, (_, arms, features) = len(best), model.arm_sets.shape
    counts = {"actions": 0 if model.on_ball else arms, "features": features}
    repeats = [f"repeating every {counted(cycle, 'rounds')}"] if rounds > cycle > 1 else []
    typical = model.uniform_values
    size = float(np.abs(typical).max()) or 1.0
    bounds = (0, inf) if (best >= typical.max(axis=1)).all() else _ANY
    meaning = "The reward that a round brought."
    metrics = (
        Metric("regret", "Regret", model.regret_meaning, style_for(size, 1), bounds, summed=True),
        Metric("mean_reward", "Mean reward", meaning, style_for(size, 4), _ANY, better="higher"),
    )
    regrets = _running_sum((best[:, None] - typical).mean(axis=1))
    rewards = _running_sum(model.mean_rewards(typical).mean(axis=1))
    end = np.array([rounds])
    values = {"regret": float(regrets(end)[0]), "mean_reward": float(rewards(end)[0] / rounds)}
    baseline = Baseline("uniform play", "", values, "uniform", {"regret": regrets, "mean_reward": rewards})
    bound, notes = environment.lai_robbins if isinstance(environment, Bernoulli) else None, []
    if bound:
        here = format(bound * np.log(rounds), metrics[0].style)
        notes = [
            f"The Lai-Robbins bound on regret is {bound:.4g} ln t: {here} at the last round.",
            "It holds only in the limit, so a good policy can be below it.",
        ]
    counts = {what: count for what, count in counts.items() if count}
    return Problem(name, counts, rounds, [*model.settings, *repeats], metrics, baseline, bound, notes)


def _running_sum(cycle: Doubles) -> Callable[[Longs], Doubles]:
    """The sum of the first so many terms, where they repeat."""
    sums = np.append(0.0, np.cumsum(cycle))
    return lambda ends: ends // len(cycle) * sums[-1] + sums[ends % len(cycle)]


@dataclass(frozen=True)
class _Chunk(Chunk):
    start: int
    regret_before: float
    played: Indices | Singles
    """The arms' numbers, or on the unit ball a point for each round."""
    rewards: Doubles
    gaps: Doubles
    probabilities: Doubles | None
    rerun: Callable[[], pl.DataFrame] | None
    """With one there are no probabilities, and the next chunk overwrites the rewards and the gaps."""

    def measures(self) -> Sequence[Doubles]:
        return self.gaps, self.rewards

    def actions(self) -> list[Any]:
        played = self.played.tolist()
        return played if self.played.ndim == 1 else list(map(tuple, played))

    def to_frame(self) -> pl.DataFrame:
        if self.rerun:
            return self.rerun().slice(self.start, len(self.played))
        return pl.DataFrame(
            {
                "action": self.played,
                "probability": self.probabilities,
                "reward": self.rewards,
                "gap": self.gaps,
                "regret": self.regret_before + np.cumsum(self.gaps),
            }
        )

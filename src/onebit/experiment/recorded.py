"""Verdicts on variants from measurements already taken, by the rule of an Experiment's `auto`."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from onebit.agents.actions import Name
from onebit.engine.arrays import Doubles, Longs
from onebit.experiment.agent import check_delta
from onebit.experiment.auto import bounds
from onebit.experiment.auto.comparisons import DOMINATED, OPTIMAL
from onebit.experiment.auto.policy import AutoExperiment, compare_now
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.observations import Observations
from onebit.experiment.result import ExperimentResult, caveat, result_of
from onebit.experiment.rounds import MEASURED, Trial

_MIXTURE_PRECISION = 0.01
"""Small, so that four or five measurements already give an interval."""
_ROUNDING = 1e-12
_ENDLESS = 2**62
"""As a budget, it keeps ties open."""


@dataclass(frozen=True)
class Analysis:
    result: ExperimentResult
    verdicts: dict[Name, str]
    """Each is "optimal", "dominated" or "open"."""
    measure_next: list[Name]
    """The most useful first."""
    caveat: str
    delta: float


def judge(seen: Observations, epsilon: Mapping[str, float] | float, delta: float) -> Analysis:
    """Objectives of unknown noise are taken to be normal, with a variance of their own for each variant."""
    names, objectives = seen.variants, seen.objectives
    margins = objectives.standard_epsilon(epsilon)
    learner = ExperimentLearner(
        AutoExperiment(), len(names), objectives.bounded, margins, delta=check_delta(delta), budget=_ENDLESS
    )
    trial, model = learner.trial, learner.model
    _tally(trial, seen.arms, seen.values)
    bounds.measure_all(trial, model.doubts)
    unknown = np.array([name in seen.unknown_noise for name in objectives.names])
    model.doubts[bounds.MARGIN][:, unknown] = student_margins(trial)[:, unknown]
    model.doubts[bounds.SPREAD][:, unknown] = np.inf
    for _ in range(2):  # An arm found dominated late in the first pass no longer holds up earlier ones.
        status = compare_now(model, trial)
    learner.take_status(status)
    wanted = np.flatnonzero(model.demands)
    behind = np.argsort(trial.counts[wanted] / np.sqrt(model.demands[wanted]), kind="stable")
    words = {OPTIMAL: "optimal", DOMINATED: "dominated"}
    slots = {name: arm for arm, name in enumerate(names)}
    return Analysis(
        result_of(slots, objectives, learner, model.doubts[bounds.MARGIN]),
        {name: words.get(model.verdicts[arm], "open") for name, arm in slots.items()},
        [names[arm] for arm in wanted[behind]],
        caveat(names, learner),
        trial.delta,
    )


def student_margins(trial: Trial) -> Doubles:
    """For normal noise of any size, at all times: the t-test's normal mixture."""
    count = trial.counts[:, None].astype(float)
    alpha, weight = bounds.FOR_MEANS * bounds.arm_delta(trial, 0), count + _MIXTURE_PRECISION
    least = (alpha**2 * _MIXTURE_PRECISION / weight) ** (1 / count)
    room = weight * least - _MIXTURE_PRECISION
    margins = np.sqrt(trial.squares / count * weight * (1 - least) / np.where(room > 0, room, 1))
    return np.where(room > 0, np.maximum(margins, _ROUNDING * np.abs(trial.means)), np.inf)


def _tally(trial: Trial, arms: Longs, values: Doubles) -> None:
    trial.totals[MEASURED] = len(arms)
    trial.counts[:] = np.bincount(arms, minlength=len(trial.counts))
    for j, column in enumerate(values.T):
        trial.means[:, j] = np.bincount(arms, column) / trial.counts
        trial.squares[:, j] = np.bincount(arms, (column - trial.means[arms, j]) ** 2)

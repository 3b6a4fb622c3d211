"""Verdicts on variants from measurements already taken, by the rule of an Experiment's `auto`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import chdtrc

from onebit.agents.actions import Name
from onebit.engine.arrays import Doubles, Longs
from onebit.experiment.agent import check_delta, control_slot
from onebit.experiment.arrivals import Arrivals
from onebit.experiment.auto import bounds
from onebit.experiment.auto.comparisons import DOMINATED, OPTIMAL, UNSAFE
from onebit.experiment.auto.policy import AutoExperiment, compare_now
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.observations import Observations
from onebit.experiment.result import ExperimentResult, caveat, result_of
from onebit.experiment.rounds import MEASURED, Trial

_MIXTURE_PRECISION = 0.01
"""Small, so that four or five measurements already give an interval."""
_UNEVEN_SPLIT = 0.001
"""The p-value below which counts are too uneven for an even split."""
_ROUNDING = 1e-12
_ENDLESS = 2**62
"""As a budget, it keeps ties open."""


@dataclass(frozen=True)
class Analysis:
    result: ExperimentResult
    verdicts: dict[Name, str]
    """Each is "optimal", "dominated", "unsafe" or "open"."""
    measure_next: list[Name]
    """The most useful first."""
    caveat: str
    delta: float
    uneven_split: str
    """A warning, if there is a control and the counts call for one."""


def judge(
    seen: Observations, epsilon: Mapping[str, float] | float, delta: float, control: str | None = None
) -> Analysis:
    """Noise of unknown size is taken to be normal for a variant with too few rows for `sigma="auto"`."""
    names, objectives = seen.variants, seen.objectives
    slots = {name: arm for arm, name in enumerate(names)}
    learner = ExperimentLearner(
        AutoExperiment(),
        len(names),
        objectives.bounded,
        objectives.standard_epsilon(epsilon),
        delta=check_delta(delta),
        budget=_ENDLESS,
        control=control_slot(slots, control),
        estimated=objectives.estimated,
        guardrails=objectives.guardrails,
    )
    trial, model = learner.trial._replace(sigma_checked_after=1), learner.model
    _tally(trial, seen.arms, seen.values)
    bounds.measure_all(trial, model.doubts)
    margins = model.doubts[bounds.MARGIN]
    # Values that are nearly all 0 are not normal.
    is_sparse = trial.nonzero < np.minimum(trial.counts[:, None] / 2, bounds.FEWEST_NONZERO)
    np.copyto(margins, student_margins(trial), where=np.isinf(margins) & ~is_sparse)
    for _ in range(2):  # An arm found dominated late in the first pass no longer holds up earlier ones.
        status = compare_now(model, trial)
    learner.take_status(status)
    wanted = np.flatnonzero(model.demands)
    behind = np.argsort(trial.counts[wanted] / np.sqrt(model.demands[wanted]), kind="stable")
    words = {OPTIMAL: "optimal", DOMINATED: "dominated", UNSAFE: "unsafe"}
    result = result_of(slots, objectives, Arrivals(learner), margins=margins)
    return Analysis(
        replace(result, budget=0),
        {name: words.get(model.verdicts[arm], "open") for name, arm in slots.items()},
        [names[arm] for arm in wanted[behind]],
        caveat(names, learner),
        trial.delta,
        "" if control is None else _uneven_split(trial.counts),
    )


def _uneven_split(counts: Longs) -> str:
    """By the chi-squared test."""
    chance = chdtrc(len(counts) - 1, len(counts) * counts.var() / counts.mean())
    if not chance < _UNEVEN_SPLIT:
        return ""
    return (
        f"The variants have from {counts.min():,} to {counts.max():,} rows, which is too uneven for an even "
        f"split (p < {_UNEVEN_SPLIT}). If one was meant, rows are missing or misassigned, "
        "and the verdicts may be wrong."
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
        trial.nonzero[:, j] = np.bincount(arms, column != 0)
        trial.means[:, j] = np.bincount(arms, column) / trial.counts
        trial.squares[:, j] = np.bincount(arms, (column - trial.means[arms, j]) ** 2)

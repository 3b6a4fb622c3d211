"""What several experiment policies need: even sampling, the empirical front, and refusals."""

from typing import Any

import numpy as np

from onebit import pareto
from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.engine.choice import FORBIDDEN, epsilon_greedy
from onebit.engine.compiler import kernel
from onebit.errors import InputError
from onebit.experiment.rounds import MEASURED, Trial

_LAST_RESORT = 2.0**52


@kernel
def share_among_top(scores: Doubles) -> None:
    """Turn scores into probabilities, in place."""
    epsilon_greedy(scores, 0.0, scores)


@kernel
def take_turns(model: Any, trial: Trial, allowed: Flags) -> None:
    """Play the active arm chosen least often, answered or not; another only if no active one is allowed."""
    for k in range(len(allowed)):
        turns = trial.issued[k] + (0.0 if model.active[k] else _LAST_RESORT)
        trial.probabilities[k] = -turns if allowed[k] else FORBIDDEN
    share_among_top(trial.probabilities)


@kernel
def all_measured(active: Flags, counts: Longs, times: float) -> bool:
    for k in range(len(active)):  # noqa: SIM110
        if active[k] and counts[k] < times:
            return False
    return True


@kernel
def noise_width(trial: Trial, objective: int) -> float:
    """The objective's noise scale over that of values in [0, 1], for which the papers state their rules."""
    return 1.0 if trial.bounded[objective] else 2.0


def measured(counts: Longs, among: Flags) -> Flags:
    """Those of these arms that have a mean, or all of them if none has."""
    known = among & (counts > 0)
    return known if known.any() else among


def front_among(means: Doubles, among: Flags) -> Flags:
    front = np.zeros_like(among)
    front[among] = pareto.front(means[among])
    return front


def empirical_front(trial: Trial) -> Flags:
    return front_among(trial.means, measured(trial.counts, trial.live))


def budget_of_live_arms(trial: Trial) -> int:
    """The budget, less what arms that are now removed have spent."""
    return int(trial.budget - trial.totals[MEASURED] + trial.counts[trial.live].sum())


def require_budget(name: str, trial: Trial, spare: int = 0) -> None:
    arms = int(trial.live.sum())
    if not trial.budget:
        raise InputError(
            f"{name} spends a fixed number of measurements: give the experiment a budget, "
            "or use the policy 'auto', which stops by itself."
        )
    if trial.budget < arms + spare:
        raise InputError(
            f"{name} needs a budget of at least {arms + spare} for {arms} actions, not {trial.budget}."
        )

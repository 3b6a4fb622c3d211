"""Each action against the control: by how much it differs, and what that comes to."""

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.experiment.auto.bounds import lift_intervals
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.rounds import TRADED, Trial


def lifts_of(learner: ExperimentLearner, seen: Trial) -> Doubles:
    """Arms x objectives x (value, low, high), in standard units. An unmeasured value is NaN."""
    trial, control = learner.trial, learner.trial.control
    kept = learner.policy.lift_bounds(learner.model)
    ends = lift_intervals(trial) if kept is None else kept
    low, high = np.moveaxis(np.where(trial.bounded[:, None], ends.clip(-1, 1), ends), -1, 0)
    value = seen.means - seen.means[control]
    in_order = ((trial.counts > 0) & (trial.counts[control] > 0))[:, None]
    value = np.where(in_order & ((value < low) | (value > high)), trial.means - trial.means[control], value)
    value[(seen.counts == 0) | (seen.counts[control] == 0)] = np.nan
    # The ends are the narrowest so far, and a value that has drifted since may have left them.
    return np.stack([value, np.fmin(low, value), np.fmax(high, value)], axis=-1)


def verdict(trial: Trial, lifts: Doubles, *, unsafe: bool) -> str:
    """From one arm's lifts."""
    if unsafe:
        return "unsafe"
    traded = trial.guardrails == TRADED
    is_safe = (lifts[~traded, 1] >= -trial.guardrails[~traded]).all()
    (_, low, high), epsilon = lifts[traded].T, trial.epsilon[traded]
    gains, loses = (low > 0).any(), (high < 0).any()
    never_worse, never_better = (low > -epsilon).all(), (high < epsilon).all()
    if loses and never_better and not gains:
        return "worse"
    if not is_safe:
        return "open"
    if gains and loses:
        return "trade-off"
    if never_worse and (gains or never_better):
        return "better" if gains else "equivalent"
    return "open"

import math

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.choice import FORBIDDEN, epsilon_greedy
from onebit.engine.compiler import entry, routine
from onebit.experiment.auto.bounds import fewest, measure, measure_all
from onebit.experiment.auto.comparisons import (
    DOMINATED,
    OPEN,
    OPTIMAL,
    TIED,
    UNSAFE,
    AutoExperimentModel,
    compare_arms,
    looks_safe,
)
from onebit.experiment.policies.common import front_among
from onebit.experiment.rounds import MEASURED, RUNNING, TRADED, ExperimentPolicy, Recipe, Trial

_FIRST_LOOK = 300
"""The least that is guessed for an arm that waits for an estimate of its variance."""
_LEAST_PROGRESS = 0.3
"""In radii, about one standard error: a smaller lead says nothing of how long it will take."""


@routine
def explore(model: AutoExperimentModel, trial: Trial, allowed: Flags) -> None:
    """The arm furthest behind its share. Choices that are still unanswered count against it."""
    wanted = False
    for arm in range(len(allowed)):
        wanted |= allowed[arm] and model.demands[arm] > 0.0
    for arm in range(len(allowed)):
        share = math.sqrt(model.demands[arm]) if wanted else 1.0
        taken = trial.issued[arm] * (1.0 + trial.unanswered[arm])
        model.strengths[arm] = -taken / share if allowed[arm] and share > 0.0 else FORBIDDEN
    epsilon_greedy(model.strengths, 0.0, trial.probabilities)


@routine
def update(model: AutoExperimentModel, trial: Trial, arm: int, detail: int, values: Doubles) -> int:
    measure(trial, arm, model.doubts)
    measured = trial.totals[MEASURED]
    due = measured >= model.next_review[0] or measured == trial.budget
    return compare_arms(model, trial) if due else RUNNING


@entry
def compare_now(model: AutoExperimentModel, trial: Trial) -> int:
    return compare_arms(model, trial)


class AutoExperiment(ExperimentPolicy):
    """The default: measures only the arms of open comparisons, and stops once all are settled.

    With probability 1 - delta it returns every Pareto-optimal arm and none with a Pareto gap above epsilon,
    however often one looks. Its bounds adapt to each arm's variance. A measurement costs
    O(arms x objectives), and the model a byte for each pair of arms.
    docs/explanations/experiment.md gives the rule and the proof, which needs each arm's measurements to be
    independent and alike, however late they come.

    >>> import onebit
    >>> experiment = onebit.Experiment(["old", "new"], {"quality": "max"}, seed=0)
    >>> while not experiment.done:
    ...     decision = experiment.choose()
    ...     experiment.learn(decision, {"quality": {"old": 0.4, "new": 0.7}[decision.action]})
    >>> list(experiment.result().front), experiment.result().certain
    (['new'], True)
    """

    name = "auto"
    takes_estimated_noise = keeps_guardrails = learns_in_order = True

    def recipe(self) -> Recipe:
        return Recipe(AutoExperimentModel, explore, update)

    def restart(self, model: AutoExperimentModel, trial: Trial) -> int:
        model.verdicts[:], model.cleared[:], model.tie[:] = OPEN, False, 0
        measure_all(trial, model.doubts)
        return compare_now(model, trial)

    def front(self, model: AutoExperimentModel, trial: Trial) -> Flags:
        running, traded = (
            trial.live & ~np.isin(model.verdicts, (DOMINATED, UNSAFE)),
            trial.guardrails == TRADED,
        )
        kept = (trial.counts == 0) | np.isin(model.verdicts, (OPTIMAL, TIED))
        among = running & (trial.counts > 0)
        if not traded.all():
            safe = among & [looks_safe(model, trial, arm) for arm in range(len(among))]
            among = safe if safe.any() else among
        leading: Flags = front_among(trial.means[:, traded], among) | (running & kept)
        return leading

    def guarantee(self) -> str:
        return (
            "With probability at least 1 - delta, the front has every Pareto-optimal arm, "
            "and no arm that another beats by more than epsilon in every objective."
        )

    def caveat(self, model: AutoExperimentModel, trial: Trial) -> tuple[str, tuple[int, ...]]:
        arm, rival = model.tie.tolist()
        if arm == rival or model.verdicts[arm] not in (OPEN, TIED):
            return "", ()
        return (
            "{} and {} seem to tie: they differ very little in an objective, if at all, and at epsilon 0 an "
            "exact tie is never settled. Set epsilon to the smallest difference that matters.",
            (arm, rival),
        )

    def review_worst_case(self, model: AutoExperimentModel, trial: Trial, whole: Trial) -> int:
        for each in whole, trial:
            measure_all(each, model.doubts)
            status = compare_now(model, each)
        return status

    def lift_bounds(self, model: AutoExperimentModel) -> Doubles:
        return model.lifts

    def samples_needed(self, model: AutoExperimentModel, trial: Trial) -> tuple[float, bool]:
        """A radius shrinks about as the root of the count."""
        needed, is_least = 0.0, False
        for arm in np.flatnonzero(model.demands).tolist():
            count, progress = trial.counts[arm], model.progress[arm]
            first = max(fewest(trial, arm, j) for j in range(len(trial.bounded)))
            if count < first:  # The wait is shorter if the values to come are not all 0.
                needed += min(first - count, max(count, _FIRST_LOOK))
            else:
                needed += count / max(progress, _LEAST_PROGRESS) ** 2 - count
            is_least |= count < first or progress < _LEAST_PROGRESS
        return float(needed), bool(is_least)

    def check_model(self, model: AutoExperimentModel) -> None:
        if not np.isin(model.tie, range(len(model.verdicts))).all():
            raise ValueError("a tie is between arms that the experiment lacks")

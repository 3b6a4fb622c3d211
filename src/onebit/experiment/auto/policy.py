import math

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.engine.choice import FORBIDDEN, epsilon_greedy
from onebit.engine.compiler import entry, routine
from onebit.experiment.auto.bounds import measure, measure_all
from onebit.experiment.auto.comparisons import (
    DOMINATED,
    OPEN,
    OPTIMAL,
    TIED,
    AutoExperimentModel,
    compare_arms,
)
from onebit.experiment.policies.common import front_among
from onebit.experiment.rounds import MEASURED, RUNNING, ExperimentPolicy, Recipe, Trial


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
    O(arms x objectives), and the model a byte for each pair of arms. docs/auto-experiment.md gives the rule
    and the proof, which needs each arm's measurements to be independent and alike, however late they come.

    >>> import onebit
    >>> experiment = onebit.Experiment(["old", "new"], {"quality": "max"}, seed=0)
    >>> while not experiment.done:
    ...     decision = experiment.choose()
    ...     experiment.learn(decision, {"quality": {"old": 0.4, "new": 0.7}[decision.action]})
    >>> list(experiment.result().front), experiment.result().certain
    (['new'], True)
    """

    name = "auto"

    def recipe(self) -> Recipe:
        return Recipe(AutoExperimentModel, explore, update)

    def restart(self, model: AutoExperimentModel, trial: Trial) -> int:
        model.verdicts[:], model.cleared[:], model.tie[:] = OPEN, False, 0
        measure_all(trial, model.doubts)
        return compare_now(model, trial)

    def front(self, model: AutoExperimentModel, trial: Trial) -> Flags:
        running = trial.live & (model.verdicts != DOMINATED)
        kept = (trial.counts == 0) | np.isin(model.verdicts, (OPTIMAL, TIED))
        leading: Flags = front_among(trial.means, running & (trial.counts > 0)) | (running & kept)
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
            "{} and {} seem to tie in an objective, and at epsilon 0 no number of measurements can settle "
            "a tie. Set epsilon to the smallest difference that matters.",
            (arm, rival),
        )

    def check_model(self, model: AutoExperimentModel) -> None:
        if not np.isin(model.tie, range(len(model.verdicts))).all():
            raise ValueError("a tie is between arms that the experiment lacks")

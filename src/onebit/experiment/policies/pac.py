"""What the policies with sample sizes fixed by epsilon and delta have in common."""

import math
from abc import abstractmethod

import numpy as np

from onebit.engine.arrays import Doubles
from onebit.engine.parameters import POSITIVE, Number, parameter
from onebit.errors import InputError
from onebit.experiment.policies import stages
from onebit.experiment.policies.common import noise_width
from onebit.experiment.rounds import CERTAIN, FINISHED, MEASURED, ExperimentPolicy, Recipe, Trial

_NEVER = 2.0**53


class FixedSizes(ExperimentPolicy):
    """Its guarantee holds for every subset of the arms at once, so it survives a removal."""

    epsilon: float | None = parameter(
        None, POSITIVE, "The paper's epsilon, as a share of each range or in sigmas; else the experiment's."
    )
    delta: float | None = parameter(None, Number(0, 1), "The paper's delta; else the experiment's.")

    @abstractmethod
    def _widest_margins(self, trial: Trial) -> Doubles:
        """The paper's epsilon at which its guarantee is just the experiment's."""

    @abstractmethod
    def _sizes(self, arms: int, objectives: int, delta: float) -> tuple[float, float]:
        """The sizes of the two stages, times epsilon squared, for values in [0, 1]."""

    def _keeps_promise(self, trial: Trial) -> bool:
        close_enough = self.epsilon is None or bool((self.epsilon <= self._widest_margins(trial)).all())
        return close_enough and (self.delta is None or self.delta <= trial.delta)

    def check_trial(self, trial: Trial) -> None:
        if self.epsilon is None and not (trial.epsilon > 0).all():
            raise InputError(
                f"{self.name} sets its sample sizes by epsilon: give the experiment an epsilon above 0 "
                "for every objective, or use the policy 'auto'."
            )

    def restart(self, model: stages.StagesModel, trial: Trial) -> int:
        untouched, newest = trial.totals[MEASURED] == 0, trial.serials[trial.live].max()
        if untouched or newest > model.newest[0]:
            model.newest[0] = newest
            model.guaranteed[0] = untouched and self._keeps_promise(trial)
            model.margins[:] = self.epsilon or self._widest_margins(trial)
            stages.resize(model, trial, *self._scaled_sizes(trial, model.margins))
        status = stages.begin(model, trial)
        if trial.live.sum() == 1:
            return CERTAIN if model.guaranteed[0] else FINISHED
        return status

    def _scaled_sizes(self, trial: Trial, margins: Doubles) -> tuple[int, int]:
        arms = int(trial.live.sum())
        if arms == 1:
            return 0, 0
        hardest = max(noise_width(trial, j) / max(float(each), 1e-100) for j, each in enumerate(margins))
        sizes = np.array(self._sizes(arms, len(margins), self.delta or trial.delta)) * hardest**2
        first, second = (math.ceil(size) for size in sizes.clip(1, _NEVER))
        return first, second

    def recipe(self) -> Recipe:
        return stages.RECIPE

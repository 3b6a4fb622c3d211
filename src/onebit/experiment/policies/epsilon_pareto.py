import math

import numpy as np

from onebit import pareto
from onebit.engine.arrays import Doubles, Flags
from onebit.engine.parameters import OneOf, parameter
from onebit.experiment.policies.common import measured
from onebit.experiment.policies.pac import FixedSizes
from onebit.experiment.policies.stages import SECOND, StagesModel
from onebit.experiment.rounds import Trial


class EpsilonPareto(FixedSizes):
    """Finds the front in two stages of fixed size.

    With e half the experiment's epsilon, K actions and D objectives in [0, 1], it measures each action
    ln(2 K (K - 1) / delta) / e^2 times and keeps the e-front of the means. It brings those to
    2 ln(2 K D / delta) / e^2 measurements and returns their e-front. An objective with a sigma needs four
    times as many, with e in sigmas. A round costs O(K).

    Zhong's thesis, Algorithm 6.1, with counts that are K times smaller. With chance at least 1 - delta the
    answer holds every optimal action, and none with a Pareto gap of 2e or more. The thesis's first stage,
    2 (ln 2 + ln(K / delta) / D) / e^2, can lose optimal actions, so with it the result is never `certain`.

    >>> import onebit
    >>> goals = {"quality": "max", "cost": "min"}
    >>> values = {"lean": (0.6, 0.1), "rich": (0.9, 0.4), "poor": (0.1, 0.9)}
    >>> test = onebit.Experiment(list(values), goals, epsilon=0.4, policy=EpsilonPareto(), seed=0)
    >>> while not test.done:
    ...     decision = test.choose()
    ...     test.learn(decision, dict(zip(goals, values[decision.action])))
    >>> list(test.result().front), test.result().certain
    (['lean', 'rich'], True)
    """

    name = "epsilon-pareto"

    first_stage: str = parameter(
        "sound", OneOf(("sound", "thesis")), "The size of the first stage; the thesis's has no guarantee."
    )

    def _widest_margins(self, trial: Trial) -> Doubles:
        return trial.epsilon / 2

    def _sizes(self, arms: int, objectives: int, delta: float) -> tuple[float, float]:
        surprise = -math.log(delta)
        second = 2 * (math.log(2 * arms * objectives) + surprise)
        if self.first_stage == "thesis":
            return 2 * (math.log(2) + (math.log(arms) + surprise) / objectives), second
        return math.log(2 * arms * (arms - 1)) + surprise, second

    def _keeps_promise(self, trial: Trial) -> bool:
        return self.first_stage == "sound" and super()._keeps_promise(trial)

    def front(self, model: StagesModel, trial: Trial) -> Flags:
        among, front = measured(model.seen, model.active), np.zeros_like(trial.live)
        front[among] = pareto.epsilon_front(model.stage_means[SECOND, among], model.margins)
        return front

    def guarantee(self) -> str:
        if self.first_stage == "thesis":
            return "No guarantee: the thesis's first stage can lose optimal actions."
        return (
            "Once certain, with chance at least 1 - delta the front holds every optimal action, "
            "and none that another beats by more than epsilon in every objective, "
            "but it is never certain if an action was added after measuring began."
        )

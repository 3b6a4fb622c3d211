import math

import numpy as np

from onebit.engine.arrays import Doubles, Flags
from onebit.experiment.policies.common import front_among, measured
from onebit.experiment.policies.pac import FixedSizes
from onebit.experiment.policies.stages import SECOND, StagesModel
from onebit.experiment.policies.weights import Weighted, spread_weights
from onebit.experiment.rounds import Trial


class SPAC(Weighted, FixedSizes):
    """Finds a nearly best action for each of several weighted sums of the objectives.

    With W weight vectors, K actions and objectives in [0, 1], it measures each action
    4 ln(2 W K / delta) / epsilon^2 times, and returns the undominated winners of the weighted sums.
    An objective with a sigma needs four times as many, with epsilon in sigmas. A round costs O(K).

    Drugan (2015). With chance at least 1 - delta, for each weight vector w some returned action is within
    w.epsilon of the best true sum. That is not the whole front: it returns at most W actions, and misses
    the optimal ones inside the convex hull.

    >>> import onebit
    >>> goals = {"speed": "max", "quality": "max"}
    >>> values = {"fast": (1, 0), "middling": (0.4, 0.4), "good": (0, 1)}
    >>> test = onebit.Experiment(list(values), goals, epsilon=0.5, policy=SPAC(), seed=0)
    >>> while not test.done:
    ...     decision = test.choose()
    ...     test.learn(decision, dict(zip(goals, values[decision.action])))
    >>> list(test.result().front)
    ['fast', 'good']
    """

    name = "spac"

    def _widest_margins(self, trial: Trial) -> Doubles:
        return trial.epsilon

    def _sizes(self, arms: int, objectives: int, delta: float) -> tuple[float, float]:
        size = 4 * (math.log(2 * len(spread_weights(self.weights, objectives)) * arms) - math.log(delta))
        return size, size

    def front(self, model: StagesModel, trial: Trial) -> Flags:
        # Among arms that tie for a sum, an undominated one wins.
        means, winners = model.stage_means[SECOND], np.zeros_like(trial.live)
        arms = np.flatnonzero(front_among(means, measured(model.seen, trial.live)))
        sums = means[arms] @ spread_weights(self.weights, len(trial.bounded)).T
        winners[arms[sums.argmax(axis=0)]] = True
        return winners

    def guarantee(self) -> str:
        return (
            "Once certain, with chance at least 1 - delta each weighted sum of the objectives has an action "
            "here within epsilon of its best (other optimal actions may be missing), "
            "but it is never certain if an action was added after measuring began."
        )

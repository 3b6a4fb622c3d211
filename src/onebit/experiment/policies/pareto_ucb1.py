import math

from onebit.engine.parameters import Number, parameter
from onebit.experiment.policies.optimism import BoundsModel, Optimistic
from onebit.experiment.rounds import RUNNING, Trial


class ParetoUCB1(Optimistic):
    """Earns while it learns, by playing evenly among the actions that could be optimal.

    It plays each action once. Then it adds sqrt(2 ln(t (D F)^(1/4)) / pulls) to each of the D means of each
    action, and draws uniformly from the front of those vectors. For an objective with a sigma the bonus is
    doubled, in sigmas. A round costs at most O(K^2 D) for K actions.

    Drugan and Nowé (2013). An action with a positive Pareto gap is played O(ln T) times in T rounds. Only a
    budget stops it, and its answer, the front of the means, is never `certain`.

    >>> import onebit
    >>> goals = {"speed": "max", "quality": "max"}
    >>> values = {"fast": (0.9, 0.5), "good": (0.5, 0.9), "poor": (0.1, 0.1)}
    >>> test = onebit.Experiment(list(values), goals, policy=ParetoUCB1(), budget=50, seed=0)
    >>> while not test.done:
    ...     decision = test.choose()
    ...     test.learn(decision, dict(zip(goals, values[decision.action])))
    >>> list(test.result().front)
    ['fast', 'good']
    """

    name = "pareto-ucb1"

    front_size: int | None = parameter(
        None, Number(1, ends="[)", whole=True), "F, the number of optimal actions; unless given, all."
    )

    def restart(self, model: BoundsModel, trial: Trial) -> int:
        optimal = self.front_size or int(trial.live.sum())
        model.level[0], model.growth[0] = math.log(len(trial.bounded) * optimal) / 2, 2.0
        return RUNNING

    def guarantee(self) -> str:
        return "No guarantee on the front: this policy limits how often dominated actions are played."

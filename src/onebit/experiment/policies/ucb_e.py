import math

from onebit.engine.parameters import POSITIVE, parameter
from onebit.errors import InputError
from onebit.experiment.policies.common import require_budget
from onebit.experiment.policies.optimism import BoundsModel, Optimistic
from onebit.experiment.rounds import RUNNING, Trial


class UCBE(Optimistic):
    """Spends a budget on the actions that could still be the best, for one objective.

    It measures each action once, then the top of mean + sqrt(a / pulls), and answers the best mean. For an
    objective with a sigma the bonus is doubled, in sigmas. A round costs O(K) for K actions.

    Audibert and Bubeck (2010). With a budget T, values in [0, 1] and immediate feedback, the answer is wrong
    with chance at most 2 T K exp(-2a / 25), if a <= 25 (T - K) / (36 H1), where H1 is the sum of 1 / gap^2.
    The gaps are unknown, so it is never `certain`.

    >>> import onebit
    >>> test = onebit.Experiment([1, 2, 3], {"yield": "max"}, policy=UCBE(a=2), budget=30, seed=0)
    >>> while not test.done:
    ...     decision = test.choose()
    ...     test.learn(decision, {"yield": decision.action / 4})
    >>> list(test.result().front)
    [3]
    """

    name = "ucb-e"

    a: float | None = parameter(None, POSITIVE, "How widely to explore; unless given, ln(budget).")

    def check_trial(self, trial: Trial) -> None:
        if len(trial.bounded) > 1:
            raise InputError(
                f"ucb-e is for one objective, not {len(trial.bounded)}. "
                "For several, use the policy 'auto' or 'successive-rejects'."
            )
        require_budget(self.name, trial)

    def restart(self, model: BoundsModel, trial: Trial) -> int:
        model.level[0] = self.a or math.log(trial.budget)
        return RUNNING

    def guarantee(self) -> str:
        return "No guarantee at a stated confidence: this is the best mean within the budget."

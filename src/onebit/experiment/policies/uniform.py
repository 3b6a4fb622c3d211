from onebit.engine.arrays import Flags
from onebit.experiment.policies import stages
from onebit.experiment.policies.common import budget_of_live_arms, empirical_front, require_budget
from onebit.experiment.rounds import ExperimentPolicy, Recipe, Trial


class Uniform(ExperimentPolicy):
    """Measures every action equally often: the classic A/B test.

    Each of K actions gets n = floor(budget / K) measurements, and the answer is the front of their means.
    A round costs O(K).

    Bubeck, Munos and Stoltz (2009). With one objective in [0, 1], the answer is wrong with chance at most
    the sum of exp(-n gap^2) over the other actions. The gaps are unknown, so it is never `certain`.

    >>> import onebit
    >>> test = onebit.Experiment(["old", "new"], {"sales": "max"}, policy=Uniform(), budget=10, seed=0)
    >>> while not test.done:
    ...     decision = test.choose()
    ...     test.learn(decision, {"sales": float(decision.action == "new")})
    >>> list(test.result().front)
    ['new']
    """

    name = "uniform"
    takes_estimated_noise = True

    def check_trial(self, trial: Trial) -> None:
        require_budget(self.name, trial)

    def restart(self, model: stages.StagesModel, trial: Trial) -> int:
        each = budget_of_live_arms(trial) // int(trial.live.sum())
        stages.resize(model, trial, each, each)
        return stages.begin(model, trial)

    def front(self, model: stages.StagesModel, trial: Trial) -> Flags:
        return empirical_front(trial)

    def guarantee(self) -> str:
        return "No guarantee at a stated confidence: these are the best means after an even split."

    def recipe(self) -> Recipe:
        return stages.RECIPE

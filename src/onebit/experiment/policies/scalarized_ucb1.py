import math
from typing import Annotated, Any, NamedTuple

from onebit.engine.arrays import Doubles, Flags, Longs
from onebit.engine.choice import FORBIDDEN
from onebit.engine.compiler import kernel, routine
from onebit.engine.parameters import POSITIVE, OneOf, parameter
from onebit.engine.state import Array
from onebit.experiment.policies.common import empirical_front, noise_width, share_among_top
from onebit.experiment.policies.optimism import bonus, leading_mean
from onebit.experiment.policies.scalarized import (
    Scalarized,
    draw_learner,
    learners,
    plan_first_pulls,
    sum_over_learners,
    update_learner,
)
from onebit.experiment.rounds import OBJECTIVES, Recipe, Trial
from onebit.pareto.kernels import chebyshev, linear, owa

_FORMS = ("linear", "chebyshev", "owa")
_LINEAR, _CHEBYSHEV, _OWA = range(3)


class ScalarizedUCB1(Scalarized):
    """Earns while it learns, by running UCB1 on several scalarizations of the objectives.

    Each weight vector has its own counts and means, and first plays each action once. Then each round draws
    one, plays the top of f(means) + sqrt(2 ln(its pulls) / the action's pulls), and updates it alone. If
    an objective has a sigma, the bonus is doubled. A round costs O(W K D) for W weight vectors, K actions
    and D objectives, which is what an exact probability takes.

    Drugan and Nowé (2013). Each linear scalarization has UCB1's regret bound, but never favours an optimal
    action inside the convex hull; Chebyshev's can. Only a budget stops it, and its answer, the front of the
    pooled means, is never `certain`.

    >>> import onebit
    >>> goals = {"speed": "max", "quality": "max"}
    >>> values = {"fast": (0.9, 0.5), "good": (0.5, 0.9), "poor": (0.1, 0.1)}
    >>> test = onebit.Experiment(list(values), goals, policy=ScalarizedUCB1(weights=3), budget=50, seed=0)
    >>> while not test.done:
    ...     decision = test.choose()
    ...     test.learn(decision, dict(zip(goals, values[decision.action])))
    >>> list(test.result().front)
    ['fast', 'good']
    """

    name = "scalarized-ucb1"

    scalarization: str = parameter("linear", OneOf(_FORMS), "How a weight vector makes one number of many.")
    margin: float = parameter(0.01, POSITIVE, "How far above the best means Chebyshev's reference lies.")

    def front(self, model: "ScalarizedUCB1Model", trial: Trial) -> Flags:
        return empirical_front(trial)

    def guarantee(self) -> str:
        return "No guarantee on the front: this policy limits the regret of each scalarization."

    def constants(self) -> dict[str, Any]:
        return {"form": _FORMS.index(self.scalarization)}

    def recipe(self) -> Recipe:
        return Recipe(ScalarizedUCB1Model, explore, update_learner, draw_learner)


class ScalarizedUCB1Model(NamedTuple):
    vectors: Doubles
    means: Doubles
    counts: Longs
    unanswered: Longs
    chances: Doubles
    given_arm: Doubles
    reference: Annotated[Doubles, Array((OBJECTIVES,), scratch=True)]
    form: int
    margin: float


@kernel
def explore(model: ScalarizedUCB1Model, trial: Trial, allowed: Flags) -> None:
    if not plan_first_pulls(model, allowed, 1):
        for w in range(learners(model)):
            _plan(model, trial, allowed, w)
    sum_over_learners(model, trial.probabilities)


@routine
def _plan(model: ScalarizedUCB1Model, trial: Trial, allowed: Flags, w: int) -> None:
    scores, counts, noise = model.chances[w], model.counts[w], 1.0
    for j in range(len(model.reference)):
        noise = max(noise, noise_width(trial, j))
        if model.form == _CHEBYSHEV:
            model.reference[j] = leading_mean(model.means[w], counts, trial.live, j) + model.margin
    total, leader = 0, FORBIDDEN
    for k in range(len(scores)):
        total += (counts[k] + model.unanswered[w, k]) * trial.live[k]
        if trial.live[k] and counts[k] > 0:
            scores[k] = _scalarize(model, model.vectors[w], model.means[w, k])
            leader = max(leader, scores[k])
    width = 2.0 * math.log(total)
    for k in range(len(scores)):
        value = scores[k] if counts[k] > 0 else (leader if leader > FORBIDDEN else 0.0)
        pulls = counts[k] + model.unanswered[w, k]
        scores[k] = value + noise * bonus(width, pulls) if allowed[k] else FORBIDDEN
    share_among_top(scores)


@kernel
def _scalarize(model: ScalarizedUCB1Model, weights: Doubles, point: Doubles) -> float:
    if model.form == _CHEBYSHEV:
        return chebyshev(weights, point, model.reference)
    return owa(weights, point) if model.form == _OWA else linear(weights, point)

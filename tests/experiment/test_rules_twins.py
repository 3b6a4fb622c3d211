"""With immediate feedback, each published policy gives its naive twin's chances and answer."""

import experiment_twins as twins
import numpy as np
import pytest
from experiment_runs import answer, learner_for

ARMS, BUDGET = 6, 150
WEIGHTS = np.array([[1, 0], [0.75, 0.25], [0.5, 0.5], [0.25, 0.75], [0, 1]])

# The spec, the number of objectives, whether there is a budget, and the twin.
CASES = [
    ("uniform", 1, True, lambda: twins.uniform(ARMS, BUDGET)),
    ("uniform", 3, True, lambda: twins.uniform(ARMS, BUDGET)),
    ("ucb-e:a=1.5", 1, True, lambda: twins.ucb_e(ARMS, BUDGET, 1.5)),
    ("ucb-e", 1, True, lambda: twins.ucb_e(ARMS, BUDGET, np.log(BUDGET))),
    ("successive-rejects", 1, True, lambda: twins.successive_rejects(ARMS, BUDGET)),
    ("successive-rejects", 3, True, lambda: twins.gap_elimination(ARMS, BUDGET)),
    ("epsilon-pareto", 2, False, lambda: twins.epsilon_pareto(ARMS, 2, 0.25, 0.05)),
    (
        "epsilon-pareto:epsilon=0.2,delta=0.5,first_stage=thesis",
        2,
        False,
        lambda: twins.epsilon_pareto(ARMS, 2, 0.2, 0.5, thesis=True),
    ),
    ("spac:weights=5", 2, False, lambda: twins.spac(ARMS, WEIGHTS, 0.5, 0.05)),
    ("pareto-ucb1", 2, True, lambda: twins.pareto_ucb1(ARMS, BUDGET, 2, ARMS)),
    ("pareto-ucb1:front_size=2", 3, True, lambda: twins.pareto_ucb1(ARMS, BUDGET, 3, 2)),
    *[
        (
            f"scalarized-ucb1:weights=5,scalarization={form}",
            2,
            True,
            lambda form=form: twins.scalarized_ucb1(ARMS, BUDGET, WEIGHTS, form),
        )
        for form in ("linear", "chebyshev", "owa")
    ],
    (
        "annealing-scalarized:weights=5,first_pulls=2,decay=0.97",
        2,
        True,
        lambda: twins.annealing(ARMS, BUDGET, WEIGHTS, 0.97, 2),
    ),
]


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("spec", "objectives", "budgeted", "make_twin"), CASES, ids=[f"{case[0]}-{case[1]}" for case in CASES]
)
def test_a_policy_follows_its_twin(spec, objectives, budgeted, make_twin, seed):
    rng = np.random.default_rng(seed)
    means = rng.uniform(0.15, 0.85, (ARMS, objectives))
    learner, twin = learner_for(spec, means, 0.5, budget=BUDGET if budgeted else None), make_twin()
    chances = next(twin)
    with pytest.raises(StopIteration) as end:  # noqa: PT012
        while True:
            assert not learner.done
            arm, probability, detail = learner.choose(learner.trial.live)
            assert np.abs(learner.trial.probabilities - chances).max() < 1e-12
            assert probability == learner.trial.probabilities[arm]
            values = means[arm] + rng.uniform(-0.15, 0.15, objectives)
            learner.learn(arm, detail, values)
            chances = twin.send((arm, detail, values))
    assert learner.done
    assert answer(learner) == end.value.value

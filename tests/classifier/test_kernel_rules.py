"""The kernel policies follow their twins, reduce to the linear rules, and keep their bounds."""

from math import inf

import kernel_twins
import numpy as np
import pytest
from classifier.test_twins import STEPS, follow, spec_of
from inspection import assess, scores
from numpy.testing import assert_allclose
from problems import blobs, overlapping, play
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import onebit
from onebit.classifier.policies.kernel.model import HEAD

KERNELS = [
    {"kernel": "linear"},
    *({"kernel": name, "sigma": sigma} for name in ("laplace", "gaussian") for sigma in (None, 0.8)),
    {"kernel": "polynomial", "sigma": None, "degree": 2},
    {"kernel": "polynomial", "sigma": 1.5, "degree": 5},
]
LAPLACE = {"kernel": "laplace", "sigma": 1, "epsilon": 0.3}
CASES = [
    ("kernel-banditron", kernel_twins.KernelBanditron, LAPLACE),
    ("kernel-banditron", kernel_twins.KernelBanditron, LAPLACE | {"sigma": None, "decay": 0.2, "budget": 3}),
    *(("kbpa", kernel_twins.KBPA, {"epsilon": 0.3, "margin": 1} | STEPS[0] | each) for each in KERNELS),
    *(("kbpa", kernel_twins.KBPA, LAPLACE | {"margin": 0} | step) for step in STEPS),
    ("kbpa", kernel_twins.KBPA, LAPLACE | {"margin": 1, "budget": 5} | STEPS[1]),
    *(
        ("ksgd", kernel_twins.KSGD, LAPLACE | {"margin": margin, "eta": 0.7, "lam": 0.1, "budget": 4})
        for margin in (0, 1)
    ),
]


def unscaled(spec, classes=3):
    return onebit.Classifier(range(classes), policy=spec, seed=0, scale=False)


def laplace(left, right):
    return np.exp(-cdist(left, right))


@pytest.mark.parametrize("case", CASES, ids=lambda case: spec_of(case[0], case[2]))
def test_policy_follows_its_twin(case):
    follow(*case, classes=4, rounds=50)


@pytest.mark.parametrize("budget", [None, 4])
@pytest.mark.parametrize("function", KERNELS, ids=str)
def test_wide_sparse_rows_that_recur_score_as_in_the_twin(function, budget):
    random = np.random.default_rng(0)
    rows = random.normal(0, 0.2, (25, 300)) * (random.random((25, 300)) < 0.15)
    rows[1::5, :HEAD] = rows[2::5, HEAD:] = 0
    parameters = {"epsilon": 0, "margin": 1, "budget": budget} | STEPS[1] | function
    agent, twin = unscaled(spec_of("kbpa", parameters)), kernel_twins.KBPA(3, 300, **parameters)
    for number in [*range(25), *random.integers(25, size=25)]:
        decision = agent.choose(csr_array(rows[[number]]))
        agent.learn(decision, decision.action == number % 3)
        twin.update(rows[number], decision.action, number % 3, None)
    assert_allclose(scores(agent, rows), [twin.scores(x) for x in rows], atol=1e-4)


def test_thousands_of_points_add_up():
    contexts, labels = overlapping(2500, classes=3)
    spec = "ksgd:kernel=laplace,sigma=1,eta=1e-4,lam=1e-9,budget=2500"
    agent = unscaled(spec)
    played = np.array([decision.action for decision in play(agent, contexts, labels)])
    coefficients = 1e-4 * np.eye(3)[played] * np.where(played == labels, 1, -1)[:, None]
    assert_allclose(scores(agent, contexts[:5]), laplace(contexts[:5], contexts) @ coefficients, atol=1e-6)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("delay", [0, 7])
@pytest.mark.parametrize(
    ("kernelised", "linear", "settings"),
    [
        ("kernel-banditron", "banditron", "epsilon=0.3"),
        *(("kbpa", "bpa", f"epsilon=0.1,C={step['C']},variant={step['variant']}") for step in STEPS),
    ],
)
def test_the_linear_kernel_gives_the_linear_policy(kernelised, linear, settings, delay, scale):
    contexts, labels = overlapping(120)
    runs = []
    for spec in (f"{kernelised}:kernel=linear,{settings}", f"{linear}:{settings}"):
        agent, decisions = onebit.Classifier(range(4), policy=spec, seed=0, scale=scale), []
        for t, x in enumerate(contexts):
            decisions.append(agent.choose(x, id=str(t)))
            if t >= delay:
                agent.learn(decisions[t - delay], decisions[t - delay].action == labels[t - delay])
        runs.append((decisions, scores(agent, contexts[:10])))
    assert runs[0][0] == runs[1][0]
    assert_allclose(runs[0][1], runs[1][1], atol=1e-3)


@pytest.mark.parametrize("margin", [0, 1])
@pytest.mark.parametrize("epsilon", [0, 1])
def test_hard_kbpa_keeps_its_loss_bound(epsilon, margin):
    contexts, labels = blobs(300)
    # U is the function of least norm that scores exactly the margin on the right action and -1 on the others.
    targets = np.where(np.eye(3)[labels], margin, -1)
    squared_norm = (targets * np.linalg.solve(laplace(contexts, contexts), targets)).sum()
    agent = unscaled(spec_of("kbpa", LAPLACE | {"epsilon": epsilon, "margin": margin, "C": inf}))
    losses = []
    for x, y in zip(contexts, labels, strict=True):
        decision = agent.choose(x)
        a, before = decision.action, assess(agent, x).scores[decision.action]
        losses.append(max(0, margin - before if a == y else 1 + before))
        agent.learn(decision, a == y)
        if losses[-1] > 0:
            assert assess(agent, x).scores[a] == pytest.approx(margin if a == y else -1, abs=1e-5)
    assert 0 < np.square(losses).sum() <= squared_norm < 30


@pytest.mark.parametrize("budget", [5, 20])
def test_truncation_moves_a_function_no_further_than_its_bound(budget):
    """Scores stay under 1 / lam, and so under the margin: both agents store every row."""
    contexts, eta, lam = blobs(60, classes=1)[0], 0.1, 1.0
    functions = []
    for kept in (budget, 60):
        agent = unscaled(spec_of("ksgd", LAPLACE | {"eta": eta, "lam": lam, "budget": kept}), classes=1)
        play(agent, contexts, [0] * 60)
        functions.append(scores(agent, contexts))
    bound = (1 - eta * lam) ** budget / lam
    assert bound / 2 < np.abs(functions[0] - functions[1]).max() <= bound


@pytest.mark.parametrize("name", ["laplace", "gaussian", "polynomial"])
def test_a_bandwidth_that_sets_itself_ignores_the_unit_of_the_rows(name):
    contexts, labels = overlapping(100)
    small, large = (
        [decision.action for decision in play(unscaled(f"kbpa:kernel={name}", 4), contexts * unit, labels)]
        for unit in (2.0**-10, 2.0**20)
    )
    assert small == large


def test_parameters_that_do_not_go_together_are_refused():
    with pytest.raises(onebit.InputError, match="no sigma"):
        onebit.policies.KBPA(kernel="linear", sigma=1)
    with pytest.raises(onebit.InputError, match="below 1"):
        onebit.policies.KSGD(eta=2, lam=0.5)

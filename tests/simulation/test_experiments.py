import re

import numpy as np
import pytest

import onebit
from onebit.envs import Bernoulli, Gaussian
from onebit.simulation.arguments import Scenario

MEANS = [[0.9, 0.3], [0.3, 0.9], [0.1, 0.1], [0.25, 0.2]]
GAPS = np.array([0, 0, 0.2, 0.1])
NOISY = {"x": onebit.Objective("max", sigma=0.2), "y": onebit.Objective("max", sigma=0.3)}


@pytest.mark.parametrize("policy", ["auto", "uniform"])
@pytest.mark.parametrize(
    ("arms", "objectives"),
    [(Bernoulli(MEANS), {"x": "max", "y": "max"}), (Gaussian(MEANS, [[0.2, 0.3]]), NOISY)],
    ids=["bernoulli", "gaussian"],
)
def test_simulate_plays_and_concludes_as_an_agent_does(arms, objectives, policy):
    settings = {"policy": policy, "epsilon": 0.15, "delta": 0.1, "seed": 3}
    result = onebit.simulate(arms, rounds=3001, **settings)
    agent, samples = onebit.Experiment(range(4), objectives, budget=3001, **settings), 0
    for row in result.to_frame().iter_rows(named=True):
        assert row["done"] == agent.done
        samples += not agent.done
        decision = agent.choose()
        assert (decision.action, decision.probability) == (row["action"], pytest.approx(row["probability"]))
        agent.learn(decision, dict(zip(objectives, row["values"], strict=True)))
    assert (result.front, result.certain) == (agent.result().front, policy == "auto")
    assert (result.samples, result.right) == (samples, True)
    assert row["regret"] == pytest.approx(result.regret) == GAPS[result.actions].sum()


def test_each_objective_has_its_own_mean_and_noise():
    sigma = np.array([[1, 2], [3, 0]])
    frame = onebit.simulate(Gaussian([[1, -5], [0, 7]], sigma), "uniform", rounds=20_000).to_frame()
    values = [frame.filter(action=arm)["values"].to_numpy() for arm in range(2)]
    assert np.mean(values, axis=1) == pytest.approx(np.array([[1, -5], [0, 7]]), abs=0.1)
    assert np.std(values, axis=1) == pytest.approx(sigma, rel=0.03)
    assert abs(np.corrcoef(values[0].T)[0, 1]) < 0.04


@pytest.mark.parametrize(
    ("answer", "right"), [([0, 1], True), ([0, 1, 3], True), ([0], False), ([0, 1, 2], False), ([1, 4], True)]
)
def test_a_right_answer_has_the_front_and_nothing_far_from_it(answer, right):
    task = Scenario(Bernoulli([*MEANS, MEANS[0]]), rounds=9, epsilon=0.15).task()
    assert task.is_right(np.isin(range(5), answer)) == right


def test_flat_means_are_an_experiment_only_when_one_is_asked_for():
    arms = Bernoulli([0.2, 0.8])
    assert onebit.simulate(arms, "uniform", rounds=100).regret == pytest.approx(30)
    assert onebit.simulate(arms, delta=0.1).front == (1,)
    assert onebit.compare(arms, iter(["auto", "uniform"]), seeds=1).to_frame()["certain"].to_list() == [1, 0]
    assert Scenario(arms, rounds=9, policies=["auto"]).task().job == "recommender"


def test_one_arm_needs_no_samples():
    result = onebit.simulate(Bernoulli([[0.5, 0.5]]), rounds=50)
    assert (result.front, result.samples, result.right, result.regret) == ((0,), 0, True, 0)


def test_compare_tables_the_outcomes_and_draws_the_regret(tmp_path):
    runs = [onebit.simulate(Bernoulli(MEANS), "uniform", rounds=20, seed=seed) for seed in range(8)]
    comparison = onebit.compare("bernoulli:.9/.3,.3/.9,.1/.1,.25/.2", ["uniform"], rounds=20, seeds=8)
    [row] = comparison.to_frame().to_dicts()
    assert 0 < row["right"] == np.mean([run.right for run in runs]) < 1
    assert (row["samples"], row["fronts"]) == (20, [list(run.front) for run in runs])
    comparison.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)<", page) == ["Pareto regret"]
    assert "The true front is [0, 1]." in page
    assert "uniform answered [0, 1]" in page


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("bernoulli:0.5/0.1,0.4", {}, "a mean in each objective"),
        ("bernoulli:0.5/0.1,0.4/0.3", {"policy": "ucb1"}, "for a recommender.*Choose from auto"),
        ("bernoulli:0.5/0.1,0.4/0.3", {"epsilon": [1, 2, 3]}, "one for each objective"),
        ("bernoulli:0.5,0.4", {"delta": 2}, "delta must be"),
        ("linear", {"epsilon": 0.1}, "are for an experiment"),
        ("linear", {"policy": "uniform"}, "a policy for an experiment"),
    ],
)
def test_mistakes_are_named(data, options, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.simulate(data, **options)

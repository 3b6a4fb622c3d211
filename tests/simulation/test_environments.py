import re

import numpy as np
import pytest

import onebit
from onebit.envs import Adversarial, Bernoulli, Gaussian

ARMS = Bernoulli([0.5, 0.4])


def assert_an_agent_plays_the_same(frame, policy, seed, heard):
    agent = onebit.Recommender([0, 1], policy=policy, seed=seed)
    for action, probability, reward in zip(frame["action"], frame["probability"], heard, strict=True):
        decision = agent.choose()
        assert (decision.action, decision.probability) == (action, pytest.approx(probability))
        agent.learn(decision, reward)


@pytest.mark.parametrize("policy", ["ucb1", "thompson"])
def test_simulate_plays_as_an_agent_does(policy):
    frame = onebit.simulate(ARMS, policy, seed=3, rounds=300).to_frame()
    assert frame.columns == ["round", "action", "probability", "reward", "gap", "regret"]
    assert_an_agent_plays_the_same(frame, policy, 3, frame["reward"])


def test_a_policy_that_needs_unit_rewards_hears_them_rescaled_and_the_user_is_told(caplog):
    environment = Gaussian([12, 10], 1)
    frame = onebit.simulate(environment, "thompson", rounds=300).to_frame()
    assert "for thompson they are rescaled from [8, 14] and clipped" in caplog.text
    assert frame["reward"].max() > 14
    assert_an_agent_plays_the_same(frame, "thompson", 0, ((frame["reward"] - 8) / 6).clip(0, 1))
    table = " ".join(str(onebit.compare(environment, ["ucb1", "thompson"], seeds=1, rounds=9)).split())
    assert "for thompson they are rescaled" in table
    assert "clipped" not in str(onebit.compare(Adversarial([[0, 1]]), ["thompson"], seeds=1))


def test_compare_gives_the_mean_of_what_simulate_gives():
    regrets = [onebit.simulate(ARMS, "ucb1", seed=seed).regret for seed in range(3)]
    assert len(set(regrets)) == 3
    [row] = onebit.compare("bernoulli:0.5,0.4", ["ucb1"], seeds=3).to_frame().to_dicts()
    assert row["regret_low"] < row["regret"] == pytest.approx(np.mean(regrets))


def test_the_regret_is_drawn_beside_the_bound_and_uniform_play():
    result = onebit.simulate(ARMS, "ucb1", rounds=20_000)
    axes = result.plot().axes[0]
    ends = [line.get_xydata()[-1, 1] for line in axes.lines]
    assert ends == pytest.approx([result.regret, 4.966 * np.log(20_000), 1000], rel=1e-3)
    assert result.regret < axes.get_ylim()[1] < 1.2 * result.regret


def test_negative_regret_stays_in_view():
    result = onebit.simulate(Adversarial(np.repeat(np.eye(2), 500, axis=0)), "ucb1")
    assert result.plot().axes[0].get_ylim()[0] < result.regret < 0


def test_the_report_has_the_regret_curves_and_the_bound(tmp_path):
    onebit.compare(ARMS, ["ucb1"], seeds=2).report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.findall("<h2>(.*)<", page) == ["Regret", "Mean reward"]
    assert page.count("Lai-Robbins bound, 4.966 ln t") == 1
    assert "uniform play" in page


def test_a_policy_of_another_job_is_refused():
    with pytest.raises(onebit.InputError, match=r"the data is an environment\. Choose from .*ucb1"):
        onebit.simulate(ARMS, "bpa")

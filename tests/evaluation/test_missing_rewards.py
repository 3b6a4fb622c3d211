import json
import math

import numpy as np
import polars as pl
import pytest
from logged import logged

import onebit
from onebit import InputError, evaluate
from onebit.evaluation.betting import gain_interval, value_interval
from onebit.evaluation.weights import Weights


def clicks(rows=4000):
    return logged([0.5, 0.5], [0.04, 0.08], rows)


def hiding(log, hidden):
    return log.with_columns(reward=pl.when(~hidden).then("reward"))


def as_table(log, path):
    return log


def as_own(log, path):
    agent = onebit.Recommender(["a", "b"], policy="thompson", log=path)
    for action, reward, probability in log.iter_rows():
        decision = agent.record(None, action, probability)
        if reward is not None:
            agent.learn(decision, reward)
    return path


def as_dsjson(log, path):
    events = (
        {"_labelIndex": "ab".index(action), "a": [1, 2], "p": [0.5, 0.5], "_label_probability": 0.5}
        | {"c": {"_multi": [{"_tag": "a"}, {"_tag": "b"}]}}
        | ({} if reward is None else {"_label_cost": -reward})
        for action, reward, _ in log.iter_rows()
    )
    path.write_text("".join(f"{json.dumps(event)}\n" for event in events))
    return path


def as_vw_text(log, path):
    labels = ("" if reward is None else f"{action}:{-reward}:0.5" for action, reward, _ in log.iter_rows())
    path.write_text("".join(f"{label} | x\n" for label in labels))
    return path


@pytest.mark.parametrize("written", [as_table, as_own, as_dsjson, as_vw_text])
@pytest.mark.parametrize("reported", [0, 1000], ids=["only clicks", "noes late"])
def test_missing_noes_give_an_interval_that_holds_and_no_value(written, reported, tmp_path):
    log = hiding(clicks(2000), (pl.col("reward") == 0) & (pl.int_range(2000) >= reported))
    result = evaluate(written(log, tmp_path / "log"), "uniform")
    assert 0.02 < result.low < 0.06 < result.high
    assert result.logged.low < 0.06 < result.logged.high
    assert np.isnan([result.value, result.logged.value, result.gain.value, *result.estimators.values()]).all()
    assert result.verdict == "cannot tell"
    assert ("no label" if written is as_vw_text else "default_reward=0") in result.warnings[0]
    assert "nan" not in str(result)


def test_a_few_missing_rewards_cost_about_their_share():
    log = hiding(clicks(), pl.int_range(4000) % 100 == 0)
    whole, result = evaluate(clicks(), "b"), evaluate(log, "b")
    assert result.high - result.low < whole.high - whole.low + 0.015
    assert result.value == pytest.approx(log.filter(action="b")["reward"].mean())
    assert not result.warnings
    assert "no reward for 40 decisions" in result.notes[-1]


def test_an_array_is_for_every_row_or_for_those_with_a_reward():
    log = hiding(clicks(), pl.int_range(4000) % 100 == 0)
    every, some = (evaluate(log, each["action"] == "b") for each in (log, log.drop_nulls()))
    assert every.value == pytest.approx(some.value)
    assert some.low <= every.low < 0.08 < every.high <= some.high < 0.15
    with pytest.raises(InputError, match="4,000 rows, 3,960 of them"):
        evaluate(log, [0.5])


def test_a_row_with_no_reward_needs_no_probability():
    log = hiding(clicks(), (pl.col("reward") == 1) & (pl.int_range(4000) % 2 == 0))
    result = evaluate(log.with_columns(probability=pl.col("reward") * 0 + 0.5), "b")
    assert result.low < 0.08 < result.high < 0.2


def test_a_learning_policy_is_scored_on_every_row():
    result = evaluate(hiding(clicks(), pl.int_range(4000) % 100 == 0), "thompson")
    assert result.low < 0.07 < result.high < 0.15


def test_a_timeout_is_a_reward_and_a_waiting_decision_is_not(tmp_path):
    agent = onebit.Recommender(["a", "b"], policy="thompson", default_reward=0, log=tmp_path / "log")
    for turn in range(100):
        decision = agent.record(None, "ab"[turn % 2], 0.5)
        if turn < 98:
            agent.expire(decision)
    result = evaluate(tmp_path / "log", "a")
    assert result.value == 0
    assert "2 decisions that had not timed out" in result.notes[0]


@pytest.mark.parametrize("interval", [value_interval, gain_interval])
def test_the_interval_takes_in_that_of_any_rewards_that_might_come(interval):
    random = np.random.default_rng(0)
    stated = random.choice([0.2, 1.0, 1.8], 3000)
    weights = Weights(stated, 0.95 * stated, 1.05 * stated, np.ones(3000))
    rewards, missing = 1.0 * (random.random(3000) < 0.4), random.random(3000) < 0.2
    low, high = interval(weights, np.where(missing, math.nan, rewards), 2.0, 0.95)
    for late in 0.0, 1.0, stated > 1, stated < 1:
        filled = interval(weights, np.where(missing, late, rewards), 2.0, 0.95)
        assert low <= filled.low + 0.002
        assert filled.high <= high + 0.002

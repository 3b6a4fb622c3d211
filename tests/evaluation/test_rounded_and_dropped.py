"""Logs whose probabilities lost digits, or whose events were thinned, against the values that made them."""

import json

import numpy as np
import pytest
from logged import logged

from onebit import evaluate
from onebit.evaluation.rounding import probability_bounds
from onebit.logs.log import Log


@pytest.mark.parametrize("written", [0.33, "33%", "0,33", 0.333, np.float32(0.33)], ids=str)
def test_an_even_three_way_split(written):
    exact = evaluate(logged([1 / 3] * 3, [0.2, 0.3, 0.4], 3000), "uniform")
    result = evaluate(logged([1 / 3] * 3, [0.2, 0.3, 0.4], 3000, written=[written] * 3), "uniform")
    assert exact.low - 0.01 < result.low < exact.low < 0.3 < exact.high < result.high < exact.high + 0.01
    assert (result.verdict, result.warnings) == ("not yet distinguishable", ())
    assert "rounded" in result.notes[0]


@pytest.mark.parametrize(
    ("chances", "written"),
    [
        ([1 / 3] * 3, [0.3] * 3),
        ([2 / 3, 1 / 6, 1 / 6], [0.67, 0.17, 0.17]),
        ([2 / 3, 1 / 6, 1 / 6], [0.66, 0.16, 0.16]),
        ([14 / 15, 1 / 30, 1 / 30], [0.93, 0.03, 0.03]),
        ([14 / 15, 1 / 30, 1 / 30], [0.93, 0.033, 0.033]),
        ([0.85, 0.075, 0.075], [0.85, 0.08, 0.08]),
        ([0.751, 0.114, 0.135], [0.75, 0.11, 0.14]),
    ],
    ids=str,
)
def test_rounding_neither_hides_the_truth_nor_all_else(chances, written):
    # So many rows that the error from rounding outweighs chance.
    log = logged(chances, [0.1, 0.9, 0.5], 300_000, written=written)
    for target, truth in ("uniform", 0.5), ("a", 0.1), ("b", 0.9):
        result = evaluate(log, target)
        assert result.low < truth < result.high < result.low + 0.2
        assert result.gain.low < truth - np.dot(chances, [0.1, 0.9, 0.5]) < result.gain.high


def test_round_numbers_cost_no_width():
    results = [
        evaluate(logged([0.95, 0.05], [0.2, 0.6], 5000, written=[0.95 - nudge, 0.05 + nudge]), "b")
        for nudge in (0, 1e-7)
    ]
    assert (results[0].low, results[0].high) == pytest.approx((results[1].low, results[1].high), abs=1e-4)


@pytest.mark.parametrize(
    ("written", "lowest", "highest"),
    [
        ([0.5, 0.33], [0.495, 0.325], [0.51, 0.34]),
        ([0.93, 0.033], [0.925, 0.0325], [0.94, 0.034]),
        ([1.0, 0.97, 0.03], [0.995, 0.965, 0.025], [1, 0.98, 0.04]),
    ],
)
def test_the_digits_shown_bound_each_probability_even_if_truncated(written, lowest, highest):
    np.testing.assert_allclose(list(probability_bounds(np.array(written)))[-1], [lowest, highest])


def thinned(seed, order, traffic=100_000):
    """Nine tenths of the traffic is kept 1 time in 100. Action 0 is worth 0.28, and the logger 0.24."""
    random = np.random.default_rng(seed)
    busy = order(random.random(traffic) < 0.9)
    actions = random.integers(2, size=traffic).astype(np.int32)
    rewards = 1.0 * (random.random(traffic) < np.array([[0.1, 0.65], [0.3, 0.15]])[1 * busy, actions])
    kept = random.random(traffic) < np.where(busy, 0.01, 1)
    return actions[kept], rewards[kept], np.where(busy, 0.99, 0)[kept]


def test_events_are_weighed_by_their_chance_of_being_kept(tmp_path):
    actions, rewards, drops = thinned(0, np.asarray)
    events = (
        {"_label_cost": -reward, "_label_probability": 0.5, "_label_Action": action + 1, "pdrop": drop}
        for action, reward, drop in zip(actions.tolist(), rewards, drops, strict=True)
    )
    (path := tmp_path / "log.json").write_text("".join(json.dumps(event) + "\n" for event in events))
    result, traffic = evaluate(path, 1), 1 / (1 - drops)
    weights = 2 * traffic * (actions == 0)
    assert result.value == pytest.approx(weights @ rewards / weights.sum())
    assert result.estimators["inverse propensity"] == pytest.approx(weights @ rewards / traffic.sum())
    assert result.estimators["doubly robust"] == pytest.approx(result.value, abs=0.02)
    assert result.logged.value == pytest.approx(traffic @ rewards / traffic.sum())
    assert result.effective_samples == pytest.approx(weights.sum() ** 2 / (weights @ weights))
    assert (result.verdict != "worse", result.warnings) == (True, ())


@pytest.mark.parametrize("order", [np.asarray, np.sort], ids=["mixed", "late"])
def test_the_intervals_of_a_thinned_log_cover_the_truth(order):
    missed = np.zeros(3)
    for seed in range(40):
        actions, rewards, drops = thinned(seed, order)
        log = Log("log", (0, 1), actions, rewards, np.full(len(actions), 0.5), shares=0.01 / (1 - drops))
        result = evaluate(log, 0)
        assert result.high - result.low < 0.2
        intervals = zip((result, result.logged, result.gain), (0.28, 0.24, 0.04), strict=True)
        missed += [not each.low < truth < each.high for each, truth in intervals]
    assert missed.max() <= 2

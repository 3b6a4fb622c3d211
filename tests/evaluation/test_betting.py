import math

import numpy as np
import pytest

from onebit.evaluation.betting import gain_interval, value_interval
from onebit.evaluation.overlap import measure_overlap
from onebit.evaluation.weights import Weights

# The mixture of bets that docs/explanations/evaluation.md describes.
STAKES = 0.98 * 0.5 ** np.arange(20)
PRIOR = np.where(STAKES > 1e-3, 1.0, 0.25)


def wealth(weights, rewards, own, max_weight, mean):
    """The mixture's wealth against a mean, and the least factor that any possible row could have brought."""
    logs, least = np.log(PRIOR / PRIOR.sum()), 1.0
    plain, start, total = (weights - own) * rewards, 0, 0.0
    while start < len(weights):
        stop, excess = min(start + max(min(start, 16), 1), len(weights)), weights[:start] - 1
        best = np.clip(excess @ plain[:start] / (excess @ excess + 1e-9), 0, 1)
        for k, stake in enumerate(STAKES):
            centre = min(np.clip(total / max(start, 1), -own, 1), 0.98 / stake - own)
            baseline = min(best, (0.98 / stake - centre) / (max_weight - 1))

            def factor(w, r, stake=stake, centre=centre, baseline=baseline):
                return 1 + stake * (w * (r - baseline) + baseline - own * r - centre)

            least = min(least, *(factor(w, r) for w in (0, min(max_weight, 1e9)) for r in (0, 1)))
            logs[k] += (
                np.log(factor(weights[start:stop], rewards[start:stop])) - stake * (mean - centre)
            ).sum()
        total, start = total + np.minimum(plain[start:stop], start + 1).sum(), stop
    return np.exp(logs).sum(), least


@pytest.mark.parametrize("max_weight", [4.0, math.inf])
@pytest.mark.parametrize(("interval", "own"), [(value_interval, 0), (gain_interval, 1)])
def test_the_lower_end_is_where_the_bettors_win_and_no_row_could_ruin_them(interval, own, max_weight):
    random = np.random.default_rng(0)
    weights = 4.0 * (random.random(300) < 0.25)
    rewards = 1.0 * (random.random(300) < 0.3 + weights / 8)
    won, least = wealth(
        weights, rewards, own, max_weight, interval(Weights.exact(weights), rewards, max_weight, 0.95).low
    )
    assert won == pytest.approx(40, rel=1e-6)
    assert least >= 0.02 - 1e-9


@pytest.mark.parametrize("reward", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("rows", [1, 2, 1000])
def test_equal_rewards_never_give_a_single_point(reward, rows):
    low, high = value_interval(Weights.exact(np.ones(rows)), np.full(rows, reward), 1.0, 0.95)
    assert low <= reward <= high
    assert high - low > 1 - 0.05 ** (1 / rows)  # A reward this rare may well not have come up.


def test_the_interval_holds_at_every_look_while_the_value_drifts():
    means, missed = np.linspace(0.1, 0.9, 1000), 0
    for seed in range(60):
        random = np.random.default_rng(seed)
        weights, rewards = 5.0 * (random.random(1000) < 0.2), 1.0 * (random.random(1000) < means)
        looks = [
            (means[:n].mean(), value_interval(Weights.exact(weights[:n]), rewards[:n], 5.0, 0.9))
            for n in (30, 200, 1000)
        ]
        missed += any(not low <= truth <= high for truth, (low, high) in looks)
    assert missed <= 6


def overlap(chances, probabilities):
    return measure_overlap(chances, probabilities, np.ones(len(chances)), max_probability=1.0, unseen=False)


@pytest.mark.parametrize(("logged", "max_weight"), [(0.5, 2), (0.999, pytest.approx(1000)), (1.0, math.inf)])
def test_a_logged_certainty_shows_that_the_other_actions_had_no_floor(logged, max_weight):
    probabilities = np.full(1000, 0.5)
    probabilities[1] = logged
    assert overlap(np.tile([1.0, 0.0], 500), probabilities).max_weight == max_weight


def test_a_few_heavy_weights_are_not_taken_for_wrong_probabilities():
    assert not overlap(np.ones(3), np.full(3, 0.5)).too_heavy
    assert overlap(np.ones(100), np.full(100, 0.5)).too_heavy

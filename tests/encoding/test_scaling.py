"""What scaling promises, whatever its constants. It is seen through the rows that a policy gets."""

import pickle

import numpy as np
import pytest
from inspection import row_seen
from numpy.testing import assert_allclose
from problems import patchy
from scipy.signal import lfilter
from scipy.sparse import csr_array

import onebit

CONSTANT = 0


def rows_seen(contexts, scale=True):
    agent = onebit.Classifier([0, 1], policy="bpa", seed=0, scale=scale)
    return [row_seen(agent, agent.choose(context)) for context in contexts]


def scaled(contexts):
    """The scaled columns, in units of the constant term, which undoes the rows' final normalising."""
    rows = rows_seen(contexts)
    return np.array([[row.get(j + 1, 0) / row[CONSTANT] for j in range(contexts.shape[1])] for row in rows])


def normal(rows, columns=2):
    return np.random.default_rng(0).normal(size=(rows, columns))


def assert_standardised(column, original):
    assert np.corrcoef(column, original)[0, 1] > 0.95
    assert abs(column.mean()) < 0.4
    assert 0.5 < column.std() < 2


def test_rows_have_length_one_and_a_constant_term():
    for row in rows_seen(patchy(100)[0]):
        assert np.linalg.norm(list(row.values())) == pytest.approx(1, abs=1e-5)
        assert row[CONSTANT] > 0


def test_switched_off_it_passes_values_as_they_are():
    assert rows_seen([[3.0, 0.0, -1000.5]] * 2, scale=False) == [{0: 3.0, 2: -1000.5}] * 2


def test_columns_come_out_standardised():
    contexts = normal(600, 3) * [1, 1e-4, 1e5] + [1e9, -3, 0]
    for column, original in zip(scaled(contexts)[300:].T, contexts[300:].T, strict=True):
        assert_standardised(column, original)


def test_a_row_is_scaled_by_the_rows_before_it_and_not_by_itself():
    # If a value moved its own mean or spread, equal steps in it would not come out equal.
    past = normal(20)
    low, middle, high = (scaled(np.vstack([past, [value, 0.3]]))[-1, 0] for value in (-1.0, 0.5, 2.0))
    assert high - middle == pytest.approx(middle - low, rel=1e-4)
    assert high > middle


def test_later_rows_do_not_change_how_a_simulation_starts():
    contexts, labels = patchy(200)
    altered = np.vstack([contexts[:100], contexts[100:] * 1000 + 50])
    usual, other = (
        onebit.simulate((each, labels), "policy-gradient", shuffle=False).to_frame()["probability"].to_list()
        for each in (contexts, altered)
    )
    assert usual[:100] == other[:100]
    assert usual[100:] != other[100:]


@pytest.mark.parametrize("unit", [1e-100, 1e-3, 1e6, 1e200])
def test_a_columns_unit_makes_no_difference(unit):
    contexts = patchy(400)[0]
    assert_allclose(scaled(contexts * [unit, unit, unit, unit, 1]), scaled(contexts), atol=1e-4)


@pytest.mark.parametrize("position", [0, 1, 2, 3, 10, 100])
@pytest.mark.parametrize("outlier", [1e4, -1e200])
def test_an_early_outlier_is_soon_forgotten(position, outlier):
    contexts = normal(400) + 5
    contexts[position, 0] = outlier
    assert_standardised(scaled(contexts)[200:, 0], contexts[200:, 0])


@pytest.mark.parametrize("position", [0, 1, 5])
def test_an_early_outlier_in_a_mostly_zero_column_is_soon_forgotten(position):
    contexts = np.zeros((600, 1))
    contexts[4::5, 0] = np.random.default_rng(0).uniform(1, 3, 120)
    usual = scaled(contexts)[304::5, 0]
    contexts[4 + 5 * position] = 1e200
    assert 0.5 < np.median(scaled(contexts)[304::5, 0] / usual) < 2


def test_a_run_of_huge_placeholders_at_the_start_is_forgotten():
    contexts = normal(600)
    contexts[:20, 0] = 999_999_999
    assert 0.25 < scaled(contexts)[400:, 0].std() < 2


def test_two_nearly_equal_first_values_do_not_saturate_a_column_for_long():
    contexts = normal(400)
    contexts[:2, 0] = 0.3, 0.1 + 0.2
    assert_standardised(scaled(contexts)[200:, 0], contexts[200:, 0])


def test_a_column_that_was_constant_for_long_is_standardised_once_it_varies():
    contexts = normal(2000) + 100
    contexts[:1000, 0] = 100
    assert_standardised(scaled(contexts)[1700:, 0], contexts[1700:, 0])


def test_an_outlier_does_not_drown_the_rest_of_its_row():
    contexts = np.vstack([normal(100), [1e200, 1.0]])
    assert rows_seen(contexts)[-1][2] > 0.05


def test_a_constant_column_does_not_drown_the_others():
    contexts = normal(300)
    contexts[:, 1] = 1e9
    assert np.abs(scaled(contexts)[100:, 1]).max() < 2


def test_the_largest_finite_numbers_give_finite_rows():
    contexts = np.random.default_rng(0).choice([1.79e308, -1.79e308, 5e-324, 0, 1], size=(300, 4))
    assert np.isfinite(scaled(contexts)).all()


def test_sparse_rows_stay_sparse():
    random = np.random.default_rng(0)
    contexts = random.uniform(1, 2, (200, 500)) * (random.random((200, 500)) < 0.02)
    lengths = [len(row) for row in rows_seen(map(csr_array, contexts[:, None]))]
    assert lengths[50:] == (1 + np.count_nonzero(contexts[50:], axis=1)).tolist()


def test_a_missing_number_counts_as_average_and_not_as_zero():
    past = [{"age": age} for age in (40 + normal(100)[:, 0]).tolist()]
    missing, zero = rows_seen([*past, {"age": None}, {"age": 0}])[-2:]
    assert missing.get(1, 0) == 0
    assert zero[1] < -0.5


def test_a_rare_word_weighs_more_than_a_common_one():
    last = rows_seen(
        [{"tags": ["common", "rare"]}, *[{"tags": "common"}] * 50, {"tags": ["common", "rare"]}]
    )[-1]
    assert last[2] > last[1] > 0


def amounts(rows):
    return 50 + 10 * normal(rows)


def accuracy_at_the_end(contexts, labels, policy):
    result = onebit.simulate((contexts, labels.astype(int)), policy, shuffle=False, seed=0)
    return result.to_frame()["reward"].to_numpy()[-300:].mean()


@pytest.mark.parametrize("policy", ["auto", "bpa"])
@pytest.mark.parametrize(
    ("first", "end", "factor", "offset"),
    [
        (0, 10, 1e3, 0),
        (0, 300, 1e3, 0),
        (0, 300, 1e-3, 0),
        (3000, 3300, 1e3, 0),
        (4000, None, 1e-6, 0),
        (4000, None, 0.01, 0),
        (4000, None, 0.1, 0),
        (4000, None, 10, 0),
        (30_000, None, 1e6, 0),
        (4000, None, 1, 273),
    ],
)
def test_a_classifier_recovers_from_junk_and_from_a_new_unit(policy, first, end, factor, offset):
    contexts = amounts((end or first) + 2000)
    labels = contexts[:, 0] > 50
    contexts[first:end, 0] = contexts[first:end, 0] * factor + offset
    assert accuracy_at_the_end(contexts, labels, policy) > 0.95


def test_a_recommender_recovers_from_a_new_unit():
    agent, rewards = onebit.Recommender(["low", "high"], seed=0), []
    for turn, amount in enumerate(amounts(4000)[:, 0].tolist()):
        decision = agent.choose({"amount": amount if turn < 2000 else amount / 100})
        rewards.append((decision.action == "high") == (amount > 50))
        agent.learn(decision.id, rewards[-1])
    assert np.mean(rewards[-300:]) > 0.95


def test_a_new_unit_in_one_column_leaves_the_others_as_they_were():
    contexts = amounts(1500)
    usual = scaled(contexts)
    contexts[500:, 0] *= 1000
    changed = scaled(contexts)
    assert_standardised(changed[1000:, 0], contexts[1000:, 0])
    assert_allclose(changed[:, 1], usual[:, 1], atol=1e-4)


@pytest.mark.parametrize("share", [0.2, 0.6])
@pytest.mark.parametrize("factor", [1e-6, 0.1, 10, 1e6])
def test_a_column_with_many_zeros_follows_a_new_unit(share, factor):
    contexts = amounts(2500)[:, :1] * (np.random.default_rng(1).random((2500, 1)) < share)
    usual = scaled(contexts)[2000:]
    contexts[1000:] *= factor
    assert scaled(contexts)[2000:].std() == pytest.approx(usual.std(), rel=0.3)


@pytest.mark.parametrize("factor", [0.01, 100])
def test_a_slowly_moving_reading_follows_a_new_unit(factor):
    contexts = 20 + lfilter([2], [1, -0.98], normal(4000, 1), axis=0)
    contexts[2000:] *= factor
    assert 0.5 < scaled(contexts)[3000:].std() < 2


def test_a_clock_is_scaled_smoothly_and_is_not_left_clipped_by_a_new_unit():
    contexts = 1.7e9 + np.arange(5000.0)[:, None]
    assert np.abs(np.diff(scaled(contexts)[100:, 0])).max() < 0.5
    contexts[2000:] *= 1000
    assert np.abs(scaled(contexts)[4000:]).max() < 4


@pytest.mark.parametrize(
    "draw",
    [
        lambda random, rows: random.lognormal(0, 2, rows),
        lambda random, rows: random.standard_cauchy(rows),
        lambda random, rows: random.normal(size=rows) + 1000 * (random.random(rows) < 0.1),
        lambda random, rows: random.choice([1.0, 2.0, 1000.0], rows, p=[0.8, 0.1, 0.1]),
        lambda random, rows: random.lognormal(0, 2, rows) * (random.random(rows) < 0.2),
        lambda random, rows: random.normal(size=rows) + 100 * (np.arange(rows) // 300 % 2),
    ],
    ids=["skewed", "heavy-tailed", "bimodal", "few-valued", "sparse and skewed", "in bursts"],
)
def test_an_odd_but_steady_column_keeps_its_scale(draw):
    contexts = draw(np.random.default_rng(0), 6000)[:, None]
    column, original = scaled(contexts)[3000:, 0], contexts[3000:, 0]
    unclipped = np.abs(column) < 4
    assert np.corrcoef(column[unclipped], original[unclipped])[0, 1] > 0.97


def test_a_model_saved_during_a_change_of_unit_goes_on_as_it_would_have():
    contexts = amounts(1200)
    contexts[500:, 0] *= 1000
    agent = onebit.Classifier([0, 1], policy="bpa", seed=0)
    for first in range(0, 1200, 50):
        twin = pickle.loads(pickle.dumps(agent))
        for context in contexts[first : first + 50]:
            assert row_seen(twin, twin.choose(context)) == row_seen(agent, agent.choose(context))

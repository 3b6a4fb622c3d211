import numba
import numpy as np
import polars as pl
import pytest
from scipy import sparse, stats

import onebit
from onebit.simulation.tasks.classification import Classification

POLICIES = ["bpa:epsilon=0.2", "pa"]


def test_gives_the_mean_and_t_interval_of_simulate_over_the_seeds(blobs):
    table = onebit.compare(blobs, POLICIES, seeds=4, rounds=700).to_frame()
    assert table["policy"].to_list() == POLICIES
    assert table["full_label"].to_list() == [False, True]
    for row in table.to_dicts():
        results = [onebit.simulate(blobs, row["policy"], seed=seed, rounds=700) for seed in range(4)]
        for metric in ("error_rate", "greedy_error_rate"):
            rates = [getattr(result, metric) for result in results]
            low, high = stats.ttest_1samp(rates, 0).confidence_interval(0.95)
            assert row[metric] == pytest.approx(np.mean(rates))
            assert (row[f"{metric}_low"], row[f"{metric}_high"]) == pytest.approx((low, high))


def test_one_seed_has_no_interval(blobs):
    comparison = onebit.compare(blobs, "bpa", seeds=1)
    low = comparison.to_frame()["error_rate_low"]
    assert (low.dtype, low.to_list()) == (pl.Float64, [None])
    assert "±" not in str(comparison)


def test_threads_change_nothing(blobs, monkeypatch):
    def table(threads):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return onebit.compare(blobs, POLICIES, rounds=20_000).to_frame().drop("rounds_per_second")

    assert table(1).equals(table(6))


def test_a_policy_is_called_what_the_user_called_it(blobs):
    policies = ["bpa:epsilon=0", "bpa: epsilon = 0", onebit.policies.BPA(C=0.5)]
    names = onebit.compare(blobs, policies, seeds=1).to_frame()["policy"]
    assert names.to_list() == ["bpa:epsilon=0", "bpa:epsilon=0", "bpa:C=0.5"]


def test_prints_within_80_columns_with_the_baseline_and_the_baselines_marked(blobs):
    long_spec = "bpa:epsilon=0.123456789,decay=0.123456789,C=0.123456789,variant=II"
    comparison = onebit.compare(blobs, [long_spec, "pa"], seeds=2)
    lines = str(comparison).splitlines()
    rows = [" ".join(line.split()) for line in lines]
    assert max(map(len, lines)) <= 80
    assert "best constant answer 50.0% 50.0%" in rows
    assert "The best constant answer is 'bee'." in rows
    assert any(row.startswith(f"pa * {comparison.to_frame()['error_rate'][1]:.1%} ±") for row in rows)
    assert "…" not in str(comparison)


def test_a_model_too_large_is_refused_before_any_policy_starts(monkeypatch):
    monkeypatch.setattr(Classification, "start", lambda *_: pytest.fail("a policy started"))
    wide = sparse.eye_array(10, 47_236, format="csr"), np.arange(10) % 2
    with pytest.raises(onebit.InputError, match=r"confidit would need .* GiB .*diagonal"):
        onebit.compare(wide, ["bpa", "confidit"])


@pytest.mark.parametrize(
    ("policies", "seeds", "message"),
    [([], 5, "no policies"), (None, 5, "policy must be"), (["bpa"], 0, "seeds"), (["bpa"], 10**12, "seeds")],
)
def test_bad_arguments_are_named(blobs, policies, seeds, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.compare(blobs, policies, seeds=seeds)

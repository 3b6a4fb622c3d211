import json
import math

import numpy as np
import pytest
from scipy import stats

import onebit
from onebit.simulation.sweeping import runs
from onebit.simulation.tasks.task import Baseline, Metric, Problem

GRID = {"epsilon": [0.6, 0.05, 0.9], "C": [0.1, 1]}
FRESH = range(1_000_000, 1_000_005)


@pytest.fixture(scope="module")
def digits():
    return onebit.read("digits")


def test_the_rows_are_those_of_compare_in_order_of_error(digits):
    found = onebit.sweep(digits, onebit.policies.BPA(variant="II"), GRID, seeds=3, rounds=500)
    specs = [f"bpa:epsilon={e},C={c},variant=II" for e in GRID["epsilon"] for c in GRID["C"]]
    expected = onebit.compare(digits, specs, seeds=3, rounds=500).to_frame()
    expected = expected.sort("error_rate", maintain_order=True).drop("full_label", "rounds_per_second")
    frame = found.to_frame()
    assert frame.select(expected.columns).equals(expected)
    assert frame["rank"].to_list() == [1, 2, 3, 4, 5, 6]
    assert frame["parameters"][0]["epsilon"] == 0.05
    assert repr(found).endswith(f"Best: {expected['policy'][0]}")


@pytest.mark.parametrize(
    ("untuned", "verdict"), [("bpa:epsilon=1", "held"), ("bpa:epsilon=0.05", "reversed")]
)
def test_the_winner_meets_its_rivals_on_fresh_seeds_in_a_paired_test(command, digits, untuned, verdict):
    options = "--policy", untuned, "--grid", "epsilon=0.5,0.5001", "--seeds", 2
    report = json.loads(command("sweep", "digits", *options, "--json").out)
    winner, runner_up, plain = report["confirmation"]
    assert (winner["policy"], plain["policy"], report["fresh_seeds"]) == (
        report["best"],
        untuned,
        list(FRESH),
    )
    errors = [
        [onebit.simulate(digits, each["policy"], seed=seed).error_rate for seed in FRESH]
        for each in (plain, winner)
    ]
    assert (plain["lead_low"], plain["lead_high"]) == pytest.approx(
        stats.ttest_rel(*errors).confidence_interval()
    )
    assert (runner_up["verdict"], plain["verdict"]) == ("unclear", verdict)
    words = command("sweep", "digits", *options).out
    assert "cannot be told from the runner-up" in words
    assert ("lead over the untuned policy held" in words) == (verdict == "held")


def test_a_winner_that_is_the_untuned_policy_is_not_played_twice(digits, played):
    assert "The winner is the untuned policy" in repr(
        onebit.sweep(digits, "bpa", {"C": [1, 1.0, "1"]}, seeds=1)
    )
    assert sorted(played) == [("bpa", seed) for seed in (0, *FRESH)]


def test_a_recommender_is_ranked_by_low_regret_or_high_reward():
    for metric in (None, "mean_reward"):
        found = onebit.sweep(
            "bernoulli:0.9,0.1", "epsilon-greedy", {"epsilon": [1, 0.1]}, rounds=999, metric=metric
        )
        assert found.best == "epsilon-greedy:epsilon=0.1"
    regrets = [
        onebit.simulate("bernoulli:0.9,0.1", found.best, seed=seed, rounds=999).regret for seed in range(5)
    ]
    assert found.to_frame()["regret"][0] == pytest.approx(np.mean(regrets))


def test_a_tagger_is_ranked_by_hamming_loss_or_high_recall():
    contexts = np.random.default_rng(0).normal(size=(300, 4))
    data, grid = (contexts, contexts[:, :3] > 0), {"C": [1e-3, 0.1, 10]}
    assert onebit.sweep(data, "bpas", grid).to_frame()["hamming_loss"].is_sorted()
    assert onebit.sweep(data, "bpas", grid, metric="recall").to_frame()["recall"].is_sorted(descending=True)


def test_an_experiment_takes_its_own_options(tmp_path):
    name, parameter = next(iter(onebit.policies.UCBE.parameters().items()))
    options = {"rounds": 400, "epsilon": 0.1, "seeds": 2}
    found = onebit.sweep(
        "bernoulli:0.6,0.4", "ucb-e", {name: [parameter.default, 2]}, results=tmp_path / "r", **options
    )
    expected = onebit.compare("bernoulli:0.6,0.4", [found.best], **options).to_frame()
    assert found.to_frame()["regret"][0] == pytest.approx(expected["regret"][0])


def test_sums_do_not_depend_on_where_the_chunks_are_cut():
    random = np.random.default_rng(0)
    values = random.normal(size=20_000) * 10 ** random.uniform(-6, 6, 20_000)
    problem = Problem("", {}, len(values), [], [Metric("x", "", "")], Baseline("", "", {}))
    sums = set()
    for cuts in range(30):
        totals = runs.ExactTally(problem)
        for chunk in np.split(values, np.sort(random.integers(len(values), size=cuts))):
            totals.add([chunk], 0)
        sums.add(totals.total("x"))
    assert list(sums) == [pytest.approx(math.fsum(values), rel=1e-12)]


def test_failing_settings_cost_no_others(digits, monkeypatch, caplog, tmp_path):
    sound = onebit.sweep(digits, "bpa", {"epsilon": [0.1, 0.3]}, seeds=2, rounds=300).to_frame()
    play = runs.play

    def failing(task, policy, seed, *rest):
        if (policy.epsilon, seed) == (0.2, 1):
            raise MemoryError("no room")
        return play(task, policy, seed, *rest)

    arguments = digits, "bpa", {"epsilon": [0.1, "<b>[/x]$\x1b", 0.2, 0.3]}
    options = {"seeds": 2, "rounds": 300, "results": tmp_path / "runs.jsonl"}
    with monkeypatch.context() as patch:
        patch.setattr(runs, "play", failing)
        found = onebit.sweep(*arguments, **options)
    frame = found.to_frame()
    assert frame.head(2).equals(sound)
    assert "epsilon must be a number in [0, 1]" in frame["failure"][2]
    assert frame.row(3, named=True)["failure"] == "With seed 1: MemoryError: no room"
    assert [record.levelname for record in caplog.records].count("WARNING") == 2
    assert "<b>[/x]$\\x1b" in repr(found)
    found.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert ("<b>" in page, "&lt;b&gt;" in page, found.best in page, page.count("<img")) == (
        False,
        True,
        True,
        1,
    )
    assert onebit.sweep(*arguments, **options).to_frame()["rank"].count() == 3


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"epsilom": [0]}, {}, "Did you mean 'epsilon'"),
        ({"epsilon": [2, 3]}, {}, "Every setting failed.*epsilon must be"),
        ({"epsilon": 0.1}, {}, "needs a list of values"),
        ({"variant": "II"}, {}, "needs a list of values"),
        ({"epsilon": []}, {}, "no values"),
        ({}, {}, "grid must map"),
        ({"C": range(1, 10**15)}, {}, "at most 100,000"),
        (GRID, {"metric": "error"}, "Did you mean 'error_rate'"),
        (GRID, {"seeds": 0}, "seeds must be"),
        (GRID, {"results": 3}, "name of a file"),
    ],
)
def test_mistakes_are_refused_before_anything_is_played(digits, played, tmp_path, grid, options, message):
    with pytest.raises(onebit.InputError, match=message):
        onebit.sweep(digits, "bpa", grid, **{"results": tmp_path / "runs.jsonl", **options})
    assert (played, list(tmp_path.iterdir())) == ([], [])


def test_the_plot_shows_the_best_at_each_value_on_an_axis_that_suits(digits):
    grid = {"C": [1, 0.01, 0.1], "epsilon": [0, 0.01, 0.1], "decay": [0.1, 0.55, 1], "variant": ["I", "II"]}
    found = onebit.sweep(digits, "bpa", grid, seeds=2, rounds=200)
    figure = found.plot()
    assert [axes.get_xscale() for axes in figure.axes] == ["log", "symlog", "linear", "linear"]
    lowest = found.to_frame().unnest("parameters").group_by("C").min().sort("C").select("C", "error_rate")
    np.testing.assert_array_equal(figure.axes[0].lines[1].get_xydata(), lowest.to_numpy())

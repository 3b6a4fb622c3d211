import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from onebit.engine.registry import resolve
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.recorded import student_margins

TRUTH = {"[bold]large": (0.95, 1800), "medium": (0.7, 300), "tuned": (0.69, 330), "legacy": (0.3, 900)}
GOALS = "--by", "Model", "--max", "correct", "--min", "latency"


def runs(each, seed=0):
    generator = np.random.default_rng(seed)
    rows = [
        (name, int(generator.random() < chance), generator.normal(latency, latency / 20))
        for name, (chance, latency) in TRUTH.items()
        for _ in range(each)
    ]
    return pl.DataFrame(rows, ["model", "correct", "latency"], orient="row")


@pytest.fixture
def judged(command):
    def run(frame, *options):
        frame.write_csv("runs.csv")
        status, out, err = command("front", "runs.csv", *GOALS, *options, "--json")
        assert status == 0, err
        found = json.loads(out)
        return found | {"verdicts": {each["variant"]: each["verdict"] for each in found["variants"]}}

    return run


def test_variants_are_shown_optimal_dominated_or_open(judged, command):
    found = judged(runs(400))
    assert list(found["verdicts"].values()) == ["optimal", "optimal", "open", "dominated"]
    assert (sorted(found["measure_next"]), found["certain"]) == (["medium", "tuned"], False)
    for each in found["variants"]:
        for truth, estimate in zip(TRUTH[each["variant"]], each["objectives"].values(), strict=True):
            assert estimate["low"] < truth < estimate["high"]
    out = command("front", "runs.csv", *GOALS, "--plot", "front.png").out
    assert "[bold]large" in out
    assert "Measure next" in out
    assert Path("front.png").stat().st_size > 0


def test_a_control_gives_lifts_and_verdicts(judged, command):
    options = "--control", "medium", "--guardrail", "latency=100"
    found = judged(runs(400), *options)
    against = {each["variant"]: each["against_control"] for each in found["variants"]}
    assert against == {"[bold]large": "unsafe", "medium": None, "tuned": "open", "legacy": "unsafe"}
    lift = found["variants"][2]["lifts"]["latency"]
    assert 20 < lift["low"] < 30 < lift["high"] < 40
    assert lift["relative"] == pytest.approx(0.1, abs=0.01)
    outcome = command("front", "runs.csv", *GOALS, *options, "--plot", "lifts.png")
    assert outcome.out.startswith("Keep going")
    assert "uneven" not in outcome.err


def test_counts_too_uneven_for_an_even_split_get_a_warning(command):
    for rows, is_uneven in (1120, False), (1200, True):  # By the binomial test, p is 0.01 and 0.00002.
        Path("runs.csv").write_text("model,correct,latency\n" + "a,1,2\n" * 1000 + "b,0,3\n" * rows)
        assert ("too uneven" in command("front", "runs.csv", *GOALS, "--control", "a").err) == is_uneven


def test_a_variant_with_no_sale_yet_is_not_shown_worse(command):
    Path("runs.csv").write_text("v,paid\n" + "a,0\n" * 200 + "b,0\nb,5\n" * 100)
    assert "0 dominated" in command("front", "runs.csv", "--by", "v", "--max", "paid").out


def test_the_order_of_the_rows_does_not_matter(judged):
    assert judged(runs(200).sort("correct", "latency"))["verdicts"] == judged(runs(200))["verdicts"]


def test_epsilon_settles_a_close_pair_and_a_few_rows_settle_nothing(judged):
    settled = judged(runs(400), "--epsilon", "latency=60")
    assert (settled["verdicts"]["tuned"], settled["measure_next"], settled["certain"]) == (
        "optimal",
        [],
        True,
    )
    for each in 1, 2:
        assert set(judged(runs(each))["verdicts"].values()) == {"open"}


def test_a_declared_sigma_or_range_is_used(judged):
    assert judged(runs(1), "--sigma", "latency=1")["verdicts"]["medium"] == "optimal"
    wide = judged(runs(400), "--range", "latency=0:1e6")
    assert wide["verdicts"]["medium"] == "open"
    assert not any("normal" in note for note in wide["notes"])


def test_an_equal_constant_is_a_tie_and_not_a_lead_by_rounding(judged):
    frame = pl.DataFrame({"model": [1] * 300 + [2] * 700, "correct": [0] * 300 + [1] * 700, "latency": 0.1})
    found = judged(frame)
    assert found["verdicts"] == {"1": "open", "2": "optimal"}
    assert "seem to tie" in found["notes"][0]


def test_the_t_margin_is_where_the_mixture_of_likelihood_ratios_reaches_its_bar():
    trial = ExperimentLearner(
        resolve("auto", "experiment"), 2, np.zeros(1, bool), np.zeros(1), delta=0.2
    ).trial
    values = np.random.default_rng(0).normal(size=12)
    trial.counts[:], trial.squares[:] = 12, 12 * values.var()
    deviations = values - values.mean() + student_margins(trial)[0, 0]
    # By numbers: a normal prior on mean / sigma, and the prior 1 / sigma on the scale.
    effects, scales = np.linspace(-60, 60, 4001)[:, None], np.exp(np.linspace(-4, 5, 600))
    squares = (
        (deviations @ deviations) / scales**2 - 2 * effects * deviations.sum() / scales + 12 * effects**2
    )
    likelihoods = (np.exp(-squares / 2) / scales**12).sum(axis=1)
    prior = np.exp(-0.01 * effects[:, 0] ** 2 / 2)
    assert likelihoods @ prior / prior.sum() / likelihoods[2000] == pytest.approx(
        1 / (0.1 * 0.2 / 4), rel=1e-3
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--range", "latency=0:1000"), "line 2, column 'latency'"),
        (("--range", "latency=5"), "should read as COL=0:5"),
        (("--sigma", "latency=-1"), "sigma must be above 0"),
        (("--sigma", "latncy=1"), "Did you mean 'latency'"),
        (("--sigma", "latency=1", "--range", "latency=0:9000"), "both a --range and a --sigma"),
        (("--delta", "1"), "delta must be above 0 and below 1"),
        (("--control", "medum"), "Did you mean 'medium'"),
        (("--guardrail", "latency=5"), "Name that with --by and --control"),
        (("--control", "medium", "--guardrail", "latency=x"), "--guardrail takes a number"),
        (("--out", "best.csv"), "Use --json"),
        (("--by", "modle"), "Did you mean 'model'"),
        (("--by", "latency"), "cannot both name"),
    ],
)
def test_mistakes_are_named(command, options, message):
    runs(3).write_csv("runs.csv")
    status, _, err = command("front", "runs.csv", *GOALS, *options)
    assert status == 2
    assert message in " ".join(err.split())


def test_a_row_with_no_variant_is_refused(command):
    Path("runs.csv").write_text("model,correct,latency\na,1,2\n,0,3\n")
    assert "line 3, column 'model'" in command("front", "runs.csv", *GOALS).err


def test_a_point_that_may_mark_thousands_gets_a_warning(command):
    Path("runs.csv").write_text("model;correct;latency;size\n" + "a;1;307;1.500\nb;0;1.820;2\n" * 3)
    outcome = command("front", "runs.csv", *GOALS)
    assert "Warning: runs.csv, line 3, column 'latency': read '1.820' as 1.82." in outcome.err
    assert "1.500" not in outcome.err


def test_a_name_is_one_variant_however_its_accent_is_stored(judged):
    frame = runs(2).with_columns(model=pl.Series(["caf\xe9", "cafe\u0301"] * 3 + ["tea"] * 2))
    assert list(judged(frame)["verdicts"]) == ["caf\xe9", "tea"]

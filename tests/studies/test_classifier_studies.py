"""The studies of the linear and the kernel classifiers, on small stand-ins for their data."""

from functools import cache

import numpy as np
import pytest

import onebit
from onebit.datasets.synthetic import synthetic
from onebit.studies import workloads
from onebit.studies.classifier_runs import LearningCurves, play
from onebit.studies.published import bpa, exploration, kernels, pab
from onebit.studies.study import Context, Study

LINEAR = [each for module in (pab, bpa, exploration) for each in vars(module).values() if type(each) is Study]


@cache
def stand_in(name):
    if name in ("letter", "pendigits", "segment"):
        return onebit.read("digits")
    return synthetic(name, noise=0.05 * (name != "synsep"), rows=400)


def run(study):
    return study.run(Context(True, range(2), {name: stand_in(name) for name in study.data}))


def assert_whole(findings, charts):
    assert len(findings.charts) == charts
    for chart in findings.charts:
        curves = {line.get_label(): line.get_ydata() for line in chart.axes.lines}
        assert "auto" in curves
        assert all(np.isfinite(curve).all() for curve in curves.values())
    assert findings.claims
    assert all(type(claim.holds) is bool and "nan" not in claim.ours for claim in findings.claims)
    [table] = findings.tables
    assert {len(row) for row in table.rows} == {len(table.header)}


@pytest.mark.parametrize("study", LINEAR, ids=lambda study: study.name)
def test_a_linear_study_runs(study):
    assert_whole(run(study), charts=2)


@pytest.mark.parametrize("study", [kernels.PENDIGITS, kernels.SEGMENT], ids=lambda study: study.name)
def test_a_kernel_study_runs(study):
    findings = run(study)
    assert_whole(findings, charts=4)
    _, blocks, totals, _ = (chart.axes.lines[0].get_ydata() for chart in findings.charts)
    assert np.cumsum(100 * blocks) == pytest.approx(totals)


def test_a_study_counts_what_simulate_does():
    data, spec = stand_in("synnonsep"), "bpa:epsilon=0.4"
    curves = play(data, {"BPA": spec}, [3, 4], 400)["BPA"]
    for position, seed in enumerate([3, 4]):
        result = onebit.simulate(data, spec, seed=seed, scale=False)
        last = result.to_frame().tail(40)
        assert curves.greedy[position] == pytest.approx(result.greedy_error_rate)
        assert curves.played[position] == pytest.approx(result.error_rate)
        assert curves.final[position] == pytest.approx((last["greedy_action"] != last["label"]).mean())


@pytest.fixture
def verdicts(monkeypatch):
    """A study's verdicts if each learner erred steadily, at `rate(title, spec)`."""

    def judge(study, rate, rows=workloads.PUBLISHED_ROUNDS):
        ends = np.arange(1, 11) * 100

        def result(title, spec):
            errors = np.outer(rate(title, spec) * np.array([0.99, 1.0, 1.01]), ends)
            return LearningCurves(spec, ends, errors, np.ones_like(errors) * ends)

        monkeypatch.setattr(
            workloads,
            "play",
            lambda _, specs, *args, **options: {each: result(each, specs[each]) for each in specs},
        )
        findings = study.run(Context(False, range(3), {name: range(rows) for name in study.data}))
        return [claim.verdict for claim in findings.claims]

    return judge


def test_the_published_numbers_hold_and_others_do_not(verdicts):
    def published(title, _):
        return {"Full PAB": 0.025, "Confidit": 0.08}.get(title, 0.05)

    def worse(title, _):
        return {"Full PAB": 0.07, "Confidit": 0.08}.get(title, 0.05)

    assert verdicts(pab.RCV1, published) == ["holds"] * 4
    assert verdicts(pab.RCV1, worse) == ["does not hold"] * 2 + ["holds"] * 2
    assert verdicts(pab.RCV1, worse, rows=20_000) == ["data differs"] * 2 + ["holds"] * 2


@pytest.mark.parametrize(
    ("error", "expected"),
    [(0.05, ["holds", "holds"]), (0.2, ["does not hold", "holds"]), (0.45, ["does not hold"] * 2)],
)
def test_near_the_full_label_learners_and_far_ahead_of_banditron(verdicts, error, expected):
    assert verdicts(bpa.LETTER, lambda title, _: {"Banditron": 0.5, "BPA": error}.get(title, 0.1)) == expected


@pytest.mark.parametrize(("slope", "expected"), [(0.01, "holds"), (0.1, "does not hold")])
def test_epsilon_must_barely_move_bpa(verdicts, slope, expected):
    def rate(title, spec):
        return 0.1 if spec == "auto" else 0.1 + float(title) * (slope if spec.startswith("bpa") else 0.5)

    assert verdicts(exploration.LETTER, rate) == [expected]

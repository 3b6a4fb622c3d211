"""The verdicts on scalarizations, tagging, fronts and OL2M, from made-up results that go either way."""

import numpy as np
import pytest

import onebit
from onebit.studies import judging, shapes
from onebit.studies.published import identification, multilabel, ol2m, scalarizations
from onebit.studies.study import Context
from onebit.studies.tagger_runs import NAMES, LearningCurves, PublishedRow, Results

ENDS = np.arange(1, 41) * 2500
JITTER = np.array([0.99, 1.0, 1.01])
HOLDS, FAILS, DIFFERS = "holds", "does not hold", "data differs"


def verdicts(claims):
    return [claim.verdict for claim in claims]


def seeded(curve):
    return np.outer(JITTER, curve)


@pytest.mark.parametrize(
    ("shape", "inside"),
    [
        ("linear", lambda points: points.sum(axis=1) <= 1),
        ("convex", lambda points: np.hypot(*points.T) <= 1),
        ("concave", lambda points: np.hypot(*(1 - points).T) >= 1),
    ],
    ids=shapes.SHAPES,
)
def test_points_fill_their_shape(shape, inside):
    points = shapes.points(shape, 500, seed=0)
    assert points.shape == (500, 2)
    assert inside(points).all()
    assert not inside(points + 0.02).all()
    assert (points == shapes.points(shape, 500, seed=0)).all()
    assert (points != shapes.points(shape, 500, seed=1)).all()


@pytest.mark.parametrize(
    ("method", "middle"),
    [(scalarizations.PRINTED, False), ("Linear", False), (scalarizations.CORRECTED, True)],
)
def test_only_the_minimum_reaches_a_hollow(method, middle):
    points = np.array([[1, 0], [0.4, 0.4], [0, 1]])
    assert scalarizations.reached(points, method, 20).tolist() == [True, middle, True]


@pytest.mark.parametrize(
    ("printed", "corrected", "linear", "expected"),
    [(0.1, 0.9, 0.2, [FAILS, HOLDS, HOLDS]), (0.9, 0.5, 0.7, [HOLDS, FAILS, FAILS])],
)
def test_scalarization_verdicts(printed, corrected, linear, expected):
    shares = {
        scalarizations.PRINTED: printed,
        scalarizations.CORRECTED: corrected,
        "Linear": linear,
        "OWA": 0.3,
    }
    by_shape = {shape: {method: JITTER * each for method, each in shares.items()} for shape in shapes.SHAPES}
    assert verdicts(scalarizations.claims(by_shape)) == expected


def counts(missing=0, extra=0, found=8):
    """Thirty runs on a front of 8: the first few miss an arm, or return one too many."""
    runs = np.arange(30)
    optimal = np.full(30, float(found)) - (runs < missing)
    return identification.Score(np.full(30, 8.0), optimal + (runs < extra), optimal, np.ones(30))


@pytest.mark.parametrize(
    ("setting", "staged", "annealing", "expected"),
    [
        (identification.TEN, counts(), counts(found=7), [HOLDS, HOLDS, HOLDS]),
        (identification.TEN, counts(missing=4, extra=5), counts(found=4), [HOLDS, FAILS, FAILS]),
        (identification.TEN, counts(missing=5, extra=4), counts(), [FAILS, HOLDS, HOLDS]),
        (identification.THIRTY, counts(missing=5), counts(found=5), [HOLDS, HOLDS, HOLDS]),
        (identification.THIRTY, counts(), counts(missing=1), [HOLDS, HOLDS, FAILS]),
    ],
)
def test_identification_verdicts(setting, staged, annealing, expected):
    # Of 30 runs at a chance of 0.05, four or more fail 6.1% of the time, and five or more 1.6%.
    assert verdicts(identification.claims(setting, staged, annealing)) == [*expected, DIFFERS]


def test_an_answer_is_scored_against_the_true_front():
    means = np.array([[0.9, 0.1], [0.1, 0.9], [0.5, 0.5], [0.4, 0.4], [0.1, 0.1]])
    trial = identification.Trial(means, {"some": np.array([True, False, False, True, False])}, {"some": 7})
    assert np.ravel(identification.score([trial], "some")).tolist() == [3, 2, 1, 7]


@pytest.mark.parametrize(
    ("curve", "root", "logarithm"),
    [
        (0.0 * ENDS, True, True),
        (50 + np.log(ENDS), True, True),
        (np.sqrt(ENDS), True, False),
        (ENDS**0.7, False, False),
        (1.0 * ENDS, False, False),
        (1.0 * (ENDS > 90_000), False, False),
    ],
    ids=["zero", "logarithm", "root", "faster", "linear", "late"],
)
def test_growth(curve, root, logarithm):
    assert judging.like_root(ENDS, seeded(curve)) is root
    assert judging.like_logarithm(ENDS, seeded(curve)) is logarithm


def test_scatter_between_seeds_does_not_pass_for_slow_growth():
    assert not judging.like_root(ENDS, np.array([ENDS**0.3, ENDS**0.9, ENDS**1.0]))


def result(row, power=1.0):
    """It ends at the row's figures, and its totals grow with this power."""
    shape = ENDS[-1] * (ENDS / ENDS[-1]) ** power
    return LearningCurves(
        "", ENDS, {name: seeded(getattr(row, name) * shape) for name in NAMES}, JITTER * row.seconds
    )


def test_a_row_holds_only_if_every_figure_is_near():
    row = multilabel.TABLE_5_5["PA"]
    assert multilabel.row_claim("PA", row, result(row)).verdict == HOLDS
    for name in NAMES:
        halved = result(row._replace(**{name: getattr(row, name) / 2}))
        claim = multilabel.row_claim("PA", row, halved)
        assert claim.verdict == FAILS
        assert claim.ours.endswith(f"Not near: {NAMES[name]}.")
        assert multilabel.row_claim("PA", row, halved, "Other rows.").verdict == DIFFERS
    exchanged = result(row._replace(precision=row.recall, recall=row.precision))
    assert "exchanged" in multilabel.row_claim("PA", row, exchanged).ours


def test_a_table_is_checked_against_itself():
    # Of 10 tags 4 are true and 2 are named, both rightly: so 2 are wrongly out.
    def claim(**changes):
        row = PublishedRow(1.0, 0.5, 0.0, 0.2, 2.0, 1.0)._replace(**changes)
        return multilabel.consistency_claim({"some": row}, tags=10, true_size=4)

    assert claim().verdict == HOLDS
    assert claim(precision=0.5, recall=1.0).verdict == FAILS
    assert claim(hamming_loss=0.7).verdict == FAILS
    assert "impossible" in claim(hamming_loss=0.7).ours


def test_rcv1_verdicts():
    printed = multilabel.TABLE_5_4
    agreeing = multilabel.rcv1_claims({title: result(row, 0.5) for title, row in printed.items()})
    assert verdicts(agreeing) == [HOLDS] * 3 + [FAILS] + [HOLDS] * 3
    rotated = zip(["BPAs", "2OD", "PA"], printed.values(), strict=True)
    contrary = multilabel.rcv1_claims({title: result(row, 1.1) for title, row in rotated})
    assert verdicts(contrary) == [DIFFERS] * 3 + [FAILS] + [DIFFERS] * 3


@pytest.mark.parametrize(
    ("titles", "verdict"), [(["PA", "BPAs", "2OD"], HOLDS), (["PA", "2OD", "BPAs"], FAILS)]
)
def test_yeast_verdicts(titles, verdict):
    results = dict(zip(titles, map(result, multilabel.TABLE_5_5.values()), strict=True))
    claims = multilabel.yeast_claims(Results(results, {"one_error": 0.25}))
    assert verdicts(claims) == [HOLDS, verdict, verdict, FAILS, verdict, verdict]


@pytest.mark.parametrize(
    ("regret", "gamma", "expected"),
    [(np.sqrt(ENDS), np.log(ENDS), [HOLDS] * 3), (0.1 * ENDS, np.sqrt(ENDS), [FAILS, FAILS, DIFFERS])],
    ids=["as-proved", "faster"],
)
def test_ol2m_verdicts(regret, gamma, expected):
    curves = ol2m.Curves(seeded(regret), seeded(gamma), seeded(10 * np.sqrt(ENDS)))
    assert verdicts(ol2m.claims(ENDS, {ol2m.THEORETICAL: curves}, JITTER * ENDS[-1])) == expected


def test_width_and_bound_follow_the_points_played():
    ends, beta = np.array([2, 10]), 1 / (2 * (1 + np.e))
    log_dets = 2 * np.log(1 + beta / 2 * ends / 2)  # Two axes, played in turn.
    gamma, bound = ol2m.width_and_bound(onebit.policies.OL2M(eta=0.3), np.tile(np.eye(2), (5, 1)), ends)
    assert gamma == pytest.approx(0.3 * log_dets)
    assert bound == pytest.approx(4 * np.sqrt(0.3 * log_dets**2 * ends / beta))


def quickly(study, data=None):
    return study.run(Context(quick=True, seeds=[0, 1], data=dict.fromkeys(study.data, data)))


@pytest.mark.parametrize(
    ("study", "claims", "charts"),
    [
        (scalarizations.SCALARIZATIONS, 3, 3),
        (identification.THIRTY_ARMS, 4, 3),
        (ol2m.FINITE, 3, 2),
        (ol2m.BALL, 3, 2),
    ],
    ids=["scalarizations", "pareto", "ol2m-arms", "ol2m-ball"],
)
def test_a_study_that_needs_no_data_runs(study, claims, charts):
    findings = quickly(study)
    assert (len(findings.claims), len(findings.charts)) == (claims, charts)
    assert all(len(row) == len(table.header) for table in findings.tables for row in table.rows)


@pytest.mark.parametrize("study", [multilabel.RCV1, multilabel.YEAST], ids=lambda study: study.name)
def test_a_tagging_study_shows_what_simulate_gives(study, tmp_path):
    features = np.random.default_rng(0).normal(size=(100, 4))
    path, table = tmp_path / "tags.csv", np.hstack([features, features[:, :3] > 0])
    np.savetxt(path, table, "%g", ",", header="a,b,c,d,y_a,y_b,y_c", comments="")
    data = onebit.read(path, "y_*")
    rows = {row[0]: row for row in quickly(study, data).tables[0].rows}
    scale = study is multilabel.YEAST
    runs = [onebit.simulate(data, rows["BPAs"][1], seed=seed, scale=scale) for seed in (0, 1)]
    shown = [float(cell.split()[0]) for cell in rows["BPAs"][2:-1]]
    assert shown == pytest.approx([np.mean([getattr(run, name) for run in runs]) for name in NAMES], abs=6e-4)

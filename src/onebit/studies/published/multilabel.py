"""BPAs against full-label PA and the second-order learner, on RCV1 and on Yeast."""

from collections.abc import Mapping

from onebit.studies import judging
from onebit.studies.judging import Sample, below, far_below, mean, near, shown
from onebit.studies.study import Claim, Context, Findings, Study
from onebit.studies.tagger_runs import NAMES, LearningCurves, PublishedRow, Results, chart, play, table

PA, BPAS, SECOND_ORDER = "PA", "BPAs", "2OD"
TABLE_5_4 = {
    PA: PublishedRow(0.629, 0.185, 0.07, 0.021, 2.001, 4.21e-4),
    BPAS: PublishedRow(0.990, 0.159, 0.151, 0.027, 1.37, 5.37e-4),
    SECOND_ORDER: PublishedRow(0.983, 0.172, 0.202, 0.040, 1.0044, 0.213),
}
TABLE_5_5 = {
    PA: PublishedRow(0.692, 0.452, 0.415, 0.36, 6.1, 6.12e-7),
    BPAS: PublishedRow(0.718, 0.459, 0.243, 0.31, 6.8, 6.5e-7),
    SECOND_ORDER: PublishedRow(0.840, 0.488, 0.312, 0.29, 5.4, 3.88e-5),
}
_RCV1_ROUNDS = 23_149
_OTHER_DOCUMENTS = "The documents are another sample of RCV1-v2, in another order."
_DIAGONAL = "2OD is diagonal here, and the documents are another sample of RCV1-v2."
_CHOICES = (
    "The thesis gives no settings. BPAs is as printed, with one hard step for all labels, at epsilon 0.1; "
    "PA is the hard ranking form; 2OD has onebit's defaults. Metrics are of the greedy sets."
)


def _specs(second_order: str) -> dict[str, str]:
    return {
        PA: "multilabel-pa:C=inf",
        BPAS: "bpas:C=inf,step=shared",
        SECOND_ORDER: second_order,
        "BPAs corrected": "bpas",
        "Binary relevance": "binary-relevance",
        "auto": "auto",
    }


def row_claim(title: str, row: PublishedRow, result: LearningCurves, differs: str = "") -> Claim:
    """It holds if all five of our figures are near the printed ones."""
    far = [name for metric, name in NAMES.items() if not near(result[metric], getattr(row, metric))]
    published = ", ".join(f"{name} {getattr(row, metric):g}" for metric, name in NAMES.items())
    ours = ", ".join(f"{mean(result[metric]):.3g}" for metric in NAMES) + "."
    if far:
        ours += f" Not near: {', '.join(far)}."
        if near(result["precision"], row.recall) and near(result["recall"], row.precision):
            ours += " Precision and recall are near if exchanged."
    return Claim(f"{title}: {published}.", ours, not far, differs)


def consistency_claim(printed: Mapping[str, PublishedRow], tags: int, true_size: float) -> Claim:
    """Needs no run: wrong and missed tags sum to the two sets' sizes less twice the hits."""
    findings, agree = [], []
    for title, row in printed.items():
        hits = (true_size + row.cardinality - tags * row.hamming_loss) / 2
        precision, recall = hits / row.cardinality, hits / true_size
        agree.append(near(precision, row.precision) and near(recall, row.recall))
        implied = f"{precision:.2f} and {recall:.2f}" if hits >= 0 else "impossible (fewer than no hits)"
        findings.append(f"{title} {implied}")
    return Claim(
        "The table's precision and recall fit its own Hamming loss and set size.",
        f"Pooled over the rows, those two imply a precision and a recall of: {'; '.join(findings)}.",
        all(agree),
    )


def _listed(values: Mapping[str, Sample], style: str = ".3f") -> str:
    return "; ".join(f"{title} {shown(sample, style)}" for title, sample in values.items()) + "."


def rcv1_claims(results: Mapping[str, LearningCurves]) -> list[Claim]:
    precision, recall = (
        {each: results[each][metric] for each in TABLE_5_4} for metric in ("precision", "recall")
    )
    halves = {title: results[title].halves("one_error") for title in TABLE_5_4}
    ends, losses = results[BPAS].ends, results[BPAS].totals["hamming_loss"]
    return [
        *(
            row_claim(title, row, results[title], _DIAGONAL if title == SECOND_ORDER else _OTHER_DOCUMENTS)
            for title, row in TABLE_5_4.items()
        ),
        consistency_claim(TABLE_5_4, tags=101, true_size=2.88),
        Claim(
            "BPAs and 2OD have more precision than PA, and less recall.",
            f"Precision: {_listed(precision)} Recall: {_listed(recall)}",
            all(
                below(precision[PA], precision[each]) and below(recall[each], recall[PA])
                for each in (BPAS, SECOND_ORDER)
            ),
            _DIAGONAL,
        ),
        Claim(
            "The one-error of all three falls as they learn.",
            "First half, then second: "
            + "; ".join(f"{title} {mean(a):.3f}, {mean(b):.3f}" for title, (a, b) in halves.items())
            + ".",
            all(below(late, early) for early, late in halves.values()),
            _DIAGONAL,
        ),
        Claim(
            "The cumulative loss of BPAs grows like √T.",
            f"Its Hamming loss grows with the exponent {shown(judging.exponent(ends, losses), '.2f')}.",
            judging.like_root(ends, losses),
            f"The figure's loss is not named; ours is Hamming's. {_OTHER_DOCUMENTS}",
        ),
    ]


def yeast_claims(run: Results) -> list[Claim]:
    errors = {title: run.curves[title]["one_error"] for title in TABLE_5_5}
    seconds = {title: 1e6 * run.curves[title].seconds for title in (BPAS, SECOND_ORDER)}
    return [
        *(row_claim(title, row, run.curves[title]) for title, row in TABLE_5_5.items()),
        consistency_claim(TABLE_5_5, tags=14, true_size=4.24),
        Claim(
            "BPAs has the best one-error of the three.",
            f"{_listed(errors)} Always naming the commonest label: {run.constant['one_error']:.3f}.",
            all(below(errors[BPAS], errors[rival]) for rival in (PA, SECOND_ORDER)),
        ),
        Claim(
            "BPAs is far quicker than 2OD: 0.65 microseconds a round against 39.",
            _listed(seconds, ".1f"),
            far_below(seconds[BPAS], seconds[SECOND_ORDER]),
        ),
    ]


def _rcv1(context: Context) -> Findings:
    specs, rounds = _specs("second-order-multilabel:diagonal=true"), context.size(_RCV1_ROUNDS, quick=100)
    run = play(context.data["rcv1-topics"], specs, context.seeds, rounds, scale=False)
    charts = [
        chart("Fig 5.18", "precision", run),
        chart("Fig 5.19", "recall", run),
        chart("Fig 5.20", "one_error", run),
        chart("Fig 5.21", "hamming_loss", run, summed=True),
    ]
    notes = [
        "The full 2OD needs 101 matrices of 47,236 by 47,236 numbers, 1.8 TB, so its diagonal form runs.",
        "PA in its ranking form learns no threshold, and names "
        f"{mean(run.curves[PA]['cardinality']):.0f} labels a document. That alone decides how its precision "
        "and recall compare. Binary relevance is the stronger full-label learner.",
        judging.ROOT_RULE,
    ]
    return Findings(rcv1_claims(run.curves), charts, [table("Table 5.4", run, TABLE_5_4)], notes)


def _yeast(context: Context) -> Findings:
    data, specs = context.data["yeast"], _specs("second-order-multilabel")
    rounds = context.size(len(data), quick=100)
    run, unscaled = (play(data, specs, context.seeds, rounds, scale=scale) for scale in (True, False))
    charts = [
        chart("Fig 5.22", "precision", run),
        chart("Fig 5.23", "recall", run),
        chart("Fig 5.24", "one_error", run),
    ]
    tables = [table("Table 5.5", run, TABLE_5_5), table("Unscaled, and with no constant term", unscaled, {})]
    return Findings(yeast_claims(run), charts, tables)


RCV1 = Study(
    name="multilabel-rcv1",
    source="Zhong, Table 5.4, Fig 5.18-5.21",
    title="Tagging RCV1",
    settings=f"{_RCV1_ROUNDS:,} shuffled documents, their TF-IDF weights unscaled. {_CHOICES}",
    run=_rcv1,
    data=["rcv1-topics"],
    seeds=3,
)
YEAST = Study(
    name="multilabel-yeast",
    source="Zhong, Table 5.5, Fig 5.22-5.24",
    title="Tagging Yeast",
    settings=f"One shuffled pass, with onebit's scaling, which adds a constant term. {_CHOICES}",
    run=_yeast,
    data=["yeast"],
)

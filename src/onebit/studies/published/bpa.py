"""BPA against bandit and full-label classifiers, with the settings of Zhong's Table 5.3."""

from collections.abc import Callable
from functools import partial

from onebit.studies import workloads
from onebit.studies.classifier_runs import Results, ahead, error_charts, error_table, rates
from onebit.studies.judging import POINT, near
from onebit.studies.study import Claim, Context, Findings, Study
from onebit.studies.workloads import Workload

_FAVOURITES = "BPA", "Confidit"
_FULL_LABEL = "PA", "Perceptron"


def _specs(work: Workload, *, pa: str, banditron: float, confidit: float, bpa: str) -> dict[str, str]:
    diagonal = f"confidit:eta={confidit},diagonal=true"
    return {
        "Perceptron": "perceptron",
        "PA": f"pa:C={pa},variant=I",
        "Banditron": f"banditron:epsilon={banditron}",
        "Confidit": f"confidit:eta={confidit}" if work.dense else diagonal,
        "BPA": f"bpa:{bpa},variant=I",
        "auto": "auto",
        **({"Diagonal Confidit": diagonal} if work.dense else {}),
    }


def _keeps_up(results: Results, title: str) -> bool:
    """Whether it is near one of the full-label learners, or ahead of it."""
    return any(
        near(results[title].greedy, results[other].greedy, POINT) or ahead(results, [title], [other])
        for other in _FULL_LABEL
    )


def _synsep(context: Context) -> Findings:
    specs = _specs(workloads.SYNSEP, pa="inf", banditron=0.014, confidit=1000, bpa="epsilon=0.4,C=inf")
    results = workloads.SYNSEP.play(context, specs)
    claim = Claim(
        "All but Banditron do well, that is, come near a full-label learner.",
        rates(results, *_FAVOURITES, *_FULL_LABEL, "Banditron", style=".2%"),
        all(_keeps_up(results, title) for title in _FAVOURITES) and not _keeps_up(results, "Banditron"),
    )
    return Findings([claim], error_charts("Fig 5.4", results, log=True), [error_table(results)])


def _synnonsep(context: Context) -> Findings:
    specs = _specs(workloads.SYNNONSEP, pa="0.01", banditron=0.65, confidit=1000, bpa="epsilon=0.8,C=0.01")
    results = workloads.SYNNONSEP.play(context, specs | {"PA-II": "pa:C=0.01,variant=II"})

    def beat(published: str, *others: str) -> Claim:
        ours = rates(results, *_FAVOURITES, *others, style=".2%")
        return Claim(published, ours, ahead(results, _FAVOURITES, others))

    claims = [
        beat("Confidit and BPA beat Banditron and even the Perceptron.", "Banditron", "Perceptron"),
        beat("They beat PA too, if that is PA-I.", "PA"),
        beat("They beat PA too, if that is PA-II.", "PA-II"),
    ]
    return Findings(claims, error_charts("Fig 5.5", results), [error_table(results)])


def _real(work: Workload, figure: str, specs: dict[str, str], context: Context) -> Findings:
    results, differs = work.play(context, specs), work.differs(context)
    claims = [
        Claim(
            "BPA and Confidit come near a full-label learner.",
            rates(results, *_FAVOURITES, *_FULL_LABEL),
            all(_keeps_up(results, title) for title in _FAVOURITES),
            differs,
        ),
        Claim(
            "Both are far ahead of Banditron.",
            rates(results, *_FAVOURITES, "Banditron"),
            ahead(results, _FAVOURITES, ["Banditron"], far=True),
            differs,
        ),
    ]
    if work is workloads.RCV1:
        ours = rates(results, *_FAVOURITES)
        claims.append(Claim("BPA beats Confidit.", ours, ahead(results, ["BPA"], ["Confidit"]), differs))
    return Findings(claims, error_charts(figure, results), [error_table(results)])


def _study(work: Workload, figure: str, title: str, run: Callable[[Context], Findings]) -> Study:
    form = "with full matrices and no projection" if work.dense else "in its diagonal form"
    settings = f"Parameters from Table 5.3; PA and BPA in variant I; Confidit {form}."
    return work.study("bpa", figure, title, settings, run)


def _real_study(work: Workload, figure: str, title: str, specs: dict[str, str]) -> Study:
    return _study(work, figure, title, partial(_real, work, figure, specs))


SYNSEP = _study(workloads.SYNSEP, "Fig 5.4", "BPA on separable data", _synsep)
SYNNONSEP = _study(workloads.SYNNONSEP, "Fig 5.5", "BPA with 5% of the labels wrong", _synnonsep)
RCV1 = _real_study(
    workloads.RCV1,
    "Fig 5.6",
    "BPA on RCV1's second-level topics",
    _specs(workloads.RCV1, pa="0.01", banditron=0.4, confidit=100, bpa="epsilon=0.2,C=0.01"),
)
PENDIGITS = _real_study(
    workloads.PENDIGITS,
    "Fig 5.7",
    "BPA on pen-written digits",
    _specs(workloads.PENDIGITS, pa="0.1", banditron=0.4, confidit=10, bpa="epsilon=0.6,C=1"),
)
LETTER = _real_study(
    workloads.LETTER,
    "Fig 5.8",
    "BPA on 26 letters",
    _specs(workloads.LETTER, pa="0.1", banditron=0.2, confidit=100, bpa="epsilon=0.8,C=1"),
)

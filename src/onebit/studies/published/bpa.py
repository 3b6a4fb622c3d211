"""BPA against bandit and full-label classifiers, with the settings of Zhong's Table 5.3."""

from onebit.studies import workloads
from onebit.studies.classifier_runs import Results, ahead, rates
from onebit.studies.judging import POINT, near
from onebit.studies.study import Claim, Study
from onebit.studies.workloads import Judge, Workload

_FAVOURITES = "BPA", "Confidit"
_FULL_LABEL = "PA", "Perceptron"
# PA's C, the Banditron's epsilon, Confidit's eta, and BPA's parameters.
_TABLE_5_3 = {
    workloads.SYNSEP: ("inf", 0.014, 1000, "epsilon=0.4,C=inf"),
    workloads.SYNNONSEP: ("0.01", 0.65, 1000, "epsilon=0.8,C=0.01"),
    workloads.RCV1: ("0.01", 0.4, 100, "epsilon=0.2,C=0.01"),
    workloads.PENDIGITS: ("0.1", 0.4, 10, "epsilon=0.6,C=1"),
    workloads.LETTER: ("0.1", 0.2, 100, "epsilon=0.8,C=1"),
}


def _specs(work: Workload) -> dict[str, str]:
    pa, banditron, confidit, bpa = _TABLE_5_3[work]
    diagonal = f"confidit:eta={confidit},diagonal=true"
    return {
        "Perceptron": "perceptron",
        "PA": f"pa:C={pa},variant=I",
        "Banditron": f"banditron:epsilon={banditron}",
        "Confidit": f"confidit:eta={confidit}" if work.dense else diagonal,
        "BPA": f"bpa:{bpa},variant=I",
        "auto": "auto",
        **({"Diagonal Confidit": diagonal} if work.dense else {}),
        **({"PA-II": f"pa:C={pa},variant=II"} if work is workloads.SYNNONSEP else {}),
    }


def _keeps_up(results: Results, title: str) -> bool:
    """Whether it is near one of the full-label learners, or ahead of it."""
    return any(
        near(results[title].greedy, results[other].greedy, POINT) or ahead(results, [title], [other])
        for other in _FULL_LABEL
    )


def _synsep(results: Results) -> list[Claim]:
    published = "All but Banditron do well, that is, come near a full-label learner."
    ours = rates(results, *_FAVOURITES, *_FULL_LABEL, "Banditron", style=".2%")
    holds = all(_keeps_up(results, title) for title in _FAVOURITES) and not _keeps_up(results, "Banditron")
    return [Claim(published, ours, holds)]


def _synnonsep(results: Results) -> list[Claim]:
    def beat(published: str, *others: str) -> Claim:
        ours = rates(results, *_FAVOURITES, *others, style=".2%")
        return Claim(published, ours, ahead(results, _FAVOURITES, others))

    return [
        beat("Confidit and BPA beat Banditron and even the Perceptron.", "Banditron", "Perceptron"),
        beat("They beat PA too, if that is PA-I.", "PA"),
        beat("They beat PA too, if that is PA-II.", "PA-II"),
    ]


def _real(results: Results) -> list[Claim]:
    return [
        Claim(
            "BPA and Confidit come near a full-label learner.",
            rates(results, *_FAVOURITES, *_FULL_LABEL),
            all(_keeps_up(results, title) for title in _FAVOURITES),
        ),
        Claim(
            "Both are far ahead of Banditron.",
            rates(results, *_FAVOURITES, "Banditron"),
            ahead(results, _FAVOURITES, ["Banditron"], far=True),
        ),
    ]


def _rcv1(results: Results) -> list[Claim]:
    claim = Claim("BPA beats Confidit.", rates(results, *_FAVOURITES), ahead(results, ["BPA"], ["Confidit"]))
    return [*_real(results), claim]


def _study(work: Workload, figure: str, title: str, judge: Judge) -> Study:
    form = "with full matrices and no projection" if work.dense else "in its diagonal form"
    settings = f"Parameters from Table 5.3; PA and BPA in variant I; Confidit {form}."
    return work.comparison(f"bpa-{work.name}", figure, title, settings, _specs(work), judge)


SYNSEP = _study(workloads.SYNSEP, "Fig 5.4", "BPA on separable data", _synsep)
SYNNONSEP = _study(workloads.SYNNONSEP, "Fig 5.5", "BPA with 5% of the labels wrong", _synnonsep)
RCV1 = _study(workloads.RCV1, "Fig 5.6", "BPA on RCV1's second-level topics", _rcv1)
PENDIGITS = _study(workloads.PENDIGITS, "Fig 5.7", "BPA on pen-written digits", _real)
LETTER = _study(workloads.LETTER, "Fig 5.8", "BPA on 26 letters", _real)

"""PAB against the earlier bandit classifiers, with the settings of Zhong's Table 5.1."""

from onebit.studies import workloads
from onebit.studies.classifier_runs import Results, ahead, rates
from onebit.studies.judging import POINT, below, near, stops_erring
from onebit.studies.study import Claim, Study
from onebit.studies.workloads import Judge, Workload

_RIVALS = ("Banditron", "Confidit", "Policy gradient", "Simple PAB", "Full PAB")
# The Banditron's epsilon, Confidit's eta, the policy gradient's eta, and PAB's parameters.
_TABLE_5_1 = {
    workloads.SYNSEP: (0.014, 1000, 0.01, "epsilon=0.7,C=0.001"),
    workloads.SYNNONSEP: (0.006, 1000, 0.01, "epsilon=0.7,C=1e-5"),
    workloads.RCV1_TOP: (0.05, 100, 0.1, "epsilon=0.6,C=1e-4"),
}


def _specs(work: Workload) -> dict[str, str]:
    banditron, confidit, gradient, pab = _TABLE_5_1[work]
    return {
        "Banditron": f"banditron:epsilon={banditron}",
        "Confidit": f"confidit:eta={confidit},diagonal=true",
        "Policy gradient": f"policy-gradient:eta={gradient},lam=0.001",
        "Simple PAB": f"pab:{pab},rho=0",
        "Full PAB": f"pab:{pab},rho=1",
        "auto": "auto",
    }


def _all_but(*titles: str) -> list[str]:
    return [title for title in _RIVALS if title not in titles]


def _end_near(results: Results, published: float, *titles: str) -> bool:
    return all(near(results[title].final, published, POINT) for title in titles)


def _synsep(results: Results) -> list[Claim]:
    stopped = [title for title in _RIVALS if stops_erring(results[title].final)]
    return [
        Claim(
            "Confidit is best and Banditron worst.",
            rates(results, *_RIVALS, style=".2%"),
            ahead(results, ["Confidit"], _all_but("Confidit"))
            and ahead(results, _all_but("Banditron"), ["Banditron"]),
        ),
        Claim(
            "Simple PAB is second.",
            rates(results, "Confidit", "Simple PAB", "Policy gradient", style=".3%"),
            ahead(results, ["Confidit"], ["Simple PAB"])
            and ahead(results, ["Simple PAB"], _all_but("Confidit", "Simple PAB")),
        ),
        Claim(
            "Three of the five stop erring.",
            f"{len(stopped)} do. Final: {rates(results, *_RIVALS, final=True, style='.3%')}",
            len(stopped) == 3,
        ),
    ]


def _synnonsep(results: Results) -> list[Claim]:
    leaders = "Confidit", "Policy gradient"
    return [
        Claim(
            "Confidit and policy gradient are best.",
            rates(results, *_RIVALS),
            ahead(results, leaders, _all_but(*leaders)),
        ),
        Claim(
            "Both end near 5%.",
            f"Final: {rates(results, *leaders, final=True)}",
            _end_near(results, 0.05, *leaders),
        ),
        Claim(
            "Under noise, full PAB beats simple PAB (Sec 7.1).",
            rates(results, "Simple PAB", "Full PAB", style=".2%"),
            ahead(results, ["Full PAB"], ["Simple PAB"]),
        ),
    ]


def _rcv1(results: Results) -> list[Claim]:
    def ending(published: str, error: float, *titles: str) -> Claim:
        ours = f"Final: {rates(results, *titles, final=True)}"
        return Claim(published, ours, _end_near(results, error, *titles))

    return [
        Claim(
            "Full PAB ends best.",
            f"Final: {rates(results, *_RIVALS, final=True)}",
            all(below(results["Full PAB"].final, results[title].final) for title in _all_but("Full PAB")),
        ),
        ending("Full PAB ends near 2.5%.", 0.025, "Full PAB"),
        ending("Confidit ends near 8%.", 0.08, "Confidit"),
        ending("The other three end near 5%.", 0.05, *_all_but("Full PAB", "Confidit")),
    ]


def _study(name: str, work: Workload, figure: str, title: str, judge: Judge) -> Study:
    settings = "Parameters from Table 5.1; Confidit in its diagonal form."
    return work.comparison(f"pab-{name}", figure, title, settings, _specs(work), judge)


SYNSEP = _study("synsep", workloads.SYNSEP, "Fig 5.1", "PAB on separable data", _synsep)
SYNNONSEP = _study("synnonsep", workloads.SYNNONSEP, "Fig 5.2", "PAB with 5% of the labels wrong", _synnonsep)
RCV1 = _study("rcv1", workloads.RCV1_TOP, "Fig 5.3", "PAB on RCV1's four top-level topics", _rcv1)

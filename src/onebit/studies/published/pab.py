"""PAB against the earlier bandit classifiers, with the settings of Zhong's Table 5.1."""

from dataclasses import replace

from onebit.studies import workloads
from onebit.studies.classifier_runs import Results, ahead, error_charts, error_table, rates
from onebit.studies.judging import POINT, below, near, stops_erring
from onebit.studies.study import Claim, Context, Findings

_RIVALS = ("Banditron", "Confidit", "Policy gradient", "Simple PAB", "Full PAB")


def _specs(*, banditron: float, confidit: float, gradient: float, pab: str) -> dict[str, str]:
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


def _synsep(context: Context) -> Findings:
    specs = _specs(banditron=0.014, confidit=1000, gradient=0.01, pab="epsilon=0.7,C=0.001")
    results = workloads.SYNSEP.play(context, specs)
    stopped = [title for title in _RIVALS if stops_erring(results[title].final)]
    claims = [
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
    return Findings(claims, error_charts("Fig 5.1", results, log=True), [error_table(results)])


def _synnonsep(context: Context) -> Findings:
    specs = _specs(banditron=0.006, confidit=1000, gradient=0.01, pab="epsilon=0.7,C=1e-5")
    results = workloads.SYNNONSEP.play(context, specs)
    leaders = "Confidit", "Policy gradient"
    claims = [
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
    return Findings(claims, error_charts("Fig 5.2", results), [error_table(results)])


def _rcv1(context: Context) -> Findings:
    specs = _specs(banditron=0.05, confidit=100, gradient=0.1, pab="epsilon=0.6,C=1e-4")
    results, differs = workloads.RCV1_TOP.play(context, specs), workloads.RCV1_TOP.differs(context)

    def ending(published: str, error: float, *titles: str) -> Claim:
        ours = f"Final: {rates(results, *titles, final=True)}"
        return Claim(published, ours, _end_near(results, error, *titles), differs)

    claims = [
        Claim(
            "Full PAB ends best.",
            f"Final: {rates(results, *_RIVALS, final=True)}",
            all(below(results["Full PAB"].final, results[title].final) for title in _all_but("Full PAB")),
            differs,
        ),
        ending("Full PAB ends near 2.5%.", 0.025, "Full PAB"),
        ending("Confidit ends near 8%.", 0.08, "Confidit"),
        ending("The other three end near 5%.", 0.05, *_all_but("Full PAB", "Confidit")),
    ]
    return Findings(claims, error_charts("Fig 5.3", results), [error_table(results)])


_DIAGONAL = "Parameters from Table 5.1; Confidit in its diagonal form."

SYNSEP = workloads.SYNSEP.study("pab", "Fig 5.1", "PAB on separable data", _DIAGONAL, _synsep)
SYNNONSEP = workloads.SYNNONSEP.study(
    "pab", "Fig 5.2", "PAB with 5% of the labels wrong", _DIAGONAL, _synnonsep
)
RCV1 = replace(
    workloads.RCV1_TOP.study("pab", "Fig 5.3", "PAB on RCV1's four top-level topics", _DIAGONAL, _rcv1),
    name="pab-rcv1",
)

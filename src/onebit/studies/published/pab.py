"""PAB against the earlier bandit classifiers, with the settings of Zhong's Table 5.1."""

from onebit.studies import workloads
from onebit.studies.judging import POINT, below, near, stops_erring
from onebit.studies.races import SEEDS, Race, ahead, error_charts, error_table, rates
from onebit.studies.study import Claim, Context, Findings, Study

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


def _but(*titles: str) -> list[str]:
    return [title for title in _RIVALS if title not in titles]


def _end_near(lanes: Race, published: float, *titles: str) -> bool:
    return all(near(lanes[title].final, published, POINT) for title in titles)


def _synsep(context: Context) -> Findings:
    specs = _specs(banditron=0.014, confidit=1000, gradient=0.01, pab="epsilon=0.7,C=0.001")
    lanes = workloads.SYNSEP.race(context, specs)
    stopped = [title for title in _RIVALS if stops_erring(lanes[title].final)]
    claims = [
        Claim(
            "Confidit is best and Banditron worst.",
            rates(lanes, *_RIVALS, style=".2%"),
            ahead(lanes, ["Confidit"], _but("Confidit")) and ahead(lanes, _but("Banditron"), ["Banditron"]),
        ),
        Claim(
            "Simple PAB is second.",
            rates(lanes, "Confidit", "Simple PAB", "Policy gradient", style=".3%"),
            ahead(lanes, ["Confidit"], ["Simple PAB"])
            and ahead(lanes, ["Simple PAB"], _but("Confidit", "Simple PAB")),
        ),
        Claim(
            "Three of the five stop erring.",
            f"{len(stopped)} do. Final: {rates(lanes, *_RIVALS, final=True, style='.3%')}",
            len(stopped) == 3,
        ),
    ]
    return Findings(claims, error_charts("Fig 5.1", lanes, log=True), [error_table(lanes)])


def _synnonsep(context: Context) -> Findings:
    specs = _specs(banditron=0.006, confidit=1000, gradient=0.01, pab="epsilon=0.7,C=1e-5")
    lanes = workloads.SYNNONSEP.race(context, specs)
    leaders = "Confidit", "Policy gradient"
    claims = [
        Claim(
            "Confidit and policy gradient are best.",
            rates(lanes, *_RIVALS),
            ahead(lanes, leaders, _but(*leaders)),
        ),
        Claim(
            "Both end near 5%.",
            f"Final: {rates(lanes, *leaders, final=True)}",
            _end_near(lanes, 0.05, *leaders),
        ),
        Claim(
            "Under noise, full PAB beats simple PAB (Sec 7.1).",
            rates(lanes, "Simple PAB", "Full PAB", style=".2%"),
            ahead(lanes, ["Full PAB"], ["Simple PAB"]),
        ),
    ]
    return Findings(claims, error_charts("Fig 5.2", lanes), [error_table(lanes)])


def _rcv1(context: Context) -> Findings:
    specs = _specs(banditron=0.05, confidit=100, gradient=0.1, pab="epsilon=0.6,C=1e-4")
    lanes, differs = workloads.RCV1_TOP.race(context, specs), workloads.RCV1_TOP.differs(context)

    def ending(published: str, error: float, *titles: str) -> Claim:
        ours = f"Final: {rates(lanes, *titles, final=True)}"
        return Claim(published, ours, _end_near(lanes, error, *titles), differs)

    claims = [
        Claim(
            "Full PAB ends best.",
            f"Final: {rates(lanes, *_RIVALS, final=True)}",
            all(below(lanes["Full PAB"].final, lanes[title].final) for title in _but("Full PAB")),
            differs,
        ),
        ending("Full PAB ends near 2.5%.", 0.025, "Full PAB"),
        ending("Confidit ends near 8%.", 0.08, "Confidit"),
        ending("The other three end near 5%.", 0.05, *_but("Full PAB", "Confidit")),
    ]
    return Findings(claims, error_charts("Fig 5.3", lanes), [error_table(lanes)])


_DIAGONAL = "Parameters from Table 5.1; Confidit in its diagonal form."

SYNSEP = Study(
    name="pab-synsep",
    source="Zhong, Fig 5.1",
    title="PAB on separable data",
    settings=f"{workloads.SYNSEP.settings} {_DIAGONAL}",
    run=_synsep,
    data=["synsep"],
    seeds=SEEDS,
)
SYNNONSEP = Study(
    name="pab-synnonsep",
    source="Zhong, Fig 5.2",
    title="PAB with 5% of the labels wrong",
    settings=f"{workloads.SYNNONSEP.settings} {_DIAGONAL}",
    run=_synnonsep,
    data=["synnonsep"],
    seeds=SEEDS,
)
RCV1 = Study(
    name="pab-rcv1",
    source="Zhong, Fig 5.3",
    title="PAB on RCV1's four top-level topics",
    settings=f"{workloads.RCV1_TOP.settings} {_DIAGONAL}",
    run=_rcv1,
    data=["rcv1-top"],
    seeds=SEEDS,
)

"""How much BPA and the Banditron depend on their rate of exploration."""

from functools import partial

import numpy as np
from matplotlib.ticker import PercentFormatter

from onebit.engine.arrays import Doubles
from onebit.studies import workloads
from onebit.studies.drawing import Chart
from onebit.studies.judging import POINT, far_below, mean, near, shown
from onebit.studies.study import Claim, Context, Findings, Study, StudyTable
from onebit.studies.workloads import Workload

_EPSILONS = (0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8)


def _extremes(errors: Doubles) -> tuple[Doubles, Doubles]:
    """Of errors by seed and epsilon, those at the best epsilon and at the worst."""
    means = errors.mean(axis=0)
    return errors[:, means.argmin()], errors[:, means.argmax()]


def _span(errors: Doubles) -> str:
    return " to ".join(f"{mean(each):.1%}" for each in _extremes(errors))


def _chart(caption: str, errors: dict[str, Doubles], auto: Doubles) -> Chart:
    chart = Chart(caption, "epsilon", "Error rate")
    for position, (title, each) in enumerate(errors.items()):
        chart.band(_EPSILONS, each, title, position, "o-")
    chart.band(_EPSILONS, np.outer(auto, np.ones(len(_EPSILONS))), "auto", len(errors), "--")
    chart.axes.set_ylim(bottom=0)
    chart.axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return chart


def _run(work: Workload, figure: str, C: float, context: Context) -> Findings:
    greedy, played = {}, {}
    for title, spec in {"Banditron": "banditron:", "BPA": f"bpa:C={C},variant=I,"}.items():
        results = work.play(context, {str(each): f"{spec}epsilon={each}" for each in _EPSILONS}).values()
        greedy[title] = np.column_stack([result.greedy for result in results])
        played[title] = np.column_stack([result.played for result in results])
    auto = work.play(context, {"auto": "auto"})["auto"]

    (best, worst), (rival_best, rival_worst) = _extremes(greedy["BPA"]), _extremes(greedy["Banditron"])
    claim = Claim(
        "Epsilon barely matters to BPA: its worst is near its best, a far smaller range than Banditron's.",
        f"BPA {_span(greedy['BPA'])}, Banditron {_span(greedy['Banditron'])}. "
        f"Played, BPA goes from {_span(played['BPA'])}",
        near(worst, best, POINT) and far_below(worst - best, rival_worst - rival_best),
        work.differs(context),
    )
    columns = {f"{title}, greedy": each for title, each in greedy.items()}
    columns |= {f"{title}, played": each for title, each in played.items()}
    rows = [
        [str(each), *(shown(cell[:, at]) for cell in columns.values())] for at, each in enumerate(_EPSILONS)
    ]
    charts = [
        _chart(f"{figure}: greedy error", greedy, auto.greedy),
        _chart("The same runs: played error", played, auto.played),
    ]
    note = f"auto, with nothing to set: greedy {shown(auto.greedy)}, played {shown(auto.played)}."
    return Findings([claim], charts, [StudyTable("Error rates", ["epsilon", *columns], rows)], [note])


def _study(work: Workload, figure: str, C: float) -> Study:
    title = f"The rate of exploration on {work.title}"
    settings = f"BPA-I with Table 5.3's C of {C}. The values of epsilon are ours."
    return work.study(f"epsilon-{work.name}", figure, title, settings, partial(_run, work, figure, C))


SYNNONSEP = _study(workloads.SYNNONSEP, "Fig 5.9", C=0.01)
RCV1 = _study(workloads.RCV1, "Fig 5.10", C=0.01)
LETTER = _study(workloads.LETTER, "Fig 5.11", C=1)

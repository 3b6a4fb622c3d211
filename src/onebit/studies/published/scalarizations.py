"""How much of a front each scalarization can reach."""

from collections.abc import Callable, Mapping

import numpy as np

from onebit import pareto
from onebit.engine.arrays import Doubles, Flags
from onebit.studies import shapes
from onebit.studies.judging import Sample, below, shown
from onebit.studies.study import Claim, Context, Findings, Study, StudyTable

_POINTS, _WEIGHTS = 100, 200
PRINTED, CORRECTED = "Chebyshev as printed", "Chebyshev corrected"

Shares = Mapping[str, Mapping[str, Sample]]
"""By shape and then by method, each seed's share of the front that was reached."""


def _printed_chebyshev(points: Doubles, weights: Doubles) -> Doubles:
    return np.asarray((weights * (points - points.max(axis=0) - 1e-6)).max(axis=1))


_METHODS: Mapping[str, Callable[[Doubles, Doubles], Doubles]] = {
    CORRECTED: pareto.chebyshev,
    "Linear": pareto.linear,
    "OWA": pareto.owa,
    PRINTED: _printed_chebyshev,
}


def reached(points: Doubles, method: str, weights: int) -> Flags:
    """The points that win for some weights. None of those is 0, which would let dominated points tie."""
    firsts = (np.arange(weights) + 0.5) / weights
    winners = [_METHODS[method](points, np.array([first, 1 - first])).argmax() for first in firsts]
    return np.isin(np.arange(len(points)), winners)


def claims(shares: Shares) -> list[Claim]:
    def closest(published: str, method: str) -> Claim:
        ours = ". ".join(
            f"{shape.capitalize()} sets: {shown(of[method], '.0%')} of the front, "
            f"against {shown(of['Linear'], '.0%')} for linear weights and {shown(of['OWA'], '.0%')} for OWA"
            for shape, of in shares.items()
        )
        ahead = all(below(of[rival], of[method]) for of in shares.values() for rival in ("Linear", "OWA"))
        return Claim(published, f"{ours}.", ahead)

    linear = shares["concave"]["Linear"]
    return [
        closest("Chebyshev, as printed with a maximum, comes closest to the front.", PRINTED),
        closest("The same, with the minimum in its place.", CORRECTED),
        Claim(
            "Linear weights miss most of a concave front.",
            f"They reach {shown(linear, '.0%')} of it.",
            below(linear, 0.5),
        ),
    ]


def _run(context: Context) -> Findings:
    weights, shares, charts = context.size(_WEIGHTS, quick=20), {}, []
    for number, shape in enumerate(shapes.SHAPES, 1):
        sets = [shapes.points(shape, _POINTS, seed) for seed in context.seeds]
        found = [{method: reached(each, method, weights) for method in _METHODS} for each in sets]
        fronts = [pareto.front(each) for each in sets]
        shares[shape] = {
            method: [answers[method][front].mean() for answers, front in zip(found, fronts, strict=True)]
            for method in _METHODS
        }
        charts.append(shapes.picture(f"Fig 4.{number}: a {shape} set, first seed", sets[0], found[0]))
    rows = [[method, *(shown(of[method], ".0%") for of in shares.values())] for method in _METHODS]
    table = StudyTable("Share of the front reached", ["Method", *map(str.capitalize, shares)], rows)
    note = "Nothing is learned here, so auto has no part. onebit.pareto.front gives the whole front."
    return Findings(claims(shares), charts, [table], [note])


SCALARIZATIONS = Study(
    name="scalarizations",
    source="Zhong, Fig 4.1-4.3",
    title="Scalarizations and the shape of the front",
    settings=f"{shapes.SETTING} The counts are ours: {_POINTS} points, and {_WEIGHTS} evenly spaced weights.",
    run=_run,
    seeds=10,
)

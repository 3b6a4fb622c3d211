"""Taggers compared on one data set over several seeds, with their charts and table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onebit.datasets import Dataset
from onebit.engine.arrays import Doubles, Longs
from onebit.reporting.style import INK
from onebit.simulation.comparison import play_all
from onebit.simulation.tasks.tagging import Tagging
from onebit.studies.drawing import Chart
from onebit.studies.judging import shown
from onebit.studies.study import StudyTable

CONSTANT = "Best constant set"
NAMES = {
    "precision": "precision",
    "recall": "recall",
    "one_error": "one-error",
    "hamming_loss": "Hamming loss",
    "cardinality": "set size",
}


class PublishedRow(NamedTuple):
    """A row of Table 5.4 or 5.5."""

    precision: float
    recall: float
    one_error: float
    hamming_loss: float
    cardinality: float
    seconds: float


@dataclass(frozen=True)
class LearningCurves:
    """One learner's greedy sets. `totals` has each metric's sum so far, seeds by the rounds `ends`."""

    spec: str
    ends: Longs
    totals: Mapping[str, Doubles]
    seconds: Doubles
    """A round's, for each seed."""

    def __getitem__(self, metric: str) -> Doubles:
        """Each seed's mean over the whole run."""
        return np.asarray(self.totals[metric][:, -1] / self.ends[-1])

    def halves(self, metric: str) -> tuple[Doubles, Doubles]:
        """Each seed's mean over the first half of the run, and over the second."""
        middle = len(self.ends) // 2 - 1
        early, whole = self.totals[metric][:, middle], self.totals[metric][:, -1]
        return early / self.ends[middle], (whole - early) / (self.ends[-1] - self.ends[middle])


class Results(NamedTuple):
    curves: Mapping[str, LearningCurves]
    constant: Mapping[str, float]


def play(
    data: Dataset, specs: Mapping[str, str], seeds: Sequence[int], rounds: int, *, scale: bool
) -> Results:
    task = Tagging(data, rounds=rounds, shuffle=True, scale=scale)
    _, results = play_all(task, list(specs.values()), seeds)
    curves = {
        title: LearningCurves(
            spec,
            result.tallies[0].ends(),
            {metric: np.array([tally.totals(metric) for tally in result.tallies]) for metric in NAMES},
            np.array([tally.seconds / tally.rounds for tally in result.tallies]),
        )
        for (title, spec), result in zip(specs.items(), results, strict=True)
    }
    return Results(curves, task.problem.baseline.values)


def chart(source: str, metric: str, runs: Results, *, summed: bool = False) -> Chart:
    title = f"{NAMES[metric]}, summed" if summed else f"{NAMES[metric]} so far"
    chart = Chart(f"{source}: {title}", "Round", title.capitalize())
    ends = next(iter(runs.curves.values())).ends
    for position, (name, each) in enumerate(runs.curves.items()):
        chart.band(ends, each.totals[metric] / (1 if summed else ends), name, position)
    constant = runs.constant[metric] * (ends if summed else np.ones(len(ends)))
    chart.axes.plot(ends, constant, "--", color=INK, linewidth=1, label=CONSTANT)
    if summed:
        chart.axes.set(xscale="log", yscale="log")
    else:
        chart.axes.set_ylim(0, 1)
    return chart


def table(caption: str, runs: Results, printed: Mapping[str, PublishedRow]) -> StudyTable:
    rows = []
    for title, result in runs.curves.items():
        if row := printed.get(title):
            rows.append(
                [f"{title}, published", "", *(f"{each:g}" for each in (*row[:-1], 1e6 * row.seconds))]
            )
        cells = [shown(result[metric], ".3f") for metric in NAMES]
        rows.append([title, result.spec, *cells, f"{1e6 * result.seconds.mean():.1f}"])
    rows.append([CONSTANT, "", *(f"{runs.constant[metric]:.3f}" for metric in NAMES), ""])
    return StudyTable(
        caption, ["Learner", "Spec", *map(str.capitalize, NAMES.values()), "Microseconds a round"], rows
    )

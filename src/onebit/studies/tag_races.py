"""Taggers raced on one data set over several seeds, and the figures and the table of such a race."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from onebit.datasets import Dataset
from onebit.engine.arrays import Doubles, Longs
from onebit.simulation.arguments import as_entrants
from onebit.simulation.comparison import compare_on
from onebit.simulation.tasks.tagging import Tagging
from onebit.studies import drawing
from onebit.studies.judging import shown
from onebit.studies.study import Chart, Table

CONSTANT = "Best constant set"
NAMES = {
    "precision": "precision",
    "recall": "recall",
    "one_error": "one-error",
    "hamming_loss": "Hamming loss",
    "cardinality": "set size",
}


class Printed(NamedTuple):
    """A row of Table 5.4 or 5.5."""

    precision: float
    recall: float
    one_error: float
    hamming_loss: float
    cardinality: float
    seconds: float


@dataclass(frozen=True)
class Lane:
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


class Race(NamedTuple):
    lanes: Mapping[str, Lane]
    constant: Mapping[str, float]


def race(data: Dataset, specs: Mapping[str, str], seeds: Sequence[int], rounds: int, *, scale: bool) -> Race:
    task = Tagging(data, rounds=rounds, shuffle=True, scale=scale)
    standings = compare_on(task, as_entrants(list(specs.values()), task), seeds)._standings
    lanes = {
        title: Lane(
            spec,
            standing.tallies[0].ends(),
            {metric: np.array([tally.totals(metric) for tally in standing.tallies]) for metric in NAMES},
            np.array([tally.seconds / tally.rounds for tally in standing.tallies]),
        )
        for (title, spec), standing in zip(specs.items(), standings, strict=True)
    }
    return Race(lanes, task.problem.floor.values)


def chart(source: str, metric: str, race: Race, *, summed: bool = False) -> Chart:
    title = f"{NAMES[metric]}, summed" if summed else f"{NAMES[metric]} so far"
    chart, axes = drawing.chart(f"{source}: {title}", "Round", title.capitalize())
    for position, (name, lane) in enumerate(race.lanes.items()):
        drawing.band(axes, lane.ends, lane.totals[metric] / (1 if summed else lane.ends), name, position)
    ends = next(iter(race.lanes.values())).ends
    constant = race.constant[metric] * (ends if summed else np.ones(len(ends)))
    axes.plot(ends, constant, "--", color=drawing.INK, linewidth=1, label=CONSTANT)
    if summed:
        axes.set(xscale="log", yscale="log")
    else:
        axes.set_ylim(0, 1)
    return chart


def table(caption: str, race: Race, printed: Mapping[str, Printed]) -> Table:
    rows = []
    for title, lane in race.lanes.items():
        if row := printed.get(title):
            rows.append(
                [f"{title}, published", "", *(f"{each:g}" for each in (*row[:-1], 1e6 * row.seconds))]
            )
        cells = [shown(lane[metric], ".3f") for metric in NAMES]
        rows.append([title, lane.spec, *cells, f"{1e6 * lane.seconds.mean():.1f}"])
    rows.append([CONSTANT, "", *(f"{race.constant[metric]:.3f}" for metric in NAMES), ""])
    return Table(
        caption, ["Learner", "Spec", *map(str.capitalize, NAMES.values()), "Microseconds a round"], rows
    )

"""Classifiers compared on one data set over several seeds, with their charts and table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.ticker import FuncFormatter, NullFormatter, PercentFormatter

from onebit.datasets import Dataset
from onebit.engine.arrays import Doubles, Longs
from onebit.simulation import simulate
from onebit.simulation.threads import in_threads
from onebit.studies.drawing import Chart
from onebit.studies.judging import below, far_below, mean, shown
from onebit.studies.study import StudyTable
from onebit.text import abbreviated

SEEDS = 10
AUTO_SEEDS = 3
"""`auto` costs more than all the others together, and no verdict depends on it."""
_POINTS = 100


@dataclass(frozen=True)
class LearningCurves:
    """One learner's errors so far, seeds by the rounds `ends`."""

    spec: str
    ends: Longs
    greedy_errors: Doubles
    played_errors: Doubles

    @property
    def greedy(self) -> Doubles:
        """Each seed's error rate over the whole run."""
        return np.asarray(self.greedy_errors[:, -1] / self.ends[-1])

    @property
    def played(self) -> Doubles:
        return np.asarray(self.played_errors[:, -1] / self.ends[-1])

    @property
    def final(self) -> Doubles:
        """Each seed's greedy error rate over the last tenth of the run."""
        start = -1 - max(1, len(self.ends) // 10)
        errors = self.greedy_errors[:, -1] - self.greedy_errors[:, start]
        return np.asarray(errors / (self.ends[-1] - self.ends[start]))


Results = dict[str, LearningCurves]


# Several studies play `auto` on one data set, and that is most of their cost.
_played: WeakKeyDictionary[Dataset, dict[object, LearningCurves]] = WeakKeyDictionary()


def play(
    data: Dataset,
    specs: Mapping[str, str],
    seeds: Sequence[int],
    rounds: int,
    *,
    scale: bool = False,
    points: int = _POINTS,
) -> Results:
    """Play each titled spec. With one seed, all meet the rows in the same order.

    `scale` is for the published rules. `auto` plays as a user would have it, with its own scaling.
    """
    ends = np.unique(np.linspace(0, rounds, points + 1).round().astype(np.int64))[1:]

    def errors(spec: str, seed: int, _: object) -> Doubles:
        log = simulate(data, spec, seed=seed, rounds=rounds, scale=scale or spec == "auto").to_frame()
        wrong = [(log[column] != log["label"]).to_numpy() for column in ("greedy_action", "action")]
        return np.asarray(np.cumsum(wrong, axis=1)[:, ends - 1], float)

    def result(spec: str) -> LearningCurves:
        own = tuple(seeds[:AUTO_SEEDS] if spec == "auto" else seeds)
        known, key = _played.setdefault(data, {}), (spec, own, rounds, scale, points)
        if key not in known:
            runs = np.array(in_threads([partial(errors, spec, seed) for seed in own], at_once=len(own)))
            known[key] = LearningCurves(spec, ends, runs[:, 0], runs[:, 1])
        return known[key]

    return {title: result(spec) for title, spec in specs.items()}


def rates(results: Results, *titles: str, final: bool = False, style: str = ".1%") -> str:
    """Mean greedy errors for a claim's "ours", the lowest first."""
    means = {title: mean(results[title].final if final else results[title].greedy) for title in titles}
    return ", ".join(f"{title} {means[title]:{style}}" for title in sorted(means, key=means.__getitem__))


def ahead(results: Results, leaders: Iterable[str], others: Iterable[str], *, far: bool = False) -> bool:
    """Whether each of the leaders has a lower greedy error than each of the others."""
    lower = far_below if far else below
    return all(lower(results[one].greedy, results[other].greedy) for one, other in product(leaders, others))


def error_charts(source: str, results: Results, *, log: bool = False) -> list[Chart]:
    """The error rate so far: of the best guess, which the papers plot, and of the action played."""
    charts = []
    for kind in ("greedy", "played"):
        caption = f"{source}: greedy error" if kind == "greedy" else "The same runs: played error"
        chart = Chart(caption, "Round", "Error rate so far")
        for position, (title, result) in enumerate(results.items()):
            errors = result.greedy_errors if kind == "greedy" else result.played_errors
            chart.band(result.ends, errors / result.ends, title, position)
        if log:
            chart.axes.set_yscale("log")
            chart.axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{100 * value:g}%"))
            chart.axes.yaxis.set_minor_formatter(NullFormatter())
        else:
            chart.axes.set_ylim(bottom=0)
            chart.axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        chart.axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: abbreviated(value)))
        charts.append(chart)
    return charts


def error_table(results: Results) -> StudyTable:
    rows = [
        [title, *(shown(each, ".2%") for each in (result.greedy, result.final, result.played)), result.spec]
        for title, result in results.items()
    ]
    caption = f"Error rates (auto on at most {AUTO_SEEDS} seeds)"
    return StudyTable(caption, ["Learner", "Greedy", "Final greedy", "Played", "Spec"], rows)

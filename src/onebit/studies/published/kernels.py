"""The kernel classifiers: their errors, and the cost of a round as their stored points grow."""

import sys
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from matplotlib.ticker import PercentFormatter

from onebit.datasets import Dataset
from onebit.engine.arrays import Doubles
from onebit.simulation.arguments import Scenario, named_policies
from onebit.studies.classifier_runs import SEEDS, ahead, error_table, play, rates
from onebit.studies.drawing import Chart
from onebit.studies.judging import far_below, late_slope, levels_off, mean, near
from onebit.studies.study import Claim, Context, Findings, Study

_QUICK_BLOCKS = 6
_KERNEL_RULES = "Kernel Banditron", "KBPA", "KSGD"
_TIMED = *_KERNEL_RULES, "Linear BPA", "auto"
# The thesis prints a margin of 0 for right answers. onebit's default is 1.
_MARGINS = {
    "With the printed margin of 0": ("", "Linear KBPA"),
    "With a margin of 1": (" (margin 1)", "Linear BPA"),
}

_BLOCK = 100
_PARTS = 4
_METHOD = (
    f"A block's time is that of the fastest of its {_PARTS} parts, which leaves out the pauses in which a "
    "model's arrays are enlarged. It includes a fixed cost of calling the compiled loop."
)

# A thread's own time leaves out other programs, but on Windows it ticks only every 16 ms.
_clock = time.perf_counter if sys.platform == "win32" else time.thread_time


def _microseconds(data: Dataset, spec: str, seeds: Sequence[int], blocks: int) -> Doubles:
    """The processor time of a round, seeds by blocks of rounds. `simulate` times only a whole run."""
    task = Scenario(data, rounds=blocks * _BLOCK, scale=spec == "auto").task()
    [(_, policy)] = named_policies([spec], task)
    seconds = np.empty((len(seeds), blocks * _PARTS))
    for run, seed in enumerate(seeds):
        player = task.start(policy, seed)
        for part in range(blocks * _PARTS):
            started = _clock()
            chunk = player(_BLOCK // _PARTS)
            seconds[run, part] = (_clock() - started) / len(chunk.measures()[0])
    return np.asarray(1e6 * seconds.reshape(len(seeds), blocks, _PARTS).min(axis=2))


class _Runs:
    def __init__(self, data: Dataset, context: Context, *, sigma: float, budget: int) -> None:
        laplace = f"kernel=laplace,sigma={sigma},epsilon=0.1"
        kbpa, ksgd = f"kbpa:{laplace},C=inf", f"ksgd:{laplace},budget={budget},eta=1,lam=0.001"
        specs = {
            "Kernel Banditron": f"kernel-banditron:{laplace}",
            "KBPA": f"{kbpa},margin=0",
            "KSGD": f"{ksgd},margin=0",
            "Linear KBPA": "kbpa:kernel=linear,epsilon=0.1,C=inf,margin=0",
            "KBPA (margin 1)": f"{kbpa},margin=1",
            "KSGD (margin 1)": f"{ksgd},margin=1",
            "Linear BPA": "bpa:epsilon=0.1,C=inf",
            "auto": "auto",
        }
        blocks = context.size(len(data) // _BLOCK, quick=_QUICK_BLOCKS)
        self.results = play(data, specs, context.seeds, blocks * _BLOCK, points=blocks)
        self.times = {title: _microseconds(data, specs[title], context.seeds, blocks) for title in _TIMED}

    def ends_of(self, title: str) -> tuple[Doubles, Doubles]:
        """Each seed's time a round in the first third of the run, and in the last."""
        times = self.times[title]
        third = times.shape[1] // 3
        return np.median(times[:, :third], axis=1), np.median(times[:, -third:], axis=1)

    def findings(self, claims: list[Claim], figures: tuple[str, str, str]) -> Findings:
        results = self.results.items()
        so_far = {title: result.greedy_errors for title, result in results}
        greedy = {title: np.diff(errors, prepend=0) / _BLOCK for title, errors in so_far.items()}
        played = {title: result.played_errors for title, result in results}
        charts = [
            self._chart(f"{figures[0]}: time a round, by blocks of {_BLOCK}", "Microseconds", self.times),
            self._chart(f"{figures[1]}: greedy error, by blocks of {_BLOCK}", "Error rate", greedy),
            self._chart(f"{figures[2]}: greedy errors so far", "Errors", so_far),
            self._chart("The same runs: played errors so far", "Errors", played),
        ]
        charts[1].axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        note = (
            "Linear BPA is linear KBPA with a margin of 1, kept as weights in place of points. "
            "It is the linear model that is timed."
        )
        return Findings(claims, charts, [error_table(self.results)], [note, _METHOD])

    def _chart(self, caption: str, unit: str, curves: dict[str, Doubles]) -> Chart:
        chart = Chart(caption, "Round", unit)
        for position, (title, result) in enumerate(self.results.items()):
            if title in curves:
                chart.band(result.ends, curves[title], title, position)
        chart.axes.set_ylim(bottom=0)
        return chart


def _slopes(curves: dict[str, Doubles]) -> str:
    level = ", ".join(title for title, each in curves.items() if levels_off(each)) or "none"
    slopes = ", ".join(f"{title} {late_slope(each):.2f}" for title, each in curves.items())
    return f"Level off: {level}. Late slope over early: {slopes}"


def _pendigits(context: Context) -> Findings:
    whole = context.data["pendigits"]
    rows = 7494  # The training part comes first.
    data = replace(whole, contexts=np.asarray(whole.contexts, float)[:rows] / 100, labels=whole.labels[:rows])
    runs = _Runs(data, context, sigma=1, budget=500)
    ends = {title: runs.ends_of(title) for title in (*_KERNEL_RULES, "Linear BPA")}
    early, late = ends["Linear BPA"]
    claims = [
        Claim(
            "Time a round grows for the three kernel learners, and is flat for the linear one.",
            "Last third over first: "
            + ", ".join(f"{title} {mean(last) / mean(first):.1f}" for title, (first, last) in ends.items()),
            all(far_below(*ends[title]) for title in _KERNEL_RULES) and near(late, early),
        )
    ]
    for words, (suffix, linear) in _MARGINS.items():
        kbpa, others = f"KBPA{suffix}", (f"KSGD{suffix}", "Kernel Banditron", linear)
        errors = {title: runs.results[title].greedy_errors for title in (kbpa, *others)}
        holds = levels_off(errors[kbpa]) and not any(levels_off(errors[title]) for title in others)
        ours = f"{_slopes(errors)}. Errors: {rates(runs.results, kbpa, others[0])}"
        claims.append(Claim(f"{words}, KBPA's errors level off while the others' keep rising.", ours, holds))
    return runs.findings(claims, ("Fig 5.12", "Fig 5.13", "Fig 5.14"))


def _segment(context: Context) -> Findings:
    runs = _Runs(context.data["segment"], context, sigma=10, budget=200)
    times = {title: runs.times[title] for title in _KERNEL_RULES}
    claims = [
        Claim(
            "Time a round levels off for KBPA and KSGD, but not for kernel Banditron.",
            _slopes(times),
            levels_off(times["KBPA"])
            and levels_off(times["KSGD"])
            and not levels_off(times["Kernel Banditron"]),
        )
    ]
    for words, (suffix, linear) in _MARGINS.items():
        leaders, others = (f"KBPA{suffix}", f"KSGD{suffix}"), ("Kernel Banditron", linear)
        published = f"{words}, KBPA and KSGD beat kernel Banditron and the linear model."
        claims.append(
            Claim(published, rates(runs.results, *leaders, *others), ahead(runs.results, leaders, others))
        )
    return runs.findings(claims, ("Fig 5.15", "Fig 5.16", "Fig 5.17"))


_OURS = "Not given, and so ours: epsilon 0.1, hard steps, and for KSGD eta 1 and lam 0.001."

PENDIGITS = Study(
    name="kernels-pendigits",
    source="Zhong, Fig 5.12-5.14",
    title="Kernels on pen-written digits",
    settings="One shuffled pass over the 7,494 training rows, scaled to [0, 1]. "
    f"Laplace kernel with sigma 1; KSGD keeps 500 points a class. {_OURS}",
    run=_pendigits,
    data=["pendigits"],
    seeds=SEEDS,
)
SEGMENT = Study(
    name="kernels-segment",
    source="Zhong, Fig 5.15-5.17",
    title="Kernels on image segments",
    settings="One shuffled pass over 2,310 rows, unscaled. "
    f"Laplace kernel with sigma 10; KSGD keeps 200 points a class. {_OURS}",
    run=_segment,
    data=["segment"],
    seeds=SEEDS,
)

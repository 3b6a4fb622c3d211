"""An evaluation as a Matplotlib figure, or as a self-contained HTML page."""

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from onebit.evaluation.estimation import IntervalEstimate
from onebit.evaluation.summary import LOGGER, EvaluationSummary
from onebit.evaluation.verdicts import BETTER, CANNOT_TELL, UNDECIDED, WORSE
from onebit.reporting.pages import render
from onebit.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INK = "#1f2328"
_COLOURS = {BETTER: "#0072b2", WORSE: "#d55e00", UNDECIDED: "#57606a", CANNOT_TELL: "#8c959f"}


def figure(summary: EvaluationSummary) -> "Figure":
    from matplotlib.figure import Figure

    rows = [(LOGGER, summary.logged, _INK)] + [
        (
            f"{textwrap.fill(printable(each.title), 30, max_lines=2)}\n({each.verdict})",
            each.reward,
            _COLOURS[each.verdict],
        )
        for each in summary.findings
    ]
    drawing = Figure(figsize=(7, 1 + 0.6 * len(rows)), layout="constrained")
    axes = drawing.add_subplot()
    axes.axvline(summary.logged.value, color=_INK, linestyle=":", linewidth=1)
    for height, (_, reward, colour) in enumerate(rows):
        axes.plot([reward.low, reward.high], [height] * 2, "|-", color=colour, linewidth=2)
        axes.plot(reward.value, height, "o", color=colour)
    axes.set_yticks(range(len(rows)), [row[0] for row in rows], parse_math=False)
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlabel=f"Reward a decision, with its {summary.level} interval")
    axes.spines[["top", "right"]].set_visible(False)
    return drawing


def page(summary: EvaluationSummary) -> str:
    """The bars are the page's own boxes, so names in any script show in the reader's fonts."""
    return render(
        "onebit.evaluation",
        "evaluation.html",
        summary=summary,
        logger=LOGGER,
        colours=_COLOURS,
        ink=_INK,
        values=_Axis([summary.logged, *(each.reward for each in summary.findings)], summary.logged.value),
        gains=_Axis([each.gain for each in summary.findings], 0.0),
        printable=printable,
    )


class _Axis:
    """An axis with round ticks that spans the intervals and a reference line, which may be NaN."""

    def __init__(self, intervals: Sequence[IntervalEstimate], mark: float) -> None:
        from matplotlib.ticker import MaxNLocator

        ends = [mark, *(end for each in intervals for end in (each.low, each.high))]
        low, high = np.nanmin(ends), np.nanmax(ends)
        ticks = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(low, high)
        self.ticks, self.mark = [float(tick) + 0.0 for tick in ticks], mark
        self.has_mark = not np.isnan(mark)

    def at(self, value: float) -> str:
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2%}"

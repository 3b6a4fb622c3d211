"""What an experiment has found: as attributes, a data frame, a table, a plot and JSON."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from onebit.agents.actions import Name
from onebit.engine.arrays import Doubles
from onebit.errors import quote
from onebit.experiment.auto.bounds import intervals
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.objectives import Objectives
from onebit.experiment.rounds import CERTAIN
from onebit.text import as_text, counted, printable

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure
    from rich.console import RenderableType

_WIDTH, _COLUMN_WIDTH = 80, 32


@dataclass(frozen=True, repr=False)
class ExperimentResult:
    """What `Experiment.result` gives. It prints as a table, and all its values are in the user's units."""

    front: tuple[Name, ...]
    """The answer, or until the experiment is done the best guess."""
    samples: int
    certain: bool
    """Whether the answer carries the policy's guarantee."""
    note: str
    """That guarantee, or why there is none."""
    counts: Mapping[Name, int]
    means: Mapping[Name, Mapping[str, float]]
    """By action and then objective. NaN for an action that has no measurement yet."""
    intervals: Mapping[Name, Mapping[str, tuple[float, float]]]
    """The same for (low, high). With probability 1 - delta, all hold their true means at all times."""
    _done: bool
    _delta: float
    _objectives: Objectives = field(compare=False)

    def to_frame(self) -> "pl.DataFrame":
        """A row for each action and objective: `on_front`, `samples`, `mean`, `low` and `high`."""
        import polars as pl

        mixed, front = len(set(map(type, self.means))) > 1, set(self.front)
        rows = [
            (str(name) if mixed else name, name in front, self.counts[name], objective, mean, *interval)
            for name, means in self.means.items()
            for (objective, mean), interval in zip(means.items(), self.intervals[name].values(), strict=True)
        ]
        columns = ["action", "on_front", "samples", "objective", "mean", "low", "high"]
        return pl.DataFrame(rows, columns, orient="row").fill_nan(None)

    def plot(self) -> "Figure":
        """A Matplotlib figure of the measured actions' means and intervals, with the front marked."""
        from onebit.pareto.plots import draw

        names, objectives = [name for name, count in self.counts.items() if count], self._objectives
        shape = len(names), len(objectives.names)
        ends = np.reshape([list(self.intervals[name].values()) for name in names], (*shape, 2))
        return draw(
            np.reshape([list(self.means[name].values()) for name in names], shape),
            np.array([name in self.front for name in names], np.bool_),
            objectives.names,
            maximize=objectives.maximize,
            names=list(map(str, names)),
            low=ends[..., 0],
            high=ends[..., 1],
        )

    def to_json(self) -> dict[str, Any]:
        """The result as the service gives it. JSON has no NaN and no infinity, so those are None."""

        def estimate(name: Name, objective: str) -> dict[str, float | None]:
            values = self.means[name][objective], *self.intervals[name][objective]
            finite = (value if math.isfinite(value) else None for value in values)
            return dict(zip(("mean", "low", "high"), finite, strict=True))

        front = set(self.front)
        actions = [
            {
                "action": name,
                "on_front": name in front,
                "samples": count,
                "objectives": {objective: estimate(name, objective) for objective in self._objectives.names},
            }
            for name, count in self.counts.items()
        ]
        status = {"done": self._done, "certain": self.certain, "note": self.note, "delta": self._delta}
        return {"front": list(self.front), "samples": self.samples, **status, "actions": actions}

    def __rich__(self) -> "RenderableType":
        from rich.console import Group
        from rich.text import Text

        from onebit.experiment.display import estimates_table

        titles, marks = ("Action", "Front"), dict.fromkeys(self.front, "yes")
        state = "Certain" if self.certain else "Done, not certain" if self._done else "Running"
        level = f"The intervals all hold with probability at least 1 - delta, for delta = {self._delta:g}."
        return Group(
            Text.assemble((state, "bold"), f": {counted(self.samples, 'samples')}"),
            estimates_table(self.counts, self.means, self.intervals, self._objectives, titles, marks),
            Text(f"{printable(self.note)}\n{level}", "dim"),
        )

    def __repr__(self) -> str:
        return as_text(self, _WIDTH + _COLUMN_WIDTH * max(0, len(self._objectives.names) - 2))


def result_of(
    slots: Mapping[Name, int],
    objectives: Objectives,
    learner: ExperimentLearner,
    margins: Doubles | None = None,
) -> ExperimentResult:
    """`margins`, arms x objectives in standard units, replace the usual half-widths of the intervals."""
    trial, front = learner.trial, learner.front()
    means = objectives.own(np.where(trial.counts[:, None] > 0, trial.means, np.nan)).tolist()
    standard = intervals(trial, margins)
    ends = np.sort(np.stack([objectives.own(end) for end in standard], axis=-1)).tolist()
    warning = caveat({slot: name for name, slot in slots.items()}, learner)
    return ExperimentResult(
        front=tuple(name for name, slot in slots.items() if front[slot]),
        samples=learner.samples,
        certain=learner.status == CERTAIN,
        note=f"{_guarantee_note(learner)} {warning}".strip(),
        counts={name: int(trial.counts[slot]) for name, slot in slots.items()},
        means={name: dict(zip(objectives.names, means[slot], strict=True)) for name, slot in slots.items()},
        intervals={
            name: dict(zip(objectives.names, map(tuple, ends[slot]), strict=True))
            for name, slot in slots.items()
        },
        _done=learner.done,
        _delta=trial.delta,
        _objectives=objectives,
    )


def caveat(names: Sequence[Name] | Mapping[int, Name], learner: ExperimentLearner) -> str:
    """The policy's warning, if it has one, with the arms' names filled in."""
    sentence, arms = learner.policy.caveat(learner.model, learner.trial)
    return sentence.format(*(quote(names[arm]) for arm in arms))


def _guarantee_note(learner: ExperimentLearner) -> str:
    guarantee = learner.policy.guarantee()
    if learner.status == CERTAIN:
        return guarantee
    if not learner.done:
        return f"Still running, so the front is only a best guess. For a finished run: {guarantee}"
    if 0 < learner.trial.budget <= learner.samples:
        return "The budget is spent, and the front is the best guess that it bought, with no guarantee."
    return f"The policy finished without certifying its answer. Its terms: {guarantee}"

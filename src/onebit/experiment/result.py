"""What an experiment has found: as attributes, a data frame, a table, a plot and JSON."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from onebit.agents.actions import Name
from onebit.engine.arrays import Doubles
from onebit.errors import quote
from onebit.experiment.arrivals import Arrivals
from onebit.experiment.auto.bounds import PLAINLY_UNEVEN_LOSS, intervals, uneven_losses
from onebit.experiment.learner import ExperimentLearner
from onebit.experiment.lifts import lifts_of, verdict
from onebit.experiment.objectives import Objectives
from onebit.experiment.rounds import CERTAIN, Trial
from onebit.experiment.summary import relative, summary
from onebit.text import as_text, counted, printable

if TYPE_CHECKING:
    import polars as pl
    from matplotlib.figure import Figure
    from rich.console import RenderableType

_WIDTH, _COLUMN_WIDTH = 100, 32
_NOISIER = 1.5
"""How many times the stated variance the data must show, beyond chance, for the note to say so."""


@dataclass(frozen=True, repr=False)
class ExperimentResult:
    """What `Experiment.result` gives. It prints as a table, and all its values are in the user's units."""

    front: tuple[Name, ...]
    """The answer, or until the experiment is done the best guess."""
    samples: int
    """The measurements in all, including those of actions since removed."""
    certain: bool
    """Whether the answer carries the policy's guarantee."""
    note: str
    """That guarantee, or why there is none."""
    counts: Mapping[Name, int]
    """The measurements of each action."""
    means: Mapping[Name, Mapping[str, float]]
    """By action and then objective. NaN for an action that has no measurement yet."""
    intervals: Mapping[Name, Mapping[str, tuple[float, float]]]
    """The same for (low, high). With probability 1 - delta, all hold their true means at all times."""
    control: Name | None
    """The action that the others are compared with."""
    lifts: Mapping[Name, Mapping[str, tuple[float, float, float]]]
    """By action and then objective: (value, low, high) of its mean less the control's, which has no entry."""
    verdicts: Mapping[Name, str]
    """Against the control: "better", "worse", "trade-off", "equivalent", "unsafe" or "open"."""
    samples_needed: int | None
    """A rough guess at how many more it takes. None once done, or if the policy cannot tell."""
    outstanding: int
    """How many measurements are still waited for."""
    lost: int
    """How many are waited for no longer, with those that timed out."""
    refused: int
    """How many were out of range, and are neither corrected nor cancelled."""
    needs_at_least: bool
    lost_unevenly: tuple[Name, ...]
    budget: int
    """The most measurements that it may take, or 0 for no limit."""
    epsilon: Mapping[str, float]
    """By objective, the difference that does not matter."""
    done: bool
    """Whether the experiment has stopped, with certainty or at its budget."""
    delta: float
    """The chance allowed for a wrong answer."""
    objectives: Objectives = field(compare=False)

    @property
    def summary(self) -> str:
        """One sentence: whether to stop, what won and by how much, or how many more samples it needs."""
        return summary(self)

    def to_frame(self) -> "pl.DataFrame":
        """A row for each action and objective: `on_front`, `samples`, `mean`, `low` and `high`.

        With a control, also `verdict`, `lift`, `lift_low` and `lift_high`, which are null for the control.
        """
        import polars as pl

        mixed, front = len(set(map(type, self.means))) > 1, set(self.front)
        rows = [
            (str(name) if mixed else name, name in front, self.counts[name], objective, mean, *interval)
            for name, means in self.means.items()
            for (objective, mean), interval in zip(means.items(), self.intervals[name].values(), strict=True)
        ]
        columns = ["action", "on_front", "samples", "objective", "mean", "low", "high"]
        frame = pl.DataFrame(rows, columns, orient="row")
        if self.control is not None:
            against = [
                (self.verdicts[name], *self.lifts[name][objective]) if name in self.lifts else (None,) * 4
                for name, means in self.means.items()
                for objective in means
            ]
            schema = {"verdict": pl.String} | dict.fromkeys(("lift", "lift_low", "lift_high"), pl.Float64)
            frame = frame.hstack(pl.DataFrame(against, schema, orient="row"))
        return frame.fill_nan(None)

    def plot(self) -> "Figure":
        """A Matplotlib figure of the lifts, or with no control of the means and the front, with intervals."""
        from onebit.experiment.lift_plot import draw_lifts
        from onebit.pareto.plots import draw

        if self.lifts:
            return draw_lifts(self)
        names, objectives = [name for name, count in self.counts.items() if count], self.objectives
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
            return _finite(("mean", "low", "high"), values)

        def lifts(name: Name) -> dict[str, dict[str, float | None]]:
            return {
                objective: _finite(
                    ("value", "low", "high", "relative"), (*lift, relative(self, objective, lift[0]))
                )
                for objective, lift in self.lifts[name].items()
            }

        front = set(self.front)
        actions = [
            {
                "action": name,
                "on_front": name in front,
                "samples": count,
                "objectives": {objective: estimate(name, objective) for objective in self.objectives.names},
                "verdict": self.verdicts.get(name),
                "lifts": lifts(name) if name in self.lifts else None,
            }
            for name, count in self.counts.items()
        ]
        status: dict[str, Any] = {
            "done": self.done,
            "certain": self.certain,
            "note": self.note,
            "delta": self.delta,
        }
        status |= {"samples_needed": self.samples_needed, "outstanding": self.outstanding}
        status |= {"lost": self.lost, "refused": self.refused, "control": self.control}
        status["budget"] = self.budget or None
        status["objectives"] = {
            name: {"direction": each.direction, "guardrail": each.guardrail}
            | {"low": each.low, "high": each.high, "epsilon": self.epsilon[name]}
            for name, each in self.objectives.declared.items()
        }
        answer = {"summary": self.summary, "front": list(self.front), "samples": self.samples}
        return answer | status | {"actions": actions}

    def __rich__(self) -> "RenderableType":
        from rich.console import Group
        from rich.text import Text

        from onebit.experiment.display import estimates_table, lifts_tables

        titles, marks = ("Action", "Front"), dict.fromkeys(self.front, "yes")
        state = "Certain" if self.certain else "Done, not certain" if self.done else "Running"
        level = f"The intervals all hold at once, with probability at least {100 * (1 - self.delta):.10g}%."
        return Group(
            Text(printable(self.summary), "bold"),
            Text(f"{state}: {counted(self.samples, 'samples')}"),
            *lifts_tables(self, "Action"),
            estimates_table(self.counts, self.means, self.intervals, self.objectives, titles, marks),
            Text(f"{printable(self.note)}\n{level}", "dim"),
        )

    def __repr__(self) -> str:
        return as_text(self, _WIDTH + _COLUMN_WIDTH * max(0, len(self.objectives.names) - 2))


def _finite(keys: Sequence[str], values: Sequence[float]) -> dict[str, float | None]:
    return {key: value if math.isfinite(value) else None for key, value in zip(keys, values, strict=True)}


def result_of(
    slots: Mapping[Name, int],
    objectives: Objectives,
    arrivals: Arrivals,
    refused: Sequence[tuple[str, str]] = (),
    timeouts: int = 0,
    margins: Doubles | None = None,
) -> ExperimentResult:
    """`refused` has ids and reasons. `margins`, in standard units, replace the intervals' half-widths."""
    learner, seen = arrivals.learner, arrivals.seen()
    trial, front, names = learner.trial, learner.front(seen), {slot: name for name, slot in slots.items()}
    means = objectives.own(np.where(seen.counts[:, None] > 0, seen.means, np.nan)).tolist()
    standard = arrivals.intervals() if margins is None else intervals(trial, margins)
    ends = np.sort(np.stack([objectives.own(end) for end in standard], axis=-1)).tolist()
    lifts, verdicts = _against_control(names, objectives, learner, seen)
    needed, at_least = _samples_needed(arrivals)
    notes = [
        _refusal_note(refused) or _guarantee_note(arrivals),
        *_noise_notes(objectives, trial),
        *_waiting_notes(arrivals, timeouts),
        caveat(names, learner),
    ]
    return ExperimentResult(
        front=tuple(name for name, slot in slots.items() if front[slot]),
        samples=arrivals.samples,
        certain=learner.status == CERTAIN and not refused,
        note=" ".join(filter(None, notes)),
        counts={name: int(seen.counts[slot]) for name, slot in slots.items()},
        means={name: dict(zip(objectives.names, means[slot], strict=True)) for name, slot in slots.items()},
        intervals={
            name: dict(zip(objectives.names, map(tuple, ends[slot]), strict=True))
            for name, slot in slots.items()
        },
        control=names.get(trial.control),
        lifts=lifts,
        verdicts={name: "open" if refused and each != "unsafe" else each for name, each in verdicts.items()},
        samples_needed=needed,
        outstanding=arrivals.outstanding,
        lost=int(trial.lost.sum()) + timeouts,
        refused=len(refused),
        needs_at_least=at_least,
        lost_unevenly=tuple(names[arm] for arm in _lost_unevenly(learner)),
        budget=trial.budget,
        epsilon=dict(zip(objectives.names, np.abs(trial.epsilon * objectives.unit).tolist(), strict=True)),
        done=learner.done,
        delta=trial.delta,
        objectives=objectives,
    )


def _against_control(
    names: Mapping[int, Name], objectives: Objectives, learner: ExperimentLearner, seen: Trial
) -> tuple[dict[Name, Any], dict[Name, str]]:
    if seen.control < 0:
        return {}, {}
    standard, unsafe = lifts_of(learner, seen), learner.unsafe()
    own = standard * objectives.unit[:, None] + 0.0  # Adding 0 clears the sign of -0.
    own[..., 1:].sort()
    others = {slot: name for slot, name in names.items() if slot != seen.control}
    return (
        {
            name: dict(zip(objectives.names, map(tuple, own[slot].tolist()), strict=True))
            for slot, name in others.items()
        },
        {name: verdict(seen, standard[slot], unsafe=unsafe[slot]) for slot, name in others.items()},
    )


def _samples_needed(arrivals: Arrivals) -> tuple[int | None, bool]:
    """To two digits, and whether that is only the least."""
    learner = arrivals.learner
    if learner.done or not (guess := learner.policy.samples_needed(learner.model, learner.trial)):
        return None, False
    more = max(math.ceil(guess[0]) - arrivals.held, 0 if arrivals.held else 1)
    return round(more, 2 - len(str(more))), guess[1]


def _lost_unevenly(learner: ExperimentLearner) -> list[int]:
    """Rates of loss can be compared only if the counts are of the same decisions as the losses."""
    arms = np.flatnonzero(learner.trial.lost).tolist() if learner.policy.learns_in_order else []
    return [arm for arm in arms if uneven_losses(learner.trial, arm, PLAINLY_UNEVEN_LOSS)]


def caveat(names: Sequence[Name] | Mapping[int, Name], learner: ExperimentLearner) -> str:
    """The policy's warning, if it has one, with the arms' names filled in."""
    if uneven := _lost_unevenly(learner):
        return (
            f"{quote(names[uneven[0]])} loses more measurements than the others, and those might have any "
            "value, so this may never be certain. "
            "Report every outcome, or set wait_seconds and default_reward."
        )
    sentence, arms = learner.policy.caveat(learner.model, learner.trial)
    return sentence.format(*(quote(names[arm]) for arm in arms))


def _refusal_note(refused: Sequence[tuple[str, str]]) -> str:
    if not refused:
        return ""
    id, reason = refused[0]
    return (
        f"Nothing is certain while a range is false. The first refusal was of decision {quote(id)}: {reason}"
    )


def _guarantee_note(arrivals: Arrivals) -> str:
    learner = arrivals.learner
    guarantee = learner.policy.guarantee().replace("1 - delta", f"{100 * (1 - learner.trial.delta):.10g}%")
    if learner.guarded:
        guarantee += " That is among the arms that keep to the guardrails."
    if learner.status == CERTAIN:
        return guarantee
    if not learner.done:
        return f"Still running, so the front is only a best guess. For a finished run: {guarantee}"
    if 0 < learner.trial.budget <= arrivals.samples:
        return "The budget is spent, and the front is the best guess that it bought, with no guarantee."
    return f"The policy finished without certifying its answer. Its terms: {guarantee}"


def _noise_notes(objectives: Objectives, trial: Trial) -> Iterator[str]:
    freedom = max(int(np.maximum(trial.counts - 1, 0).sum()), 1)
    variances = trial.squares.sum(axis=0) / freedom
    for (name, each), variance in zip(objectives.declared.items(), variances, strict=True):
        if each.sigma == "auto":
            yield f"The variance of {quote(name)} is estimated, so its bounds hold only for large samples."
        elif each.sigma and variance > _NOISIER + 5 * math.sqrt(2 / freedom):
            yield (
                f"The data put the sigma of {quote(name)} at {each.sigma * math.sqrt(variance):.3g}, "
                f"not {each.sigma:g}, and the intervals go by the data."
            )


def _waiting_notes(arrivals: Arrivals, timeouts: int) -> Iterator[str]:
    if lost := int(arrivals.learner.trial.lost.sum()):
        yield f"{counted(lost, 'measurements')} never came, and counted as lost."
    if timeouts:
        yield f"{counted(timeouts, 'decisions')} timed out, and got the default reward."
    if arrivals.held:
        yield (
            f"The intervals allow for {counted(arrivals.outstanding, 'measurements')} still out, which may "
            "differ from those that came sooner."
        )

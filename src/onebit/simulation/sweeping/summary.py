"""A sweep's findings in words and tables, for the terminal and the report alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from onebit.simulation.standing import CONFIDENCE
from onebit.simulation.sweeping.ranking import Findings, Role, Score, failures_in_words
from onebit.simulation.table import Cell, Grid, Row
from onebit.simulation.tasks.task import Metric
from onebit.text import counted, printable

if TYPE_CHECKING:
    from rich.console import RenderableType

_BLANK = Cell("")
_RIVALS = {"runner-up": "the runner-up", "untuned": "the untuned policy"}
_VERDICTS = {
    "held": "The winner's lead over {} held.",
    "unclear": "The winner cannot be told from {}: the gap is within the noise.",
    "tied": "The winner tied with {} on every seed.",
    "reversed": "The winner did worse than {}.",
    "failed": "The winner could not be compared with {}.",
}


def title_of(metric: Metric) -> str:
    return f"{metric.title}, {metric.group.lower()}" if metric.group else metric.title


@dataclass(frozen=True)
class Summary:
    name: str
    data: str
    method: str
    ranking: Grid
    notes: Sequence[str]
    failures: Sequence[str]
    retrial: str
    finalists: Grid
    verdicts: Sequence[str]
    best: str

    @classmethod
    def of(cls, findings: Findings, most: int) -> Self:
        """Past `most` rows, settings are only counted."""
        problem, metric, ranking, failed = (
            findings.problem,
            findings.metric,
            findings.ranking,
            findings.failed,
        )
        headers, floor = [title_of(metric), "Behind the winner"], problem.floor
        level = Cell.of(metric, floor.values[metric.name], None) if metric.name in floor.values else None
        width = len(str(min(most, len(ranking))))
        rows = [
            _row(f"{rank:>{width}}  {score.setting.spec}", score, ranking[0], metric)
            for rank, score in enumerate(ranking[:most], start=1)
        ]
        notes = [f"{metric.better.capitalize()} is better.", *problem.notes]
        if findings.seeds > 1:
            notes[0] += f" ± gives the {CONFIDENCE:.0%} interval of the mean over the seeds."
        if len(ranking) > most:
            notes.insert(0, f"These are the best {most:,} of {len(ranking):,}.")
        winner = findings.finalists["winner"]
        finalists = [
            _row(f"{role:<9}  {score.setting.spec}", score, winner, metric)
            for role, score in findings.finalists.items()
        ]
        sizes = (
            (len(ranking) + len(failed), "settings"),
            (problem.rounds, "rounds"),
            (findings.seeds, "seeds"),
        )
        return cls(
            name=printable(problem.name),
            data=", ".join(counted(count, what) for what, count in problem.counts.items()),
            method=", ".join([*(counted(*size) for size in sizes), *problem.settings]),
            ranking=Grid("Setting", headers, rows, Row(floor.title, [level, _BLANK]) if level else None),
            notes=notes,
            failures=failures_in_words(failed, most),
            retrial=f"Again on {len(findings.fresh_seeds):,} fresh seeds",
            finalists=Grid("Setting", headers, finalists, None),
            verdicts=[words for role in findings.finalists if (words := _verdict(findings, role))],
            best=winner.setting.spec,
        )

    def to_rich(self) -> "RenderableType":
        from rich.console import Group
        from rich.text import Text

        return Group(
            Text.assemble((self.name, "bold"), f": {self.data}\n{self.method}"),
            self.ranking.to_rich(),
            *(Text(note, "dim") for note in self.notes),
            *map(Text, self.failures),
            Text(f"\n{self.retrial}", "bold"),
            self.finalists.to_rich(),
            *map(Text, self.verdicts),
        )


def _row(title: str, score: Score, winner: Score, metric: Metric) -> Row:
    if score.failure:
        return Row(title, [Cell("failed"), _BLANK])
    compared = not winner.failure and score.setting.policy != winner.setting.policy
    gap = Cell.of(metric, *score.behind(winner, metric)) if compared else _BLANK
    return Row(title, [Cell.of(metric, *score.estimate(metric)), gap])


def _verdict(findings: Findings, role: Role) -> str:
    failure = printable(findings.finalists[role].failure)
    if role == "winner":
        return failure and f"The winner failed on a fresh seed. {failure}"
    if not findings.is_rival(role):
        return "The winner is the untuned policy: nothing in the grid beat it."
    return f"{_VERDICTS[findings.verdict(role)].format(_RIVALS[role])} {failure}".rstrip()

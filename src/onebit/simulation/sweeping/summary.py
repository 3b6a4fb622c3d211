"""A sweep's findings in words and tables, for the terminal and the report alike."""

from rich.console import Group
from rich.text import Text

from onebit.simulation.sweeping.ranking import Role, Score, SweepRecord, failures_in_words
from onebit.simulation.table import INTERVAL_NOTE, Cell, Heading, MetricTable, Row
from onebit.simulation.tasks.task import Metric
from onebit.text import counted, printable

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


class Summary:
    def __init__(self, findings: SweepRecord, most: int = 20) -> None:
        """Past `most` rows, settings are only counted."""
        problem, metric, ranking = findings.problem, findings.metric, findings.ranking
        headers, baseline = [title_of(metric), "Behind the winner"], problem.baseline
        level = (
            Cell.of(metric, baseline.values[metric.name], None) if metric.name in baseline.values else None
        )
        width = len(str(min(most, len(ranking))))
        rows = [
            _row(f"{rank:>{width}}  {score.setting.spec}", score, ranking[0], metric)
            for rank, score in enumerate(ranking[:most], start=1)
        ]
        winner = findings.finalists["winner"]
        finalists = [
            _row(f"{role:<9}  {score.setting.spec}", score, winner, metric)
            for role, score in findings.finalists.items()
        ]
        tried = counted(len(ranking) + len(findings.failed), "settings")
        self.heading = Heading(problem, findings.seeds, tried)
        self.ranking = MetricTable(
            "Setting", headers, rows, Row(baseline.title, [level, _BLANK]) if level else None
        )
        self.notes = [f"{metric.better.capitalize()} is better.", *problem.notes]
        if findings.seeds > 1:
            self.notes[0] += f" {INTERVAL_NOTE}"
        if len(ranking) > most:
            self.notes.insert(0, f"These are the best {most:,} of {len(ranking):,}.")
        self.failures = failures_in_words(findings.failed, most)
        self.retrial = f"Again on {len(findings.fresh_seeds):,} fresh seeds"
        self.finalists = MetricTable("Setting", headers, finalists, None)
        self.verdicts = [words for role in findings.finalists if (words := _verdict(findings, role))]
        self.best = winner.setting.spec

    def __rich__(self) -> Group:
        return Group(
            self.heading,
            self.ranking,
            *(Text(note, "dim") for note in self.notes),
            *map(Text, self.failures),
            Text(f"\n{self.retrial}", "bold"),
            self.finalists,
            *map(Text, self.verdicts),
        )


def _row(title: str, score: Score, winner: Score, metric: Metric) -> Row:
    if score.failure:
        return Row(title, [Cell("failed"), _BLANK])
    compared = not winner.failure and score.setting.policy != winner.setting.policy
    gap = Cell.of(metric, *score.behind(winner, metric)) if compared else _BLANK
    return Row(title, [Cell.of(metric, *score.estimate(metric)), gap])


def _verdict(findings: SweepRecord, role: Role) -> str:
    failure = printable(findings.finalists[role].failure)
    if role == "winner":
        return failure and f"The winner failed on a fresh seed. {failure}"
    if not findings.is_rival(role):
        return "The winner is the untuned policy: nothing in the grid beat it."
    return f"{_VERDICTS[findings.verdict(role)].format(_RIVALS[role])} {failure}".rstrip()

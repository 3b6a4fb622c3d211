"""The results of an evaluation, formatted for a terminal, an HTML page or JSON."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from onebit.evaluation.estimation import IntervalEstimate, TargetResult
from onebit.evaluation.verdicts import BETTER, CANNOT_TELL, UNDECIDED, WORSE
from onebit.text import counted, printable

LOGGER = "logging policy"

_SENTENCES = {
    BETTER: "{title} is better than the logging policy, by {least} to {most} a decision.",
    WORSE: "{title} is worse than the logging policy, by {least} to {most} a decision.",
    UNDECIDED: "{title} is not yet distinguishable from the logging policy: it gains {low} to {high}.",
    CANNOT_TELL: "The log cannot tell whether {title} is better or worse than the logging policy.",
}


@dataclass(frozen=True)
class EvaluationSummary:
    source: str
    rows: int
    actions: int
    confidence: float
    logged: IntervalEstimate
    logged_samples: float
    """The logging policy's effective samples."""
    findings: Sequence[TargetResult]
    notes: Sequence[str]
    """What the log's reader left out or assumed."""

    @property
    def level(self) -> str:
        return f"{100 * self.confidence:.10g}%"

    @property
    def data(self) -> str:
        return f"{counted(self.rows, 'rows')}, {counted(self.actions, 'actions')}"

    @property
    def estimated(self) -> list[TargetResult]:
        """Those for which the log supports a point value."""
        return [each for each in self.findings if not math.isnan(each.reward.value)]

    def number(self, value: float, sign: str = "") -> str:
        """With decimals enough for the logger's value and its interval."""
        if math.isnan(value):
            return "-"
        _, low, high = self.logged
        size = max(high, -low)
        needed = 1 - math.floor(math.log10(min(size / 10, high - low)))
        if needed > 8 or abs(value) >= 1e4 * max(1.0, min(size, 1e5)):
            return f"{value:{sign}.2e}"
        return f"{value:{sign}.{max(needed, 3 if size <= 1 else 0)}f}"

    def span(self, estimate: IntervalEstimate, sign: str = "") -> str:
        return f"{self.number(estimate.low, sign)} to {self.number(estimate.high, sign)}"

    def cells(self, reward: IntervalEstimate, samples: float) -> list[str]:
        return [self.number(reward.value), self.span(reward), f"{samples:,.0f}"]

    def sentence(self, finding: TargetResult) -> str:
        _, low, high = finding.gain
        least, most = map(self.number, sorted((abs(low), abs(high))))
        ends = {"low": self.number(low, "+"), "high": self.number(high, "+"), "least": least, "most": most}
        said = _SENTENCES[finding.verdict].format(title=finding.title, **ends)
        return f"{said} It gets no point value." if math.isnan(finding.reward.value) else said

    def to_json(self) -> dict[str, Any]:
        results = [
            {
                "policy": each.title,
                **_fields(each.reward),
                "effective_samples": each.effective_samples,
                "verdict": each.verdict,
                "gain": _fields(each.gain),
                "estimators": [
                    {"estimator": name, **_fields(point)} for name, point in each.estimators.items()
                ],
                "warnings": each.warnings,
                "notes": each.notes,
            }
            for each in self.findings
        ]
        return {
            "rows": self.rows,
            "actions": self.actions,
            "confidence": self.confidence,
            "logged": _fields(self.logged),
            "results": results,
            "notes": list(self.notes),
        }

    def __rich__(self) -> RenderableType:
        values = [[LOGGER, *self.cells(self.logged, self.logged_samples), ""]]
        values += [
            [each.title, *self.cells(each.reward, each.effective_samples), each.verdict]
            for each in self.findings
        ]
        points = [
            [each.title, *(self.number(point.value) for point in each.estimators.values())]
            for each in self.estimated
        ]
        headers = ["Policy", *map(str.capitalize, self.findings[0].estimators)]
        estimates: list[RenderableType] = [_grid(headers, points), Text()] if points else []
        words: list[RenderableType] = []
        for each in self.findings:
            words.append(Text(printable(self.sentence(each))))
            words += [Padding.indent(Text(printable(line)), 2) for line in (*each.warnings, *each.notes)]
        return Group(
            Text.assemble((printable(self.source), "bold"), f": {self.data}\n"),
            _grid(["Policy", "Value", f"{self.level} interval", "Eff. samples", "Verdict"], values),
            Text(),
            *estimates,
            *words,
            *(Text(printable(note), "dim") for note in self.notes),
        )


def _fields(numbers: Any) -> dict[str, float | None]:
    return {name: None if math.isnan(value) else value for name, value in numbers._asdict().items()}


def _grid(headers: list[str], rows: list[list[str]]) -> Table:
    grid = Table(box=None, pad_edge=False)
    grid.add_column(headers[0], overflow="fold")
    for header in headers[1:]:
        words = header == "Verdict"
        grid.add_column(header, justify="left" if words else "right", no_wrap=not words, overflow="fold")
    for row in rows:
        grid.add_row(*(Text(printable(cell)) for cell in row))
    return grid

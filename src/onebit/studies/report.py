"""The outcomes of a run, as a page, as Markdown, for a terminal and as JSON."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from onebit.errors import InputError, quote
from onebit.reporting.destination import check_writable, expanded, write_text
from onebit.reporting.pages import render
from onebit.studies.judging import RULES
from onebit.studies.running import Outcome
from onebit.studies.study import Claim, Study, Verdict

PAGE, MARKDOWN = "report.html", "verdicts.md"
QUICK = "A quick run, with few rounds and seeds: its verdicts mean little."
_COLOURS = {Verdict.HOLDS: "green", Verdict.DOES_NOT_HOLD: "red", Verdict.DATA_DIFFERS: "yellow"}


def prepare(out: str | os.PathLike[str]) -> Path:
    """Make the folder, and refuse now what would fail after a long run."""
    folder = expanded(out)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {quote(str(folder))}: {error.strerror}.") from None
    for name in (PAGE, MARKDOWN):
        check_writable(folder / name)
    return folder


@dataclass(frozen=True)
class Report:
    outcomes: Sequence[Outcome]
    quick: bool

    @property
    def done(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "done"]

    @property
    def left(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status != "done"]

    @property
    def summary(self) -> str:
        verdicts = Counter(claim.verdict for _, claim in self._claims())
        counts = ", ".join(f"{verdict} {verdicts[verdict]}" for verdict in Verdict)
        return f"Studies run: {len(self.done)} of {len(self.outcomes)}. Claims: {counts}."

    def write(self, folder: Path) -> None:
        page = render("onebit.studies", PAGE, report=self, rules=RULES, quick_warning=QUICK, ours=_ours)
        write_text(folder / PAGE, page)
        write_text(folder / MARKDOWN, self.to_markdown())

    def to_markdown(self) -> str:
        lines = [*([QUICK, ""] if self.quick else []), self.summary, ""]
        lines += ["| Study | Published | Ours | Verdict |", "| --- | --- | --- | --- |"]
        for study, claim in self._claims():
            source = f"`{study.name}` ({_escaped(study.source)})" if study else ""
            lines.append(
                f"| {source} | {_escaped(claim.published)} | {_escaped(_ours(claim))} | {claim.verdict} |"
            )
        if self.left:
            lines += ["", *(f"- `{each.study.name}`: {each.status}" for each in self.left)]
        return "\n".join(lines) + "\n"

    def to_json(self) -> dict[str, object]:
        studies = [
            {
                **describe(each.study),
                "status": each.status,
                "problem": each.problem or None,
                "seeds": each.seeds,
                "seconds": round(each.seconds, 2),
                "claims": [
                    {
                        "published": claim.published,
                        "ours": claim.ours,
                        "verdict": claim.verdict.value,
                        "differs": claim.differs or None,
                    }
                    for claim in each.findings.claims
                ],
            }
            for each in self.outcomes
        ]
        return {"quick": self.quick, "studies": studies}

    def __rich__(self) -> RenderableType:
        table = _grid("Study", "Published", "Ours", "Verdict", lines=True)
        for study, claim in self._claims():
            source = Text.assemble((study.name, "bold"), "\n", study.source) if study else Text()
            verdict = Text(claim.verdict, _COLOURS[claim.verdict])
            table.add_row(source, Text(claim.published), Text(_ours(claim)), verdict)
        return Group(table, Text(self.summary), *([Text(QUICK)] if self.quick else []))

    def _claims(self) -> Iterator[tuple[Study | None, Claim]]:
        """Each claim, with its study if it is the study's first."""
        for outcome in self.done:
            for position, claim in enumerate(outcome.findings.claims):
                yield None if position else outcome.study, claim


def describe(study: Study) -> dict[str, object]:
    named = {key: getattr(study, key) for key in ("name", "source", "title", "settings")}
    return {**named, "data": list(study.data)}


def listing(studies: Sequence[Study]) -> RenderableType:
    table = _grid("Study", "Source", "Title", "Data")
    table.columns[0].no_wrap = True
    for study in studies:
        table.add_row(*map(Text, (study.name, study.source, study.title, ", ".join(study.data))))
    return table


def _grid(*headers: str, lines: bool = False) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, leading=int(lines))
    for header in headers:
        table.add_column(header, overflow="fold", no_wrap=header == "Verdict")
    return table


def _ours(claim: Claim) -> str:
    """Our figure, and how our data is not the paper's."""
    return f"{claim.ours.removesuffix('.')}. {claim.differs}" if claim.differs else claim.ours


def _escaped(text: str) -> str:
    return re.sub(r"([\\|*_`<\[])", r"\\\1", " ".join(text.split()))

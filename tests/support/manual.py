"""Reading the manual's pages: their examples, and the output that they show."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
_EXAMPLE = re.compile(r"^```(python|sh)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.DOTALL | re.MULTILINE)


@dataclass
class Example:
    """A block of Python or shell. A `text` block straight after it is its output."""

    language: str
    code: str
    output: str | None
    output_span: tuple[int, int]

    def as_shown(self, printed: str) -> str:
        """Where the page ends the output with `...`, it is cut at the same line."""
        lines, shown = [line.rstrip() for line in printed.strip("\n").splitlines()], self.output.splitlines()
        if shown[-1] == "...":
            lines[len(shown) - 1 :] = ["..."]
        return "".join(f"{line}\n" for line in lines)


def examples(page: Path) -> list[Example]:
    return [Example(*each.groups(), each.span(3)) for each in _EXAMPLE.finditer(page.read_text("utf-8"))]


def words(output: str) -> list[str]:
    return re.findall(r"\b[A-Za-z][A-Za-z_]*\b", output)


def figures(output: str) -> list[float]:
    """None of a ruled table, whose timings and sample counts vary from run to run."""
    return [] if "─" in output else [float(each) for each in re.findall(r"\d+(?:\.\d+)?", output)]


def show_outputs(page: Path, outputs: list[tuple[Example, str]]) -> None:
    text = page.read_text("utf-8")
    for example, output in reversed(outputs):
        start, end = example.output_span
        text = text[:start] + output + text[end:]
    page.write_text(text, "utf-8")

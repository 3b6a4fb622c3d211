"""Writes docs/policy-reference.md from the policies' declarations. `make docs` runs it."""

import inspect
from itertools import groupby
from pathlib import Path

import onebit
from onebit.engine.parameters import to_text
from onebit.engine.registry import catalogue

PAGE = Path(__file__).resolve().parents[1] / "docs" / "policy-reference.md"
JOBS = ("classifier", "tagger", "recommender", "experiment")
INTRODUCTION = """# Policy reference

Generated from the declarations by `make docs`. `onebit policies` prints the same parameters. A spec reads
`name:parameter=value,...`. A number is from 1e-15 to 1e15 in size, unless it is 0 or `inf`.
[Choosing](choosing.md) says which policy to use.
"""


def page() -> str:
    parts = [INTRODUCTION]
    in_order = sorted(catalogue(), key=lambda policy: JOBS.index(policy.job))
    for job, policies in groupby(in_order, key=lambda policy: policy.job):
        parts += [f"## {job.capitalize()}\n", *map(entry, policies)]
    return "\n".join(parts)


def entry(policy: type[onebit.policies.Policy]) -> str:
    facts = [f"`onebit.policies.{policy.__name__}`."] if policy.__name__ in onebit.policies.__all__ else []
    facts += ["A full-label baseline."] * policy.full_label
    prose = (inspect.getdoc(policy) or "").partition(">>>")[0].strip()
    lines = [f"### `{policy.name}`", "", " ".join([*facts, literal(prose)]), ""]
    if parameters := policy.parameters():
        lines += ["| Parameter | Default | Takes | Meaning |", "| --- | --- | --- | --- |"]
        for name, each in parameters.items():
            lines.append(f"| `{name}` | {to_text(each.default)} | {each.allowed} | {literal(each.help)} |")
        lines.append("")
    return "\n".join(lines)


def literal(text: str) -> str:
    """Formulas hold characters that Markdown would read as a table, a tag or emphasis, outside `code`."""
    escapes = str.maketrans({each: f"\\{each}" for each in "|<*_"})
    return "`".join(
        part if place % 2 else part.translate(escapes) for place, part in enumerate(text.split("`"))
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

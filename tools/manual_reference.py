"""The manual's generated parts, as Markdown: the Python names, the commands and the policies' parameters."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from functools import cached_property
from importlib import import_module
from itertools import groupby
from pathlib import Path
from typing import Any

import typer.main

import onebit
from onebit.cli import app
from onebit.engine.parameters import to_text
from onebit.engine.registry import catalogue

PINNED = Path(__file__).resolve().parents[1] / "tests" / "promises" / "surface.txt"
JOBS = "classifier", "tagger", "recommender", "experiment"
MADE_BY_USERS = {"Classifier", "Tagger", "Recommender", "Experiment", "Objective"}
"""With the environments and the policies. The other classes are only ever returned."""
GROUPS = {
    "Agents": ("Classifier", "Tagger", "Recommender", "Experiment", "Objective", "load"),
    "What agents return": ("Decision", "Explanation", "ExperimentResult"),
    "The client": ("connect", "RemoteAgent"),
    "Data and logs": ("read", "Dataset", "evaluate", "Evaluation"),
    "Simulations": ("simulate", "compare", "sweep", "Result", "Comparison", "Sweep"),
    "Errors": ("Error", "InputError", "UnknownDecision", "ModelFileError", "Unavailable"),
}


def python() -> Iterator[str]:
    promised = set(PINNED.read_text().splitlines())
    grouped = {name for names in GROUPS.values() for name in names}
    if left := [name for name in {*onebit.__all__} - grouped if not inspect.ismodule(getattr(onebit, name))]:
        raise SystemExit(f"Give {left} a place in GROUPS, in {__file__}")
    sections = [(title, onebit, names) for title, names in GROUPS.items()]
    for title, name in ("Environments", "onebit.envs"), ("Pareto fronts", "onebit.pareto"):
        sections.append((title, module := import_module(name), module.__all__))
    for title, module, names in sections:
        yield f"## {title}"
        for name in names:
            yield from _entry(f"{module.__name__}.{name}", getattr(module, name), promised)


def _entry(path: str, value: Any, promised: set[str]) -> Iterator[str]:
    if not inspect.isclass(value):
        yield _directive(3, f"{{py:function}} {path}{_signature(value)}", _prose(value))
        return
    made = value.__name__ in MADE_BY_USERS or path.startswith("onebit.envs.")
    members = [_member(value, name) for name in _member_names(value) if f"{path}.{name}" in promised]
    head = f"{{py:class}} {path}{_signature(value) if made else ''}"
    yield _directive(4, head, "\n\n".join([_prose(value), *members]))


def _member_names(kind: type) -> list[str]:
    """Fields, then methods, then properties, each in the order of the source."""
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    fields += inspect.get_annotations(kind)
    others = [name for base in kind.__mro__ for name in vars(base)]
    return list(dict.fromkeys(fields + sorted(others, key=lambda name: not callable(getattr(kind, name, 0)))))


def _member(kind: type, name: str) -> str:
    member = getattr(kind, name, None)
    if inspect.isroutine(member) and callable(member):
        return _directive(3, f"{{py:method}} {name}{_signature(member)}", _prose(member))
    prose = _prose(member) if isinstance(member, property | cached_property) else ""
    return _directive(3, f"{{py:attribute}} {name}", prose or _field_prose(kind, name))


def _field_prose(kind: type, name: str) -> str:
    """The string under a field, which Python does not keep, or else its line in the class's docstring."""
    found = re.search(rf'^    {name}: .*\n    """((?s:.*?))"""', inspect.getsource(kind), re.MULTILINE)
    return (
        _literal(inspect.cleandoc(found[1])) if found else _entries(inspect.getdoc(kind) or "").get(name, "")
    )


def _directive(depth: int, head: str, body: str) -> str:
    return f"{':' * depth}{head}\n\n{body}\n{':' * depth}"


def _signature(function: Any) -> str:
    """Without the types, most of which are internal aliases."""
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    untyped = inspect.Signature([each.replace(annotation=each.empty) for each in given])
    return str(untyped).replace("=Ellipsis", "=...")


def _prose(value: Any) -> str:
    return "\n\n".join(map(_paragraph, (inspect.getdoc(value) or "").split("\n\n")))


def _paragraph(text: str) -> str:
    if text.startswith(">>>"):
        return f"```pycon\n{text}\n```"
    heading, entries = text.partition("\n")[0], _entries(text).items()
    if heading == "Args:":
        return _table(["Argument", "Meaning"], ([f"`{name}`", meaning] for name, meaning in entries))
    if heading == "Raises:":
        return "\n".join(f"Raises `{name}`. {meaning}" for name, meaning in entries)
    return "" if heading == "Attributes:" else _literal(text)  # Each attribute shows its own line.


def _entries(section: str) -> dict[str, str]:
    """The indented `name: meaning` lines of a docstring."""
    found = re.findall(r"^    ([\w, ]+): (.*(?:\n        .*)*)", section, re.MULTILINE)
    return {
        name: _literal(" ".join(meaning.split())) for names, meaning in found for name in names.split(", ")
    }


def commands() -> Iterator[str]:
    for name, command in typer.main.get_command(app).commands.items():
        arguments = [each.metavar for each in command.params if not each.opts[0].startswith("-")]
        yield f"## `onebit {name}`"
        yield f"`{' '.join(['onebit', name, *map(str, arguments)])}`"
        yield _literal(command.help or "")
        if command.params:
            yield _table(["Argument", "Meaning"], map(_option, command.params))


def _option(option: Any) -> list[str]:
    flags = ", ".join(flag for flag in (*option.opts, *option.secondary_opts) if flag.startswith("-"))
    meaning = [_literal(option.help or "")]
    if option.required and flags:
        meaning.append("Required.")
    elif option.default is not None and option.default is not False:
        meaning.append(f"Default: {'on' if option.default is True else option.default}.")
    if option.envvar:
        meaning.append(f"Or set `{option.envvar}`.")
    return [f"`{f'{flags} {option.metavar or str()}'.strip()}`", " ".join(meaning)]


def policies() -> Iterator[str]:
    in_order = sorted(catalogue(), key=lambda policy: JOBS.index(policy.job))
    for job, group in groupby(in_order, key=lambda policy: policy.job):
        yield f"### {job.capitalize()}"
        for policy in group:
            yield f"#### `{policy.name}`"
            facts = [f"`onebit.policies.{policy.__name__}`."] * (policy.__name__ in onebit.policies.__all__)
            yield " ".join([*facts, *["A full-label baseline."] * policy.full_label, _prose(policy)])
            rows = [
                [f"`{name}`", to_text(each.default), each.allowed, _literal(each.help)]
                for name, each in policy.parameters().items()
            ]
            if rows:
                yield _table(["Parameter", "Default", "Takes", "Meaning"], rows)


def _table(header: list[str], rows: Any) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _literal(text: str) -> str:
    """Formulas hold characters that Markdown would read as a table, a tag or emphasis, outside `code`."""
    escapes = str.maketrans({each: f"\\{each}" for each in "|<*_["})
    parts = (part if place % 2 else part.translate(escapes) for place, part in enumerate(text.split("`")))
    return "`".join(parts)


def filled(page: str) -> str:
    """The page with each `<!-- generated: NAME -->`, and the line under it, replaced by that part."""
    parts = {"python": python, "commands": commands, "policies": policies}
    return re.sub(r"<!-- generated: (\w+) -->\n.*", lambda mark: "\n\n".join(parts[mark[1]]()), page)

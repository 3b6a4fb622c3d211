"""Lists the names that the manual shows, a line each. Run it to add new ones to the list that tests pin."""

import dataclasses
import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import typer.main
from manual_reference import MADE_BY_USERS, PINNED, filled

from onebit.cli import app
from onebit.engine.parameters import OneOf
from onebit.engine.registry import catalogue
from onebit.policies import Policy
from onebit.service.web.docs import describe

ROOT = Path(__file__).resolve().parents[1]
MODULES = "onebit", "onebit.datasets", "onebit.envs", "onebit.extending", "onebit.pareto", "onebit.policies"


def surface() -> set[str]:
    return {*python_names(), *specs(), *commands(), *routes()}


def documented(lines: set[str]) -> set[str]:
    """The lines whose last name occurs in the manual."""
    pages = [page.read_text("utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/**/*.md"))]
    words = set(re.findall(r"[A-Za-z]\w*", " ".join(map(filled, pages))))
    return {line for line in lines if re.findall(r"[A-Za-z]\w*", line.partition(" at ")[0])[-1] in words}


def python_names() -> Iterator[str]:
    for module in map(import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            yield path
            if inspect.isfunction(value) or name in MADE_BY_USERS or module.__name__ == "onebit.envs":
                yield from arguments(path, value)
            if inspect.isclass(value) and module.__name__ != "onebit.extending":  # Policy has the hooks.
                yield from members(path, value)


def members(path: str, kind: type) -> Iterator[str]:
    if issubclass(kind, Exception):
        yield from (f"{path} is a {base.__name__}" for base in kind.__mro__[1:-3])
        return
    names = {*dir(kind), *inspect.get_annotations(kind)}
    if issubclass(kind, Policy) and kind is not Policy:
        names -= {*dir(kind.__base__), *inspect.get_annotations(Policy), *kind.parameters()}
        yield f"{path} is the {kind.job} policy {kind.name}"
    elif dataclasses.is_dataclass(kind):
        names |= {field.name for field in dataclasses.fields(kind)}
    for name in names:
        if not name.startswith("_"):
            yield f"{path}.{name}"
            if inspect.isfunction(member := getattr(kind, name, None)) or inspect.ismethod(member):
                yield from arguments(f"{path}.{name}", member)


def arguments(path: str, function: object) -> Iterator[str]:
    given = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for place, each in enumerate(given, 1):
        position = "" if each.kind is each.KEYWORD_ONLY else f" at {place}"
        yield f"{path}({each.name}{'' if each.default is each.empty else '='}){position}"


def specs() -> Iterator[str]:
    for policy in catalogue():
        yield f"{policy.job} {policy.name}"
        for name, parameter in policy.parameters().items():
            choices = parameter.domain.choices if isinstance(parameter.domain, OneOf) else [""]
            yield from (f"{policy.job} {policy.name}:{name}={choice}" for choice in choices)


def commands() -> Iterator[str]:
    root = typer.main.get_command(app)
    for name, command in [("", root), *root.commands.items()]:
        yield f"$ onebit {name}".strip()
        for each in command.params:
            flags = [flag for flag in (*each.opts, *each.secondary_opts) if flag.startswith("-")]
            yield from (" ".join(f"$ onebit {name} {flag}".split()) for flag in flags or [each.metavar])


def routes() -> Iterator[str]:
    described = describe(secured=False)
    for path, methods in described["paths"].items():
        yield from (f"HTTP {method.upper()} {path}" for method in methods)
    for schema in described["components"]["schemas"].values():
        yield from (f"HTTP field {field}" for field in schema.get("properties", ()))


if __name__ == "__main__":
    pinned = set(PINNED.read_text().splitlines()) if PINNED.exists() else set()
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned | documented(surface()))))

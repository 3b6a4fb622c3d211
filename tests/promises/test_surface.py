"""A program written against a release keeps working: no pinned name, argument, flag or route may go."""

import runpy
import tomllib
from pathlib import Path

import pytest

import onebit


@pytest.fixture(scope="module")
def surfaces():
    tools = Path(__file__).resolve().parents[2] / "tools"
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tools)
        tool = runpy.run_path(str(tools / "public_surface.py"))
    present = tool["surface"]()
    return set(tool["PINNED"].read_text().splitlines()), present, tool["documented"](present)


def test_nothing_public_has_gone_or_moved(surfaces):
    pinned, present, _ = surfaces
    assert sorted(pinned - present) == []


def test_all_that_the_manual_shows_is_pinned(surfaces):
    pinned, _, documented = surfaces
    assert sorted(documented - pinned) == [], "To keep these for good, run tools/public_surface.py"


def test_the_package_gives_its_version():
    project = tomllib.loads((Path(__file__).resolve().parents[2] / "pyproject.toml").read_text())["project"]
    assert onebit.__version__ == project["version"]

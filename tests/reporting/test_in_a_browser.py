"""Each report, in Chromium: the main result first, on a phone too, in the reader's theme."""

import dataclasses
import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import onebit

AWKWARD = "<img src=x onerror='window.injected=1'>" + "W" * 60
MAIN_RESULTS = {
    "simulation": "td.value",
    "sweep": ".best",
    "evaluation": ".said",
    "report": "td.count:not(:empty)",
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, draw = tmp_path_factory.mktemp("reports"), np.random.default_rng(0)
    digits = dataclasses.replace(onebit.read("digits"), name=AWKWARD)
    onebit.compare(digits, ["bpa:epsilon=0.2,C=0.01,variant=II"], seeds=2).report(folder / "simulation.html")
    onebit.sweep(digits, "bpa", {"epsilon": [0, 0.1]}, seeds=2).report(folder / "sweep.html")
    actions = draw.choice([AWKWARD, "other"], 500)
    log = {
        "action": actions,
        "reward": draw.random(500) < 0.3 + 0.4 * (actions == AWKWARD),
        "probability": 0.5,
    }
    pl.DataFrame(log).write_csv(folder / "log.csv")
    for command in (
        ["evaluate", "log.csv", "--policy", AWKWARD, "--policy", "uniform", "--report", "evaluation.html"],
        ["reproduce", "scalarizations", "--quick", "--out", "."],
    ):
        subprocess.run(
            [sys.executable, "-m", "onebit", *command], cwd=folder, check=True, capture_output=True
        )
    return folder


@pytest.mark.parametrize("width", [390, 1200])
@pytest.mark.parametrize("report", MAIN_RESULTS)
def test_the_main_result_is_on_the_first_screen_and_no_figure_is_off_its_side(browser, folder, report, width):
    browser.open((folder / f"{report}.html").as_uri(), width)
    assert 0 < browser.each(MAIN_RESULTS[report], "getBoundingClientRect().bottom")[0] < 800
    assert max(browser.each(".stacks td, .stacks th", "getBoundingClientRect().right")) <= width
    assert browser.value("document.documentElement.scrollWidth <= innerWidth")
    assert (browser.value("window.injected"), browser.each("img:not([src^=data])")) == (None, [])


@pytest.mark.parametrize("report", MAIN_RESULTS)
def test_a_report_follows_the_readers_theme(browser, folder, report):
    for theme in "light", "dark":
        browser.open((folder / f"{report}.html").as_uri(), theme=theme)
        assert browser.theme() == theme

"""The manual builds, its links hold and `examples` runs. cli/test_manual_examples.py runs the pages."""

import re
import runpy
import shutil
import subprocess
import sys

from manual import DOCS, ROOT


def test_the_readmes_links_lead_somewhere_and_to_every_page():
    links = re.findall(r"\]\((?!https?:)([^)#]+)#?([^)]*)", (ROOT / "README.md").read_text("utf-8"))
    for path, anchor in links:
        assert (ROOT / path).exists(), path
        if anchor:
            assert f"# {anchor.replace('-', ' ')}\n" in (ROOT / path).read_text("utf-8").lower(), anchor
    assert set(DOCS.rglob("*.md")) - {ROOT / path for path, _ in links} == set()


def test_the_site_has_the_generated_reference_and_a_broken_anchor_fails_it(tmp_path):
    for folder in "docs", "examples", "tools", "tests/promises":
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for page in "CHANGELOG.md", "CONTRIBUTING.md":
        shutil.copy(ROOT / page, tmp_path)
    with (tmp_path / "docs" / "index.md").open("a") as index:
        index.write("\n[Broken](tutorial.md#no-such-step)\n")
    done = subprocess.run(
        [sys.executable, tmp_path / "tools" / "build_manual.py"], capture_output=True, text=True
    )

    [only_warning] = done.stderr.splitlines()
    assert done.returncode == 1
    assert "no-such-step" in only_warning
    site = tmp_path / "build" / "manual"
    assert 'id="onebit.Classifier.choose"' in (site / "reference" / "python.html").read_text("utf-8")
    assert "--retention-days" in (site / "reference" / "commands.html").read_text("utf-8")
    assert "aggress" in (site / "searchindex.js").read_text("utf-8")  # From a parameter of `bpa`.


def test_pages_that_the_source_names_exist():
    files = (
        file for folder in ("src", "tests", "tools", "benchmarks") for file in (ROOT / folder).rglob("*.py")
    )
    named = {path for file in files for path in re.findall(r"\bdocs/[\w/-]+\.md", file.read_text("utf-8"))}
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_ticket_router_learns_takes_on_a_team_and_survives_a_restart(monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "examples")
    names = runpy.run_path(str(ROOT / "examples" / "route_tickets.py"))
    rates = [float(rate) for rate in re.findall(r"([\d.]+)% misrouted", capsys.readouterr().out)]
    assert len(rates) == 6
    assert max(rates[3:]) < 12 < rates[0]
    assert names["router"].predict({"text": "We found a leaked token"}) == "security"


def test_the_model_router_keeps_to_each_budget_and_beats_a_random_mix(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    routed = runpy.run_path(str(ROOT / "examples" / "route_models.py"))["main"]([])
    spent, right = routed[2]
    assert spent <= 1.02 * 0.321
    assert right > 0.745  # The best mix of the three at that cost gets 0.735.
    assert (tmp_path / "route_models.png").stat().st_size > 10_000

"""The examples, and the Python in the README and the manual, run as written."""

import re
import runpy
from pathlib import Path
from unittest.mock import patch

import pytest

from onebit.engine.registry import registered

ROOT = Path(__file__).resolve().parents[1]
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text()
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    with patch.dict(registered()):  # A page may define a policy.
        for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
            exec(compile(block, page.name, "exec"), names)
    assert "onebit" in names


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"


def test_the_policy_reference_is_what_the_declarations_give():
    tool = runpy.run_path(str(ROOT / "tools" / "policy_reference.py"))
    assert tool["PAGE"].read_text(encoding="utf-8") == tool["page"](), "Run: make docs"


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name}" not in readme] == []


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

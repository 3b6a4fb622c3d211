import base64
import dataclasses
import io
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import onebit
from onebit.datasets.coerce import as_dataset

AWKWARD = "<b>[/red]$x^$ 日本\x1b[2J:smile:"


@pytest.fixture
def awkward(blobs):
    """A comparison on data whose name and commonest label look like markup."""
    dataset = as_dataset((blobs[0], np.where(blobs[1] == "bee", AWKWARD, blobs[1])))
    return onebit.compare(dataclasses.replace(dataset, name=AWKWARD), ["bpa"], seeds=2)


def test_the_report_holds_the_table_and_four_figures_and_needs_nothing_else(blobs, tmp_path):
    comparison = onebit.compare(blobs, ["bpa:epsilon=0.2", "pa"], seeds=2)
    comparison.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")

    assert all(f">{rate:.1%}<" in page for rate in comparison.to_frame()["error_rate"])
    assert "pa *" in page
    assert re.findall("<figcaption>(.*)<", page) == ["Cumulative", "Window of 40 rounds"] * 2
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(addresses) == 4
    for address in addresses:
        svg = base64.b64decode(address.removeprefix("data:image/svg+xml;base64,"), validate=True)
        assert ElementTree.fromstring(svg).tag.endswith("svg")


def test_users_text_stays_text(awkward, tmp_path):
    assert str(awkward).count(r"<b>[/red]$x^$ 日本\x1b[2J:smile:") == 2
    awkward.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in page
    assert "<h1>&lt;b&gt;[/red]$x^$ 日本" in page
    awkward.plot().savefig(io.BytesIO(), format="svg")  # Bad mathtext would raise, and a missing glyph warn.


def test_a_report_that_cannot_be_written_says_why(blobs, tmp_path):
    with pytest.raises(onebit.InputError, match="there is no folder"):
        onebit.compare(blobs, ["bpa"], seeds=1, rounds=1).report(tmp_path / "absent" / "report.html")


def test_the_cumulative_curves_end_at_the_rates(blobs):
    result = onebit.simulate(blobs, "bpa:epsilon=0.2")
    played, _, greedy, _ = result.plot().axes
    assert played.lines[0].get_xydata()[-1] == pytest.approx([600, result.error_rate])
    assert greedy.lines[0].get_xydata()[-1] == pytest.approx([600, result.greedy_error_rate])

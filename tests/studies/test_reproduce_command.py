"""The frame, around studies that cost nothing."""

import base64
import json
import re
import socket
from dataclasses import replace
from pathlib import Path

import pytest

from onebit.datasets.named import NAMES
from onebit.studies import catalogue, running
from onebit.studies.drawing import Chart
from onebit.studies.study import Claim, Findings, Study, StudyTable

ODD = "<b>a|b</b> [red]"


def _count(context):
    rows = len(context.data["digits"])
    claims = [
        Claim(ODD, f"{rows} rows", rows == 1797),
        Claim("It has ten seeds.", f"{len(context.seeds)} seeds", len(context.seeds) == 10),
        Claim("It has more rows.", "No.", False, "A sample."),
    ]
    return Findings(claims, tables=[StudyTable("Counts", ["What", "Count"], [[ODD, str(rows)]])])


def _draw(context):
    chart = Chart("A line", "x", "y")
    chart.band([1, 2], [[1, 2], [2, 4]], "rising", 0)
    return Findings([Claim("It rises.", "It does.", True)], [chart])


COUNT = Study("count", "Nobody, Table 1", "Counting", "None.", _count, ["digits"], seeds=10)
DRAW = replace(COUNT, name="draw", run=_draw, data=())
BROKEN = replace(COUNT, name="broken", run=lambda context: 1 / 0)
HUNGRY = replace(COUNT, name="hungry", data=["letter"])


@pytest.fixture
def offer(monkeypatch, tmp_path):
    monkeypatch.setenv("ONEBIT_DATA", str(tmp_path))
    return lambda *studies: monkeypatch.setattr(catalogue, "STUDIES", studies)


def test_the_catalogue_is_listed_and_nothing_is_written(command):
    listed = json.loads(command("reproduce", "--list", "--json").out)
    names = [study["name"] for study in listed]
    assert len(set(names)) == len(names) == len(catalogue.STUDIES)
    assert {name for study in listed for name in study["data"]} <= set(NAMES)
    shown = command("reproduce", "--list").out
    assert all(name in shown for name in names)
    assert not list(Path().iterdir())


def test_a_misspelt_name_is_refused_before_anything_runs(command):
    status, out, err = command("reproduce", "pab-synsep", "bpa-leter")
    assert (status, out) == (2, "")
    assert err == "Error: There is no study called 'bpa-leter'. Did you mean 'bpa-letter'?\n"
    assert not list(Path().iterdir())


def test_results_go_to_standard_output_and_to_a_page_that_stands_alone(command, offer):
    offer(COUNT, DRAW)
    status, out, err = command("reproduce", "--out", "new/folder")
    assert status == 0
    assert "holds 3, does not hold 0, data differs 1" in out
    assert ODD in out
    assert "[2/2] draw" in err
    page = Path("new/folder/report.html").read_text()
    assert ODD not in page
    assert page.count("&lt;b&gt;a|b&lt;/b&gt;") == 2
    [image] = re.findall(r'src="(.*?)"', page)
    assert b"rising" in base64.b64decode(image.removeprefix("data:image/svg+xml;base64,"))
    assert re.findall(r'href="(.*?)"', page) == ["#count", "#draw"]
    assert "mean little" not in out + page
    rows = [line for line in Path("new/folder/verdicts.md").read_text().splitlines() if line[:1] == "|"]
    cells = [re.split(r"(?<!\\)\|", row)[1:-1] for row in rows[2:]]
    assert [len(row) for row in cells] == [4] * 4
    assert cells[2][2:] == [" No. A sample. ", " data differs "]


def test_a_quick_run_has_fewer_seeds_and_says_so_everywhere(command, offer):
    offer(COUNT)
    out = command("reproduce", "--quick").out
    assert "2 seeds" in out
    for text in (out, *(path.read_text() for path in Path("reproduction").iterdir())):
        assert "verdicts mean little" in text


def test_a_failing_study_costs_only_itself(command, offer):
    offer(BROKEN, HUNGRY, COUNT)
    status, out, err = command("reproduce", "--json")
    studies = json.loads(out)["studies"]
    assert status == 1
    assert [study["status"] for study in studies] == ["failed", "no data", "done"]
    assert [claim["verdict"] for claim in studies[2]["claims"]] == ["holds", "holds", "data differs"]
    assert "broken: failed. ZeroDivisionError" in err
    assert "ZeroDivisionError" in Path("reproduction/report.html").read_text()


@pytest.mark.parametrize(("names", "status"), [((), 0), (("hungry", "count"), 2)], ids=["all", "named"])
def test_missing_data_is_named_and_is_a_mistake_only_if_asked_for(command, offer, names, status):
    offer(HUNGRY, COUNT)
    outcome = command("reproduce", *names)
    assert outcome.status == status
    assert re.search(r"hungry: no data\. .*letter\.csv\.gz.*ONEBIT_DATA", outcome.err)
    assert "Studies run: 1 of 2" in outcome.out


def test_the_report_is_on_disk_before_the_next_study_starts(command, offer):
    def look(context):
        written = Path("reproduction/verdicts.md").read_text()
        return Findings([Claim("Kept.", "", "1797 rows" in written and "`look`: not reached" in written)])

    offer(COUNT, replace(DRAW, name="look", run=look))
    assert json.loads(command("reproduce", "--json").out)["studies"][1]["claims"][0]["verdict"] == "holds"


def test_a_folder_that_cannot_be_made_is_refused_at_once(command, offer):
    offer(BROKEN)
    Path("taken").touch()
    status, _, err = command("reproduce", "--out", "taken")
    assert status == 2
    assert err.startswith("Error: Cannot make the folder 'taken'")


def test_a_silent_host_is_given_up_on_and_asked_once(command, offer, monkeypatch):
    offer(HUNGRY, replace(HUNGRY, name="again"), COUNT)
    monkeypatch.delenv("ONEBIT_DATA")
    monkeypatch.setattr(running, "_SILENT_SECONDS", 0.05)
    asked = []
    with socket.create_server(("127.0.0.1", 0)) as silent:

        def fetch(**options):
            asked.append(options)
            with socket.create_connection(silent.getsockname()) as connection:
                assert connection.gettimeout(), "This would wait for ever."
                connection.recv(1)

        monkeypatch.setattr("sklearn.datasets.fetch_openml", fetch)
        status, out, err = command("reproduce")
    assert (status, len(asked)) == (0, 1)
    assert err.count("Could not download letter (timed out)") == 2
    assert "Studies run: 1 of 3" in out
    assert socket.getdefaulttimeout() is None

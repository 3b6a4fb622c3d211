import json
import signal
import subprocess
import sys
import time

import pytest

import onebit

BPA = "--policy", "bpa"


def test_json_has_the_librarys_results(command, pets):
    status, out, err = command(
        "sweep", pets, *BPA, "--grid", "C=0.1, inf,-1", "--json", "--report", "page.html"
    )
    report, found = json.loads(out), onebit.sweep(pets, "bpa", {"C": [0.1, "inf", -1]})
    assert (status, report["rows"], report["metric"], report["best"]) == (0, 90, "error_rate", found.best)
    assert [row["error_rate"] for row in report["results"]] == found.to_frame()["error_rate"].to_list()
    assert {row["parameters"]["C"] for row in report["results"]} == {0.1, "inf", None}
    assert "Warning: Left out bpa:C=-1. bpa: C must be" in err
    assert found.best in (pets.parent / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--grid", "epsilon"], "one parameter and its values"),
        (["--grid", "epsilon=0,C=1"], "one parameter and its values"),
        (["--grid", "C=1", "--grid", "C=2"], "twice"),
        (["--grid", "C=1", "--results", "pets.csv"], "not the results file"),
        (["--grid", "C=1", "--report", "pets.csv"], "overwrite the data"),
        (["--grid", "C=1", "--results", "a", "--report", "./a"], "overwrite the results"),
    ],
)
def test_a_mistake_gets_one_message(command, pets, arguments, message):
    before = pets.read_bytes()
    status, out, err = command("sweep", pets, "--label", "kind", *BPA, *arguments)
    assert (status, out, err.count("\n"), pets.read_bytes()) == (2, "", 1, before)
    assert message in err


def test_ctrl_c_says_how_to_resume(pets):
    results = pets.with_name("runs.jsonl")
    arguments = "sweep", pets, *BPA, "--grid", "C=1", "--rounds", str(10**12), "--results", results
    with subprocess.Popen(
        [sys.executable, "-m", "onebit", *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            while not results.exists() and process.poll() is None:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert "Run the same command again to resume" in process.communicate(timeout=30)[1]
            assert process.returncode == 130
        finally:
            process.kill()

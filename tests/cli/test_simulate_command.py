import json

import pytest

import onebit


def test_the_table_goes_to_standard_output_and_notes_to_standard_error(command, pets, tmp_path):
    status, out, err = command("simulate", pets, "--policy", "bpa", "--report", "pets.html")
    assert status == 0
    assert out.startswith("pets.csv: 90 rows, 2 features, 2 actions\n90 rounds, 5 seeds")
    assert max(map(len, out.splitlines())) <= 80
    assert "'kind'" in err
    assert "pets.html" in err
    assert "<h1>pets.csv</h1>" in (tmp_path / "pets.html").read_text(encoding="utf-8")


def test_json_gives_what_the_library_gives(command, pets):
    options = "--label age --policy bpa:epsilon=0.3 --seeds 1 --rounds 500 --no-shuffle --no-scale --json"
    printed = json.loads(command("simulate", pets, *options.split()).out)
    expected = onebit.simulate(
        onebit.read(pets, "age"), "bpa:epsilon=0.3", rounds=500, shuffle=False, scale=False
    )

    [result] = printed.pop("results")
    assert printed.pop("best_constant")["error_rate"] == pytest.approx(1 - 13 / 90)
    assert printed == {"rows": 90, "features": 2, "actions": 7, "rounds": 500, "seeds": 1}
    assert result["policy"] == "bpa:epsilon=0.3"
    assert result["error_rate"] == expected.error_rate
    assert result["greedy_error_rate"] == expected.greedy_error_rate
    assert result["error_rate_low"] is None
    assert result["rounds_per_second"] > 0


def test_with_no_policy_auto_and_the_baselines_run_even_on_wide_data(command, tmp_path):
    (tmp_path / "wide.svm").write_text("0 1:1 50000:1\n1 2:1\n" * 20)
    results = json.loads(command("simulate", "wide.svm", "--seeds", 1, "--json").out)["results"]
    assert [result["policy"] for result in results] == ["auto", "bpa", "banditron", "pa"]


def test_multilabel_json_has_the_metrics_of_both_sets_and_of_the_best_constant(command, shared_data):
    options = ["--label", "y_*", "--policy", "bpas", "--seeds", 1, "--json"]
    printed = json.loads(command("simulate", shared_data / "yeast.csv.gz", *options).out)
    expected = onebit.simulate(shared_data / "yeast.csv.gz", "bpas")
    assert (printed["rows"], printed["features"], printed["actions"]) == (2417, 103, 14)
    for metric in ("precision", "recall", "f1", "one_error", "hamming_loss", "cardinality"):
        for name in (metric, f"played_{metric}"):
            assert printed["results"][0][name] == pytest.approx(getattr(expected, name))
    assert printed["best_constant"]["one_error"] == pytest.approx(0.249, abs=5e-4)
    assert printed["best_constant"]["hamming_loss"] == pytest.approx(0.232, abs=5e-4)


def test_the_tag_separator_decides_the_job(command, tmp_path):
    (tmp_path / "tags.csv").write_text("x,label\n1,a\n2,b\n3,a|b\n")
    assert "data is multilabel" in command("simulate", "tags.csv", "--policy", "bpa").err
    assert command("simulate", "tags.csv", "--policy", "bpa", "--tag-separator", "none").status == 0


def test_learns_letter(command, shared_data):
    printed = json.loads(command("simulate", shared_data / "letter.csv.gz", "--policy", "bpa", "--json").out)
    assert (printed["rows"], printed["features"], printed["actions"]) == (20_000, 16, 26)
    assert printed["results"][0]["error_rate_high"] < 0.6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "absent.csv"),
        ("pets.csv --label knid", "Did you mean 'kind'?"),
        ("pets.csv --policy bandit", "Did you mean 'banditron'?"),
        ("pets.csv --policy bpa:epsilon=2", "epsilon must be"),
        ("pets.csv --seeds 0", "seeds must be"),
        ("pets.csv --seeds many", "--seeds"),
        ("pets.csv --rounds -1", "rounds must be"),
        ("pets.csv --polcy bpa", "--policy"),
        ("pets.csv --report pets.csv", "overwrite the data"),
        # The data is absent too: the report's path is refused before anything is read.
        ("absent.csv --report absent/report.html", "there is no folder"),
        ("absent.csv --report .", "Cannot write"),
    ],
)
def test_a_mistake_gets_one_message_and_status_2(command, pets, arguments, message):
    status, out, err = command("simulate", *arguments.split())
    assert (status, out) == (2, "")
    assert err.count("Error:") == 1
    assert message in err


def test_a_failed_run_leaves_no_report_and_keeps_an_old_one(command, tmp_path):
    (tmp_path / "old.html").write_text("old")
    for report in ("old.html", "new.html"):
        assert command("simulate", "absent.csv", "--report", report).status == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.html": "old"}


def test_notes_cannot_command_the_terminal(command, pets):
    err = command("simulate", pets, "--policy", "bpa", "--seeds", 1, "--report", "[red]\x1b[2J.html").err
    assert r"Wrote [red]\x1b[2J.html" in err

import datetime
import json
import os
from pathlib import Path

import polars as pl
import pytest

HEADER = "model,zip,score,cost,size\n"
BEST = '"[bold]big, new",007,0.90,20,1e3\nsmall,010,0.80,5,2\n'
GOALS = "--max", "score", "--min", "cost"


@pytest.fixture
def front(command):
    def run(text, *options, name="t.csv"):
        if text is not None:
            Path(name).write_text(text, encoding="utf-8")
        return command("front", name, *options)

    return run


@pytest.fixture
def models(front):
    return lambda *options: front(HEADER + BEST + "old,020,0.75,10,3\n", *GOALS, *options)


def test_rows_are_printed_and_written_as_they_came(models):
    status, out, err = models("--out", "best.csv")
    assert (status, err) == (0, "Wrote best.csv\n")
    assert out.splitlines() == [
        "t.csv: 2 of 3 on the Pareto front (max score, min cost)",
        "",
        "model           zip  score  cost  size",
        "[bold]big, new  007   0.90    20   1e3",
        "small           010   0.80     5     2",
    ]
    assert Path("best.csv").read_text() == HEADER + BEST


@pytest.mark.parametrize("first", ['a,"two\nlines",1.50,2\n', "a,b,1.50,2.0\n"], ids=["quoted", "plain"])
def test_numbers_keep_their_spelling(front, first):
    text = "name,note,score,cost\n" + first + "c,d,1.250,1\n"
    front(text + "e,f,0,9\n", *GOALS, "--out", "best.csv")
    assert Path("best.csv").read_text() == text


@pytest.mark.skipif(not Path("/dev/fd").exists(), reason="No path names a pipe here.")
def test_a_pipe(front):
    reading, writing = os.pipe()
    os.write(writing, (HEADER + BEST).encode())
    os.close(writing)
    result = front(None, *GOALS, name=f"/dev/fd/{reading}")
    os.close(reading)
    assert "0.90" in result.out


def test_summary_rows_are_not_on_the_front(front):
    text = "model,score,cost\na,1,10\nb,3,30\nc,2,50\n\nAverage,2,30\nMax,3,50\nMin,1,10\n"
    result = front(text, "--max", "score", "--max", "cost", "--json")
    assert [row["model"] for row in json.loads(result.out)["front"]] == ["b", "c"]
    assert "Left out 3 summary rows below the data (first: t.csv, line 6" in result.err


def test_json(models):
    result = json.loads(models("--json").out)
    assert result.pop("front")[1] == {"model": "small", "zip": "010", "score": 0.8, "cost": 5, "size": 2}
    goals = {"score": "max", "cost": "min"}
    assert result == {"rows": 3, "objectives": goals, "epsilon": None, "indices": [0, 1]}


@pytest.mark.parametrize(("epsilon", "kept"), [("0.01", 2), ("0.1", 3), ("cost=4", 2), ("Cost=5", 3)])
def test_epsilon(models, epsilon, kept):
    assert len(json.loads(models("--epsilon", epsilon, "--json").out)["front"]) == kept


@pytest.mark.parametrize("name", ["o.tsv", "o.parquet", "o.jsonl", "o.json"])
def test_what_is_written_reads_back(models, front, name):
    first = json.loads(models("--json", "--out", name).out)
    assert json.loads(front(None, *GOALS, "--json", name=name).out)["front"] == first["front"]


def test_decimal_commas_and_units(front):
    text = "score;cost;other;size\n1.250;3 €;0,5;1.500\n900;2 €;1,5;7\n"
    result = front(text + "2;4 €;2,5;8\n", *GOALS, "--json", "--out", "o.csv")
    assert json.loads(result.out)["indices"] == [0, 1]
    assert [row["score"] for row in json.loads(result.out)["front"]] == [1250, 900]
    assert json.loads(result.out)["front"][0]["size"] == "1.500"
    assert Path("o.csv").read_text(encoding="utf-8") == text


def test_other_columns_may_hold_anything(front, command):
    day = datetime.date(2024, 1, 31)
    cells = {"score": ["1"], "cost": [2], "*": ["=1+1\x1b[2J"], "l": [[1]], "day": [day], "x": [float("inf")]}
    pl.DataFrame(cells).write_parquet("t.parquet")
    assert "\x1b" not in front(None, *GOALS, "--out", "o.csv", name="t.parquet").out
    assert Path("o.csv").read_text().splitlines()[1] == "1,2,'=1+1\x1b[2J,[1],2024-01-31,inf"
    assert json.loads(front(None, *GOALS, "--json", name="t.parquet").out)["front"][0]["x"] is None


def test_a_plot_takes_any_column_name(front):
    result = front("$\\bad{$,速度\n1,2\n2,1\n", "--max", "$\\bad{$", "--max", "速度", "--plot", "p.png")
    assert result.status == 0
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "fast", "inf", "3 s"])
def test_a_bad_cell_is_named(front, cell):
    unit = " ms" if cell == "3 s" else ""
    status, out, err = front(f"score,cost\n1,2{unit}\n2,{cell}\n3,4{unit}\n4,5{unit}\n", *GOALS)
    assert (status, out) == (2, "")
    assert f"t.csv, line 3, column 'cost': {repr(cell) if cell else 'the cell is empty'}" in err
    assert "missing" not in err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--max", "sise"], "no column 'sise'. Did you mean 'size'?"),
        (["--max", "size,zip"], "Repeat the option"),
        (["--max", "model"], "line 2, column 'model'"),
        (["--max", "COST"], "named twice"),
        (["--epsilon", "-1"], "0 or more"),
        (["--epsilon", "nan"], "0 or more"),
        (["--epsilon", "cots=1"], "Did you mean 'cost'?"),
        (["--epsilon", "1", "--epsilon", "2"], "twice"),
        (["--out", "t.csv"], "overwrite t.csv"),
        (["--out", "o.xlsx"], "must end in"),
        (["--out", "no/o.csv"], "no folder"),
        (["--out", "o.csv", "--plot", "p.txt"], "must end in"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_mistakes(models, options, message):
    status, out, err = models(*options)
    assert (status, out) == (2, "")
    assert message in err
    assert [path.name for path in Path().iterdir()] == ["t.csv"]


def test_no_objectives_or_no_rows(front):
    assert "--max" in front(HEADER + BEST).err
    assert "no rows" in front(HEADER, *GOALS).err


def test_the_sorting_networks(command, shared_data):
    result = command(
        "front", shared_data / "pareto/snw.csv", "--max", "throughput", "--min", "area", "--json"
    )
    assert len(json.loads(result.out)["front"]) == 26


def test_objectives_may_be_yes_or_no_and_durations(front):
    rows = "name,passed,took\nslow,Yes,0:01:30\nquick,no,0:00:05\nworst,no,1:00:00\nlate,yes,0:02:00\n"
    assert json.loads(front(rows, "--max", "passed", "--min", "took", "--json").out)["indices"] == [0, 1]

"""`onebit train` and `onebit predict`, against the same work done row by row in Python."""

import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from inspection import scores

import onebit


@pytest.fixture
def model(command, pets):
    assert command("train", pets, "--out", "pets.onebit", "--policy", "bpa").status == 0
    return onebit.load("pets.onebit")


def predicted(command, *arguments):
    outcome = command("predict", *arguments, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)["predictions"]


def test_training_is_teaching_each_row_once(model, pets):
    twin, rows = onebit.Classifier(["cat", "dog"], policy="bpa", seed=0), pl.read_csv(pets).to_dicts()
    for at in np.random.default_rng(0).permutation(len(rows)):
        twin.teach(rows[at], rows[at].pop("kind"))
    assert np.array_equal(scores(model, rows), scores(twin, rows))


@pytest.mark.parametrize("columns", [["weight", "age", "kind"], ["age", "weight"], ["weight"]], ids="-".join)
def test_predictions_are_those_of_python(command, model, pets, columns):
    (table := pl.read_csv(pets).select(columns)).write_csv("rows.csv")
    expected = [model.predict(row) for row in table.to_dicts()]
    outcome = command("predict", "pets.onebit", "rows.csv")
    assert outcome.out.split() == ["prediction", *expected]
    assert len(set(expected)) == 2
    assert ("lacks 'age'" in outcome.err) == ("age" not in columns)
    command("predict", "pets.onebit", "rows.csv", "--out", "answers.csv")
    assert Path("answers.csv").read_text() == outcome.out


def test_a_column_is_read_as_it_was_in_training_and_formulas_stay_text(command):
    Path("sizes.csv").write_text("size,label\n" + "8,=small\n10,mid\nXL,big\nXXL,big\nL,big\n" * 20)
    command("train", "sizes.csv", "--out", "m", "--policy", "bpa")
    Path("rows.csv").write_text("Size\n8\n10\n")
    assert predicted(command, "m", "rows.csv") == ["=small", "mid"]
    assert command("predict", "m", "rows.csv").out == "prediction\n'=small\nmid\n"


def test_sparse_arff_with_unknown_labels_gets_one_prediction_a_row(command):
    header = "@relation r\n@attribute x real\n@attribute y real\n@attribute class {a,b}\n@data\n"
    Path("train.arff").write_text(header + "{0 1}\n{1 1, 2 b}\n" * 20)
    command("train", "train.arff", "--out", "m", "--policy", "bpa")
    for first in "?", "b":
        Path("test.arff").write_text(header + f"{{1 1, 2 {first}}}\n{{0 1, 2 ?}}\n{{1 1, 2 ?}}\n")
        assert predicted(command, "m", "test.arff") == ["b", "a", "b"]


def test_a_tagger_is_taught_its_sets(command):
    Path("tags.csv").write_text("text,y_a,y_b\n" + "red,1,0\nblue,0,1\nred blue,1,1\n" * 30)
    command("train", "tags.csv", "--label", "y_*", "--out", "m", "--policy", "bpas")
    answers = predicted(command, "m", "tags.csv")[:3]
    assert answers == [list(onebit.load("m").predict({"text": text})) for text in ("red", "blue", "red blue")]
    assert list(map(len, answers)) == [1, 1, 2]


def test_a_sparse_file_may_have_another_width_and_dummy_labels(command):
    Path("train.svm").write_text("1 1:1\n2 2:1 3:1\n" * 20)
    command("train", "train.svm", "--out", "m", "--policy", "bpa")
    for text in "0 2:1\n0 1:1\n", "0 2:1 9:1\n0 1:1\n":
        Path("rows.svm").write_text(text)
        assert predicted(command, "m", "rows.svm") == [2, 1]


@pytest.mark.parametrize("reward", ["reward", "won"])
def test_a_log_goes_through_learn_from(command, reward):
    rows = "red,a,1,0.5\nred,b,0,0.5\nblue,a,0,0.5\nblue,b,1,0.5\n" * 10
    Path("log.csv").write_text(f"colour,action,{reward},probability\n{rows}")
    options = ["--reward", "won"] if reward == "won" else []
    outcome = command("train", "log.csv", "--out", "m", "--policy", "banditron", "--json", *options)
    assert "for a log" in outcome.err
    assert json.loads(outcome.out)["rows"] == 40
    assert predicted(command, "m", "log.csv") == ["a", "a", "b", "b"] * 10


def test_a_log_with_no_probabilities_trains_but_cannot_be_evaluated(command):
    Path("log.csv").write_text("segment,action,reward\n" + "red,a,1\nred,b,0\nblue,a,0\nblue,b,1\n" * 30)
    assert json.loads(command("train", "log.csv", "--out", "m", "--json").out)["rows"] == 120
    assert predicted(command, "m", "log.csv") == ["a", "a", "b", "b"] * 30
    assert "Evaluation needs the chance" in " ".join(command("evaluate", "log.csv").err.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train pets.csv --out ./pets.csv", "would overwrite"),
        ("train pets.csv --out nowhere/m", "no folder"),
        ("train pets.csv --out m --label kind --reward age", "one kind"),
        ("train bare.csv --out m --policy exp3", "no column 'probability'"),
        ("predict pets.onebit bare.csv", "shares no column"),
        ("predict pets.onebit pets.csv --out pets.csv", "would overwrite"),
        ("predict pets.onebit pets.csv --out pets.onebit", "would overwrite"),
        ("predict pets.onebit pets.csv --out a.xlsx", "must end in"),
        ("predict absent pets.csv", "no model file"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(command, model, arguments, message):
    Path("bare.csv").write_text("x,action,reward\n1,a,1\n2,b,0\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = command(*arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("twin", ["Cat", "cat."])
def test_training_notes_labels_that_nearly_match(command, pets, twin):
    pets.write_text(pets.read_text().replace("cat", twin, 1))
    outcome = command("train", pets, "--out", "pets.onebit", "--policy", "bpa")
    assert f"'{twin}'" in outcome.err
    assert "taken as two classes" in outcome.err


def test_a_row_of_units_is_neither_learned_nor_answered(command, model, pets):
    expected = predicted(command, "pets.onebit", pets)
    pets.write_text(pets.read_text().replace("\n", "\nkg,-,-\n", 1))
    assert command("train", pets, "--out", "again.onebit", "--policy", "bpa").status == 0
    assert pickle.dumps(onebit.load("again.onebit")) == pickle.dumps(model)
    assert predicted(command, "pets.onebit", pets) == expected

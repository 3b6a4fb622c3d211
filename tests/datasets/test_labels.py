import numpy as np
import pytest

from onebit import InputError
from onebit.datasets import read
from onebit.datasets.coerce import as_dataset
from onebit.limits import MAX_ACTIONS


def table(labels):
    return "x,label\n" + "".join(f"{row},{label}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["10", "2.0", "+2", "1e1", "-1"], [10, 2, 2, 10, -1]),
        (["9007199254740993", "9007199254740992"], [9007199254740993, 9007199254740992]),
        ([" a", "a ", "b"], ["a", "a", "b"]),
        (["007", "7", "120"], ["007", "7", "120"]),
        (["1.0", "1", "other"], ["1", "1", "other"]),
        (["0.5", "1.0"] * 2, ["0.5", "1"] * 2),
        (["TRUE", "true", "False"], ["true", "true", "false"]),
        (["NA", "EU"], ["NA", "EU"]),
        (["None", "mild"], ["None", "mild"]),
    ],
)
def test_labels_take_one_spelling(write, written, meant):
    data = read(write(table(written)))
    assert data.actions == tuple(sorted(set(meant)))
    assert [data.actions[code] for code in data.labels] == meant
    assert {type(action) for action in data.actions} == {type(meant[0])}


def test_rows_with_no_label_are_left_out_with_a_warning(write, notes):
    data = read(write(table(["a", "", "?", "b", "NA"])))
    assert data.contexts["x"].to_list() == [0, 3]
    assert notes.records[-1].levelname == "WARNING"
    assert "3 rows with no label" in notes.text
    assert "line 3" in notes.text


@pytest.mark.parametrize(
    ("content", "label", "message"),
    [
        (table(["a", "a"]), None, "are all 'a'"),
        (table(["", "?"]), None, "are all missing"),
        (table([f"user{row}" for row in range(50)]), None, "look like ids"),
        (table([row / 7 for row in range(50)] * 5), None, "continuous measure"),
        (table("ab"), "lable", "Did you mean 'label'"),
        (table("ab"), "*", "every"),
        ("x,y1,y2\n1,0,1\n2,1,2\n", "y*", "line 3, column 'y2': 2 is not 0 or 1"),
        ("x,y_a,y_b,y_c\n1,0,1,\n2,1,0,\n", None, "column 'y_c' is empty"),
    ],
    ids=range(8),
)
def test_columns_that_are_neither_classes_nor_tags_are_refused(write, content, label, message):
    with pytest.raises(InputError, match=message):
        read(write(content), label)


def test_too_many_actions():
    labels = np.arange(MAX_ACTIONS + 1).repeat(2)
    with pytest.raises(InputError, match="limit is 100,000 actions"):
        as_dataset((np.zeros((len(labels), 1)), labels))


@pytest.mark.parametrize(
    ("header", "label", "taken", "note"),
    [
        ("Target,CLASS ,z", None, "CLASS", "because of its name"),
        ("x,y,z", None, "z", "last column"),
        ("x,Team Name,label", "team name", "Team Name", ""),
        ("x,X,z", "X", "X", ""),
    ],
)
def test_choice_of_label_column(write, notes, header, label, taken, note):
    data = read(write(f"{header}\n1,2,3\n4,5,6\n"), label)
    assert data.label == taken
    assert taken not in data.contexts.columns
    assert note in notes.text


@pytest.mark.parametrize(("header", "noted"), [("x,label", False), ("Class,label", True), ("x,target", True)])
def test_a_column_called_label_needs_no_note_unless_it_has_a_rival(write, notes, header, noted):
    read(write(f"{header}\n1,2\n3,4\n"))
    assert ("Took column" in notes.text) == noted


def test_leaving_out_row_numbers_is_no_warning(write, notes):
    read(write(",x,label\n0,5,a\n1,3,b\n2,8,a\n3,1,b\n"))
    assert [note.levelname for note in notes.records if "numbers the rows" in note.message] == ["INFO"]


def test_labels_that_differ_in_case_are_pointed_out(write, notes):
    assert len(read(write(table(["Bugs", "bugs"]))).actions) == 2
    assert "two classes" in notes.text

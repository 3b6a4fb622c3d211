import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import load_svmlight_file

from onebit import InputError
from onebit.datasets import read
from onebit.datasets.coerce import as_dataset

SETS = [["a", "b"], ["b"], [], ["a", "c"], ["c"]]
MARKS = np.array([[tag in tags for tag in "abc"] for tags in SETS])
X = np.arange(5.0)[:, None]
ARFF = "@relation 'r{}'\n" + "".join(f"@attribute {name} {{{{0,1}}}}\n" for name in "abcd") + "@data\n"


def sets(data):
    assert data.multilabel
    assert data.labels.has_canonical_format
    return [[data.actions[tag] for tag in np.flatnonzero(row)] for row in data.labels.toarray()]


def column(cells):
    return pl.DataFrame({"x": range(len(cells)), "tags": cells}).write_csv()


@pytest.mark.parametrize("join", ["|".join, "; ".join, ", ".join, str, json.dumps, np.array, set])
def test_tags_in_one_column(write, notes, join):
    assert sets(read(write(column([str(join(tags)) for tags in SETS])))) == SETS
    assert "taken as several tags. For one class a row, give --tag-separator none" in notes.text
    assert "1 row with no tags" in notes.text


@pytest.mark.parametrize(
    "classes",
    [["Salem, OR", "Portland, OR", "Portland, ME"], ["Bug", "Bug, other", "Sale"], ["1", "1,5", "5"]],
)
def test_classes_that_hold_commas_stay_whole_unless_told(write, notes, classes):
    path = write(column(classes))
    assert read(path).actions == tuple(sorted(classes))
    assert "taken as one class. For several tags, give --tag-separator ','" in notes.text
    assert read(path, tag_separator=",").multilabel


def test_the_separator_can_be_chosen_or_switched_off(write):
    assert read(write(column(["a", "b", "a|b"])), tag_separator="none").actions == ("a", "a|b", "b")
    assert sets(read(write(column(["10  2 2", "2"])), tag_separator=" ")) == [[2, 10], [2]]
    with pytest.raises(InputError, match="tag separator must be"):
        read("digits", tag_separator="")


def test_unknown_tags_are_not_no_tags(write, notes):
    assert sets(read(write(column(["a|b", "?", "-", "b"])))) == [["a", "b"], [], ["b"]]
    assert sets(read(write("x,p,q\n1,1,0\n2,,1\n3,0,1\n"), ["p", "q"])) == [["p"], ["q"]]
    assert notes.text.count("Left out 1 row with no label") == 2


def test_lists_in_json_and_parquet(write, tmp_path):
    frame = pl.DataFrame({"x": X[:, 0], "tags": SETS})
    frame.write_parquet(tmp_path / "data.parquet")
    assert sets(read(tmp_path / "data.parquet")) == sets(read(write(frame.write_ndjson(), "a.jsonl"))) == SETS


@pytest.mark.parametrize("label", ["Y_*", ["y_c", "y_a", "y_b"], None])
@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("1.0", "-1"), ("TRUE", "False"), ("x", ""), ("x", "-")])
def test_a_column_for_each_tag(write, label, yes, no):
    rows = "".join(f"{row},{','.join(np.where(marks, yes, no))}\n" for row, marks in enumerate(MARKS))
    data = read(write("x,y_a,y_b,y_c\n" + rows), label)
    assert sets(data) == [[f"y_{tag}" for tag in tags] for tags in SETS]
    assert data.contexts.columns == ["x"]


@pytest.mark.parametrize("form", [np.array, sparse.csc_matrix, sparse.coo_array, np.ndarray.tolist])
@pytest.mark.parametrize("marks", [MARKS, MARKS.astype(int), 2.0 * MARKS - 1])
def test_a_matrix_of_tags(form, marks):
    assert sets(as_dataset((X, form(marks)))) == [[0, 1], [1], [], [0, 2], [2]]


@pytest.mark.parametrize(
    "tags",
    [SETS, list(map(set, SETS)), pd.Series(SETS), pl.Series(SETS), pd.DataFrame(MARKS, columns=[*"abc"])],
)
def test_tags_by_name_in_memory(tags):
    assert sets(as_dataset((X, tags))) == SETS


def test_libsvm_agrees_with_scikit_learn(shared_data):
    path = shared_data / "formats/rcv1_multilabel_200.svm"
    data, (contexts, tags) = read(path), load_svmlight_file(path, multilabel=True)
    assert (data.contexts != contexts).nnz == 0
    assert sets(data) == list(map(list, tags))


def test_libsvm_rows_may_lack_tags_or_features(write):
    assert sets(read(write("2,1\n3,1 1:1\n 2:1\n", "data"))) == [[1, 2], [1, 3], []]


def test_mulans_xml_wins_over_a_stale_option(shared_data, write):
    path = shared_data / "formats/medical.arff"
    data = read(path)
    assert (data.contexts.shape, data.labels.shape, data.labels.nnz) == ((978, 1449), (978, 45), 1218)
    assert sets(data) == sets(read(write(path.read_bytes(), "alone.arff"), "Class-*"))
    with pytest.raises(InputError, match=r"rearranged after -C 45.*alone\.xml"):
        read(write(path.read_bytes(), "alone.arff"))


@pytest.mark.parametrize("rows", ["1,1,0,1\n0,1,1,0\n", "{0 1,1 1,3 1}\n{1 1,2 1}\n"])
def test_arff_labels_by_option_or_by_listing(write, rows):
    assert sets(read(write(ARFF.format(": -C 2") + rows, "a.arff"))) == [["a", "b"], ["b"]]
    assert sets(read(write(ARFF.format(": -C -2") + rows, "a.arff"))) == [["d"], ["c"]]
    path = write(ARFF.format("") + rows, "b-train.arff")
    write('<labels><label name="d"><label name="b"/></label></labels>', "b.xml")
    assert sets(read(path)) == [["b", "d"], ["b"]]
    for listing, message in (("<labels><label", "damaged"), ('<labels><label name="z"/></labels>', "'z'")):
        write(listing, "b.xml")
        with pytest.raises(InputError, match=f"b.xml.*{message}"):
            read(path)


@pytest.mark.parametrize("name", ["rcv1_raw_cb_small.vw", "cb_load.dat", "cb_test.ldf"])
def test_vowpal_wabbit_files_are_refused(shared_data, write, name):
    with pytest.raises(InputError, match=r"Vowpal Wabbit.*'onebit evaluate' or 'onebit train'"):
        read(write((shared_data / "formats" / name).read_bytes(), "data.txt"))


@pytest.mark.parametrize(
    "text", ["n | label\n1 | a b\n2 | c d\n", "1|a b|c\n2|d e|f\n", "1 | 2 | 3\n4 | 6 | 5\n"]
)
def test_tables_with_bars_are_not(write, text):
    assert len(read(write(text))) == 2


def table_3_1():
    return as_dataset((X[:4], [{1, 4}, {2, 3, 4}, {1, 3}, {2, 4}]))


def examples(data):
    assert not data.multilabel
    rows = data.contexts if isinstance(data.contexts, np.ndarray) else data.contexts.to_numpy()
    return [(int(row), data.actions[code]) for row, code in zip(rows[:, 0], data.labels, strict=True)]


def test_copy():
    plain, weighted = (table_3_1().to_multiclass(how) for how in ("copy", "weighted-copy"))
    copies = [(0, 1), (0, 4), (1, 2), (1, 3), (1, 4), (2, 1), (2, 3), (3, 2), (3, 4)]
    assert examples(plain) == examples(weighted) == copies
    assert plain.weights is None
    assert weighted.weights == pytest.approx([1 / 2] * 2 + [1 / 3] * 3 + [1 / 2] * 4)


def test_select():
    assert examples(table_3_1().to_multiclass("most-frequent")) == [(0, 4), (1, 4), (2, 1), (3, 4)]
    assert examples(table_3_1().to_multiclass("least-frequent")) == [(0, 1), (1, 2), (2, 1), (3, 2)]
    data = as_dataset((np.zeros((3000, 1)), [["a", "b", "c"]] * 3000))
    first, again, other = (data.to_multiclass("random", seed=seed).labels for seed in (0, 0, 1))
    assert first.tolist() == again.tolist() != other.tolist()
    assert np.bincount(first) == pytest.approx([1000] * 3, abs=100)


def test_ignore():
    data = as_dataset(pl.DataFrame({"x": X[:, 0], "tags": SETS})).to_multiclass("ignore")
    assert (examples(data), data.actions) == ([(1, "b"), (4, "c")], ("b", "c"))


def test_transformations_that_cannot_be_made():
    with pytest.raises(InputError, match="fewer than two classes"):
        table_3_1().to_multiclass("ignore")
    with pytest.raises(InputError, match="Did you mean 'copy'"):
        table_3_1().to_multiclass("copi")
    with pytest.raises(InputError, match="already"):
        table_3_1().to_multiclass("copy").to_multiclass("copy")

import datetime
import pickle
import subprocess
import sys
import weakref

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from onebit import InputError
from onebit.datasets.coerce import as_dataset

X = np.array([[1.0, 0], [0, 2], [3, 4]])
Y = ["b", "a", "b"]


@pytest.mark.parametrize(
    "rows",
    [X, X.tolist(), list(X), np.asfortranarray(X), X.astype(np.int8), X.astype(object), np.ma.array(X)],
)
def test_numeric_rows_become_one_kind_of_array(rows):
    contexts = as_dataset((rows, Y)).contexts
    assert (type(contexts), contexts.dtype, contexts.flags.c_contiguous) == (np.ndarray, np.float64, True)
    np.testing.assert_array_equal(contexts, X)


@pytest.mark.parametrize(
    ("labels", "actions"),
    [
        *((kind(Y), ("a", "b")) for kind in (list, np.array, pd.Series, pd.Categorical, pl.Series)),
        (np.array([b"no", b"maybe", b"no"]), ("maybe", "no")),
        (np.array([[7], [3], [7]], np.uint8), (3, 7)),
        (np.array([10**12, -1, 10**12]), (-1, 10**12)),
        (np.array([10.0, 2.0, 10.0]), (2, 10)),
        (np.array([True, False, True]), (0, 1)),
        (["10", 2, 10.0], (2, 10)),
    ],
)
def test_labels_become_sorted_python_values(labels, actions):
    data = as_dataset((X, labels))
    assert (data.actions, data.labels.tolist(), data.labels.dtype) == (actions, [1, 0, 1], np.int32)
    assert {type(action) for action in data.actions} == {type(actions[0])}


@pytest.mark.parametrize(
    "labels", [[1, None, 2], np.array([1, np.nan, 2]), pd.Series(["a", None, "b"], dtype="string")]
)
def test_rows_with_no_label_are_left_out(labels):
    np.testing.assert_array_equal(as_dataset((X, labels)).contexts, X[[0, 2]])


@pytest.mark.parametrize("form", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
def test_any_sparse_matrix_becomes_csr(form):
    contexts = as_dataset((sparse.csr_matrix(X.astype(np.float32)).asformat(form), Y)).contexts
    assert (type(contexts), contexts.dtype, contexts.indices.dtype) == (
        sparse.csr_array,
        np.float64,
        np.int32,
    )
    np.testing.assert_array_equal(contexts.toarray(), X)


def test_untidy_sparse_rows_are_mended_in_a_copy():
    indices, starts = np.array([1, 0, 1], np.int32), np.array([0, 3, 3, 3], np.int32)
    untidy = sparse.csr_array((np.array([1.0, 2, 4]), indices, starts), shape=(3, 2))
    before = pickle.dumps(untidy)
    contexts = as_dataset((untidy, Y)).contexts
    assert (contexts.indices.tolist(), contexts.data.tolist()) == ([0, 1], [2, 5])
    assert pickle.dumps(untidy) == before


def test_tidy_input_is_not_copied():
    rows = sparse.csr_array(X)
    assert np.shares_memory(as_dataset((rows, Y)).contexts.data, rows.data)
    assert np.shares_memory(as_dataset((X, Y)).contexts, X)


def test_a_dataset_passes_through():
    data = as_dataset((X, Y))
    assert as_dataset(data) is weakref.ref(data)()
    assert repr(data) == "<Dataset 'data': 3 rows, 2 features, 2 actions>"


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["one", None, "3"], {"text": ["one", None, "3"]}),
        ([{"a": 1}, {"b": "x"}, {"a": np.nan}], {"a": [1, None, None], "b": [None, "x", None]}),
        ([[1, "x"], [None, "y"], [3, np.nan]], {"column_1": [1, None, 3], "column_2": ["x", "y", None]}),
        (pl.DataFrame({"label": [1, 2, 3]}), {"label": [1, 2, 3]}),
    ],
)
def test_other_rows_become_a_frame(rows, expected):
    assert as_dataset((rows, Y)).contexts.to_dict(as_series=False) == expected


def test_pandas_columns():
    frame = pd.DataFrame(
        {
            0: [1.5, np.nan],
            "count": pd.array([None, 2], "Int64"),
            "plan": pd.Categorical([7, None]),
            "day": pd.to_datetime(["1970-01-02", None], utc=True),
            "wait": pd.to_timedelta(["1min", None]),
            "mixed": [1, "?"],
            "text": ["a", None],
            "target": [True, False],
        }
    )
    before = frame.copy()
    data = as_dataset(frame)
    assert data.contexts.rows() == [
        (1.5, None, "7", datetime.datetime(1970, 1, 2), 60, 1, "a"),
        (None, 2, None, None, None, None, None),
    ]
    assert (data.label, data.actions) == ("target", (0, 1))
    pd.testing.assert_frame_equal(frame, before)


def out_of_range():
    rows = sparse.csr_array(X)
    rows.indices[-1] = 99
    return rows


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (X, "Give a path"),
        ((X, Y[:2]), "3 rows but y has 2 labels"),
        ((X, None), "y must be"),
        (([], []), "no rows"),
        ((X[:, 0], Y), "reshape"),
        ((X[:, :0], Y), "no features"),
        (([{}, {}, {}], Y), "no features"),
        (([[1, 2], [3], [4, 5]], Y), "row 1 has 1 value"),
        (([[1], {"a": 1}, [4]], Y), "row 1 is"),
        ((X + 1j, Y), "cannot be a feature"),
        ((np.where(X == 3, np.inf, X), Y), "row 2, column 0: the value is infinite"),
        ((sparse.csr_array(np.where(X == 3, np.nan, X)), Y), "row 2, column 0: the value is nan"),
        ((out_of_range(), Y), "not a valid sparse matrix"),
        ((sparse.csr_array((3, 10**12)), Y), "the limit is"),
        ((X, 2 * np.eye(3)), "y, row 0, column 0: the value is 2.0, but a matrix of tags"),
        ((X, np.zeros((3, 2))), "no row has any tag"),
        ((X, np.ones((3, 2, 2))), "y has shape"),
        ((X, sparse.eye_array(2)), "3 rows but y has 2 labels"),
        ((X, [["a"], [["b"]], []]), "y, row 1: .* cannot be a label"),
        ((X, [["a"], [("b",)], []]), "y, row 1: .* cannot be a tag"),
        ((X, [["a"], ["a"], []]), "are all 'a'"),
        (pl.DataFrame({"x": [b"a", b"b", b"c"], "label": Y}), "column 'x' holds Binary"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), "both named 'x'"),
    ],
)
def test_mistakes_name_their_cause(data, message):
    with pytest.raises(InputError, match=message):
        as_dataset(data)


def test_arrays_and_digits_load_no_large_library():
    script = (
        "import sys; from onebit.datasets.coerce import as_dataset;"
        "as_dataset(([[1], [2]], [0, 1])); as_dataset('digits');"
        "print({'polars', 'pandas', 'scipy', 'sklearn', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"

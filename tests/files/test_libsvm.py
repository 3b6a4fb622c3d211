import gzip

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from onebit import InputError
from onebit.datasets import read
from onebit.files import opening

CLEAN = "+1 1:0.5 3:-2\n-1\n1 2:1e3\n"


def assert_like_scikit_learn(path):
    data, (matrix, labels) = read(path), load_svmlight_file(str(path))
    assert isinstance(data.contexts, sparse.csr_array)
    assert data.contexts.indices.dtype == data.contexts.indptr.dtype == np.int32
    assert data.contexts.shape == matrix.shape
    assert (data.contexts != matrix).nnz == 0
    np.testing.assert_array_equal(np.array(data.actions)[data.labels], labels)


@pytest.mark.parametrize("zero_based", [False, True])
@pytest.mark.parametrize("block", [64, 2**22])
def test_agrees_with_scikit_learn_wherever_blocks_end(tmp_path, monkeypatch, zero_based, block):
    monkeypatch.setattr(opening, "BLOCK_BYTES", block)
    random = np.random.default_rng(0)
    rows = random.normal(size=(60, 12)) * (random.random((60, 12)) < 0.3)
    path = tmp_path / "data.svm"
    dump_svmlight_file(rows, random.integers(3, size=60), str(path), zero_based=zero_based)
    assert_like_scikit_learn(path)


def test_rcv1_agrees_with_scikit_learn(shared_data, write):
    with gzip.open(shared_data / "rcv1/second_level_multiclass.svm.gz") as file:
        assert_like_scikit_learn(write(b"".join(file.readlines(2**20)), "rcv1"))


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    st.lists(
        st.floats(allow_nan=False, allow_infinity=False).map(repr)
        | st.builds(
            "{}.{}{}e{}".format,
            st.integers(-(10**9), 10**9),
            st.sampled_from(["", "0", "0" * 25]),
            st.integers(0, 10**9),
            st.integers(-30, 30),
        ),
        min_size=1,
        max_size=50,
    )
)
def test_values_are_rounded_as_python_rounds_them(tmp_path_factory, numbers):
    path = tmp_path_factory.getbasetemp() / "rounding.svm"
    path.write_text("0 " + " ".join(f"{index}:{text}" for index, text in enumerate(numbers)) + "\n1\n")
    assert read(path).contexts.data.tolist() == [float(text) for text in numbers]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.strip(),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t "),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        "# made today\n\n" + CLEAN.replace("\n", " # note 1:2\n"),
        "1.0 qid:4 3:-2. 1:.5\n-1 qid:4\n1 qid:5 2:+1E+3\n",
        CLEAN + "2:5\n",
    ],
)
def test_variants_are_recognised_without_an_extension(write, content):
    data = read(write(content, "data"))
    assert data.contexts.toarray().tolist() == [[0.5, 0, -2], [0, 0, 0], [0, 1000, 0]]
    assert (data.actions, data.labels.tolist()) == ((-1, 1), [1, 0, 1])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        *(
            (f"1 {token}", "not an index:value pair")
            for token in ("2:", "2", "-1:2", "2:nan", "2:1e", "2:1,5")
        ),
        ("1 1000000000000:1", "needs 1,000,000,000,000 features"),
        (f"1 {2**64 + 1}:1", "the limit is"),
        ("1 2:1e999", "the value is inf"),
        ("1 2:1 1:1 2:3", "index 2 occurs twice"),
        ("1, 2 1:1", "a space among the labels"),
    ],
)
def test_mistakes_name_their_line(write, monkeypatch, line, message):
    monkeypatch.setattr(opening, "BLOCK_BYTES", 16)
    with pytest.raises(InputError, match=f"line 5.*{message}"):
        read(write(f"{CLEAN}\n{line}", "data.svm"))


def test_there_is_no_label_column_to_choose(write):
    with pytest.raises(InputError, match="its own labels"):
        read(write(CLEAN, "data.svm"), "class")
